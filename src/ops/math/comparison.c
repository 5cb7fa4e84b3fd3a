/* The six comparisons, which broadcast. The variant is the set of outcomes that give true. */
#include "ops/support/elementwise.h"
#include "ops/support/walk.h"

#define OUTCOME(x, y) \
  ((x) < (y) ? TW_BELOW : (x) > (y) ? TW_ABOVE : (x) == (y) ? TW_SAME : TW_UNORDERED)

static bool tests_equality(const tw_call *call) {
  return call->variant == TW_SAME || (call->variant & TW_UNORDERED);
}

/* LiteRT compares quantized values after rounding them to 256ths, but it orders 16-bit ones without
 * that rounding. */
static void dequantize(const tw_call *call, tw_batch *batch) {
  batch->is_real = call->inputs[0]->type == TWITE_INT16 && !tests_equality(call);
  tw_batch_center(call, batch);
  for (int k = 0; k < 2; k++) {
    double scale = call->inputs[k]->scale;
    tw_multiplier multiplier = tw_multiplier_from(scale);
    tw_number *numbers = k ? batch->y : batch->x;
    for (size_t i = 0; i < batch->count; i++) {
      if (batch->is_real) {
        numbers[i].real = scale * (double)numbers[i].integer;
      } else {
        numbers[i].integer = tw_rescale_saturated(numbers[i].integer * 256, multiplier);
      }
    }
  }
}

static bool compare_numbers(tw_call *call, tw_batch *batch) {
  if (tw_has_scaled_operands(call)) dequantize(call, batch);
  int wanted = call->variant;
  if (batch->is_real) {
    TW_MAP_PAIRS(batch, double, real, wanted &OUTCOME(x, y))
  } else {
    TW_MAP_PAIRS(batch, int64_t, integer, wanted & OUTCOME(x, y))
  }
  return true;
}

static bool strings_equal(twite_string a, twite_string b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static bool run_comparison(tw_call *call) {
  const tw_tensor *left = call->inputs[0], *right = call->inputs[1];
  if (left->type != TWITE_STRING) return tw_run_elementwise(call, compare_numbers);
  const twite_string *x = left->data, *y = right->data;
  uint8_t *result = call->outputs[0]->data;
  tw_walk walk;
  tw_walk_broadcast(&walk, &call->outputs[0]->shape,
                    (const tw_shape *[]){&left->shape, &right->shape}, 2);
  for (tw_cursor row = tw_walk_rows(&walk); row.left; tw_walk_next(&walk, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      if (!tw_may_spend(call->interrupt, x[tw_at(&row, 0, i)].size)) return true;
      bool equal = strings_equal(x[tw_at(&row, 0, i)], y[tw_at(&row, 1, i)]);
      *result++ = equal == (call->variant == TW_SAME);
    }
  }
  return true;
}

#define COMPARISON(outcomes, other_types) \
  { \
    .types = \
        "T T > bool: float32 float16 bfloat16 qint8 quint8 qint16 int8 uint8 int16 int32 " \
        "int64" other_types, \
    .wider_types = "T T > bool: float64 uint16 uint32 bool", .variant = (outcomes), \
    .check = tw_require_all_scaled_or_none, .prepare = tw_prepare_broadcast, \
    .run = run_comparison, \
  }

const tw_op tw_op_EQUAL = COMPARISON(TW_SAME, " bool string");
const tw_op tw_op_NOT_EQUAL = COMPARISON(TW_BELOW | TW_ABOVE | TW_UNORDERED, " bool string");
const tw_op tw_op_LESS = COMPARISON(TW_BELOW, "");
const tw_op tw_op_LESS_EQUAL = COMPARISON(TW_BELOW | TW_SAME, "");
const tw_op tw_op_GREATER = COMPARISON(TW_ABOVE, "");
const tw_op tw_op_GREATER_EQUAL = COMPARISON(TW_ABOVE | TW_SAME, "");
