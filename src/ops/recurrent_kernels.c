/* The inner loops of the recurrent operators, in plain C. */
#include <math.h>

#include "ops/recurrent.h"

static void multiply_float(const tw_matrix *matrix, const float *vectors, size_t count,
                           float *sums) {
  size_t columns = matrix->columns;
  for (size_t v = 0; v < count; v++, vectors += columns) {
    const float *row = matrix->weights->data;
    for (size_t r = 0; r < matrix->rows; r++, row += columns) {
      float sum = 0;
      for (size_t c = 0; c < columns; c++) sum += row[c] * vectors[c];
      *sums++ += sum;
    }
  }
}

static void multiply_int8(const tw_matrix *matrix, const int8_t *vectors,
                          const int32_t *zero_points, size_t count, int32_t *sums) {
  size_t columns = matrix->columns;
  for (size_t v = 0; v < count; v++, vectors += columns) {
    const uint8_t *row = matrix->weights->data;
    for (size_t r = 0; r < matrix->rows; r++, row += columns) {
      uint32_t sum = 0;
      for (size_t c = 0; c < columns; c++) {
        sum += (uint32_t)((int8_t)(row[c] ^ matrix->flip) * (int16_t)(vectors[c] - zero_points[v]));
      }
      *sums++ = (int32_t)sum;
    }
  }
}

static void logistic_float(float *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = 1 / (1 + expf(-values[i]));
}

static void tanh_float(float *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = tanhf(values[i]);
}

/* The 16-bit functions below round where LiteRT's do, since a recurrence keeps every difference.
 * Qn stands for n fractional bits. */
enum { ONE_Q13 = 1 << 13, ONE_Q15 = INT16_MAX };

/* exp(x) for x in [-1/4, 0), both Q15, by the Taylor series around -1/8. */
static inline int16_t exp_near_zero(int16_t x) {
  const int16_t at_centre = 28918, third = 10923;
  int16_t d = (int16_t)(x + (1 << 12));
  int16_t d2 = tw_multiply_int16(d, d), d3 = tw_multiply_int16(d2, d);
  int16_t high = (int16_t)(((tw_multiply_int16(d2, d2) + 2) >> 2) + d3);
  int16_t series = (int16_t)(d + ((tw_multiply_int16(high, third) + d2 + 1) >> 1));
  int32_t result = at_centre + tw_multiply_int16(at_centre, series);
  return (int16_t)TW_MIN(result, ONE_Q15);
}

/* exp(-|x|) in Q15, for an x other than 0 that has 1 to 7 integer bits. */
static inline int16_t exp_of_minus_magnitude(int16_t x, int integer_bits) {
  /* exp(-1/4), exp(-1/2) and so on to exp(-8). The next one rounds to zero. */
  static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11};
  int quarter_bits = 13 - integer_bits, magnitude = x < 0 ? -x : x;
  int16_t quarters = (int16_t)((magnitude - 1) >> quarter_bits);
  int16_t result = exp_near_zero((int16_t)(quarters * ONE_Q13 - (magnitude << integer_bits)));
  for (size_t bit = 0; bit < TW_COUNT(factors); bit++) {
    result = quarters >> bit & 1 ? tw_multiply_int16(result, factors[bit]) : result;
  }
  return quarters >> TW_COUNT(factors) ? 0 : result;
}

/* 2 / (1 + x) in Q13 for a Q15 x in [0, 1], by Newton's method from 48/17 - 32/17 * (1 + x) / 2. */
static inline int16_t two_over_one_plus(int16_t x) {
  int16_t half = (int16_t)((x + ONE_Q15 + 1) >> 1);
  int16_t estimate = (int16_t)(23130 + tw_multiply_int16(half, -15420));
  for (int i = 0; i < 3; i++) {
    int16_t error = (int16_t)(ONE_Q13 - tw_multiply_int16(half, estimate));
    estimate = (int16_t)(estimate + 4 * tw_multiply_int16(estimate, error));
  }
  return estimate;
}

static void logistic_int16(int16_t *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int16_t x = values[i];
    int32_t upper = 2 * two_over_one_plus(exp_of_minus_magnitude(x, 3));
    upper = TW_MIN(upper, ONE_Q15);
    values[i] = (int16_t)(x > 0 ? upper : x < 0 ? ONE_Q15 - upper : 1 << 14);
  }
}

static void tanh_int16(int16_t *values, size_t count, int integer_bits) {
  for (size_t i = 0; i < count; i++) {
    int16_t x = values[i];
    int32_t upper = 4 * (two_over_one_plus(exp_of_minus_magnitude(x, integer_bits + 1)) - ONE_Q13);
    upper = TW_MIN(upper, ONE_Q15);
    values[i] = (int16_t)(x > 0 ? upper : x < 0 ? -upper : 0);
  }
}

const tw_recurrent_kernels tw_plain_recurrent_kernels = {
    multiply_float, multiply_int8, logistic_float, tanh_float, logistic_int16, tanh_int16,
};
