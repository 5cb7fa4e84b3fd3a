/* Transcendental functions on the vector layer, good to about 5e-7 of the result. The polynomials
 * are minimax fits. NaN passes through all of them.
 *
 * With `for_halves`, the argument is a float16 and the result is about to become one. It is then
 * good to about 1e-4, or a fifth of float16's last place. */
#ifndef TW_KERNELS_VECTOR_MATH_H
#define TW_KERNELS_VECTOR_MATH_H

#include "kernels/vector.h"

#define LOG2_E 1.44269504f

/* Coefficients from the constant term up. */
INLINE vf vf_polynomial(vf x, const float *coefficients, int count) {
  vf sum = vf_splat(coefficients[count - 1]);
  UNROLLED for (int i = count - 2; i >= 0; i--) sum = vf_fma(sum, x, vf_splat(coefficients[i]));
  return sum;
}
#define POLYNOMIAL(x, ...) \
  vf_polynomial(x, (const float[]){__VA_ARGS__}, TW_COUNT(((const float[]){__VA_ARGS__})))

/* Adding this rounds a magnitude below 2^22 to a whole number, which the lowest bits then hold. */
#define ROUNDER 0x1.8p23f

/* AVX-512 estimates a reciprocal to 14 bits, in a fraction of a division's time. */
INLINE vf vf_quotient(vf a, vf b, bool for_halves) {
#if LANES == 16 && !defined(TW_SIMDE)
  if (for_halves) return a * _mm512_rcp14_ps(b);
#endif
  return (void)for_halves, a / b;
}

/* (2^f - 1) / f, for f within a half of zero. */
INLINE vf vf_exp2_slope(vf f) {
  return POLYNOMIAL(f, 0.693147123f, 0.240223512f, 0.0555050038f, 0.00966624543f, 0.00133335381f);
}

/* Splits t into the nearest whole number and what is left. Only AVX-512 takes any magnitude. */
INLINE vf vf_split(vf t, vf *rest) {
#if LANES == 16 && !defined(TW_SIMDE)
#define SPLITS_ANY 1
  *rest = _mm512_reduce_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return t - *rest;
#else
#define SPLITS_ANY 0
  *rest = t - vf_round(t);
  return vf_round(t);
#endif
}

/* 2^t, for t from -127 to 128. */
INLINE vf vf_exp2(vf t) {
  vf f, n = vf_split(t, &f);
  return vf_scale(vf_fma(vf_exp2_slope(f), f, vf_splat(1)), n);
}

/* 2^((x - peak) * slope). Masked scores give exactly 0, and never a subnormal, which would slow
 * what follows. */
INLINE vf vf_softmax_weight(vf x, vf peak, float slope) {
  vf exponent = (x - peak) * slope;
  return (vf)(~(exponent < -125) & (vi)vf_exp2(exponent));
}

/* 2^t - 1, for t from -127 to 127. */
INLINE vf vf_exp2_minus_one(vf t) {
  vf f, n = vf_split(t, &f), power = vf_scale(vf_splat(1), n);
  return vf_fma(vf_exp2_slope(f) * f, power, power - 1);
}

/* The logarithm of 2 is split in two, so that a large x loses no precision. So is the scaling, so
 * that the result overflows and underflows where it should. */
INLINE vf vf_exp(vf x, bool for_halves) {
  if (for_halves) {
    if (!SPLITS_ANY) x = vf_clamp(x, vf_splat(-20), vf_splat(12));
    vf f, n = vf_split(x * LOG2_E, &f);
    return vf_scale(POLYNOMIAL(f, 1, 0.693124175f, 0.240240991f, 0.0559064262f, 0.00958285388f), n);
  }
  x = vf_clamp(x, vf_splat(-100), vf_splat(100));
  vf n = vf_round(x * LOG2_E), half = vf_round(n * 0.5f);
  vf f = vf_fma(n, vf_splat(2.12194440e-4f), vf_fma(n, vf_splat(-0.693359375f), x)) * LOG2_E;
  return vf_scale(vf_scale(vf_fma(vf_exp2_slope(f), f, vf_splat(1)), half), n - half);
}

/* numerator / (1 + e^-x) */
INLINE vf vf_over_one_plus_exp(vf numerator, vf x) {
  return numerator / (vf_exp2(vf_clamp(x * -LOG2_E, vf_splat(-126), vf_splat(128))) + 1);
}

/* Where e^2x is 2^(n + f), this is (2^f - 2^-n) / (2^f + 2^-n). */
INLINE vf vf_tanh(vf x) {
  x = vf_clamp(x, vf_splat(-10), vf_splat(10));
  vf biased = vf_fma(x, vf_splat(-2 * LOG2_E), vf_splat(ROUNDER + 127));
  vf f = vf_fma(x, vf_splat(2 * LOG2_E), biased - (ROUNDER + 127)), power = (vf)((vu)biased << 23);
  vf difference = vf_fma(vf_exp2_slope(f), f, 1 - power);
  return difference / vf_fma(power, vf_splat(2), difference);
}

INLINE vf vf_tanh_for_halves(vf x) {
  x = vf_clamp(x, vf_splat(-4.7f), vf_splat(4.7f));
  return vf_quotient(x * POLYNOMIAL(x * x, 1, 0.103604145f, 0.000706616382f),
                     POLYNOMIAL(x * x, 1, 0.436774015f, 0.0131789194f), true);
}

/* The polynomial is the binary logarithm of the normal distribution's tail. */
INLINE vf vf_gelu(vf x) {
  vf distance = vf_min(vf_splat(6), vf_abs(x));
  vf tail = vf_exp2(POLYNOMIAL(distance, -0.999999106f, -1.15114498f, -0.458934784f, -0.0532051623f,
                               0.0079538282f, -0.000732339337f, 2.90447406e-05f));
  return vf_fma(-distance, tail, vf_max(vf_splat(0), x));
}

/* To even, for any value. */
INLINE vf vf_nearest(vf x) {
  vf size = vf_abs(x), whole = size + 0x1p23f - 0x1p23f;
  return vf_select(size < 0x1p23f, (vf)((vi)whole | ((vi)x & INT32_MIN)), x);
}

/* Beyond this, the multiples of the parts of pi below are not exact. */
#define LARGEST_ANGLE 1e4f

/* The sine of x plus `turns` times pi, where `turns` is 0 or a half. It is good to about 2e-7 in
 * absolute terms. `for_halves` needs a fused multiply-add, and then allows any angle. */
INLINE vf vf_sine(vf x, float turns, bool for_halves) {
  vf biased = vf_fma(x, vf_splat(0.318309886f), vf_splat(turns)) + ROUNDER;
  vf k = biased - ROUNDER - turns, r;
  if (for_halves) {
    r = vf_fma(k, vf_splat(8.74227766e-8f), vf_fma(k, vf_splat(-3.14159274f), x));
  } else {
    r = vf_fma(k, vf_splat(-9.67502594e-4f), vf_fma(k, vf_splat(-3.140625f), x));
    r = vf_fma(k, vf_splat(-1.50995799e-7f), r);
  }
  vf ratio = for_halves ? POLYNOMIAL(r * r, 1, -0.166658461f, 0.00831417646f, -0.000185389203f)
                        : POLYNOMIAL(r * r, 1, -0.166666597f, 0.00833306462f, -0.000198094393f,
                                     2.60539946e-06f);
  return (vf)((vu)r ^ (vu)biased << 31) * ratio;
}

/* For a positive, finite x, which is 2^e times 1 + f, with f near 0. NaN does not pass through. */
INLINE vf vf_log(vf x, bool for_halves) {
  vi exponent = (vi)((vu)x - 0x3f3504f3) >> 23;
  vf f = (vf)((vu)x - ((vu)exponent << 23)) - 1;
  vf ratio = for_halves ? POLYNOMIAL(f, 1, -0.499917418f, 0.332740307f, -0.253879696f, 0.219281226f,
                                     -0.142160624f)
                        : POLYNOMIAL(f, 1, -0.500003219f, 0.333347142f, -0.249712288f, 0.199068815f,
                                     -0.172432274f, 0.161805153f, -0.100823879f);
  return vf_fma(f, ratio, vf_from_int(exponent) * 0.693147181f);
}

#endif
