/* ADD_N: the sum of any number of tensors of one shape. */
#include "ops/support/accumulate.h"

static bool prepare_add_n(tw_call *call) {
  for (int i = 1; i < call->input_count; i++) {
    if (!tw_require_shape(call, call->inputs[i], &call->inputs[0]->shape)) return false;
  }
  return tw_prepare_same_shape(call);
}

static bool run_add_n(tw_call *call) {
  size_t total = tw_tensor_count(call->outputs[0]);
  tw_number sums[TW_NUMBER_BATCH];
  for (size_t first = 0; first < total; first += TW_NUMBER_BATCH) {
    size_t count = TW_MIN(total - first, TW_NUMBER_BATCH);
    if (!tw_may_spend(call->interrupt, count * (size_t)call->input_count)) break;
    tw_numbers_read(call->inputs[0], first, count, sums);
    for (int i = 1; i < call->input_count; i++) {
      tw_totals_add(TW_REDUCE_SUM, call->inputs[i], first, count, sums, 1);
    }
    tw_numbers_write(call->outputs[0], first, count, sums);
  }
  return true;
}

const tw_op tw_op_ADD_N = {
    .types = "T+ > T: float32 float16 int32",
    .wider_types = "T+ > T: float64 int64",
    .prepare = prepare_add_n,
    .run = run_add_n,
};
