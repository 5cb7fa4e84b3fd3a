/* The LSTM cell, as its operators describe it to the files that hold its arithmetic. */
#ifndef TW_OPS_LSTM_H
#define TW_OPS_LSTM_H

#include "ops/recurrent/recurrent.h"

enum { TW_INPUT_GATE, TW_FORGET_GATE, TW_CELL_GATE, TW_OUTPUT_GATE, TW_GATE_COUNT };

/* What a gate lacks is NULL. */
typedef struct tw_lstm_gate {
  const tw_tensor *diagonal; /* in place of recurrent weights */
  const tw_tensor *peephole, *norm, *bias;
} tw_lstm_gate;

typedef struct tw_lstm {
  tw_cell base;
  /* The first of the gates that the matrices stack. An input gate that is left out is one minus the
   * forget gate (CIFG). */
  int first_gate;
  tw_lstm_gate gates[TW_GATE_COUNT];
  const tw_tensor *cell_state;
  const tw_matrix *projection; /* of `hidden`, or NULL */
  const tw_tensor *projection_bias;
  void *hidden;                     /* for each batch and unit */
  float cell_clip, projection_clip; /* 0 for none */
  struct tw_lstm_scaling *scaling;  /* of the integer forms */
} tw_lstm;

/* Where a gate's units start among the sums of one batch. */
static inline size_t tw_gate_start(const tw_lstm *cell, int g) {
  return (size_t)(g - cell->first_gate) * cell->base.units;
}

/* For float and hybrid weights. */
void tw_step_float_lstm(const tw_recurrent *layer, const tw_cell *base, void *sums);

/* Completes a cell whose shapes have been checked. */
bool tw_prepare_integer_lstm(tw_call *call, tw_lstm *cell);

/* The basic kernel of LSTM, which has operands of its own. */
bool tw_check_basic_lstm(tw_call *call);
bool tw_prepare_basic_lstm(tw_call *call);
bool tw_run_basic_lstm(tw_call *call);

/* For a cell state, whose scale must be a power of two. */
bool tw_require_integer_bits(tw_call *call, const tw_tensor *state, int lowest, int highest,
                             int *bits);

#endif
