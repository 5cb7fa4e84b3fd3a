/* The LSTM cell with int8 inputs and weights and an int16 state. It has two forms, which the count
 * of intermediate tensors tells apart. The usual one keeps a gate's products in 16 bits and is
 * fixed point throughout. The narrow one keeps them in 8 bits, and normalises and activates in
 * floats. In both, activations take 3 integer bits and give none. */
#include <math.h>

#include "base/rounded_math.h"
#include "ops/recurrent/lstm.h"
#include "ops/support/fixed_functions.h"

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
  int16_t *values;                    /* for each gate and unit of one batch */
} tw_lstm_scaling;

/* One batch of a step. */
typedef struct batch {
  const tw_cell_loops *loops;
  const tw_lstm *cell;
  const int32_t *input, *recurrent; /* the products */
  int16_t *state;
} batch;

static int16_t add_saturating(int32_t a, int32_t b) { return tw_saturate_int16((int64_t)a + b); }

/* The mean and the normalised values carry 10 fractional bits. */
static void normalize_wide(const tw_lstm_gate *gate, const gate_scaling *scaling, int16_t *values,
                           size_t units) {
  const int16_t *gains = gate->norm->data;
  const int32_t *biases = gate->bias->data;
  int64_t sum = 0, squares = 0, count = (int64_t)TW_MAX(units, 1);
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

static void logistic_narrow(const int16_t *values, size_t count, int16_t *to) {
  for (size_t i = 0; i < count; i++) {
    to[i] = truncate_to_int16(32768 / (1 + tw_expf((float)values[i] / -4096)));
  }
}

static void tanh_narrow(const int16_t *values, size_t count, int integer_bits, int16_t *to) {
  float scale = ldexpf(1, integer_bits - 15);
  for (size_t i = 0; i < count; i++)
    to[i] = truncate_to_int16(32768 * tw_tanhf((float)values[i] * scale));
}

static void apply_logistic(const batch *b, int16_t *values, size_t count) {
  (b->cell->scaling->narrow ? logistic_narrow : b->loops->logistic_int16)(values, count, values);
}

static void apply_tanh(const batch *b, const int16_t *values, int integer_bits, int16_t *to) {
  size_t units = b->cell->base.units;
  (b->cell->scaling->narrow ? tanh_narrow : b->loops->tanh_int16)(values, units, integer_bits, to);
}

static int32_t narrow_term(int32_t product, const term_scaling *term) {
  int8_t code = tw_saturate_int8((int64_t)tw_rescale(product, term->multiplier) + term->zero_point);
  return tw_rescale(code - term->zero_point, term->to_sum);
}

static const int32_t *data_or_null(const tw_tensor *bias) { return bias ? bias->data : NULL; }

static void sum_products(const batch *b, int g, int16_t *values) {
  const tw_lstm *cell = b->cell;
  const gate_scaling *scaling = &cell->scaling->gates[g];
  const int32_t *input = b->input + tw_gate_start(cell, g);
  const int32_t *recurrent = b->recurrent + tw_gate_start(cell, g);
  if (cell->scaling->narrow) {
    for (size_t i = 0; i < cell->base.units; i++) {
      values[i] = add_saturating(narrow_term(input[i], &scaling->input),
                                 narrow_term(recurrent[i], &scaling->recurrent));
    }
    return;
  }
  const int32_t *bias = data_or_null(cell->base.biases.parts[g - cell->first_gate]);
  b->loops->sum_to_int16(&(tw_gate_term){input, bias, scaling->input.multiplier},
                         &(tw_gate_term){recurrent, NULL, scaling->recurrent.multiplier},
                         cell->base.units, values);
}

/* The gate's values before its activation. */
static int16_t *sum_gate(const batch *b, int g) {
  const tw_lstm *cell = b->cell;
  const tw_lstm_gate *gate = &cell->gates[g];
  const gate_scaling *scaling = &cell->scaling->gates[g];
  size_t units = cell->base.units;
  int16_t *values = cell->scaling->values + tw_gate_start(cell, g);
  sum_products(b, g, values);
  for (size_t i = 0; gate->peephole && i < units; i++) {
    int32_t product = ((const int16_t *)gate->peephole->data)[i] * b->state[i];
    values[i] = add_saturating(values[i], tw_rescale(product, scaling->peephole));
  }
  if (cell->scaling->narrow) {
    normalize_narrow(gate, values, units);
  } else if (gate->norm) {
    normalize_wide(gate, scaling, values, units);
  }
  return values;
}

/* Returns the cell gate's values, which are then free for other uses. */
static int16_t *update_state(const batch *b) {
  const tw_lstm *cell = b->cell;
  int32_t limit = cell->scaling->cell_clip;
  tw_int16_gates gates = {
      .admit = cell->first_gate == TW_INPUT_GATE ? sum_gate(b, TW_INPUT_GATE) : NULL,
      .keep = sum_gate(b, TW_FORGET_GATE),
      .state_bits = cell->scaling->state_bits,
      .low = limit ? -limit : INT16_MIN,
      .high = limit ? limit : INT16_MAX,
  };
  int16_t *update = sum_gate(b, TW_CELL_GATE);
  apply_logistic(b, cell->scaling->values, tw_gate_start(cell, TW_CELL_GATE));
  apply_tanh(b, update, 3, update);
  gates.update = update;
  b->loops->update_int16(&gates, cell->base.units, b->state);
  return update;
}

/* Writes hidden values from position `at`. The narrow form projects them as 16 bits. */
static void step_batch(const batch *b, size_t at) {
  const tw_lstm *cell = b->cell;
  const tw_lstm_scaling *scaling = cell->scaling;
  size_t units = cell->base.units;
  int16_t *squashed = update_state(b), *emit = sum_gate(b, TW_OUTPUT_GATE);
  apply_logistic(b, emit, units);
  apply_tanh(b, b->state, scaling->state_bits, squashed);
  if (scaling->narrow) {
    for (size_t i = 0; i < units; i++) {
      cell->projection->codes[at + i] = (int16_t)tw_shift_rounding(emit[i] * squashed[i], 15);
    }
    return;
  }
  int8_t *hidden = cell->projection ? cell->hidden : cell->base.state->data;
  b->loops->emit_int8(emit, squashed, units, scaling->hidden, scaling->hidden_zero_point,
                      hidden + at);
}

static void project_narrow(const tw_gate_term *term, size_t count, tw_int8_range range,
                           int8_t *to) {
  for (size_t i = 0; i < count; i++) {
    int32_t sum = tw_add_wrapping(term->sums[i], term->bias ? term->bias[i] : 0);
    int64_t value = (int64_t)tw_rescale_wide(sum, term->multiplier) + range.zero_point;
    to[i] = (int8_t)TW_CLAMP(value, range.low, range.high);
  }
}

static void project(const tw_recurrent *layer, const tw_lstm *cell) {
  const tw_lstm_scaling *scaling = cell->scaling;
  const int32_t *sums = scaling->narrow
                            ? tw_multiply_codes(cell->projection, layer->batches)
                            : tw_multiply_int8(layer, cell->projection, cell->hidden,
                                               scaling->hidden_zero_point, layer->batches);
  int32_t limit = scaling->projection_clip;
  tw_int8_range range = {cell->base.state->zero_point, limit ? -limit : INT8_MIN,
                         limit ? limit : INT8_MAX};
  size_t width = cell->base.width;
  int8_t *result = cell->base.state->data;
  for (size_t b = 0; b < layer->batches; b++, sums += width, result += width) {
    tw_gate_term term = {sums, data_or_null(cell->projection_bias), scaling->projection};
    (scaling->narrow ? project_narrow : layer->loops->term_to_int8)(&term, width, range, result);
  }
}

static void step(const tw_recurrent *layer, const tw_cell *base, void *sums) {
  const tw_lstm *cell = (const tw_lstm *)base;
  const int32_t *recurrent = tw_multiply_int8(layer, base->recurrent, base->state->data,
                                              base->state->zero_point, layer->batches);
  batch b = {layer->loops, cell, sums, recurrent, cell->cell_state->data};
  for (size_t i = 0; i < layer->batches; i++) {
    step_batch(&b, i * base->units);
    b.input += base->recurrent->rows, b.recurrent += base->recurrent->rows, b.state += base->units;
  }
  if (cell->projection) project(layer, cell);
}

bool tw_require_integer_bits(tw_call *call, const tw_tensor *state, int lowest, int highest,
                             int *bits) {
  float exact = 15 + tw_log2f(state->scale), whole = roundf(exact);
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

static bool scale_term(tw_call *call, const tw_lstm *cell, const tw_tensor *weights,
                       const tw_tensor *vectors, float sum_scale, int narrow_intermediate,
                       term_scaling *term) {
  float scale = sum_scale;
  if (cell->scaling->narrow) {
    const tw_tensor *product = intermediate(call, narrow_intermediate);
    if (!product) return false;
    scale = product->scale;
    term->zero_point = product->zero_point;
    term->to_sum = ratio(scale, 1, sum_scale);
  }
  term->multiplier = ratio(weights->scale, vectors->scale, scale);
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
  int part = g - cell->first_gate;
  return scale_term(call, cell, base->input.matrix->weights.parts[part], base->input.tensor,
                    sum_scale, 3 * g + 1, &scaling->input) &&
         scale_term(call, cell, base->recurrent->weights.parts[part], base->state, sum_scale,
                    3 * g + 2, &scaling->recurrent);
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
  if (cell->projection) {
    scaling->projection =
        ratio(cell->projection->weights.parts[0]->scale, scale, cell->base.state->scale);
  }
  return true;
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
  for (int g = cell->first_gate; g < TW_GATE_COUNT; g++) {
    if (!scale_gate(call, cell, g)) return false;
  }
  scaling->values = tw_call_allocate(call, cell->base.recurrent->rows, sizeof(int16_t));
  return scaling->values && scale_hidden(call, cell);
}
