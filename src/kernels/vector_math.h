/* Transcendental functions on the vector layer, good to about 5e-7 of the result. The polynomials
 * are minimax fits. NaN passes through all of them. */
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

/* (2^f - 1) / f, for f within a half of zero. */
INLINE vf vf_exp2_slope(vf f) {
  return POLYNOMIAL(f, 0.693147123f, 0.240223512f, 0.0555050038f, 0.00966624543f, 0.00133335381f);
}

/* 2^t, for t from -127 to 128. */
INLINE vf vf_exp2(vf t) {
  vf n = vf_round(t), f = t - n;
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
  vf n = vf_round(t), f = t - n, power = vf_scale(vf_splat(1), n);
  return vf_fma(vf_exp2_slope(f) * f, power, power - 1);
}

/* The logarithm of 2 is split in two, so that a large x loses no precision. So is the scaling, so
 * that the result overflows and underflows where it should. */
INLINE vf vf_exp(vf x) {
  x = vf_clamp(x, vf_splat(-100), vf_splat(100));
  vf n = vf_round(x * LOG2_E), half = vf_round(n * 0.5f);
  vf f = vf_fma(n, vf_splat(2.12194440e-4f), vf_fma(n, vf_splat(-0.693359375f), x)) * LOG2_E;
  return vf_scale(vf_scale(vf_fma(vf_exp2_slope(f), f, vf_splat(1)), half), n - half);
}

/* numerator / (1 + e^-x) */
INLINE vf vf_over_one_plus_exp(vf numerator, vf x) {
  return numerator / (vf_exp2(vf_clamp(x * -LOG2_E, vf_splat(-126), vf_splat(128))) + 1);
}

INLINE vf vf_tanh(vf x) {
  vf growth = vf_exp2_minus_one(vf_clamp(x * (2 * LOG2_E), vf_splat(-30), vf_splat(30)));
  return growth / (growth + 2);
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
 * absolute terms. The polynomial is Taylor's. */
INLINE vf vf_sine(vf x, float turns) {
  vf n = vf_round(x * 0.318309886f + turns), k = n - turns;
  vf r = vf_fma(k, vf_splat(-9.67502594e-4f), vf_fma(k, vf_splat(-3.140625f), x));
  r = vf_fma(k, vf_splat(-1.50995799e-7f), r);
  r = (vf)((vu)r ^ (vu)vi_round(n) << 31);
  return r *
         POLYNOMIAL(r * r, 1, -1.0f / 6, 1.0f / 120, -1.0f / 5040, 1.0f / 362880, -1.0f / 39916800);
}

/* x is 2^e times an m near 1, whose logarithm is 2 atanh((m - 1) / (m + 1)). */
INLINE vf vf_log(vf x) {
  vi exponent = (vi)((vu)x - 0x3f3504f3) >> 23;
  vf m = (vf)((vu)x - ((vu)exponent << 23)), s = (m - 1) / (m + 1);
  vf near_one = s * POLYNOMIAL(s * s, 2, 0.666668177f, 0.399746478f, 0.299295068f);
  vf result = vf_fma(vf_from_int(exponent), vf_splat(0.693147181f), near_one);
  result = vf_select(x < INFINITY, result, x);
  return vf_select(x == 0, vf_splat(-INFINITY), vf_select(x < 0, vf_splat(NAN), result));
}

#endif
