/* The transcendental functions behind integer results.
 *
 * C libraries disagree about the last bit of their float functions, which is enough to change the
 * entries of a 16-bit table. These work in double precision and round once. A library's own error
 * is then 2^29 times smaller than a float's last place, so all of them give the same float,
 * but for the odd argument among hundreds of millions. */
#ifndef TW_BASE_ROUNDED_MATH_H
#define TW_BASE_ROUNDED_MATH_H

#include <math.h>

static inline float tw_erfcf(float x) { return (float)erfc((double)x); }
static inline float tw_expf(float x) { return (float)exp((double)x); }
static inline float tw_expm1f(float x) { return (float)expm1((double)x); }
static inline float tw_logf(float x) { return (float)log((double)x); }
static inline float tw_log2f(float x) { return (float)log2((double)x); }

/* Most C libraries get their tanhf from expm1f by these identities, in single precision. Doing the
 * same departs from LiteRT's bytes a quarter as often as a correctly rounded tanh would. */
static inline float tw_tanhf(float x) {
  float size = fabsf(x), power = tw_expm1f(size < 1 ? -2 * size : 2 * size);
  return copysignf(size < 1 ? -power / (power + 2) : 1 - 2 / (power + 2), x);
}

#endif
