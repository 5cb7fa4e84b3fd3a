/* The element-wise loops of the recurrent operators, in plain C. */
#include "ops/recurrent/recurrent.h"
#include "ops/support/dynamic_range.h"
#include "ops/support/fixed_point.h"

static void encode(const float *values, size_t count, tw_dynamic_scaling scaling, int16_t *codes) {
  for (size_t i = 0; i < count; i++) codes[i] = (int16_t)tw_dynamic_code(values[i], scaling);
}

static void centre(const int8_t *values, size_t count, int32_t zero_point, int16_t *codes) {
  for (size_t i = 0; i < count; i++) codes[i] = (int16_t)(values[i] - zero_point);
}

static void add_scaled(const int32_t *products, size_t count, float scale, float *sums) {
  for (size_t i = 0; i < count; i++) sums[i] += (float)products[i] * scale;
}

static float logistic(float x) { return 1 / (1 + expf(-x)); }

static void tanh_float(float *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = tanhf(values[i]);
}

static void normalize_float(float *values, size_t count, const float *gains, const float *biases) {
  float sum = 0, squares = 0;
  for (size_t i = 0; i < count; i++) sum += values[i];
  float mean = sum / (float)count;
  for (size_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
  float inverse = 1 / sqrtf(squares / (float)count + TW_VARIANCE_FLOOR);
  for (size_t i = 0; i < count; i++) {
    values[i] = (values[i] - mean) * inverse * gains[i] + biases[i];
  }
}

static void update_float(const tw_float_gates *gates, size_t count, float *state) {
  for (size_t i = 0; i < count; i++) {
    float keep = logistic(gates->keep[i]);
    float admit = gates->admit ? logistic(gates->admit[i]) : 1 - keep;
    float update = gates->needs_tanh ? tanhf(gates->update[i]) : gates->update[i];
    float sum = keep * state[i] + admit * update;
    state[i] = TW_CLAMP(sum, -gates->limit, gates->limit);
  }
}

static void emit_float(const float *gate, const float *values, bool needs_tanh, size_t count,
                       float *to) {
  for (size_t i = 0; i < count; i++) {
    to[i] = logistic(gate[i]) * (needs_tanh ? tanhf(values[i]) : values[i]);
  }
}

static int64_t term_at(const tw_gate_term *term, size_t i) {
  return tw_rescale(tw_add_wrapping(term->sums[i], term->bias ? term->bias[i] : 0),
                    term->multiplier);
}

static void sum_to_int16(const tw_gate_term *first, const tw_gate_term *second, size_t count,
                         int16_t *to) {
  for (size_t i = 0; i < count; i++) {
    to[i] = tw_saturate_int16(term_at(first, i));
    if (second) to[i] = tw_saturate_int16(to[i] + term_at(second, i));
  }
}

static void term_to_int8(const tw_gate_term *term, size_t count, tw_int8_range range, int8_t *to) {
  for (size_t i = 0; i < count; i++) {
    int64_t value = term_at(term, i) + range.zero_point;
    to[i] = (int8_t)TW_CLAMP(value, range.low, range.high);
  }
}

/* The 16-bit functions below round where LiteRT's do. */

/* exp(x) for x in [-1/4, 0), both Q15, by the Taylor series around -1/8. */
static inline int16_t exp_near_zero(int16_t x) {
  int16_t d = (int16_t)(x + (1 << 12));
  int16_t d2 = tw_multiply_int16(d, d), d3 = tw_multiply_int16(d2, d);
  int16_t high = (int16_t)(((tw_multiply_int16(d2, d2) + 2) >> 2) + d3);
  int16_t series = (int16_t)(d + ((tw_multiply_int16(high, TW_THIRD_Q15) + d2 + 1) >> 1));
  int32_t result = TW_EXP_MINUS_EIGHTH_Q15 + tw_multiply_int16(TW_EXP_MINUS_EIGHTH_Q15, series);
  return (int16_t)TW_MIN(result, TW_ONE_Q15);
}

/* exp(-|x|) in Q15, for an x other than 0 that has 1 to 7 integer bits. */
static inline int16_t exp_of_minus_magnitude(int16_t x, int integer_bits) {
  static const int16_t factors[] = {TW_EXP_FACTORS_Q15};
  int quarter_bits = 13 - integer_bits, magnitude = x < 0 ? -x : x;
  int16_t quarters = (int16_t)((magnitude - 1) >> quarter_bits);
  int16_t result = exp_near_zero((int16_t)(quarters * TW_ONE_Q13 - (magnitude << integer_bits)));
  for (size_t bit = 0; bit < TW_COUNT(factors); bit++) {
    result = quarters >> bit & 1 ? tw_multiply_int16(result, factors[bit]) : result;
  }
  return quarters >> TW_COUNT(factors) ? 0 : result;
}

/* 2 / (1 + x) in Q13 for a Q15 x in [0, 1], by Newton's method. */
static inline int16_t two_over_one_plus(int16_t x) {
  int16_t half = (int16_t)((x + TW_ONE_Q15 + 1) >> 1);
  int16_t estimate =
      (int16_t)(TW_RECIPROCAL_INTERCEPT_Q13 + tw_multiply_int16(half, TW_RECIPROCAL_SLOPE_Q13));
  for (int i = 0; i < 3; i++) {
    int16_t error = (int16_t)(TW_ONE_Q13 - tw_multiply_int16(half, estimate));
    estimate = (int16_t)(estimate + 4 * tw_multiply_int16(estimate, error));
  }
  return estimate;
}

static void logistic_int16(const int16_t *values, size_t count, int16_t *to) {
  for (size_t i = 0; i < count; i++) {
    int16_t x = values[i];
    int32_t upper = 2 * two_over_one_plus(exp_of_minus_magnitude(x, 3));
    upper = TW_MIN(upper, TW_ONE_Q15);
    to[i] = (int16_t)(x > 0 ? upper : x < 0 ? TW_ONE_Q15 - upper : 1 << 14);
  }
}

static void tanh_int16(const int16_t *values, size_t count, int integer_bits, int16_t *to) {
  for (size_t i = 0; i < count; i++) {
    int16_t x = values[i];
    int32_t upper =
        4 * (two_over_one_plus(exp_of_minus_magnitude(x, integer_bits + 1)) - TW_ONE_Q13);
    upper = TW_MIN(upper, TW_ONE_Q15);
    to[i] = (int16_t)(x > 0 ? upper : x < 0 ? -upper : 0);
  }
}

static void update_int16(const tw_int16_gates *gates, size_t count, int16_t *state) {
  for (size_t i = 0; i < count; i++) {
    int32_t keep = gates->keep[i], admit = gates->admit ? gates->admit[i] : TW_ONE_Q15 - keep;
    int32_t sum = tw_shift_rounding(keep * state[i], 15) +
                  tw_shift_rounding(admit * gates->update[i], 15 + gates->state_bits);
    state[i] = (int16_t)TW_CLAMP(sum, gates->low, gates->high);
  }
}

static void emit_int8(const int16_t *gate, const int16_t *values, size_t count,
                      tw_multiplier multiplier, int32_t zero_point, int8_t *to) {
  for (size_t i = 0; i < count; i++) {
    to[i] = tw_saturate_int8((int64_t)tw_rescale(gate[i] * values[i], multiplier) + zero_point);
  }
}

static void dot_floats(const float *a, const float *b, size_t rows, size_t length, float *sums) {
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    float sum = 0;
    for (size_t i = 0; i < length; i++) sum += a[i] * b[i];
    sums[r] += sum;
  }
}

static void dot_scaled(const int8_t *a, float scale, const float *b, size_t rows, size_t length,
                       float *sums) {
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    float sum = 0;
    for (size_t i = 0; i < length; i++) sum += (float)a[i] * b[i];
    sums[r] += sum * scale;
  }
}

static void dot_int16(const int16_t *a, const int16_t *b, size_t rows, size_t length,
                      int32_t *sums) {
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    int32_t sum = 0;
    for (size_t i = 0; i < length; i++) sum = tw_add_wrapping(sum, a[i] * b[i]);
    sums[r] = sum;
  }
}

const tw_cell_loops tw_plain_cell_loops = {
    .widen_range = tw_widen_range,
    .encode = encode,
    .centre = centre,
    .add_scaled = add_scaled,
    .tanh_float = tanh_float,
    .normalize_float = normalize_float,
    .update_float = update_float,
    .emit_float = emit_float,
    .sum_to_int16 = sum_to_int16,
    .term_to_int8 = term_to_int8,
    .logistic_int16 = logistic_int16,
    .tanh_int16 = tanh_int16,
    .update_int16 = update_int16,
    .emit_int8 = emit_int8,
    .dot_floats = dot_floats,
    .dot_scaled = dot_scaled,
    .dot_int16 = dot_int16,
};
