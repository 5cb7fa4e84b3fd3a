#include "ops/support/fixed_functions.h"

#include "base/numeric.h"

enum { ROOT_HALF = 1518500250 }; /* in Q0 */

/* The integer bits of a product are those of its factors together. */
static int32_t times(int32_t a, int32_t b) { return tw_multiply_high(a, b); }

static int32_t shift_left(int32_t value, int exponent) {
  int64_t shifted = value * ((int64_t)1 << exponent);
  return (int32_t)TW_CLAMP(shifted, INT32_MIN, INT32_MAX);
}

int32_t tw_fixed_exp(int32_t x) {
  enum { QUARTER = 1 << 24, EIGHTH_Q0 = 1 << 28, THIRD = 715827883, EXP_MINUS_EIGHTH = 1895147668 };
  /* e^-1/4, e^-1/2, e^-1 and so on. */
  static const int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308,
                                    39332535,   720401,     242};
  if (x == 0) return INT32_MAX;
  /* Whole quarters come from the table, and the rest from a Taylor series around -1/8. */
  int32_t rest = (x & (QUARTER - 1)) - QUARTER, quarters = (rest - x) / QUARTER;
  int32_t t = rest * 32 + EIGHTH_Q0, t2 = times(t, t);
  int32_t tail = times(tw_shift_rounding(times(t2, t2), 2) + times(t2, t), THIRD) + t2;
  int32_t result = EXP_MINUS_EIGHTH + times(EXP_MINUS_EIGHTH, t + tw_shift_rounding(tail, 1));
  for (size_t bit = 0; bit < TW_COUNT(factors); bit++) {
    if (quarters >> bit & 1) result = times(result, factors[bit]);
  }
  return result;
}

/* Newton's method in Q2, on half of the divisor, from the guess 48/17 - 32/17 * half. */
int32_t tw_fixed_reciprocal(int32_t x) {
  int32_t half = x / 2 + (1 << 30), estimate = 1515870810 + times(half, -1010580540);
  for (int i = 0; i < 3; i++) {
    estimate += shift_left(times(estimate, (1 << 29) - times(half, estimate)), 2);
  }
  return shift_left(estimate, 1);
}

int32_t tw_fixed_log(int64_t x) {
  enum { LOG_2 = 1488522236, FOURTH_ROOT_HALF = 1805811301 };
  int integer_bits = 12;
  for (; x > INT32_MAX; x /= 2) integer_bits++;
  /* Takes out a power of the square root of 2, to leave a mantissa near the fourth root of 1/2. Of
   * the two candidates, the wrong one saturates. The power counts quarters. */
  int32_t z = (int32_t)x;
  int odd = __builtin_clz((uint32_t)z) - 1, even = __builtin_clz((uint32_t)times(z, ROOT_HALF)) - 1;
  int32_t mantissa = TW_MIN(shift_left(times(z << odd, ROOT_HALF), 1), shift_left(z, even));
  int32_t quarters = 4 * integer_bits - TW_MIN(4 * odd + 3, 4 * even + 1);

  /* A rational approximation around that root. */
  int32_t mean = (int32_t)(((int64_t)mantissa + FOURTH_ROOT_HALF + 1) / 2);
  int32_t q = 2 * (mantissa - FOURTH_ROOT_HALF), q2 = times(q, q);
  int32_t above = times(q, mantissa) + times(times(q, q2), 117049297);
  int32_t below = times(mean, 1057819769 + q + times(q2, 127690142)) + times(q, 638450708);
  int32_t fraction = times(tw_shift_rounding(above, 6), tw_fixed_reciprocal(below));
  return shift_left(times(quarters << 23, LOG_2) + fraction, 1);
}

/* Newton's method in Q3, from the guess 1, after powers of 4 have brought x into [2^27, 2^29). */
tw_multiplier tw_fixed_inverse_sqrt(int32_t x) {
  if (x < 2) return (tw_multiplier){INT32_MAX, 0};
  int shift = -11;
  for (; x >= 1 << 29; x /= 4) shift--;
  for (; x < 1 << 27; x *= 4) shift++;
  int32_t half = tw_shift_rounding(x / 2, 1), estimate = 1 << 28;
  for (int i = 0; i < 5; i++) {
    int32_t cube = shift_left(times(times(estimate, estimate), estimate), 6);
    estimate = shift_left(times(3 << 27, estimate) - times(half, cube), 3);
  }
  return (tw_multiplier){shift_left(times(estimate, ROOT_HALF), TW_MAX(shift, 0)),
                         TW_MIN(shift, 0)};
}
