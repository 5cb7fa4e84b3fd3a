/* SEGMENT_SUM and the UNSORTED_SEGMENT operators, which reduce the slices that share an id. */
#include "ops/support/accumulate.h"

/* The ids cover the leading dimensions of the data, which one dimension of segments replaces. */
static bool prepare_segments(tw_call *call, int64_t segments) {
  const tw_tensor *data = call->inputs[0], *ids = call->inputs[1];
  tw_shape leading = data->shape, shape = {0};
  leading.rank = TW_MIN(leading.rank, ids->shape.rank);
  if (!tw_require_shape(call, ids, &leading) || !tw_append_dim(call, &shape, segments)) {
    return false;
  }
  for (int d = leading.rank; d < data->shape.rank; d++) {
    if (!tw_append_dim(call, &shape, data->shape.dims[d])) return false;
  }
  if (!tw_set_output(call, 0, &shape)) return false;
  call->scratch_bytes = tw_shape_count(&shape) * sizeof(tw_number);
  return true;
}

static bool prepare_sorted(tw_call *call) {
  const tw_tensor *ids = call->inputs[1];
  if (!tw_require_rank(call, ids, 1, 1)) return false;
  int64_t last = -1;
  for (size_t i = 0; i < tw_tensor_count(ids); i++) {
    int64_t id = tw_tensor_integer(ids, i);
    TW_REQUIRE(call, id >= TW_MAX(last, 0), TW_TENSOR " must be sorted and not negative",
               TW_OF(ids));
    last = id;
  }
  return prepare_segments(call, last + 1);
}

static bool prepare_unsorted(tw_call *call) {
  return tw_require_count(call, call->inputs[2], 1) &&
         prepare_segments(call, tw_tensor_integer(call->inputs[2], 0));
}

/* Slices with a negative id are left out. */
static bool run_segments(tw_call *call) {
  const tw_tensor *data = call->inputs[0], *ids = call->inputs[1];
  tw_tensor *output = call->outputs[0];
  size_t count = tw_tensor_count(output), slice = count / (size_t)output->shape.dims[0];
  tw_number *totals = call->scratch;
  tw_totals_start(call->variant, data, totals, count);
  /* An empty segment holds the largest finite value of its type. */
  for (size_t i = 0; output->type == TWITE_FLOAT16 && i < tw_tensor_count(output); i++) {
    totals[i].real = TW_CLAMP(totals[i].real, -65504, 65504);
  }
  for (size_t i = 0, slices = tw_tensor_count(ids); i < slices; i++) {
    int64_t id = tw_tensor_integer(ids, i);
    TW_REQUIRE(call, id < output->shape.dims[0], TW_TENSOR " holds %lld, but there are %d segments",
               TW_OF(ids), (long long)id, (int)output->shape.dims[0]);
    if (id >= 0)
      tw_totals_add(call->variant, data, i * slice, slice, totals + (size_t)id * slice, 1);
  }
  tw_numbers_write(output, 0, count, totals);
  return true;
}

const tw_op tw_op_SEGMENT_SUM = {
    .types = "T int32 > T: float32 int32",
    .wider_types = "T int32|int64 > T: float32 float64 int32 int64",
    .shape_inputs = 1 << 1,
    .variant = TW_REDUCE_SUM,
    .prepare = prepare_sorted,
    .run = run_segments,
};

#define UNSORTED(reducer) \
  { \
    .types = "T int32 int32 > T: float32 int32", \
    .wider_types = "T int32|int64 int32|int64 > T: float32 float16 float64 int32 int64", \
    .shape_inputs = 1 << 2, .variant = (reducer), .prepare = prepare_unsorted, \
    .run = run_segments, \
  }

const tw_op tw_op_UNSORTED_SEGMENT_SUM = UNSORTED(TW_REDUCE_SUM);
const tw_op tw_op_UNSORTED_SEGMENT_PROD = UNSORTED(TW_REDUCE_PRODUCT);
const tw_op tw_op_UNSORTED_SEGMENT_MAX = UNSORTED(TW_REDUCE_TO_MAX);
const tw_op tw_op_UNSORTED_SEGMENT_MIN = UNSORTED(TW_REDUCE_TO_MIN);
