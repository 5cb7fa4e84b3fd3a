/* The LSTM cell with int8 inputs and weights and an int16 state. It has two forms, which the count
 * of intermediate tensors tells apart. The usual one keeps a gate's products in 16 bits and is
 * fixed point throughout. The narrow one keeps them in 8 bits, and normalises and activates in
 * floats. In both, activations take 3 integer bits and give none. */
#include <math.h>

#include "ops/fixed_functions.h"
#include "ops/lstm.h"

/* One for each gate and one for the hidden values, or else a sum and two products for each gate. */
enum { WIDE_INTERMEDIATES = TW_GATE_COUNT + 1, NARROW_INTERMEDIATES = 3 * TW_GATE_COUNT };

/* How a product enters the sum of a gate. */
typedef struct term_scaling {
  tw_multiplier multiplier;
  /* In the narrow form it passes through int8 on the way. */
  int32_t zero_point;
  tw_multiplier to_sum;
} term_scaling;

typedef struct gate_scaling {
  term_scaling input, recurrent;
  tw_multiplier peephole, norm;
  int32_t fallback_variance;
} gate_scaling;

typedef struct tw_lstm_scaling {
  bool narrow;
  gate_scaling gates[TW_GATE_COUNT];
  tw_multiplier hidden, projection;
  int32_t hidden_zero_point;
  int state_bits;
  int32_t cell_clip, projection_clip; /* 0 for none */
  int8_t *hidden_codes;
  int32_t *projected;
} tw_lstm_scaling;

static void add_bias(const tw_recurrent *layer, const tw_tensor *bias, size_t width,
                     int32_t *sums) {
  for (size_t b = 0; bias && b < layer->batches; b++, sums += width) {
    const int32_t *values = bias->data;
    for (size_t i = 0; i < width; i++) sums[i] = tw_add_wrapping(sums[i], values[i]);
  }
}

static int16_t add_saturating(int32_t a, int32_t b) { return tw_saturate_int16((int64_t)a + b); }

/* The mean and the normalised values carry 10 fractional bits. */
static void normalize_wide(const tw_lstm_gate *gate, const gate_scaling *scaling, int16_t *values,
                           size_t units) {
  const int16_t *gains = gate->norm->data;
  const int32_t *biases = gate->bias->data;
  int64_t sum = 0, squares = 0, count = (int64_t)units;
  for (size_t i = 0; i < units; i++) {
    sum += values[i];
    squares += (int64_t)values[i] * values[i];
  }
  int64_t mean = sum * 1024 / count;
  int32_t variance = (int32_t)((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
  tw_multiplier inverse =
      tw_fixed_inverse_sqrt(variance < 1 ? scaling->fallback_variance : variance);
  tw_multiplier to_gate = {scaling->norm.mantissa, scaling->norm.shift + 12};
  for (size_t i = 0; i < units; i++) {
    int64_t normal = tw_rescale(1024 * values[i] - (int32_t)mean, inverse);
    int64_t weighted = normal * gains[i] + biases[i];
    weighted = (weighted + (weighted > 0 ? 512 : -512)) / 1024;
    values[i] = tw_saturate_int16(tw_rescale((int32_t)weighted, to_gate));
  }
}

static int16_t truncate_to_int16(float value) {
  return (int16_t)(value > INT16_MIN ? TW_MIN(value, INT16_MAX) : INT16_MIN);
}

static void normalize_narrow(const tw_lstm_gate *gate, int16_t *values, size_t units) {
  const int16_t *gains = gate->norm->data;
  const int32_t *biases = gate->bias->data;
  float sum = 0, squares = 0, scale = gate->norm->scale;
  for (size_t i = 0; i < units; i++) {
    sum += (float)values[i];
    squares += (float)values[i] * (float)values[i];
  }
  float mean = sum / (float)units, variance = squares / (float)units - mean * mean;
  float inverse = 1 / sqrtf(variance > 0 ? variance : 1e-8f);
  for (size_t i = 0; i < units; i++) {
    float weighted = ((float)values[i] - mean) * inverse * (float)gains[i] * scale;
    values[i] = truncate_to_int16(roundf((weighted + (float)biases[i] * (scale / 1024)) * 4096));
  }
}

static void apply_logistic(const tw_recurrent *layer, const tw_lstm *cell, int16_t *values) {
  size_t count = layer->batches * cell->units;
  if (!cell->scaling->narrow) {
    layer->kernels.logistic_int16(values, count);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    values[i] = truncate_to_int16(32768 / (1 + expf((float)values[i] / -4096)));
  }
}

static void apply_tanh(const tw_recurrent *layer, const tw_lstm *cell, int16_t *values,
                       int integer_bits) {
  size_t count = layer->batches * cell->units;
  if (!cell->scaling->narrow) {
    layer->kernels.tanh_int16(values, count, integer_bits);
    return;
  }
  float scale = ldexpf(1, integer_bits - 15);
  for (size_t i = 0; i < count; i++) {
    values[i] = truncate_to_int16(32768 * tanhf((float)values[i] * scale));
  }
}

static int32_t narrow_term(int32_t product, const term_scaling *term) {
  int8_t code = tw_saturate_int8((int64_t)tw_rescale(product, term->multiplier) + term->zero_point);
  return tw_rescale(code - term->zero_point, term->to_sum);
}

static void sum_products(const tw_recurrent *layer, const tw_lstm *cell, int g) {
  const tw_lstm_gate *gate = &cell->gates[g];
  const gate_scaling *scaling = &cell->scaling->gates[g];
  size_t count = layer->batches * cell->units;
  int16_t *values = gate->values;
  int32_t *input = tw_multiply_integers(layer, gate->input, &cell->base.input.vectors);
  int32_t *recurrent = tw_multiply_integers(layer, gate->recurrent, &cell->base.previous.vectors);
  if (cell->scaling->narrow) {
    for (size_t i = 0; i < count; i++) {
      values[i] = add_saturating(narrow_term(input[i], &scaling->input),
                                 narrow_term(recurrent[i], &scaling->recurrent));
    }
    return;
  }
  add_bias(layer, gate->norm ? NULL : gate->bias, cell->units, input);
  for (size_t i = 0; i < count; i++) {
    values[i] = add_saturating(tw_saturate_int16(tw_rescale(input[i], scaling->input.multiplier)),
                               tw_rescale(recurrent[i], scaling->recurrent.multiplier));
  }
}

static int16_t *compute_gate(const tw_recurrent *layer, const tw_lstm *cell, int g) {
  const tw_lstm_gate *gate = &cell->gates[g];
  const gate_scaling *scaling = &cell->scaling->gates[g];
  size_t units = cell->units;
  sum_products(layer, cell, g);
  int16_t *values = gate->values;
  const int16_t *state = cell->cell_state->data;
  for (size_t b = 0; b < layer->batches; b++, values += units, state += units) {
    for (size_t i = 0; gate->peephole && i < units; i++) {
      int32_t product = ((const int16_t *)gate->peephole->data)[i] * state[i];
      values[i] = add_saturating(values[i], tw_rescale(product, scaling->peephole));
    }
    if (cell->scaling->narrow) {
      normalize_narrow(gate, values, units);
    } else if (gate->norm) {
      normalize_wide(gate, scaling, values, units);
    }
  }
  if (g == TW_CELL_GATE) {
    apply_tanh(layer, cell, gate->values, 3);
  } else {
    apply_logistic(layer, cell, gate->values);
  }
  return gate->values;
}

/* Returns the cell gate's values, which are then free for other uses. */
static int16_t *update_state(const tw_recurrent *layer, const tw_lstm *cell) {
  size_t count = layer->batches * cell->units;
  int16_t *state = cell->cell_state->data, *admit = cell->gates[TW_INPUT_GATE].values;
  const int16_t *keep = compute_gate(layer, cell, TW_FORGET_GATE);
  if (cell->gates[TW_INPUT_GATE].input) {
    compute_gate(layer, cell, TW_INPUT_GATE);
  } else {
    for (size_t i = 0; i < count; i++) admit[i] = (int16_t)(INT16_MAX - keep[i]);
  }
  int16_t *update = compute_gate(layer, cell, TW_CELL_GATE);
  int32_t limit = cell->scaling->cell_clip, shift = 15 + cell->scaling->state_bits;
  int32_t low = limit ? -limit : INT16_MIN, high = limit ? limit : INT16_MAX;
  for (size_t i = 0; i < count; i++) {
    int32_t sum =
        tw_shift_rounding(keep[i] * state[i], 15) + tw_shift_rounding(admit[i] * update[i], shift);
    state[i] = (int16_t)TW_CLAMP(sum, low, high);
  }
  return update;
}

static void project(const tw_recurrent *layer, const tw_lstm *cell, int32_t *sums) {
  const tw_tensor *state = cell->base.previous.tensor;
  size_t width = cell->projection->rows;
  int8_t *result = state->data;
  tw_multiplier multiplier = cell->scaling->projection;
  int32_t limit = cell->scaling->projection_clip;
  int32_t low = limit ? -limit : INT8_MIN, high = limit ? limit : INT8_MAX;
  add_bias(layer, cell->projection_bias, width, sums);
  for (size_t i = 0; i < layer->batches * width; i++) {
    int64_t value = cell->scaling->narrow ? tw_rescale_wide(sums[i], multiplier)
                                          : tw_rescale(sums[i], multiplier);
    value += state->zero_point;
    result[i] = (int8_t)TW_CLAMP(value, low, high);
  }
}

/* The narrow form projects 16-bit values, which int8 kernels take a byte at a time. */
static int32_t *multiply_bytewise(const tw_recurrent *layer, const tw_lstm *cell,
                                  const int16_t *hidden) {
  size_t count = layer->batches * cell->units, results = layer->batches * cell->projection->rows;
  int8_t *codes = cell->scaling->hidden_codes;
  int32_t *sums = cell->scaling->projected;
  /* These are at most tanh(1) in size, so carrying the low byte's sign cannot overflow. */
  for (size_t i = 0; i < count; i++) codes[i] = (int8_t)((hidden[i] + 128) >> 8);
  const int32_t *high = tw_multiply_integers(layer, cell->projection, &cell->hidden);
  for (size_t i = 0; i < results; i++) sums[i] = (int32_t)((uint32_t)high[i] << 8);
  for (size_t i = 0; i < count; i++) codes[i] = (int8_t)hidden[i];
  const int32_t *low = tw_multiply_integers(layer, cell->projection, &cell->hidden);
  for (size_t i = 0; i < results; i++) sums[i] = tw_add_wrapping(sums[i], low[i]);
  return sums;
}

static void step(const tw_recurrent *layer, tw_cell *base) {
  const tw_lstm *cell = (const tw_lstm *)base;
  const tw_lstm_scaling *scaling = cell->scaling;
  size_t count = layer->batches * cell->units;
  int16_t *hidden = update_state(layer, cell);
  const int16_t *emit = compute_gate(layer, cell, TW_OUTPUT_GATE);
  memcpy(hidden, cell->cell_state->data, count * sizeof *hidden);
  apply_tanh(layer, cell, hidden, scaling->state_bits);
  if (scaling->narrow) {
    for (size_t i = 0; i < count; i++) {
      hidden[i] = (int16_t)tw_shift_rounding(emit[i] * hidden[i], 15);
    }
    project(layer, cell, multiply_bytewise(layer, cell, hidden));
    return;
  }
  int8_t *codes = cell->projection ? scaling->hidden_codes : base->previous.tensor->data;
  for (size_t i = 0; i < count; i++) {
    int64_t value = tw_rescale(emit[i] * hidden[i], scaling->hidden);
    codes[i] = tw_saturate_int8(value + scaling->hidden_zero_point);
  }
  if (cell->projection) {
    project(layer, cell, tw_multiply_integers(layer, cell->projection, &cell->hidden));
  }
}

bool tw_require_integer_bits(tw_call *call, const tw_tensor *state, int lowest, int highest,
                             int *bits) {
  float exact = 15 + log2f(state->scale), whole = roundf(exact);
  TW_REQUIRE(call, fabsf(exact - whole) < 1e-3f && whole >= lowest && whole <= highest,
             TW_TENSOR " has scale %g, but needs a power of two from 2^%d to 2^%d", TW_OF(state),
             state->scale, lowest - 15, highest - 15);
  *bits = (int)whole;
  return true;
}

/* Only its quantization matters. NULL, with the error set, if it has none. */
static const tw_tensor *intermediate(tw_call *call, int i) {
  const tw_tensor *tensor = call->intermediates[i];
  if (tensor && tensor->scale > 0 && tensor->zero_point >= INT8_MIN &&
      tensor->zero_point <= INT8_MAX) {
    return tensor;
  }
  (void)tw_reject(call, "its intermediate %d needs a scale and an int8 zero point", i);
  return NULL;
}

/* Rounds to float on the way, as LiteRT does. */
static tw_multiplier ratio(float a, float b, float divisor) {
  return tw_multiplier_from(a * b / divisor);
}

static bool scale_term(tw_call *call, const tw_lstm *cell, const tw_matrix *matrix,
                       const tw_stream *stream, float sum_scale, int narrow_intermediate,
                       term_scaling *term) {
  float scale = sum_scale;
  if (cell->scaling->narrow) {
    const tw_tensor *product = intermediate(call, narrow_intermediate);
    if (!product) return false;
    scale = product->scale;
    term->zero_point = product->zero_point;
    term->to_sum = ratio(scale, 1, sum_scale);
  }
  term->multiplier = ratio(matrix->weights->scale, stream->tensor->scale, scale);
  return true;
}

static bool scale_gate(tw_call *call, const tw_lstm *cell, int g) {
  const tw_lstm_gate *gate = &cell->gates[g];
  gate_scaling *scaling = &cell->scaling->gates[g];
  float sum_scale = 0x1p-12f;
  if (gate->norm) {
    const tw_tensor *sum = intermediate(call, cell->scaling->narrow ? 3 * g : g);
    if (!sum) return false;
    sum_scale = sum->scale;
    scaling->norm = tw_multiplier_from(gate->norm->scale);
    scaling->fallback_variance = (int32_t)fminf(10000 * gate->norm->scale, 0x1p30f);
  }
  if (gate->peephole) {
    float state_scale = ldexpf(1, cell->scaling->state_bits - 15);
    scaling->peephole = ratio(gate->peephole->scale, state_scale, sum_scale);
  }
  const tw_cell *base = &cell->base;
  return scale_term(call, cell, gate->input, &base->input, sum_scale, 3 * g + 1, &scaling->input) &&
         scale_term(call, cell, gate->recurrent, &base->previous, sum_scale, 3 * g + 2,
                    &scaling->recurrent);
}

static bool scale_hidden(tw_call *call, tw_lstm *cell) {
  tw_lstm_scaling *scaling = cell->scaling;
  float scale = 0x1p-15f;
  if (!scaling->narrow) {
    const tw_tensor *hidden = intermediate(call, TW_GATE_COUNT);
    if (!hidden) return false;
    scale = hidden->scale;
    scaling->hidden = ratio(0x1p-15f, 0x1p-15f, scale);
    /* LiteRT negates it before a projection, which decides where the values saturate. */
    scaling->hidden_zero_point = cell->projection ? -hidden->zero_point : hidden->zero_point;
  }
  if (!cell->projection) return true;
  scaling->projection =
      ratio(cell->projection->weights->scale, scale, cell->base.previous.tensor->scale);
  cell->hidden.values = scaling->hidden_codes = tw_allocate_batches(call, cell->units, 1);
  scaling->projected = tw_allocate_batches(call, cell->projection->rows, sizeof(int32_t));
  return scaling->hidden_codes && scaling->projected &&
         tw_init_vectors(call, &cell->hidden, cell->units, scaling->hidden_zero_point);
}

bool tw_prepare_integer_lstm(tw_call *call, tw_lstm *cell) {
  bool narrow = call->intermediate_count == NARROW_INTERMEDIATES;
  TW_REQUIRE(call, narrow || call->intermediate_count == WIDE_INTERMEDIATES,
             "it has %d intermediate tensors, but needs %d or %d", call->intermediate_count,
             WIDE_INTERMEDIATES, NARROW_INTERMEDIATES);
  TW_REQUIRE(call, !narrow || (cell->projection && cell->gates[TW_FORGET_GATE].norm),
             "with 8-bit intermediates it needs layer normalisation and a projection");
  tw_lstm_scaling *scaling = cell->scaling = tw_call_allocate(call, 1, sizeof *scaling);
  if (!scaling ||
      !tw_require_integer_bits(call, cell->cell_state, 0, narrow ? 0 : 6, &scaling->state_bits)) {
    return false;
  }
  cell->base.step = step;
  scaling->narrow = narrow;
  float cell_clip = narrow && cell->cell_clip >= 1 ? 0 : cell->cell_clip;
  scaling->cell_clip = (int32_t)fminf(cell_clip / cell->cell_state->scale, INT16_MAX);
  scaling->projection_clip =
      (int32_t)fminf(cell->projection_clip / call->outputs[0]->scale, INT8_MAX);
  for (int g = 0; g < TW_GATE_COUNT; g++) {
    if (cell->gates[g].input && !scale_gate(call, cell, g)) return false;
  }
  return scale_hidden(call, cell);
}
