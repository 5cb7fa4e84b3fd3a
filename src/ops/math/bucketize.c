/* BUCKETIZE: for each element, the number of boundaries that do not exceed it. */
#include "ops/support/elementwise.h"

typedef struct bucketize_options {
  tw_floats boundaries;
} bucketize_options;

static const tw_options_layout bucketize_layout = TW_LAYOUT(
    bucketize_options, TW_FROM_TABLE, 115, TW_FIELD(bucketize_options, boundaries, FLOATS, 0, 0));

static bool check_bucketize(tw_call *call) {
  tw_floats boundaries = ((const bucketize_options *)call->options)->boundaries;
  for (size_t i = 1; i < boundaries.count; i++) {
    TW_REQUIRE(call, boundaries.items[i - 1] <= boundaries.items[i],
               "its boundaries must be sorted, but %g precedes %g", boundaries.items[i - 1],
               boundaries.items[i]);
  }
  return true;
}

/* The search takes the same turns for any value, so it has no branch to miss, and a whole batch
 * takes each turn together. */
static bool bucketize(tw_call *call, tw_batch *batch) {
  tw_floats boundaries = ((const bucketize_options *)call->options)->boundaries;
  size_t count = batch->count;
  tw_number *values = batch->y, *lows = batch->x;
  for (size_t i = 0; i < count; i++) {
    values[i].real = batch->is_real ? lows[i].real : (float)lows[i].integer;
    lows[i].integer = 0;
  }
  for (int64_t left = (int64_t)boundaries.count + 1, half; left > 1; left -= half) {
    half = left / 2;
    const float *middles = boundaries.items + half - 1;
    for (size_t i = 0; i < count; i++) {
      lows[i].integer += half & -(int64_t) !(values[i].real < middles[lows[i].integer]);
    }
  }
  batch->is_real = false;
  return true;
}

static bool run_bucketize(tw_call *call) { return tw_run_elementwise(call, bucketize); }

const tw_op tw_op_BUCKETIZE = {
    .types = "float32|float64|int32|int64 > int32",
    .options = &bucketize_layout,
    .check = check_bucketize,
    .prepare = tw_prepare_same_shape,
    .run = run_bucketize,
};
