#include "ops/control/registered.h"

#include "ops/host.h"

typedef struct registration {
  twite_operator definition;
  tw_bytes options;
} registration;

/* What a node keeps from plan to plan. */
typedef struct instance {
  const twite_operator *definition;
  void *state;
} instance;

static bool is_data_shaped(const twite_operator *definition) {
  return !definition->prepare || definition->run_sets_shapes;
}

static void reset(void *record) {
  const instance *own = record;
  if (own->state && own->definition->reset) own->definition->reset(own->state);
}

static void release(void *record) {
  const instance *own = record;
  if (own->state && own->definition->release) own->definition->release(own->state);
}

/* The user's functions see stand-ins for the operands, which the public accessors take to be
 * readable and, for outputs, writable. */
typedef struct bridge {
  twite_call outside; /* first, so that it leads back here */
  tw_call *call;
  instance *own;
  tw_tensor **stand_ins; /* of the inputs, and then of the outputs */
  bool is_running;
} bridge;

static void mirror(bridge *across, int operand) {
  const tw_call *call = across->call;
  bool is_output = operand >= call->input_count;
  const tw_tensor *real =
      is_output ? call->outputs[operand - call->input_count] : call->inputs[operand];
  tw_tensor *stand_in = across->stand_ins[operand];
  if (!real) return;
  *stand_in = *real;
  stand_in->readable = true;
  if (real->origin != TW_VARIABLE)
    stand_in->origin = is_output && across->is_running ? TW_INPUT : TW_COMPUTED;
  if (!across->is_running && !tw_tensor_is_known(real)) stand_in->data = NULL;
}

static bool cross(bridge *across, twite_status (*function)(twite_call *)) {
  const tw_call *call = across->call;
  for (int i = 0; i < call->input_count + call->output_count; i++) mirror(across, i);
  twite_error cause;
  cause.message[0] = '\0';
  across->outside.error = &cause;
  across->outside.state = across->own->state;
  twite_status status = function(&across->outside);
  across->own->state = across->outside.state;
  across->outside.error = NULL;
  if (status == TWITE_OK) return true;
  return tw_fail(call->error, status, "%.*s", (int)sizeof cause.message - 1,
                 cause.message[0] ? cause.message : "it failed, and gave no reason");
}

static bool prepare(tw_call *call) {
  static const tw_state_kind kind = {
      .size = sizeof(instance), .is_local = true, .reset = reset, .release = release};
  const registration *registered = call->options;
  size_t count = (size_t)call->input_count + (size_t)call->output_count;
  bridge *across = TW_NEW_STATE(call, bridge);
  tw_tensor **stand_ins = tw_call_allocate(call, count, sizeof(tw_tensor *));
  tw_tensor *copies = tw_call_allocate(call, count, sizeof(tw_tensor));
  instance *own = tw_call_state(call, &kind, (uintptr_t)call->node);
  if (!across || !stand_ins || !copies || !own) return false;
  for (size_t i = 0; i < count; i++) {
    if (i >= (size_t)call->input_count || call->inputs[i]) stand_ins[i] = &copies[i];
  }
  own->definition = &registered->definition;
  twite_call outside = {
      .context = registered->definition.context,
      .options = registered->options.data,
      .options_size = registered->options.size,
      .input_count = call->input_count,
      .output_count = call->output_count,
      .inputs = (const twite_tensor *const *)stand_ins,
      .outputs = stand_ins + call->input_count,
  };
  *across = (bridge){outside, call, own, stand_ins, false};
  return !own->definition->prepare || cross(across, own->definition->prepare);
}

static bool run(tw_call *call) {
  bridge *across = call->state;
  const twite_operator *definition = across->own->definition;
  across->call = call;
  across->is_running = true;
  for (int i = 0; is_data_shaped(definition) && i < call->output_count; i++) {
    if (!tw_resize_output(call, i, &call->outputs[i]->shape)) return false;
  }
  return cross(across, definition->run);
}

static bool set_shape(bridge *across, int output, int rank, const int32_t *dims) {
  tw_call *call = across->call;
  tw_shape shape;
  if (output < 0 || output >= call->output_count) {
    return tw_fail(call->error, TWITE_BAD_ARGUMENT, "there is no output %d", output);
  }
  if (across->is_running && !is_data_shaped(across->own->definition)) {
    return tw_fail(call->error, TWITE_BAD_ARGUMENT,
                   "an operator that has a prepare function must set its shapes there");
  }
  if (!tw_shape_from_caller(rank, dims, &shape, call->error) ||
      !(across->is_running ? tw_resize_output : tw_set_output)(call, output, &shape)) {
    return false;
  }
  mirror(across, call->input_count + output);
  return true;
}

twite_status twite_call_set_shape(twite_call *call, int output, int rank, const int32_t *shape) {
  if (!call) return TWITE_BAD_ARGUMENT;
  bridge *across = (bridge *)call;
  if (set_shape(across, output, rank, shape)) return TWITE_OK;
  *call->error = *across->call->error;
  return call->error->status;
}

const twite_operator *tw_registry_find(tw_registry registry, const char *name) {
  for (size_t i = registry.count; i-- > 0;) {
    if (strcmp(registry.items[i].name, name) == 0) return &registry.items[i];
  }
  return NULL;
}

bool tw_register_node(tw_region *region, tw_node *node, const twite_operator *definition,
                      tw_bytes options) {
  static const tw_op shaped = {
      .flags = TW_OP_STATEFUL | TW_OP_HOSTED, .prepare = prepare, .run = run};
  static const tw_op data_shaped = {
      .flags = TW_OP_STATEFUL | TW_OP_HOSTED | TW_OP_DATA_SHAPED, .prepare = prepare, .run = run};
  node->op = is_data_shaped(definition) ? &data_shaped : &shaped;
  node->options =
      tw_region_copy(region, &(registration){*definition, options}, 1, sizeof(registration));
  return node->options != NULL;
}
