/* The LSTM cell, as its operators describe it to the files that hold its arithmetic. */
#ifndef TW_OPS_LSTM_H
#define TW_OPS_LSTM_H

#include "ops/recurrent.h"

enum { TW_INPUT_GATE, TW_FORGET_GATE, TW_CELL_GATE, TW_OUTPUT_GATE, TW_GATE_COUNT };

/* What a gate lacks is NULL. An input gate without `input` is one minus the forget gate (CIFG). */
typedef struct tw_lstm_gate {
  const tw_matrix *input, *auxiliary, *recurrent;
  const tw_tensor *diagonal; /* in place of `recurrent` */
  const tw_tensor *peephole, *norm, *bias;
  void *values; /* for each batch and unit, of the cell state's type */
} tw_lstm_gate;

typedef struct tw_lstm {
  tw_cell base;
  size_t units;
  tw_lstm_gate gates[TW_GATE_COUNT];
  const tw_tensor *cell_state;
  const tw_matrix *projection; /* of `hidden`, or NULL */
  const tw_tensor *projection_bias;
  tw_vectors hidden;
  float cell_clip, projection_clip; /* 0 for none */
  struct tw_lstm_scaling *scaling;  /* of the integer forms */
} tw_lstm;

/* For float and hybrid weights. */
void tw_step_float_lstm(const tw_recurrent *layer, tw_cell *base);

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
