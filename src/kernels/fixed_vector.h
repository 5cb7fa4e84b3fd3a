/* Fixed-point arithmetic on the vector layer, bit for bit that of ops/support/fixed_point.h and
 * ops/recurrent/cell_loops.c. */
#ifndef TW_KERNELS_FIXED_VECTOR_H
#define TW_KERNELS_FIXED_VECTOR_H

#include "kernels/vector.h"

#define HALF_LANES ((size_t)2 * LANES)

INLINE vi vi_select(vi mask, vi a, vi b) { return (mask & a) | (~mask & b); }
INLINE vh vh_select(vh mask, vh a, vh b) { return (mask & a) | (~mask & b); }
INLINE vh vh_splat(int16_t x) { return (vh){0} + x; }

/* The first `count` values, 1 to HALF_LANES; the rest are zeros. */
INLINE vh vh_load_part(const int16_t *from, size_t count) {
#if LANES == 8
  vh value = count > 1 ? (vh)vf_load_part(from, count / 2) : (vh){0};
  if (count % 2 == 0) return value;
  vh lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return value | ((lanes == (int16_t)(count - 1)) & from[count - 1]);
#else
  return (vh)vb_load_part(from, 2 * count);
#endif
}

INLINE void vh_store_part(int16_t *to, vh value, size_t count) {
  vb_store(to, (vb)value, 0, 4, 2 * count);
}

/* As tw_shift_rounding, for an exponent up to 31. A true comparison is -1. */
INLINE vi vi_shift_rounding(vi x, int exponent) {
  int32_t mask = (int32_t)((1u << exponent) - 1);
  return (x >> exponent) - ((x & mask) > (mask >> 1) - (x >> 31));
}

/* As tw_rescale, for a multiplier that is not negative. */
INLINE vi vi_rescale(vi x, tw_multiplier multiplier) {
  int shift = multiplier.shift;
  vi mantissa = vi_splat(multiplier.mantissa);
  if (shift <= 0) return vi_shift_rounding(vi_multiply_high(x, mantissa), -shift);
  vi widened = (vi)((vu)x << shift), saturated = (x >> 31) ^ INT32_MAX;
  return vi_multiply_high(vi_select(widened >> shift == x, widened, saturated), mantissa);
}

INLINE vh vh_exp_near_zero(vh x) {
  vh d = x + (1 << 12), d2 = vh_multiply(d, d), centre = vh_splat(TW_EXP_MINUS_EIGHTH_Q15);
  vh high = ((vh_multiply(d2, d2) + 2) >> 2) + vh_multiply(d2, d);
  vh series = d + ((vh_multiply(high, vh_splat(TW_THIRD_Q15)) + d2 + 1) >> 1);
  return vh_add_saturating(centre, vh_multiply(centre, series));
}

/* 2 / (1 + exp(-|x|)) in Q13, for an x other than 0 that has 1 to 7 integer bits. */
INLINE vh vh_twice_logistic_of_magnitude(vh x, int integer_bits) {
  typedef uint16_t u16_vector __attribute__((vector_size(4 * LANES)));
  static const int16_t factors[] = {TW_EXP_FACTORS_Q15};
  vh negative = x >> 15, below = (x ^ negative) + (~negative & (x != 0)); /* |x| - 1 */
  vh quarters = below >> (13 - integer_bits);
  vh fraction = (vh)((u16_vector)below << integer_bits) & (TW_ONE_Q13 - 1);
  vh power = vh_exp_near_zero(-fraction - (int16_t)(1 << integer_bits));
  UNROLLED for (size_t bit = 0; bit < TW_COUNT(factors); bit++) {
    vh skipped = (quarters & (int16_t)(1 << bit)) == 0;
    power = vh_select(skipped, power, vh_multiply(power, vh_splat(factors[bit])));
  }
  power &= quarters < 1 << TW_COUNT(factors);

  vh half = (power >> 1) + (1 << 14);
  vh estimate = TW_RECIPROCAL_INTERCEPT_Q13 + vh_multiply(half, vh_splat(TW_RECIPROCAL_SLOPE_Q13));
  UNROLLED for (int i = 0; i < 3; i++) {
    estimate += 4 * vh_multiply(estimate, TW_ONE_Q13 - vh_multiply(half, estimate));
  }
  return estimate;
}

INLINE vh vh_logistic(vh x) {
  vh half = vh_twice_logistic_of_magnitude(x, 3), upper = vh_add_saturating(half, half);
  return vh_select(x == 0, vh_splat(1 << 14), upper ^ ((x >> 15) & TW_ONE_Q15));
}

INLINE vh vh_tanh(vh x, int integer_bits) {
  vh half = 2 * (vh_twice_logistic_of_magnitude(x, integer_bits + 1) - TW_ONE_Q13);
  vh upper = vh_add_saturating(half, half), negative = x >> 15;
  return ((upper ^ negative) - negative) & (x != 0);
}

#endif
