/* Arithmetic on two quantized tensors, rounded as in LiteRT's reference kernels. */
#include <math.h>

#include "base/rounded_math.h"
#include "ops/math/binary.h"
#include "ops/support/fixed_functions.h"

/* Brings both operands to a common scale, with `bits` of added precision, and returns that. */
static double align_scales(const tw_call *call, tw_batch *batch, int bits) {
  double common = 2.0 * fmaxf(call->inputs[0]->scale, call->inputs[1]->scale);
  for (int k = 0; k < 2; k++) {
    tw_number *numbers = k ? batch->y : batch->x;
    tw_multiplier multiplier = tw_multiplier_from(call->inputs[k]->scale / common);
    for (size_t i = 0; i < batch->count; i++) {
      numbers[i].integer = tw_rescale_saturated(numbers[i].integer * (1 << bits), multiplier);
    }
  }
  return ldexp(common, -bits);
}

/* Old 16-bit models have scales that are powers of two. One input is at the output's scale, and
 * the other is shifted down to it. */
static bool find_shifts(const tw_call *call, int shifts[2]) {
  const tw_tensor *output = call->outputs[0];
  int exponent = (int)lroundf(tw_log2f(output->scale));
  if (output->type != TWITE_INT16 || !tw_scale_is_power(output->scale, exponent)) return false;
  for (int k = 0; k < 2; k++) {
    float scale = call->inputs[k]->scale;
    shifts[k] = exponent - (int)lroundf(tw_log2f(scale));
    if (shifts[k] < 0 || shifts[k] > 31) return false;
    if (!tw_scale_is_power(scale, exponent - shifts[k])) return false;
  }
  return shifts[0] == 0 || shifts[1] == 0;
}

static void add(const tw_call *call, tw_batch *batch, int64_t sign, bool pot_scale_int16) {
  const tw_tensor *output = call->outputs[0];
  int shifts[2];
  if (pot_scale_int16 && find_shifts(call, shifts)) {
    TW_MAP_PAIRS(batch, int32_t, integer,
                 tw_shift_rounding(x, shifts[0]) + sign * tw_shift_rounding(y, shifts[1]))
    return;
  }
  double scale = align_scales(call, batch, output->type == TWITE_INT16 ? 15 : 20);
  tw_multiplier multiplier = tw_multiplier_from(scale / output->scale);
  TW_MAP_PAIRS(batch, int64_t, integer, tw_rescale_saturated(x + sign * y, multiplier))
}

static void square_difference(const tw_call *call, tw_batch *batch) {
  double scale = align_scales(call, batch, 7);
  tw_multiplier multiplier = tw_multiplier_from(scale * scale / call->outputs[0]->scale);
  TW_MAP_PAIRS(batch, int64_t, integer, tw_rescale_saturated((x - y) * (x - y), multiplier))
}

/* TensorFlow's converter writes these for 16-bit normalizations, but LiteRT has no kernel. */
static void square_difference_of_i16(const tw_call *call, tw_batch *batch) {
  double root = sqrt((double)call->outputs[0]->scale);
  double first = call->inputs[0]->scale / root, second = call->inputs[1]->scale / root;
  for (size_t i = 0; i < batch->count; i++) {
    double lsbs = (double)batch->x[i].integer * first - (double)batch->y[i].integer * second;
    batch->x[i].integer = (int64_t)(TW_MIN(lsbs * lsbs, 0x1p32) + 0.5);
  }
}

static tw_multiplier product_multiplier(const tw_call *call) {
  double product = (double)call->inputs[0]->scale * call->inputs[1]->scale;
  return tw_multiplier_from(product / call->outputs[0]->scale);
}

static void multiply(const tw_call *call, tw_batch *batch) {
  tw_multiplier multiplier = product_multiplier(call);
  bool narrows = call->inputs[0]->type != call->outputs[0]->type;
  if (narrows && multiplier.mantissa == 1 << 30 && multiplier.shift == -22) {
    /* Two 16-bit fractions give a third, which is then cut to 8 bits. */
    multiplier = (tw_multiplier){1 << 16, -8};
  }
  TW_MAP_PAIRS(batch, int64_t, integer, tw_rescale_saturated(x * y, multiplier))
}

/* Multiplies by the divisor's reciprocal, with both shifted left as far as they go. */
static int32_t quotient(int32_t x, int32_t y, tw_multiplier multiplier) {
  if (x == 0) return 0;
  int32_t dividend = y < 0 ? -x : x;
  uint32_t divisor = (uint32_t)(y < 0 ? -y : y);
  int divisor_room = __builtin_clz(divisor), dividend_room = __builtin_clrsb(dividend);
  int32_t reciprocal = tw_fixed_reciprocal((int32_t)(divisor << divisor_room & INT32_MAX));
  multiplier.shift -= 31 - divisor_room + dividend_room;
  return tw_rescale(tw_rescale(dividend, (tw_multiplier){reciprocal, dividend_room}), multiplier);
}

static void divide(const tw_call *call, tw_batch *batch) {
  double divisor = (double)call->inputs[1]->scale * call->outputs[0]->scale;
  tw_multiplier multiplier = tw_multiplier_from(call->inputs[0]->scale / divisor);
  TW_MAP_PAIRS(batch, int32_t, integer, quotient(x, y, multiplier))
}

static void scale_negatives(const tw_call *call, tw_batch *batch) {
  tw_multiplier positive =
      tw_multiplier_from((double)call->inputs[0]->scale / call->outputs[0]->scale);
  tw_multiplier negative = product_multiplier(call);
  TW_MAP_PAIRS(batch, int32_t, integer,
               x >= 0 ? tw_rescale(x, positive) : tw_rescale(x * y, negative))
}

void tw_combine_quantized(const tw_call *call, tw_batch *batch, bool pot_scale_int16) {
  switch (call->variant) {
    case TW_BINARY_ADD: add(call, batch, 1, pot_scale_int16); break;
    case TW_BINARY_SUB: add(call, batch, -1, pot_scale_int16); break;
    case TW_BINARY_MUL: multiply(call, batch); break;
    case TW_BINARY_DIV: divide(call, batch); break;
    case TW_BINARY_SQUARED_DIFFERENCE:
      (call->outputs[0]->type == TWITE_INT16 ? square_difference_of_i16 : square_difference)(call,
                                                                                             batch);
      break;
    default: scale_negatives(call, batch);
  }
}
