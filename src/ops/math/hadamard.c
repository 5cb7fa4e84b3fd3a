/* aeq.hadamard_rotation: the orthonormal Walsh-Hadamard transform of each run of `hadamard_size`
 * elements. As in LiteRT, the option `random_binary_vector` has no effect. */
#include <math.h>

#include "ops/op.h"

typedef struct hadamard_options {
  int32_t hadamard_size;
} hadamard_options;

static const tw_options_layout layout =
    TW_LAYOUT(hadamard_options, TW_FROM_FLEXBUFFER, 0,
              TW_FIELD(hadamard_options, hadamard_size, INT32, 0, 0));

static int32_t size_of(const tw_call *call) {
  return ((const hadamard_options *)call->options)->hadamard_size;
}

static bool check(tw_call *call) {
  int32_t size = size_of(call);
  TW_REQUIRE(call, size > 0 && (size & (size - 1)) == 0,
             "its hadamard_size %d must be a power of two", (int)size);
  return true;
}

static bool prepare(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  TW_REQUIRE(call, shape->rank > 0 && shape->dims[shape->rank - 1] % size_of(call) == 0,
             "the last dimension of " TW_TENSOR " must be a multiple of %d", TW_OF(call->inputs[0]),
             (int)size_of(call));
  return tw_prepare_same_shape(call);
}

static inline void butterflies(float *restrict low, float *restrict high, size_t count) {
  for (size_t i = 0; i < count; i++) {
    float difference = low[i] - high[i];
    low[i] += high[i];
    high[i] = difference;
  }
}

/* Counts that are constant, or plainly multiples of 4, let compilers vectorize the butterflies. */
static void transform(float *values, size_t size) {
  for (size_t i = 0; i + 2 <= size; i += 2) butterflies(values + i, values + i + 1, 1);
  for (size_t i = 0; i + 4 <= size; i += 4) butterflies(values + i, values + i + 2, 2);
  for (size_t fours = 1; 4 * fours < size; fours *= 2) {
    for (size_t i = 0; i < size; i += 8 * fours) {
      butterflies(values + i, values + i + 4 * fours, 4 * fours);
    }
  }
}

static bool run(tw_call *call) {
  size_t size = (size_t)size_of(call), count = tw_tensor_count(call->outputs[0]);
  const float *input = call->inputs[0]->data;
  float *output = call->outputs[0]->data, factor = 1 / sqrtf((float)size);
  for (size_t first = 0; first < count; first += size) {
    for (size_t i = first; i < first + size; i++) output[i] = input[i] * factor;
    transform(output + first, size);
  }
  return true;
}

const tw_op tw_op_HADAMARD_ROTATION = {
    .types = "float32 > float32",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};
