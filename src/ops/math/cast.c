/* Changes of type that ignore quantization: CAST, BITCAST, REAL, IMAG and COMPLEX_ABS. */
#include <math.h>

#include "ops/support/elementwise.h"

static bool run_bitcast(tw_call *call) {
  memcpy(call->outputs[0]->data, call->inputs[0]->data, call->outputs[0]->bytes);
  return true;
}

static bool run_cast(tw_call *call) {
  if (call->inputs[0]->type == call->outputs[0]->type) return run_bitcast(call);
  return tw_run_elementwise(call, NULL);
}

#define NUMBERS \
  "float32|float16|bfloat16|float64|int8|uint8|int16|uint16|int32|uint32|int64|bool|complex64"
#define CASTABLE NUMBERS "|int4|uint4|int2"
#define BITCASTABLE NUMBERS "|uint64|complex128"

const tw_op tw_op_CAST = {
    .types = CASTABLE " > " CASTABLE,
    .wider_types =
        "uint64 > uint8|uint16|uint32|int32|int64|bool; uint8|uint16|uint32|int32|int64|bool > "
        "uint64",
    .prepare = tw_prepare_same_shape,
    .run = run_cast,
};

/* The parts of a wider element make up the last dimension on the narrower side. */
static bool prepare_bitcast(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  size_t from = tw_type_size(input->type), to = tw_type_size(call->outputs[0]->type);
  tw_shape shape = input->shape;
  if (from > to && !tw_append_dim(call, &shape, (int64_t)(from / to))) return false;
  if (from < to) {
    TW_REQUIRE(call, shape.rank > 0 && (size_t)shape.dims[shape.rank - 1] == to / from,
               "the last dimension of " TW_TENSOR " must be %zu", TW_OF(input), to / from);
    shape.dims[--shape.rank] = 0;
  }
  return tw_set_output(call, 0, &shape);
}

const tw_op tw_op_BITCAST = {
    .types = BITCASTABLE " > " BITCASTABLE,
    .prepare = prepare_bitcast,
    .run = run_bitcast,
};

enum { REAL_PART, IMAGINARY_PART, MAGNITUDE };

/* `hypot` is slow, and needed only where the squares leave the range of a double. */
static double magnitude(double real, double imaginary) {
  double square = real * real + imaginary * imaginary;
  return square > 1e-280 && square < 1e280 ? sqrt(square) : hypot(real, imaginary);
}

/* The batch arrives holding the real parts. */
static bool take_part(tw_call *call, tw_batch *batch) {
  const tw_tensor *input = call->inputs[0];
  for (size_t i = 0; call->variant != REAL_PART && i < batch->count; i++) {
    size_t at = 2 * (batch->first + i) + 1;
    double imaginary = input->type == TWITE_COMPLEX64 ? ((const float *)input->data)[at]
                                                      : ((const double *)input->data)[at];
    batch->x[i].real =
        call->variant == MAGNITUDE ? magnitude(batch->x[i].real, imaginary) : imaginary;
  }
  return true;
}

static bool run_part(tw_call *call) {
  if (call->variant == MAGNITUDE || call->inputs[0]->type != TWITE_COMPLEX64) {
    return tw_run_elementwise(call, take_part);
  }
  const float *from = (const float *)call->inputs[0]->data + (call->variant == IMAGINARY_PART);
  float *to = call->outputs[0]->data;
  for (size_t i = 0, count = tw_tensor_count(call->outputs[0]); i < count; i++) to[i] = from[2 * i];
  return true;
}

#define PART(part) \
  { \
    .types = "complex64 > float32; complex128 > float64", .variant = (part), \
    .prepare = tw_prepare_same_shape, .run = run_part, \
  }

const tw_op tw_op_REAL = PART(REAL_PART);
const tw_op tw_op_IMAG = PART(IMAGINARY_PART);
const tw_op tw_op_COMPLEX_ABS = PART(MAGNITUDE);
