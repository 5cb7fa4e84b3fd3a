/* One step of an LSTM cell in floats, with float or 8-bit weights. */
#include <math.h>

#include "ops/lstm.h"

/* Adds the product of each vector with the same weights, element by element. */
static void add_weighted(const tw_tensor *weights, const float *vectors, size_t batches,
                         size_t units, float *sums) {
  const float *reals = weights->data, scale = weights->scale;
  const int8_t *codes = weights->data;
  for (size_t b = 0; b < batches; b++, vectors += units, sums += units) {
    if (weights->type == TWITE_FLOAT32) {
      for (size_t i = 0; i < units; i++) sums[i] += reals[i] * vectors[i];
    } else {
      for (size_t i = 0; i < units; i++) sums[i] += scale * (float)codes[i] * vectors[i];
    }
  }
}

static void normalize(const tw_lstm_gate *gate, float *values, size_t units) {
  const float *gains = gate->norm->data, *biases = gate->bias->data;
  float sum = 0, squares = 0;
  for (size_t i = 0; i < units; i++) sum += values[i];
  float mean = sum / (float)units;
  for (size_t i = 0; i < units; i++) squares += (values[i] - mean) * (values[i] - mean);
  float inverse = 1 / sqrtf(squares / (float)units + 1e-8f);
  for (size_t i = 0; i < units; i++) {
    values[i] = (values[i] - mean) * inverse * gains[i] + biases[i];
  }
}

static float *compute_gate(const tw_recurrent *layer, const tw_lstm *cell, int g) {
  const tw_lstm_gate *gate = &cell->gates[g];
  const tw_cell *base = &cell->base;
  size_t batches = layer->batches, units = cell->units;
  float *values = gate->values;
  tw_start_sums(layer, gate->norm ? NULL : gate->bias, units, values);
  tw_accumulate(layer, gate->input, &base->input.vectors, values);
  if (gate->auxiliary) tw_accumulate(layer, gate->auxiliary, &base->auxiliary.vectors, values);
  if (gate->recurrent) {
    tw_accumulate(layer, gate->recurrent, &base->previous.vectors, values);
  } else {
    add_weighted(gate->diagonal, base->previous.vectors.values, batches, units, values);
  }
  if (gate->peephole) add_weighted(gate->peephole, cell->cell_state->data, batches, units, values);
  for (size_t b = 0; gate->norm && b < batches; b++) normalize(gate, values + b * units, units);
  if (g == TW_CELL_GATE) {
    tw_activate(layer, values, batches * units);
  } else {
    layer->kernels.logistic_float(values, batches * units);
  }
  return values;
}

static void clip(float *values, size_t count, float limit) {
  if (limit == 0) return;
  for (size_t i = 0; i < count; i++) values[i] = TW_CLAMP(values[i], -limit, limit);
}

void tw_step_float_lstm(const tw_recurrent *layer, tw_cell *base) {
  tw_lstm *cell = (tw_lstm *)base;
  size_t count = layer->batches * cell->units;
  float *state = cell->cell_state->data, *admit = cell->gates[TW_INPUT_GATE].values;
  const float *keep = compute_gate(layer, cell, TW_FORGET_GATE);
  if (cell->gates[TW_INPUT_GATE].input) {
    compute_gate(layer, cell, TW_INPUT_GATE);
  } else {
    for (size_t i = 0; i < count; i++) admit[i] = 1 - keep[i];
  }
  float *update = compute_gate(layer, cell, TW_CELL_GATE);
  for (size_t i = 0; i < count; i++) state[i] = keep[i] * state[i] + admit[i] * update[i];
  clip(state, count, cell->cell_clip);

  /* The output gate's peephole sees the new state. */
  const float *emit = compute_gate(layer, cell, TW_OUTPUT_GATE);
  float *result = base->previous.tensor->data, *hidden = cell->projection ? update : result;
  memmove(hidden, state, count * sizeof *hidden);
  tw_activate(layer, hidden, count);
  for (size_t i = 0; i < count; i++) hidden[i] *= emit[i];
  if (!cell->projection) return;

  size_t width = cell->projection->rows;
  tw_load_floats(layer, &cell->hidden, hidden);
  tw_start_sums(layer, cell->projection_bias, width, result);
  tw_accumulate(layer, cell->projection, &cell->hidden, result);
  clip(result, layer->batches * width, cell->projection_clip);
}
