/* The integer rescaling of LiteRT's reference kernels, bit for bit. */
#ifndef TW_OPS_FIXED_POINT_H
#define TW_OPS_FIXED_POINT_H

#include <math.h>

#include "base/numeric.h"
#include "base/scaling.h"

/* Too small a value, or NaN, gives zero; too large a value saturates. */
tw_multiplier tw_multiplier_from(double real);

/* a * b / 2^31, rounded with ties upward, saturating. */
static inline int32_t tw_multiply_high(int32_t a, int32_t b) {
  if (a == INT32_MIN && b == INT32_MIN) return INT32_MAX;
  return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* value / 2^exponent, rounded with ties away from zero. The exponent is 0 to 62. */
static inline int32_t tw_shift_rounding(int32_t value, int exponent) {
  int64_t half = ((int64_t)1 << exponent) >> 1;
  return (int32_t)((value + half - ((value < 0) & (exponent > 0))) >> exponent);
}

static inline int32_t tw_saturate_32(int64_t value) {
  return value == (int32_t)value ? (int32_t)value : value < 0 ? INT32_MIN : INT32_MAX;
}

/* Rounds twice: after the mantissa, and after the shift. Saturates where LiteRT overflows. */
static inline int32_t tw_rescale(int32_t value, tw_multiplier multiplier) {
  int left = TW_CLAMP(multiplier.shift, 0, 31), right = TW_CLAMP(-multiplier.shift, 0, 62);
  int32_t widened = tw_saturate_32(value * ((int64_t)1 << left));
  return tw_shift_rounding(tw_multiply_high(widened, multiplier.mantissa), right);
}

/* As `roundf`, without the call. */
static inline float tw_round_away(float x) {
  float size = fabsf(x) < 0x1p23f ? fabsf(x) : 0;
  float whole = copysignf((float)(int32_t)(size + 0.49999997f), x);
  return fabsf(x) < 0x1p23f ? whole : x;
}

/* The mantissa of `tw_rescale_wide`. */
static inline int64_t tw_wide_mantissa(tw_multiplier multiplier) {
  return TW_MIN(((int64_t)multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
}

/* For the sums of 16-bit activations: a 15-bit mantissa, and one rounding. Saturates. */
static inline int32_t tw_rescale_wide(int64_t value, tw_multiplier multiplier) {
  const int64_t limit = (int64_t)1 << 47;
  if (__builtin_expect(value < -limit || value > limit, false)) value = value < 0 ? -limit : limit;
  int64_t product = value * tw_wide_mantissa(multiplier);
  int right = 15 - multiplier.shift;
  if (right <= 0) return tw_saturate_32(tw_saturate_32(product) * ((int64_t)1 << -right));
  return tw_saturate_32((product + ((int64_t)1 << (right - 1))) >> right);
}

#endif
