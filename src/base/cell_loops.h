/* The element-wise loops of the recurrent operators. The operators have plain ones, and a backend
 * may replace them with kernels. Those on integers must give exactly the same results, since a
 * recurrence keeps every difference. */
#ifndef TW_BASE_CELL_LOOPS_H
#define TW_BASE_CELL_LOOPS_H

#include "base/numeric.h"
#include "base/scaling.h"

/* A term stands for tw_rescale(sums[i] + bias[i]). The addition wraps around, the bias may be NULL,
 * and the multiplier is not negative. */
typedef struct tw_gate_term {
  const int32_t *sums, *bias;
  tw_multiplier multiplier;
} tw_gate_term;

/* A rescaled value becomes an int8 by adding the zero point and clamping. */
typedef struct tw_int8_range {
  int32_t zero_point, low, high;
} tw_int8_range;

/* A new cell state is keep * state + admit * update, within the limits. Without `admit`, that gate
 * is one minus `keep`. */
typedef struct tw_float_gates {
  const float *admit, *keep; /* before their logistic function */
  const float *update;
  bool needs_tanh; /* of `update` */
  float limit;
} tw_float_gates;

typedef struct tw_int16_gates {
  const int16_t *admit, *keep, *update; /* with 15 fractional bits */
  int state_bits;                       /* integer bits, 0 to 6 */
  int32_t low, high;
} tw_int16_gates;

typedef struct tw_cell_loops {
  /* These run before and after a GEMM with integer weights. ops/support/dynamic_range.h defines the
   * first two. */
  void (*widen_range)(const float *values, size_t count, float *low, float *high);
  void (*encode)(const float *values, size_t count, tw_dynamic_scaling scaling, int16_t *codes);
  void (*centre)(const int8_t *values, size_t count, int32_t zero_point, int16_t *codes);
  void (*add_scaled)(const int32_t *products, size_t count, float scale, float *sums);

  void (*tanh_float)(float *values, size_t count);
  /* Brings the values to mean 0 and variance 1, and applies a gain and a bias to each. */
  void (*normalize_float)(float *values, size_t count, const float *gains, const float *biases);
  void (*update_float)(const tw_float_gates *gates, size_t count, float *state);
  /* Multiplies logistic(gate) by the values, or by their tanh. `to` may be either operand. */
  void (*emit_float)(const float *gate, const float *values, bool needs_tanh, size_t count,
                     float *to);

  /* Adds one term or two, and saturates after each. */
  void (*sum_to_int16)(const tw_gate_term *first, const tw_gate_term *second, size_t count,
                       int16_t *to);
  void (*term_to_int8)(const tw_gate_term *term, size_t count, tw_int8_range range, int8_t *to);
  /* The logistic function takes fixed point with 3 integer bits, and tanh with 0 to 6. Their
   * results have none. Either may work in place. */
  void (*logistic_int16)(const int16_t *values, size_t count, int16_t *to);
  void (*tanh_int16)(const int16_t *values, size_t count, int integer_bits, int16_t *to);
  void (*update_int16)(const tw_int16_gates *gates, size_t count, int16_t *state);
  /* Multiplies the gate by the values, rescales, adds the zero point and saturates. */
  void (*emit_int8)(const int16_t *gate, const int16_t *values, size_t count,
                    tw_multiplier multiplier, int32_t zero_point, int8_t *to);

  /* These take the dot products of `rows` consecutive pairs of rows. The first two add theirs to
   * `sums`, and the last one's wrap around. */
  void (*dot_floats)(const float *a, const float *b, size_t rows, size_t length, float *sums);
  void (*dot_scaled)(const int8_t *a, float scale, const float *b, size_t rows, size_t length,
                     float *sums);
  void (*dot_int16)(const int16_t *a, const int16_t *b, size_t rows, size_t length, int32_t *sums);
} tw_cell_loops;

/* This is added to a variance, so that constant values can be normalised. */
#define TW_VARIANCE_FLOOR 1e-8f

/* The constants of the 16-bit functions. Qn stands for n fractional bits. */
enum {
  TW_ONE_Q13 = 1 << 13,
  TW_ONE_Q15 = INT16_MAX,
  TW_THIRD_Q15 = 10923,
  TW_EXP_MINUS_EIGHTH_Q15 = 28918,
  /* The line 48/17 - 32/17 * x is close to 1 / x from a half to 1. */
  TW_RECIPROCAL_INTERCEPT_Q13 = 23130,
  TW_RECIPROCAL_SLOPE_Q13 = -15420,
};
/* exp(-1/4), exp(-1/2) and so on to exp(-8). The next one rounds to zero. */
#define TW_EXP_FACTORS_Q15 25520, 19875, 12055, 4435, 600, 11

#endif
