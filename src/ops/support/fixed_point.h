/* The integer rescaling of LiteRT's reference kernels, bit for bit. */
#ifndef TW_OPS_FIXED_POINT_H
#define TW_OPS_FIXED_POINT_H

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
  return (int32_t)(value < 0 ? -((half - value) >> exponent) : (value + half) >> exponent);
}

/* Rounds twice: after the mantissa, and after the shift. Saturates where LiteRT overflows. */
int32_t tw_rescale(int32_t value, tw_multiplier multiplier);

/* For the sums of 16-bit activations: a 15-bit mantissa, and one rounding. Saturates. */
int32_t tw_rescale_wide(int64_t value, tw_multiplier multiplier);

#endif
