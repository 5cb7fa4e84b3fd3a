/* The basic kernel of LSTM: one matrix for all gates, applied to the input and the previous output
 * side by side. Its last two outputs are that concatenation and the gates before activation. */
#include <math.h>

#include "ops/recurrent/lstm.h"
#include "ops/support/fixed_point.h"

enum { INPUT, PREVIOUS_OUTPUT, WEIGHTS, BIAS, PREVIOUS_STATE };
enum { OUTPUT, STATE, JOINED, SUMS };

/* The quantized form fixes its scales: bytes are centred on 128 and cover [-1, 1]. */
enum { CENTRE = 128, STATE_BITS = 4, GATE_BITS = 3 };

typedef struct basic_lstm {
  tw_recurrent layer;
  size_t units;
  tw_matrix *matrix;
  /* For the quantized form. Gates are in the order input, cell, forget, output. */
  tw_multiplier to_gate;
  int16_t *gates;
} basic_lstm;

bool tw_check_basic_lstm(tw_call *call) {
  const tw_tensor *state = call->outputs[STATE];
  int bits;
  return tw_require_variable(call, call->inputs[PREVIOUS_OUTPUT]) &&
         tw_require_variable(call, call->inputs[PREVIOUS_STATE]) &&
         (state->type == TWITE_FLOAT32 ||
          tw_require_integer_bits(call, state, STATE_BITS, STATE_BITS, &bits));
}

bool tw_prepare_basic_lstm(tw_call *call) {
  const tw_tensor *input = call->inputs[INPUT], *previous = call->inputs[PREVIOUS_OUTPUT];
  if (!tw_require_rank(call, input, 2, 2) || !tw_require_rank(call, previous, 2, 2)) return false;
  int64_t units = previous->shape.dims[1], joined = input->shape.dims[1] + units;
  int64_t widths[] = {units, units, joined, TW_GATE_COUNT * units};
  for (int i = OUTPUT; i <= SUMS; i++) {
    tw_shape shape = {1, {input->shape.dims[0]}};
    if (!tw_append_dim(call, &shape, widths[i]) || !tw_set_output(call, i, &shape)) return false;
  }
  size_t rows = (size_t)widths[SUMS];
  basic_lstm *cell =
      tw_new_recurrent(call, sizeof *cell, (size_t)input->shape.dims[0], TW_ACTIVATION_TANH, false);
  if (!cell || !tw_require_batches(call, previous, (size_t)units) ||
      !tw_require_batches(call, call->inputs[PREVIOUS_STATE], (size_t)units) ||
      !tw_require_count(call, call->inputs[BIAS], rows)) {
    return false;
  }
  cell->units = (size_t)units;
  cell->matrix = tw_add_matrix(call, tw_stack_of(call->inputs[WEIGHTS]), rows, (size_t)joined,
                               cell->layer.batches);
  if (!cell->matrix) return false;
  if (input->type == TWITE_FLOAT32) return true;
  cell->matrix->flip = CENTRE;
  cell->to_gate = tw_multiplier_from(4096.0 * call->inputs[BIAS]->scale);
  cell->gates = tw_call_allocate(call, rows, sizeof(int16_t));
  return cell->gates != NULL;
}

static void step_float(const tw_call *call, basic_lstm *cell) {
  const tw_recurrent *layer = &cell->layer;
  size_t units = cell->units, rows = cell->matrix->rows;
  float *sums = call->outputs[SUMS]->data;
  tw_stack bias = tw_stack_of(call->inputs[BIAS]);
  tw_start_sums(&bias, rows, layer->batches, sums);
  tw_accumulate(layer, cell->matrix, call->outputs[JOINED]->data, layer->batches, sums);
  float *state = call->inputs[PREVIOUS_STATE]->data, *output = call->outputs[OUTPUT]->data;
  for (size_t b = 0; b < layer->batches; b++, sums += rows, state += units, output += units) {
    tw_float_gates gates = {.admit = sums,
                            .update = sums + units,
                            .keep = sums + 2 * units,
                            .needs_tanh = true,
                            .limit = INFINITY};
    layer->loops->update_float(&gates, units, state);
    layer->loops->emit_float(sums + 3 * units, state, true, units, output);
  }
}

static void sum_quantized(const tw_call *call, const basic_lstm *cell) {
  size_t batches = cell->layer.batches, rows = cell->matrix->rows, columns = cell->matrix->columns;
  const uint8_t *joined = call->outputs[JOINED]->data;
  int16_t *codes = cell->matrix->codes, *sums = call->outputs[SUMS]->data;
  for (size_t i = 0; i < batches * columns; i++) codes[i] = (int16_t)(joined[i] - CENTRE);
  tw_multiply_codes(cell->matrix, batches);
  int32_t *products = cell->matrix->products;
  for (size_t b = 0; b < batches; b++, codes += columns, products += rows, sums += rows) {
    /* The product took the weights to be centred too. */
    int64_t total = 0;
    for (size_t i = 0; i < columns; i++) total += codes[i];
    int64_t correction = total * (CENTRE - call->inputs[WEIGHTS]->zero_point);
    for (size_t r = 0; r < rows; r++) products[r] = (int32_t)(correction + products[r]);
    tw_gate_term term = {products, call->inputs[BIAS]->data, cell->to_gate};
    cell->layer.loops->sum_to_int16(&term, NULL, rows, sums);
  }
}

static void step_quantized(const tw_call *call, basic_lstm *cell) {
  const tw_cell_loops *loops = cell->layer.loops;
  size_t units = cell->units, rows = cell->matrix->rows;
  sum_quantized(call, cell);
  const int16_t *sums = call->outputs[SUMS]->data;
  int16_t *admit = cell->gates, *update = admit + units, *keep = update + units;
  int16_t *emit = keep + units, *state = call->inputs[PREVIOUS_STATE]->data;
  uint8_t *output = call->outputs[OUTPUT]->data;
  for (size_t b = 0; b < cell->layer.batches; b++, sums += rows, state += units, output += units) {
    loops->logistic_int16(sums, units, admit);
    loops->tanh_int16(sums + units, units, GATE_BITS, update);
    loops->logistic_int16(sums + 2 * units, 2 * units, keep);
    for (size_t i = 0; i < units; i++) {
      int32_t added = tw_shift_rounding(tw_multiply_int16(admit[i], update[i]), STATE_BITS);
      state[i] = tw_saturate_int16(added + tw_multiply_int16(keep[i], state[i]));
      update[i] = tw_saturate_int16((int64_t)state[i] * (1 << (STATE_BITS - GATE_BITS)));
    }
    loops->tanh_int16(update, units, GATE_BITS, update);
    for (size_t i = 0; i < units; i++) {
      int32_t centred = tw_shift_rounding(tw_multiply_int16(emit[i], update[i]), 8);
      output[i] = (uint8_t)(CENTRE + tw_saturate_int8(centred));
    }
  }
}

bool tw_run_basic_lstm(tw_call *call) {
  basic_lstm *cell = call->state;
  if (call->outputs[JOINED]->bytes == 0) return true;
  char *joined = call->outputs[JOINED]->data;
  for (size_t b = 0; b < cell->layer.batches; b++) {
    for (int i = INPUT; i <= PREVIOUS_OUTPUT; i++) {
      size_t bytes = call->inputs[i]->bytes / cell->layer.batches;
      memcpy(joined, (const char *)call->inputs[i]->data + b * bytes, bytes);
      joined += bytes;
    }
  }
  (cell->gates ? step_quantized : step_float)(call, cell);
  const tw_tensor *output = call->outputs[OUTPUT], *state = call->outputs[STATE];
  memcpy(state->data, call->inputs[PREVIOUS_STATE]->data, state->bytes);
  memcpy(call->inputs[PREVIOUS_OUTPUT]->data, output->data, output->bytes);
  return true;
}
