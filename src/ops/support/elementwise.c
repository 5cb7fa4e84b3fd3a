#include "ops/support/elementwise.h"

#include "ops/table.h"

#include <math.h>

#include "base/rounded_math.h"
#include "ops/support/walk.h"
#include "ops/types.h"

static int64_t truncate_within(double value, int64_t low, int64_t high) {
  if (!(value < (double)high)) return high;
  return value > (double)low ? (int64_t)value : low;
}

static void write_batch(tw_tensor *output, tw_batch *batch) {
  tw_number *x = batch->x;
  size_t count = batch->count;
  if (!batch->is_real && output->type == TWITE_FLOAT64) {
    for (size_t i = 0; i < count; i++) x[i].real = (double)x[i].integer;
  } else if (!batch->is_real && tw_holds_reals(output)) {
    for (size_t i = 0; i < count; i++) x[i].real = (float)x[i].integer;
  } else if (batch->is_real && output->type == TWITE_BOOL) {
    for (size_t i = 0; i < count; i++) x[i].integer = x[i].real != 0;
  } else if (batch->is_real && !tw_holds_reals(output)) {
    int64_t low = INT64_MIN, high = INT64_MAX;
    tw_type_range(output->type, &low, &high);
    for (size_t i = 0; i < count; i++) x[i].integer = truncate_within(x[i].real, low, high);
  }
  tw_numbers_write(output, batch->first, count, x);
}

bool tw_prepare_broadcast(tw_call *call) {
  tw_shape shape = call->inputs[0]->shape;
  for (int i = 1; i < call->input_count; i++) {
    if (!tw_broadcast_shape(call, &shape, &call->inputs[i]->shape, &shape)) return false;
  }
  return tw_set_output(call, 0, &shape);
}

/* Along a row, an operand either is contiguous or repeats one element. */
static void read_from_row(const tw_tensor *tensor, const tw_cursor *row, int operand, size_t done,
                          size_t count, tw_number *numbers) {
  size_t distinct = row->steps[operand] ? count : 1;
  tw_numbers_read(tensor, (size_t)tw_at(row, operand, done), distinct, numbers);
  for (size_t i = distinct; i < count; i++) numbers[i] = numbers[0];
}

bool tw_run_elementwise(tw_call *call, tw_transform *transform) {
  const tw_tensor *x = call->inputs[0], *y = tw_optional_input(call, 1);
  tw_tensor *output = call->outputs[0];
  tw_walk walk;
  tw_walk_broadcast(&walk, &output->shape, (const tw_shape *[]){&x->shape, y ? &y->shape : NULL},
                    y ? 2 : 1);
  tw_cursor row = tw_walk_rows(&walk);
  tw_batch batch;
  size_t done = 0; /* of the current row */
  for (batch.first = 0; row.left; batch.first += batch.count) {
    for (batch.count = 0; row.left && batch.count < TW_BATCH_SIZE;) {
      size_t count = TW_MIN(row.length - done, TW_BATCH_SIZE - batch.count);
      read_from_row(x, &row, 0, done, count, batch.x + batch.count);
      if (y) read_from_row(y, &row, 1, done, count, batch.y + batch.count);
      batch.count += count;
      done += count;
      if (done < row.length) continue;
      tw_walk_next(&walk, &row);
      done = 0;
    }
    batch.is_real = tw_holds_reals(x);
    if (transform && !transform(call, &batch)) return false;
    write_batch(output, &batch);
  }
  return true;
}

static bool is_scaled(const tw_tensor *tensor) {
  return tw_type_bits(tensor->type) <= 16 && tw_is_quantized(tensor);
}

bool tw_has_scaled_operands(const tw_call *call) { return is_scaled(call->inputs[0]); }

bool tw_require_all_scaled_or_none(tw_call *call) {
  const tw_tensor *first = call->inputs[0];
  for (int i = 1; i <= call->input_count; i++) {
    const tw_tensor *other = i < call->input_count ? call->inputs[i] : call->outputs[0];
    TW_REQUIRE(call, other->type == TWITE_BOOL || is_scaled(other) == is_scaled(first),
               TW_TENSOR " and " TW_TENSOR " must both have a scale, or neither", TW_OF(first),
               TW_OF(other));
  }
  return true;
}

void tw_batch_center(const tw_call *call, tw_batch *batch) {
  for (int k = 0; k < call->input_count; k++) {
    tw_number *numbers = k ? batch->y : batch->x;
    int64_t zero_point = call->inputs[k]->zero_point;
    for (size_t i = 0; i < batch->count; i++) numbers[i].integer -= zero_point;
  }
}

void tw_batch_finish(const tw_call *call, tw_batch *batch, tw_float_range limits) {
  tw_integer_range range = tw_quantized_range(limits, call->outputs[0]);
  int64_t zero_point = call->outputs[0]->zero_point;
  TW_MAP(batch, int64_t, integer, TW_MAX(x + zero_point, range.low))
  TW_MAP(batch, int64_t, integer, TW_MIN(x, range.high))
}

bool tw_scale_is_power(float scale, int exponent) {
  return fabsf(tw_log2f(scale) - (float)exponent) < 1e-3f;
}

bool tw_is_elementwise(int32_t code) {
  /* clang-format off */
  switch (code) {
    case TW_ABS: case TW_ADD: case TW_ATAN2: case TW_BITWISE_XOR: case TW_CAST: case TW_CEIL:
    case TW_COS: case TW_DEQUANTIZE: case TW_DIV: case TW_ELU: case TW_EQUAL: case TW_EXP:
    case TW_FLOOR: case TW_FLOOR_DIV: case TW_FLOOR_MOD: case TW_GELU: case TW_GREATER:
    case TW_GREATER_EQUAL: case TW_HARD_SWISH: case TW_LEAKY_RELU: case TW_LESS: case TW_LESS_EQUAL:
    case TW_LOG: case TW_LOGICAL_AND: case TW_LOGICAL_NOT: case TW_LOGICAL_OR: case TW_LOGISTIC:
    case TW_MAXIMUM: case TW_MINIMUM: case TW_MUL: case TW_NEG: case TW_NOT_EQUAL: case TW_POW:
    case TW_PRELU: case TW_QUANTIZE: case TW_RELU: case TW_RELU6: case TW_RELU_0_TO_1:
    case TW_RELU_N1_TO_1: case TW_RIGHT_SHIFT: case TW_ROUND: case TW_RSQRT: case TW_SELECT:
    case TW_SELECT_V2: case TW_SIGN: case TW_SIN: case TW_SQRT: case TW_SQUARE:
    case TW_SQUARED_DIFFERENCE: case TW_STABLEHLO_ADD: case TW_STABLEHLO_AND:
    case TW_STABLEHLO_MAXIMUM: case TW_STABLEHLO_MINIMUM: case TW_STABLEHLO_MULTIPLY:
    case TW_STABLEHLO_OR: case TW_STABLEHLO_SHIFT_LEFT: case TW_SUB: case TW_TANH:
      return true;
    default: return false;
  }
  /* clang-format on */
}
