/* One step of an LSTM cell in floats, with float or 8-bit weights. */
#include <math.h>

#include "ops/recurrent/lstm.h"

/* One batch of a step. */
typedef struct batch {
  const tw_recurrent *layer;
  const tw_lstm *cell;
  const float *previous;
  float *sums, *state;
} batch;

/* Adds the products of the weights and the values, element by element. */
static void add_weighted(const tw_tensor *weights, const float *values, size_t units, float *sums) {
  const float *reals = weights->data, scale = weights->scale;
  const int8_t *codes = weights->data;
  if (weights->type == TWITE_FLOAT32) {
    for (size_t i = 0; i < units; i++) sums[i] += reals[i] * values[i];
  } else {
    for (size_t i = 0; i < units; i++) sums[i] += scale * (float)codes[i] * values[i];
  }
}

/* Does all that is left before the gate's activation. */
static inline float *complete_gate(const batch *b, int g) {
  const tw_lstm_gate *gate = &b->cell->gates[g];
  size_t units = b->cell->base.units;
  float *values = b->sums + tw_gate_start(b->cell, g);
  if (gate->diagonal) add_weighted(gate->diagonal, b->previous, units, values);
  if (gate->peephole) add_weighted(gate->peephole, b->state, units, values);
  if (gate->norm)
    b->layer->loops->normalize_float(values, units, gate->norm->data, gate->bias->data);
  return values;
}

static void step_batch(const batch *b, float *hidden) {
  const tw_recurrent *layer = b->layer;
  const tw_lstm *cell = b->cell;
  size_t units = cell->base.units;
  bool is_tanh = layer->activation == TW_ACTIVATION_TANH;
  float *update = complete_gate(b, TW_CELL_GATE);
  if (!is_tanh) tw_activate(layer, update, units);
  tw_float_gates gates = {
      .admit = cell->first_gate == TW_INPUT_GATE ? complete_gate(b, TW_INPUT_GATE) : NULL,
      .keep = complete_gate(b, TW_FORGET_GATE),
      .update = update,
      .needs_tanh = is_tanh,
      .limit = cell->cell_clip > 0 ? cell->cell_clip : INFINITY,
  };
  layer->loops->update_float(&gates, units, b->state);

  /* The output gate's peephole sees the new state. */
  const float *emit = complete_gate(b, TW_OUTPUT_GATE);
  if (!is_tanh) tw_activate(layer, memcpy(update, b->state, units * sizeof *update), units);
  layer->loops->emit_float(emit, is_tanh ? b->state : update, is_tanh, units, hidden);
}

static void project(const tw_recurrent *layer, const tw_lstm *cell, float *result) {
  tw_stack bias = tw_stack_of(cell->projection_bias);
  tw_start_sums(&bias, cell->base.width, layer->batches, result);
  tw_accumulate(layer, cell->projection, cell->hidden, layer->batches, result);
  float limit = cell->projection_clip;
  for (size_t i = 0; limit > 0 && i < layer->batches * cell->base.width; i++) {
    result[i] = TW_CLAMP(result[i], -limit, limit);
  }
}

void tw_step_float_lstm(const tw_recurrent *layer, const tw_cell *base, void *sums) {
  const tw_lstm *cell = (const tw_lstm *)base;
  float *result = base->state->data, *hidden = cell->projection ? cell->hidden : result;
  if (base->recurrent) tw_accumulate(layer, base->recurrent, result, layer->batches, sums);
  batch b = {layer, cell, result, sums, cell->cell_state->data};
  for (size_t i = 0; i < layer->batches; i++) {
    step_batch(&b, hidden + i * base->units);
    b.previous += base->width, b.sums += base->input.matrix->rows, b.state += base->units;
  }
  if (cell->projection) project(layer, cell, result);
}
