/* Unary operators on quantized tensors, rounded as in LiteRT's reference kernels. Each is defined
 * on batches of lsbs from the zero point; for 8 bits, one batch of all values fills a table. */
#include <math.h>

#include "ops/math/unary.h"
#include "ops/support/curve.h"
#include "ops/support/fixed_functions.h"

enum { SIGMOID_POINTS = 256 };

/* At most one is set. */
typedef struct tables {
  uint8_t *bytes;    /* the output for each input byte */
  int16_t *curve;    /* outputs at evenly spaced 16-bit inputs */
  uint16_t *sigmoid; /* in units of 2^-16, at multiples of 1/24 */
} tables;

/* Saturates, and NaN gives the lowest value. */
static int32_t whole_lsbs(float lsbs) {
  return lsbs > -0x1p20f ? (int32_t)TW_MIN(lsbs, 0x1p20f) : -(1 << 20);
}

/* Roots and logarithms take negative values for 0, since no integer can stand for NaN. */
static void apply_within_domain(const tw_call *call, tw_batch *batch) {
  if (call->variant == TW_UNARY_SQRT || call->variant == TW_UNARY_RSQRT ||
      call->variant == TW_UNARY_LOG) {
    TW_MAP(batch, double, real, x > 0 ? x : 0)
  }
  tw_unary_apply(call, batch);
}

static void through_reals(const tw_call *call, tw_batch *batch) {
  float from = call->inputs[0]->scale, to = call->outputs[0]->scale, inverse = 1 / to;
  tw_number *x = batch->x;
  for (size_t i = 0; i < batch->count; i++) x[i].real = from * (float)x[i].integer;
  apply_within_domain(call, batch);
  for (size_t i = 0; i < batch->count; i++) {
    float y = (float)x[i].real;
    x[i].integer = whole_lsbs(call->variant == TW_UNARY_SQRT ? y / to : tw_round_away(y * inverse));
  }
}

/* ---- Integer formulas ---- */

static bool is_piecewise_linear(int variant) {
  return variant == TW_UNARY_RELU || variant == TW_UNARY_RELU6 ||
         variant == TW_UNARY_RELU_N1_TO_1 || variant == TW_UNARY_RELU_0_TO_1 ||
         variant == TW_UNARY_LEAKY_RELU || variant == TW_UNARY_ABS;
}

/* Returns whether the function falls below zero. */
static bool find_slopes(const tw_call *call, tw_multiplier slopes[2]) {
  float slope = call->variant == TW_UNARY_ABS ? -1 : 1; /* below zero */
  if (call->variant == TW_UNARY_LEAKY_RELU) slope = tw_node_float(call->node, "alpha");
  double from = call->inputs[0]->scale, to = call->outputs[0]->scale;
  slopes[0] = tw_multiplier_from(from / to);
  slopes[1] = tw_multiplier_from(from * fabsf(slope) / to);
  return slope < 0;
}

static void piecewise_linear(const tw_call *call, tw_batch *batch) {
  tw_multiplier slopes[2];
  int64_t signs[] = {1, find_slopes(call, slopes) ? -1 : 1};
  if (call->variant == TW_UNARY_ABS) TW_MAP(batch, int64_t, integer, x < 0 ? -x : x)
  TW_MAP(batch, int32_t, integer, signs[x < 0] * tw_rescale(x, slopes[x < 0]))
}

static int32_t inverse_root(int32_t x, tw_multiplier multiplier) {
  enum { FRACTION_BITS = 20 };
  if (x <= 0) return INT32_MAX;
  tw_multiplier root = tw_fixed_inverse_sqrt(x);
  root.shift += FRACTION_BITS;
  multiplier.shift -= FRACTION_BITS;
  return tw_rescale(tw_rescale(1, root), multiplier);
}

static int32_t saturate_16(int64_t value) { return (int32_t)TW_CLAMP(value, INT16_MIN, INT16_MAX); }

/* Multiplies by the mantissa, with both rounded to 16 bits. */
static int32_t multiply_16(int32_t x, tw_multiplier multiplier) {
  return (x * saturate_16(((int64_t)multiplier.mantissa + (1 << 15)) >> 16) + (1 << 14)) >> 15;
}

/* x has 7 bits of added precision. `to_gate` takes it to units in which 3 is 2^15. */
static int32_t hard_swish(int32_t x, tw_multiplier to_gate, tw_multiplier to_output) {
  int32_t gate;
  if (to_gate.shift > 0) {
    gate = multiply_16(saturate_16(x * ((int64_t)1 << (to_gate.shift - 1))), to_gate);
    gate = saturate_16((int64_t)gate * 2);
  } else {
    gate = tw_shift_rounding(multiply_16(x, to_gate), -to_gate.shift);
  }
  int32_t product = (gate + (1 << 15)) / 2 * multiply_16(x, to_output) / (1 << 15);
  return tw_shift_rounding(product, -to_output.shift);
}

static void transform_bytes(const tw_call *call, tw_batch *batch) {
  float from = call->inputs[0]->scale, to = call->outputs[0]->scale;
  tw_multiplier to_output = tw_multiplier_from(from / 128 / to);
  if (call->variant == TW_UNARY_HARD_SWISH && to_output.shift <= 0) {
    tw_multiplier to_gate = tw_multiplier_from(from / 128 / (3.0f / 32768));
    TW_MAP(batch, int32_t, integer, hard_swish(x * 128, to_gate, to_output))
  } else if (call->variant == TW_UNARY_RSQRT) {
    tw_multiplier multiplier = tw_multiplier_from(1.0 / (sqrtf(from) * to));
    TW_MAP(batch, int32_t, integer, inverse_root(x, multiplier))
  } else {
    through_reals(call, batch);
  }
}

/* ---- 16 bits: interpolated tables ---- */

static bool uses_curve(int variant) {
  return variant == TW_UNARY_GELU || variant == TW_UNARY_EXP || variant == TW_UNARY_LOG ||
         variant == TW_UNARY_RSQRT;
}

static float evaluate(const tw_call *call, float x) {
  const tw_tensor *output = call->outputs[0];
  tw_batch one;
  one.count = 1;
  one.x[0].real = x;
  apply_within_domain(call, &one);
  if (x > 0 || !isinf(one.x[0].real)) return (float)one.x[0].real;
  /* The pole of RSQRT or of LOG is at the end of the output's range. */
  return (float)((one.x[0].real > 0 ? INT16_MAX : INT16_MIN) - output->zero_point) * output->scale;
}

static float real_of(const tw_tensor *tensor, int32_t stored) {
  return tensor->scale * (float)(stored - tensor->zero_point);
}

/* Each point is moved by half of the error that interpolation would make just after it. */
static void fill_curve(const tw_call *call, int16_t *curve) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  float low = real_of(input, INT16_MIN), high = real_of(input, INT16_MAX);
  float step = (high - low) / TW_CURVE_SEGMENTS;
  float inverse = 65536 / (real_of(output, INT16_MAX) - real_of(output, INT16_MIN));
  for (int i = 0; i <= TW_CURVE_SEGMENTS; i++) {
    float x = i < TW_CURVE_SEGMENTS ? low + (float)i * step : high;
    float point = roundf(evaluate(call, x) * inverse);
    if (i < TW_CURVE_SEGMENTS) {
      float next = evaluate(call, low + (float)(i + 1) * step) * inverse;
      float error = roundf((next + point) / 2) - roundf(evaluate(call, x + step / 2) * inverse);
      if (isfinite(error)) point -= roundf(error / 2);
    }
    curve[i] = (int16_t)saturate_16((int64_t)whole_lsbs(point) + output->zero_point);
  }
}

static bool uses_sigmoid(const tw_call *call) {
  const tw_tensor *output = call->outputs[0];
  return (call->variant == TW_UNARY_LOGISTIC || call->variant == TW_UNARY_TANH) &&
         output->zero_point == 0 && tw_scale_is_power(output->scale, -15);
}

static double sigmoid_at(double index) { return 65536 / (1 + exp(-index / 24)); }

/* Here too, points make up for half of the error of interpolation. */
static void fill_sigmoid(uint16_t *table) {
  for (int i = 0; i < SIGMOID_POINTS - 1; i++) {
    double bulge = sigmoid_at(i) - (sigmoid_at(i - 0.5) + sigmoid_at(i + 0.5)) / 2;
    table[i] = (uint16_t)lround(sigmoid_at(i) + bulge / 2);
  }
  table[SIGMOID_POINTS - 1] = UINT16_MAX;
}

/* x counts 512ths of the table's step. As tanh(x) is 2 sigmoid(2x) - 1, they are 256ths for it. */
static inline int32_t follow_sigmoid(const uint16_t *table, int64_t x, bool is_tanh) {
  int bits = is_tanh ? 8 : 9;
  int64_t distance = x < 0 ? -x : x, index = distance >> bits;
  int32_t value = is_tanh ? 0xffff << 8 : 0x7fff << 10;
  if (index < SIGMOID_POINTS - 1) {
    int32_t fraction = (int32_t)(distance & ((1 << bits) - 1));
    value = (table[index] << bits) + fraction * (table[index + 1] - table[index]);
  }
  value ^= (int32_t)(x >> 63) & ((1 << (16 + bits)) - 1); /* 1 - sigmoid, with no branch to miss */
  return is_tanh ? ((value + 128) >> 8) - 32768 : (value + 512) >> 10;
}

static tw_multiplier sigmoid_position(const tw_call *call) {
  bool is_tanh = call->variant == TW_UNARY_TANH;
  float scale = call->inputs[0]->scale;
  if (tw_scale_is_power(scale, -12)) scale = 0x1p-12f;
  if (is_tanh && tw_scale_is_power(scale, -11)) scale = 0x1p-11f;
  double factor = scale * 24.0 * 512;
  int shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift < 31; shift++) factor *= 2;
  return (tw_multiplier){(int32_t)fmin(factor, INT32_MAX), shift};
}

static void through_sigmoid(const tw_call *call, const uint16_t *table) {
  bool is_tanh = call->variant == TW_UNARY_TANH;
  tw_multiplier position = sigmoid_position(call);
  int shift = position.shift;
  int64_t multiplier = position.mantissa, half = ((int64_t)1 << shift) / 2;
  int64_t offset = half - call->inputs[0]->zero_point * multiplier;
  const int16_t *from = call->inputs[0]->data;
  int16_t *to = call->outputs[0]->data;
  size_t count = tw_tensor_count(call->outputs[0]);
  for (size_t i = 0; is_tanh && i < count; i++) {
    int32_t value = follow_sigmoid(table, (from[i] * multiplier + offset) >> shift, true);
    to[i] = (int16_t)TW_MIN(value, INT16_MAX);
  }
  for (size_t i = 0; !is_tanh && i < count; i++) {
    int32_t value = follow_sigmoid(table, (from[i] * multiplier + offset) >> shift, false);
    to[i] = (int16_t)TW_MIN(value, INT16_MAX);
  }
}

static void through_curve(const tw_call *call, const int16_t *curve) {
  const int16_t *from = call->inputs[0]->data;
  int16_t *to = call->outputs[0]->data;
  for (size_t i = 0, count = tw_tensor_count(call->outputs[0]); i < count; i++) {
    to[i] = (int16_t)tw_follow_curve(curve, (uint32_t)(from[i] - INT16_MIN));
  }
}

/* ---- The operators ---- */

static bool transform(tw_call *call, tw_batch *batch) {
  const tables *state = call->state;
  tw_batch_center(call, batch);
  if (is_piecewise_linear(call->variant)) {
    piecewise_linear(call, batch);
  } else if (state->bytes) {
    transform_bytes(call, batch);
  } else {
    through_reals(call, batch);
  }
  tw_batch_finish(call, batch, tw_unary_limits(call));
  return true;
}

static void fill_bytes(tw_call *call, uint8_t *bytes) {
  _Static_assert(TW_BATCH_SIZE >= 256, "a batch holds every byte");
  tw_batch all = {.count = 256};
  bool is_signed = call->inputs[0]->type == TWITE_INT8;
  for (int i = 0; i < 256; i++) all.x[i].integer = is_signed ? (int8_t)i : i;
  transform(call, &all);
  for (int i = 0; i < 256; i++) bytes[i] = (uint8_t)all.x[i].integer;
}

bool tw_unary_prepare_quantized(tw_call *call) {
  tables *state = TW_NEW_STATE(call, tables);
  if (!state) return false;
  if (call->inputs[0]->type != TWITE_INT16) {
    state->bytes = tw_call_allocate(call, 256, 1);
    if (!state->bytes) return false;
    fill_bytes(call, state->bytes);
  } else if (uses_sigmoid(call)) {
    state->sigmoid = tw_call_allocate(call, SIGMOID_POINTS, sizeof *state->sigmoid);
    if (!state->sigmoid) return false;
    fill_sigmoid(state->sigmoid);
  } else if (uses_curve(call->variant)) {
    state->curve = tw_call_allocate(call, TW_CURVE_SEGMENTS + 1, sizeof *state->curve);
    if (!state->curve) return false;
    fill_curve(call, state->curve);
  }
  return true;
}

tw_unary_formula tw_unary_formula_of(const tw_call *call) {
  const tables *state = call->state;
  tw_unary_formula formula = {state->curve, .sigmoid = state->sigmoid};
  if (formula.sigmoid) formula.position = sigmoid_position(call);
  if (is_piecewise_linear(call->variant)) formula.falls = find_slopes(call, formula.slopes);
  return formula;
}

bool tw_unary_run_quantized(tw_call *call) {
  const tables *state = call->state;
  if (state->sigmoid) return through_sigmoid(call, state->sigmoid), true;
  if (state->curve) return through_curve(call, state->curve), true;
  const uint8_t *table = state->bytes, *input = call->inputs[0]->data;
  if (!table) return tw_run_elementwise(call, transform);
  uint8_t *output = call->outputs[0]->data;
  for (size_t i = 0, count = call->outputs[0]->bytes; i < count; i++) output[i] = table[input[i]];
  return true;
}
