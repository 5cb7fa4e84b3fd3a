#include "custom.h"

#include <string.h>

#include "node.h"
#include "packed_strings.h"

typedef struct lite_custom {
  twite_operator definition;
  TfLiteOperator *op;
  lite_customs *all;
} lite_custom;

/* In a loop, results can point into what a node wrote several calls ago. */
typedef struct lite_kept_strings {
  struct lite_kept_strings *next;
  char block[];
} lite_kept_strings;

static bool load_input(const lite_node *node, TfLiteTensor *input, const twite_tensor *source) {
  twite_error *error = node->call->error;
  if (!lite_tensor_follow(input, source, error)) return false;
  if (input->type == kTfLiteString) return lite_strings_take(input, source, error);
  input->data.raw_const = twite_tensor_data(source, NULL);
  if (!node->is_running && !input->is_variable)
    input->allocation_type = input->data.data ? kTfLiteMmapRo : kTfLiteArenaRw;
  return true;
}

static bool enter(lite_node *node, twite_call *call, bool is_running) {
  node->call = call;
  node->is_running = is_running;
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i] && !load_input(node, &node->context.tensors[i], call->inputs[i])) {
      return false;
    }
  }
  for (int i = 0; i < call->output_count; i++) {
    TfLiteTensor *output = lite_node_output(node, i);
    if (lite_tensor_is_dynamic(output)) continue;
    if (!lite_tensor_follow(output, call->outputs[i], call->error)) return false;
    output->data.data = twite_tensor_mutable_data(call->outputs[i], NULL);
  }
  return lite_node_make_room(node);
}

static bool step(lite_node *node, lite_step function) {
  return lite_operator_step(node->op, function, &node->context, &node->node) == kTfLiteOk;
}

static bool prepare_node(lite_node *node, twite_call *call) {
  const lite_custom *custom = call->context;
  if (!lite_step_is_set(custom->op->invoke)) {
    return lite_fail(call->error, "it was added without an invoke function");
  }
  if (!enter(node, call, false)) return false;
  if (!node->op) {
    node->op = custom->op;
    node->node.user_data = lite_operator_init(node->op, &node->context, &node->node);
  }
  if (!lite_node_make_room(node) || !step(node, node->op->prepare)) return false;
  for (int i = 0; i < call->output_count; i++) {
    if (!lite_node_shape_output(node, i)) return false;
  }
  size_t first_added = (size_t)call->input_count + (size_t)call->output_count;
  for (size_t i = first_added; i < node->context.tensors_size; i++) {
    if (!lite_node_provide(node, &node->context.tensors[i])) return false;
  }
  return true;
}

static bool store_strings(lite_node *node, int position) {
  twite_call *call = node->call;
  TfLiteTensor *output = lite_node_output(node, position);
  if (!lite_strings_accept(output, call->error) || !lite_node_shape_output(node, position)) {
    return false;
  }
  size_t size = output->data.data ? output->bytes : 0;
  lite_kept_strings *kept = malloc(sizeof *kept + size);
  if (!kept) return lite_fail_memory(call->error);
  lite_customs *all = ((const lite_custom *)call->context)->all;
  kept->next = all->strings;
  all->strings = kept;
  if (size) memcpy(kept->block, output->data.data, size);
  lite_strings_unpack(call->outputs[position], kept->block, size);
  return true;
}

/* An output that is dynamic has been written to memory of its own. */
static bool store_output(lite_node *node, int position) {
  const TfLiteTensor *output = lite_node_output(node, position);
  twite_tensor *target = node->call->outputs[position];
  if (output->type == kTfLiteString) return store_strings(node, position);
  if (output->data.data == twite_tensor_data(target, NULL)) return true;
  if (!lite_node_shape_output(node, position)) return false;
  size_t bytes = twite_tensor_bytes(target);
  if (bytes == 0) return true;
  if (!output->data.data || output->bytes < bytes) {
    return lite_fail(node->call->error, "it did not resize its dynamic output %d", position);
  }
  memcpy(twite_tensor_mutable_data(target, NULL), output->data.data, bytes);
  return true;
}

static bool run_node(lite_node *node, twite_call *call) {
  if (!enter(node, call, true) || !step(node, node->op->invoke)) return false;
  for (int i = 0; i < call->output_count; i++) {
    if (!store_output(node, i)) return false;
  }
  return true;
}

static twite_status prepare(twite_call *call) {
  const lite_customs *all = ((const lite_custom *)call->context)->all;
  if (!call->state) call->state = lite_node_create(call, all->model, all->threads);
  lite_node *node = call->state;
  if (!node) return TWITE_OUT_OF_MEMORY;
  node->context.recommended_num_threads = all->threads;
  bool succeeded = prepare_node(node, call);
  node->call = NULL;
  return succeeded ? TWITE_OK : TWITE_BAD_SHAPE;
}

static twite_status run(twite_call *call) {
  lite_node *node = call->state;
  bool succeeded = run_node(node, call);
  node->call = NULL;
  return succeeded ? TWITE_OK : TWITE_BAD_DATA;
}

static void release(void *state) {
  lite_node *node = state;
  if (node->op) lite_operator_release(node->op, &node->context, node->node.user_data);
  lite_node_destroy(node);
}

bool lite_customs_define(lite_customs *customs, const TfLiteInterpreterOptions *options,
                         twite_error *error) {
  customs->items = calloc(options->operator_count + 1, sizeof(lite_custom));
  if (!customs->items) return lite_fail_memory(error);
  for (size_t i = 0; i < options->operator_count; i++) {
    TfLiteOperator *op = lite_operator_copy(options->operators[i].op);
    if (!op) return lite_fail_memory(error);
    lite_custom *custom = &customs->items[customs->count++];
    /* Whether an output is dynamic is learnt only by preparing, so every one may be. */
    twite_operator definition = {.size = sizeof definition,
                                 .name = op->name,
                                 .context = custom,
                                 .prepare = prepare,
                                 .run = run,
                                 .release = release,
                                 .run_sets_shapes = true};
    *custom = (lite_custom){definition, op, customs};
  }
  return true;
}

twite_network *lite_customs_network(lite_customs *customs, twite_model *model,
                                    twite_options options, twite_error *error) {
  const twite_operator **definitions = calloc(customs->count + 1, sizeof(twite_operator *));
  if (!definitions) {
    (void)lite_fail_memory(error);
    return NULL;
  }
  for (size_t i = 0; i < customs->count; i++) definitions[i] = &customs->items[i].definition;
  options.operators = definitions;
  options.operator_count = customs->count;
  customs->model = model;
  twite_network *network = twite_network_create(model, &options, error);
  free(definitions);
  return network;
}

void lite_customs_end_run(lite_customs *customs) {
  while (customs->strings) {
    lite_kept_strings *kept = customs->strings;
    customs->strings = kept->next;
    free(kept);
  }
}

void lite_customs_release(lite_customs *customs) {
  for (size_t i = 0; i < customs->count; i++) TfLiteOperatorDelete(customs->items[i].op);
  free(customs->items);
}
