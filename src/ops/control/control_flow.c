/* Operators that run other subgraphs: IF, WHILE, CALL_ONCE, STABLEHLO_CASE and _COMPOSITE. */
#include "ops/host.h"

#define VALUES "any|int4|uint4|int2*"
#define MOST_BRANCHES 256
#define CALLS (TW_OP_STATEFUL | TW_OP_HOSTED | TW_OP_CALLS)

typedef struct operands {
  tw_tensor *const *items;
  int count;
} operands;

static operands inputs_from(const tw_call *call, int first) {
  return (operands){call->inputs + first, call->input_count - first};
}

static operands outputs_of(const tw_call *call) {
  return (operands){call->outputs, call->output_count};
}

static bool check_ports(tw_call *call, const tw_subgraph *callee, tw_indices ports,
                        const char *role, operands given) {
  TW_REQUIRE(call, ports.count == given.count, "subgraph %d has %d %ss, but must have %d",
             (int)callee->index, (int)ports.count, role, given.count);
  for (int i = 0; i < given.count; i++) {
    twite_type type = callee->tensors[ports.items[i]].type;
    TW_REQUIRE(call, type == given.items[i]->type,
               "%s %d of subgraph %d is %s, which does not suit " TW_TENSOR, role, i,
               (int)callee->index, twite_type_name(type), TW_OF(given.items[i]));
  }
  return true;
}

static bool check_callee(tw_call *call, int32_t subgraph, operands arguments, operands results) {
  const tw_subgraph *callee = &call->graph->subgraphs[subgraph];
  return check_ports(call, callee, callee->inputs, "input", arguments) &&
         check_ports(call, callee, callee->outputs, "output", results);
}

/* A variable is written in place, so it gets a copy. Any other parameter reads the argument. */
static bool pass(tw_call *call, tw_tensor *parameter, const tw_tensor *argument) {
  if (parameter->origin == TW_VARIABLE) return tw_copy_tensor(parameter, argument, call->error);
  tw_tensor_set_shape(parameter, &argument->shape);
  parameter->data = argument->data;
  return true;
}

/* Gives the subgraph's tensors after the run, or NULL. */
static tw_tensor *run_on(tw_call *call, const tw_subgraph *callee, tw_tensor *const *arguments,
                         int manner) {
  tw_tensor *tensors = call->host->tensors(call->host, callee->index, call->error);
  for (int i = 0; tensors && i < callee->inputs.count; i++) {
    if (!pass(call, &tensors[callee->inputs.items[i]], arguments[i])) return NULL;
  }
  return tensors && call->host->run(call->host, callee->index, manner, call->error) ? tensors
                                                                                    : NULL;
}

static bool run_callee(tw_call *call, int32_t subgraph, operands arguments) {
  const tw_subgraph *callee = &call->graph->subgraphs[subgraph];
  const tw_tensor *tensors = run_on(call, callee, arguments.items, 0);
  for (int i = 0; tensors && i < call->output_count; i++) {
    const tw_tensor *result = &tensors[callee->outputs.items[i]];
    if (!tw_copy_tensor(call->outputs[i], result, call->error)) return false;
  }
  return tensors != NULL;
}

static bool prepare_selector(tw_call *call) { return tw_require_count(call, call->inputs[0], 1); }

typedef struct if_options {
  int32_t then_subgraph_index, else_subgraph_index;
} if_options;

static const tw_options_layout if_layout = TW_LAYOUT(
    if_options, TW_FROM_TABLE, 92, TW_FIELD(if_options, then_subgraph_index, SUBGRAPH, 0, 0),
    TW_FIELD(if_options, else_subgraph_index, SUBGRAPH, 1, 0));

static bool check_if(tw_call *call) {
  const if_options *options = call->options;
  return check_callee(call, options->then_subgraph_index, inputs_from(call, 1), outputs_of(call)) &&
         check_callee(call, options->else_subgraph_index, inputs_from(call, 1), outputs_of(call));
}

static bool run_if(tw_call *call) {
  const if_options *options = call->options;
  bool holds = tw_tensor_integer(call->inputs[0], 0);
  return run_callee(call, holds ? options->then_subgraph_index : options->else_subgraph_index,
                    inputs_from(call, 1));
}

const tw_op tw_op_IF = {
    .types = "bool " VALUES " > " VALUES,
    .options = &if_layout,
    .flags = CALLS | TW_OP_DATA_SHAPED,
    .check = check_if,
    .prepare = prepare_selector,
    .run = run_if,
};

typedef struct case_options {
  tw_integers branch_subgraph_indices;
} case_options;

static const tw_options_layout case_layout =
    TW_LAYOUT(case_options, TW_FROM_TABLE, TW_SECOND_UNION + 23,
              TW_FIELD(case_options, branch_subgraph_indices, SUBGRAPHS, 0, 0));

static bool check_case(tw_call *call) {
  tw_integers branches = ((const case_options *)call->options)->branch_subgraph_indices;
  TW_REQUIRE(call, branches.count > 0, "it has no branch");
  TW_REQUIRE(call, branches.count <= MOST_BRANCHES, "it has %zu branches, and the limit is %d",
             branches.count, MOST_BRANCHES);
  for (size_t i = 0; i < branches.count; i++) {
    int32_t branch = (int32_t)branches.items[i];
    if (!check_callee(call, branch, inputs_from(call, 1), outputs_of(call))) return false;
  }
  return true;
}

/* The last branch also serves every index that is out of range. */
static bool run_case(tw_call *call) {
  tw_integers branches = ((const case_options *)call->options)->branch_subgraph_indices;
  uint64_t index = (uint64_t)tw_tensor_integer(call->inputs[0], 0);
  return run_callee(call, (int32_t)branches.items[TW_MIN(index, branches.count - 1)],
                    inputs_from(call, 1));
}

const tw_op tw_op_STABLEHLO_CASE = {
    .types = "int32 " VALUES " > " VALUES,
    .options = &case_layout,
    .flags = CALLS | TW_OP_DATA_SHAPED,
    .check = check_case,
    .prepare = prepare_selector,
    .run = run_case,
};

typedef struct composite_options {
  const char *name;
  int32_t decomposition_subgraph_index;
} composite_options;

static const tw_options_layout composite_layout =
    TW_LAYOUT(composite_options, TW_FROM_TABLE, TW_SECOND_UNION + 21,
              TW_FIELD(composite_options, name, STRING, 0, 0),
              TW_FIELD(composite_options, decomposition_subgraph_index, SUBGRAPH, 1, 0));

static int32_t decomposition_of(const tw_call *call) {
  return ((const composite_options *)call->options)->decomposition_subgraph_index;
}

static bool check_composite(tw_call *call) {
  return check_callee(call, decomposition_of(call), inputs_from(call, 0), outputs_of(call));
}

static bool run_composite(tw_call *call) {
  return run_callee(call, decomposition_of(call), inputs_from(call, 0));
}

const tw_op tw_op_STABLEHLO_COMPOSITE = {
    .types = VALUES " > " VALUES,
    .options = &composite_layout,
    .flags = CALLS | TW_OP_DATA_SHAPED,
    .check = check_composite,
    .run = run_composite,
};

typedef struct call_once_options {
  int32_t init_subgraph_index;
} call_once_options;

static const tw_options_layout call_once_layout =
    TW_LAYOUT(call_once_options, TW_FROM_TABLE, 103,
              TW_FIELD(call_once_options, init_subgraph_index, SUBGRAPH, 0, 0));

static bool check_call_once(tw_call *call) {
  int32_t subgraph = ((const call_once_options *)call->options)->init_subgraph_index;
  return check_callee(call, subgraph, inputs_from(call, 0), outputs_of(call));
}

/* Once for each subgraph, however many signatures call it. */
static bool run_call_once(tw_call *call) {
  static const tw_state_kind kind = {.size = sizeof(bool)};
  int32_t subgraph = ((const call_once_options *)call->options)->init_subgraph_index;
  bool *done = tw_call_state(call, &kind, (uint64_t)subgraph);
  if (done && !*done) *done = run_callee(call, subgraph, inputs_from(call, 0));
  return done && *done;
}

const tw_op tw_op_CALL_ONCE = {
    .types = " > ",
    .options = &call_once_layout,
    .flags = CALLS,
    .check = check_call_once,
    .run = run_call_once,
};

typedef struct while_options {
  int32_t cond_subgraph_index, body_subgraph_index;
} while_options;

static const tw_options_layout while_layout = TW_LAYOUT(
    while_options, TW_FROM_TABLE, 93, TW_FIELD(while_options, cond_subgraph_index, SUBGRAPH, 0, 0),
    TW_FIELD(while_options, body_subgraph_index, SUBGRAPH, 1, 0));

static bool check_while(tw_call *call) {
  const while_options *options = call->options;
  const tw_subgraph *condition = &call->graph->subgraphs[options->cond_subgraph_index];
  TW_REQUIRE(call,
             condition->outputs.count == 1 &&
                 condition->tensors[condition->outputs.items[0]].type == TWITE_BOOL,
             "its condition, subgraph %d, must have one output, of type bool",
             (int)condition->index);
  return check_ports(call, condition, condition->inputs, "input", inputs_from(call, 0)) &&
         check_callee(call, options->body_subgraph_index, inputs_from(call, 0), outputs_of(call)) &&
         check_callee(call, options->body_subgraph_index, outputs_of(call), outputs_of(call));
}

typedef struct loop {
  tw_tensor **values; /* the tensor that holds each: at first an input, and later an output */
  bool body_needs_copies;
  int manner; /* TW_SHAPES_CHANGE if the latest turn, of any run, has changed a shape */
} loop;

static bool is_invariant(const tw_subgraph *body, int i) {
  int32_t input = body->inputs.items[i];
  return input == body->outputs.items[i] && body->tensors[input].origin != TW_VARIABLE;
}

/* Whether storing one result could spoil another, which is an input or points into one. */
static bool results_depend_on_inputs(const tw_subgraph *body) {
  for (int i = 0; i < body->outputs.count; i++) {
    const tw_tensor *result = &body->tensors[body->outputs.items[i]];
    if (!is_invariant(body, i) && (result->origin == TW_INPUT || result->type == TWITE_STRING)) {
      return true;
    }
  }
  return false;
}

/* Most loops keep their shapes, so those are the best guess until it has run. */
static bool prepare_while(tw_call *call) {
  const while_options *options = call->options;
  for (int i = 0; i < call->output_count; i++) {
    tw_tensor_set_shape(call->outputs[i], &call->inputs[i]->shape);
  }
  loop *state = TW_NEW_STATE(call, loop);
  if (!state) return false;
  state->body_needs_copies =
      results_depend_on_inputs(&call->graph->subgraphs[options->body_subgraph_index]);
  state->values = tw_call_allocate(call, (size_t)call->input_count, sizeof(tw_tensor *));
  return state->values != NULL;
}

/* The body may overwrite what it is given, so it never gets the loop's own inputs, unless it only
 * passes them on. */
static bool pass_state(tw_call *call, const tw_subgraph *body, int i, tw_tensor *parameter) {
  const loop *state = call->state;
  tw_tensor **value = &state->values[i];
  if (is_invariant(body, i)) return pass(call, parameter, *value);
  if (state->body_needs_copies) return tw_copy_tensor(parameter, *value, call->error);
  if (*value != call->outputs[i] && !tw_copy_tensor(call->outputs[i], *value, call->error)) {
    return false;
  }
  return pass(call, parameter, call->outputs[i]);
}

static bool iterate(tw_call *call, const tw_subgraph *body) {
  loop *state = call->state;
  tw_tensor **values = state->values;
  tw_tensor *tensors = call->host->tensors(call->host, body->index, call->error);
  for (int i = 0; tensors && i < call->input_count; i++) {
    if (!pass_state(call, body, i, &tensors[body->inputs.items[i]])) return false;
  }
  if (!tensors ||
      !call->host->run(call->host, body->index, TW_IN_PLACE | state->manner, call->error))
    return false;
  state->manner = 0;
  for (int i = 0; i < call->output_count; i++) {
    if (is_invariant(body, i)) continue;
    const tw_tensor *result = &tensors[body->outputs.items[i]];
    if (result->bytes != values[i]->bytes) state->manner = TW_SHAPES_CHANGE;
    values[i] = call->outputs[i];
    if (result->data == values[i]->data && result->bytes == values[i]->bytes) {
      values[i]->shape = result->shape;
    } else if (!tw_copy_tensor(values[i], result, call->error)) {
      return false;
    }
  }
  return true;
}

static bool run_while(tw_call *call) {
  const while_options *options = call->options;
  const tw_subgraph *condition = &call->graph->subgraphs[options->cond_subgraph_index];
  const loop *state = call->state;
  tw_tensor **values = state->values;
  for (int i = 0; i < call->input_count; i++) values[i] = call->inputs[i];
  for (;;) {
    const tw_tensor *tensors = run_on(call, condition, values, state->manner);
    if (!tensors) return false;
    const tw_tensor *verdict = &tensors[condition->outputs.items[0]];
    TW_REQUIRE(call, tw_tensor_count(verdict) == 1,
               "its condition gave " TW_TENSOR ", which must have 1 element", TW_OF(verdict));
    if (!tw_tensor_integer(verdict, 0)) break;
    if (!iterate(call, &call->graph->subgraphs[options->body_subgraph_index])) return false;
  }
  for (int i = 0; i < call->output_count; i++) {
    tw_tensor *output = call->outputs[i];
    if (values[i] != output && !tw_copy_tensor(output, values[i], call->error)) return false;
  }
  return true;
}

const tw_op tw_op_WHILE = {
    .types = VALUES " > " VALUES,
    .options = &while_layout,
    .flags = CALLS | TW_OP_DATA_SHAPED,
    .check = check_while,
    .prepare = prepare_while,
    .run = run_while,
};
