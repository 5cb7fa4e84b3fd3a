/* RNN, UNIDIRECTIONAL_SEQUENCE_RNN and BIDIRECTIONAL_SEQUENCE_RNN. */
#include "ops/recurrent/recurrent.h"

typedef struct rnn_options {
  int32_t fused_activation_function;
  bool time_major, merge_outputs, asymmetric_quantize_inputs;
} rnn_options;

/* The forward cell's inputs. Those of the backward cell follow them. */
enum { WEIGHTS = 1, RECURRENT_WEIGHTS, BIAS, STATE, INPUTS_PER_CELL = 4 };
/* The weights are followed by those of the backward cell. */
enum { AUXILIARY_INPUT = 9, AUXILIARY_WEIGHTS };

static void step(const tw_recurrent *layer, const tw_cell *cell, void *sums) {
  tw_accumulate(layer, cell->recurrent, cell->state->data, layer->batches, sums);
  tw_activate(layer, sums, layer->batches * cell->units);
  memcpy(cell->state->data, sums, cell->state->bytes);
}

static bool check(tw_call *call) {
  const rnn_options *options = call->options;
  TW_REQUIRE(call,
             !tw_optional_input(call, AUXILIARY_WEIGHTS) ==
                 !tw_optional_input(call, AUXILIARY_WEIGHTS + 1),
             "it needs auxiliary weights for both directions or for neither");
  return tw_require_known_activation(call, options->fused_activation_function) &&
         tw_require_merged_outputs(call, options->merge_outputs) &&
         tw_require_variable(call, call->inputs[STATE]) &&
         (call->variant != TW_BIDIRECTIONAL ||
          tw_require_variable(call, call->inputs[STATE + INPUTS_PER_CELL]));
}

static bool add_cell(tw_call *call, bool backward) {
  tw_tensor *const *inputs = call->inputs + (backward ? INPUTS_PER_CELL : 0);
  const tw_tensor *auxiliary_weights = tw_optional_input(call, AUXILIARY_WEIGHTS + backward);
  if (!tw_require_rank(call, inputs[WEIGHTS], 2, 2)) return false;
  size_t units = (size_t)inputs[WEIGHTS]->shape.dims[0];
  tw_cell_operands operands = {
      .state = inputs[STATE],
      .auxiliary_input = tw_optional_input(call, AUXILIARY_INPUT),
      .width = units,
      .units = units,
      .weights = tw_stack_of(inputs[WEIGHTS]),
      .biases = tw_stack_of(inputs[BIAS]),
      .recurrent_weights = tw_stack_of(inputs[RECURRENT_WEIGHTS]),
      .auxiliary_weights = {auxiliary_weights != NULL, {auxiliary_weights}},
  };
  tw_cell *cell = tw_add_cell(call, sizeof *cell, &operands);
  if (!cell) return false;
  cell->step = step;
  return tw_require_count(call, inputs[BIAS], units);
}

static bool prepare(tw_call *call) {
  const rnn_options *options = call->options;
  return tw_new_sequence(call, options->time_major, options->fused_activation_function,
                         options->asymmetric_quantize_inputs) &&
         add_cell(call, false) && (call->variant != TW_BIDIRECTIONAL || add_cell(call, true)) &&
         tw_set_sequence_outputs(call);
}

#define FIELD(member, kind, slot) TW_FIELD(rnn_options, member, kind, slot, 0)

static const tw_options_layout single_step_layout =
    TW_LAYOUT(rnn_options, TW_FROM_TABLE, 7, FIELD(fused_activation_function, ENUM, 0),
              FIELD(asymmetric_quantize_inputs, BOOL, 1));

static const tw_options_layout unidirectional_layout = TW_LAYOUT(
    rnn_options, TW_FROM_TABLE, 31, FIELD(time_major, BOOL, 0),
    FIELD(fused_activation_function, ENUM, 1), FIELD(asymmetric_quantize_inputs, BOOL, 2));

static const tw_options_layout bidirectional_layout =
    TW_LAYOUT(rnn_options, TW_FROM_TABLE, 70, FIELD(time_major, BOOL, 0),
              FIELD(fused_activation_function, ENUM, 1), FIELD(merge_outputs, BOOL, 2),
              FIELD(asymmetric_quantize_inputs, BOOL, 3));

#define CELL " T T float32 float32"
#define RNN_OP(operands, layout, kind) \
  { \
    .types = "float32" operands ": float32 qint8 quint8", .options = &(layout), \
    .flags = TW_OP_STATEFUL, .variant = (kind), .check = check, .prepare = prepare, \
    .run = tw_run_sequence, \
  }

const tw_op tw_op_RNN = RNN_OP(CELL " > float32", single_step_layout, TW_SINGLE_STEP);
const tw_op tw_op_UNIDIRECTIONAL_SEQUENCE_RNN =
    RNN_OP(CELL " > float32", unidirectional_layout, TW_UNIDIRECTIONAL);
const tw_op tw_op_BIDIRECTIONAL_SEQUENCE_RNN =
    RNN_OP(CELL CELL " float32? T? T? > float32 float32?", bidirectional_layout, TW_BIDIRECTIONAL);
