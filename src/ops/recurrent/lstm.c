/* The operands and shapes of LSTM, UNIDIRECTIONAL_SEQUENCE_LSTM and BIDIRECTIONAL_SEQUENCE_LSTM. */
#include "ops/recurrent/lstm.h"

typedef struct lstm_options {
  int32_t fused_activation_function, kernel_type;
  float cell_clip, proj_clip;
  bool time_major, merge_outputs, asymmetric_quantize_inputs;
  bool diagonal_recurrent_tensors; /* only repeats what the ranks of the weights say */
} lstm_options;

enum { FULL_KERNEL, BASIC_KERNEL, BASIC_OUTPUT_COUNT = 4 };

/* The first input of each group. Most groups have an input for each gate. */
enum {
  WEIGHTS = 1,
  RECURRENT_WEIGHTS = 5,
  PEEPHOLES = 9, /* none for the cell gate */
  BIASES = 12,
  PROJECTION = 16,
  PROJECTION_BIAS = 17,
  STATES = 18, /* the output, then the cell state */
  NORMS = 20,
  /* A bidirectional operator repeats everything before the states, and continues like this. */
  BIDIRECTIONAL_STATES = 35,
  AUXILIARY_INPUT = 39,
  AUXILIARY_WEIGHTS = 40,
};

/* The tensors of one direction. */
typedef struct operands {
  tw_tensor *const *inputs; /* numbered as those of the forward direction, up to the states */
  const tw_tensor *output_state, *cell_state, *auxiliary_input;
  const tw_tensor *auxiliary_weights[TW_GATE_COUNT], *norms[TW_GATE_COUNT];
} operands;

static operands operands_of(const tw_call *call, int direction) {
  bool bidirectional = call->variant == TW_BIDIRECTIONAL;
  int states = bidirectional ? BIDIRECTIONAL_STATES + 2 * direction : STATES;
  operands found = {
      .inputs = call->inputs + (direction ? PROJECTION_BIAS : 0),
      .output_state = call->inputs[states],
      .cell_state = call->inputs[states + 1],
      .auxiliary_input = tw_optional_input(call, AUXILIARY_INPUT),
  };
  for (int g = 0; g < TW_GATE_COUNT; g++) {
    found.auxiliary_weights[g] =
        tw_optional_input(call, AUXILIARY_WEIGHTS + direction * TW_GATE_COUNT + g);
    found.norms[g] = bidirectional ? NULL : tw_optional_input(call, NORMS + g);
  }
  return found;
}

static bool check_direction(tw_call *call, int direction) {
  operands o = operands_of(call, direction);
  bool coupled = !o.inputs[WEIGHTS];
  TW_REQUIRE(call, coupled == !o.inputs[RECURRENT_WEIGHTS] && coupled == !o.inputs[BIASES],
             "its input gate needs weights, recurrent weights and a bias, or none of them");
  TW_REQUIRE(call, o.inputs[PROJECTION] || !o.inputs[PROJECTION_BIAS],
             "it has a projection bias, but no projection weights");
  bool has_auxiliary = tw_optional_input(call, AUXILIARY_WEIGHTS + TW_FORGET_GATE);
  for (int g = coupled ? TW_FORGET_GATE : TW_INPUT_GATE; g < TW_GATE_COUNT; g++) {
    TW_REQUIRE(call, !o.norms[g] == !o.norms[TW_FORGET_GATE],
               "it needs layer normalisation for all gates or for none");
    TW_REQUIRE(call, !o.auxiliary_weights[g] == !has_auxiliary,
               "it needs auxiliary weights for all gates or for none");
  }
  return tw_require_variable(call, o.output_state) && tw_require_variable(call, o.cell_state);
}

static bool check(tw_call *call) {
  const lstm_options *options = call->options;
  int32_t activation = options->fused_activation_function;
  bool basic = call->output_count == BASIC_OUTPUT_COUNT;
  TW_REQUIRE(call, options->kernel_type == (basic ? BASIC_KERNEL : FULL_KERNEL),
             "its kernel_type %d does not suit its operands", (int)options->kernel_type);
  TW_REQUIRE(call, options->cell_clip >= 0 && options->proj_clip >= 0,
             "its cell_clip %g and proj_clip %g must not be negative", options->cell_clip,
             options->proj_clip);
  TW_REQUIRE(
      call, activation == TW_ACTIVATION_TANH || (!basic && call->inputs[0]->type == TWITE_FLOAT32),
      "its activation %d must be TANH for integers and for the basic kernel", (int)activation);
  if (basic) {
    TW_REQUIRE(call, options->cell_clip == 0, "the basic kernel cannot clip its state");
    return tw_check_basic_lstm(call);
  }
  return tw_require_known_activation(call, activation) &&
         tw_require_merged_outputs(call, options->merge_outputs) && check_direction(call, 0) &&
         (call->variant != TW_BIDIRECTIONAL || check_direction(call, 1));
}

static bool take_vector(tw_call *call, const tw_tensor *tensor, size_t count,
                        const tw_tensor **into) {
  *into = tensor;
  return !tensor || tw_require_count(call, tensor, count);
}

static void push(tw_stack *stack, const tw_tensor *part) { stack->parts[stack->count++] = part; }

/* Fills in the gate, and adds its matrices to the cell's. */
static bool add_gate(tw_call *call, const operands *o, int g, tw_lstm_gate *gate,
                     tw_cell_operands *cell) {
  size_t units = cell->units;
  const tw_tensor *recurrent = o->inputs[RECURRENT_WEIGHTS + g];
  const tw_tensor *peephole =
      g == TW_CELL_GATE ? NULL : o->inputs[PEEPHOLES + TW_MIN(g, TW_CELL_GATE)];
  push(&cell->weights, o->inputs[WEIGHTS + g]);
  push(&cell->biases, o->norms[g] ? NULL : o->inputs[BIASES + g]);
  if (o->auxiliary_weights[g]) push(&cell->auxiliary_weights, o->auxiliary_weights[g]);
  if (o->inputs[RECURRENT_WEIGHTS + TW_OUTPUT_GATE]->shape.rank == 1) {
    TW_REQUIRE(call, recurrent->type == TWITE_FLOAT32,
               TW_TENSOR " is diagonal, so it must be float32", TW_OF(recurrent));
    if (!take_vector(call, recurrent, units, &gate->diagonal)) return false;
  } else {
    push(&cell->recurrent_weights, recurrent);
  }
  return take_vector(call, peephole, units, &gate->peephole) &&
         take_vector(call, o->norms[g], units, &gate->norm) &&
         take_vector(call, o->inputs[BIASES + g], units, &gate->bias);
}

static bool add_projection(tw_call *call, const operands *o, tw_lstm *cell) {
  if (!o->inputs[PROJECTION]) return true;
  const tw_recurrent *layer = call->state;
  size_t width = cell->base.width, units = cell->base.units;
  cell->projection =
      tw_add_matrix(call, tw_stack_of(o->inputs[PROJECTION]), width, units, layer->batches);
  if (!cell->projection) return false;
  cell->hidden = tw_allocate_batches(call, units, tw_type_size(o->output_state->type));
  return cell->hidden &&
         take_vector(call, o->inputs[PROJECTION_BIAS], width, &cell->projection_bias);
}

static bool add_cell(tw_call *call, int direction) {
  const lstm_options *options = call->options;
  operands o = operands_of(call, direction);
  const tw_tensor *recurrent = o.inputs[RECURRENT_WEIGHTS + TW_OUTPUT_GATE];
  if (!tw_require_rank(call, recurrent, 1, 2)) return false;
  size_t units = (size_t)recurrent->shape.dims[0];
  size_t width = (size_t)recurrent->shape.dims[recurrent->shape.rank - 1];
  TW_REQUIRE(call, o.inputs[PROJECTION] || width == units,
             TW_TENSOR " must be square, as there is no projection", TW_OF(recurrent));
  TW_REQUIRE(call, units > 0 || width == 0, TW_TENSOR " must have rows", TW_OF(recurrent));
  tw_cell_operands stacked = {.state = o.output_state,
                              .auxiliary_input = o.auxiliary_input,
                              .width = width,
                              .units = units};
  tw_lstm_gate gates[TW_GATE_COUNT] = {0};
  int first_gate = o.inputs[WEIGHTS] ? TW_INPUT_GATE : TW_FORGET_GATE;
  for (int g = first_gate; g < TW_GATE_COUNT; g++) {
    if (!add_gate(call, &o, g, &gates[g], &stacked)) return false;
  }
  tw_lstm *cell = tw_add_cell(call, sizeof *cell, &stacked);
  if (!cell || !tw_require_batches(call, o.cell_state, units)) return false;
  cell->base.step = tw_step_float_lstm;
  cell->first_gate = first_gate;
  memcpy(cell->gates, gates, sizeof gates);
  cell->cell_state = o.cell_state;
  cell->cell_clip = options->cell_clip;
  cell->projection_clip = options->proj_clip;
  return add_projection(call, &o, cell) &&
         (o.cell_state->type == TWITE_FLOAT32 || tw_prepare_integer_lstm(call, cell));
}

static bool prepare(tw_call *call) {
  const lstm_options *options = call->options;
  if (options->kernel_type == BASIC_KERNEL) return tw_prepare_basic_lstm(call);
  return tw_new_sequence(call, options->time_major, options->fused_activation_function,
                         options->asymmetric_quantize_inputs) &&
         add_cell(call, 0) && (call->variant != TW_BIDIRECTIONAL || add_cell(call, 1)) &&
         tw_set_sequence_outputs(call);
}

static bool run(tw_call *call) {
  const lstm_options *options = call->options;
  return options->kernel_type == BASIC_KERNEL ? tw_run_basic_lstm(call) : tw_run_sequence(call);
}

#define FIELD(member, kind, slot) TW_FIELD(lstm_options, member, kind, slot, 0)
#define LAYOUT(tag, ...) \
  TW_LAYOUT(lstm_options, TW_FROM_TABLE, tag, FIELD(fused_activation_function, ENUM, 0), \
            FIELD(cell_clip, FLOAT, 1), FIELD(proj_clip, FLOAT, 2), __VA_ARGS__)

static const tw_options_layout single_step_layout =
    LAYOUT(14, FIELD(kernel_type, ENUM, 3), FIELD(asymmetric_quantize_inputs, BOOL, 4));

static const tw_options_layout unidirectional_layout =
    LAYOUT(71, FIELD(time_major, BOOL, 3), FIELD(asymmetric_quantize_inputs, BOOL, 4),
           FIELD(diagonal_recurrent_tensors, BOOL, 5));

static const tw_options_layout bidirectional_layout =
    LAYOUT(69, FIELD(merge_outputs, BOOL, 3), TW_FIELD(lstm_options, time_major, BOOL, 4, 1),
           FIELD(asymmetric_quantize_inputs, BOOL, 5));

/* clang-format off */
#define GATES(type) " " type "? " type " " type " " type
#define OPTIONAL_3(type) " " type "? " type "? " type "?"
#define OPTIONAL_4(type) OPTIONAL_3(type) " " type "?"
#define CELL(recurrent, peepholes, biases) \
  GATES("T") GATES(recurrent) OPTIONAL_3(peepholes) GATES(biases) " T? " biases "?"
#define FLOAT_FORM(recurrent) \
  "float32" CELL(recurrent, "T", "float32") " float32 float32" OPTIONAL_4("float32") \
  " > float32: float32 qint8 quint8"
#define INTEGER_FORM \
  "T" CELL("T", "qint16", "int32") " T qint16" OPTIONAL_4("qint16") " > T: qint8"
#define BASIC_FORMS \
  "T T T T T > T T T T: float32; uint8 uint8 quint8 qint32 int16 > uint8 qint16 uint8 int16"
#define BIDIRECTIONAL_FORM \
  "float32" CELL("T", "T", "float32") CELL("T", "T", "float32") \
  " float32 float32 float32 float32 float32?" OPTIONAL_4("T") OPTIONAL_4("T") \
  " > float32 float32?: float32 qint8 quint8"
/* clang-format on */

#define LSTM_OP(forms, layout, kind) \
  { \
    .types = (forms), .options = &(layout), .flags = TW_OP_STATEFUL, .variant = (kind), \
    .check = check, .prepare = prepare, .run = run, \
  }

const tw_op tw_op_LSTM =
    LSTM_OP(FLOAT_FORM("T") "; " INTEGER_FORM "; " BASIC_FORMS, single_step_layout, TW_SINGLE_STEP);
const tw_op tw_op_UNIDIRECTIONAL_SEQUENCE_LSTM = LSTM_OP(
    FLOAT_FORM("float32|qint8|quint8") "; " INTEGER_FORM, unidirectional_layout, TW_UNIDIRECTIONAL);
const tw_op tw_op_BIDIRECTIONAL_SEQUENCE_LSTM =
    LSTM_OP(BIDIRECTIONAL_FORM, bidirectional_layout, TW_BIDIRECTIONAL);
