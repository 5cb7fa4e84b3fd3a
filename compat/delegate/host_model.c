#include "host_model.h"

#include <stdlib.h>

#include "builtin_data.h"
#include "host_tensors.h"
#include "import/import.h"
#include "messages.h"
#include "ops/table.h"

twite_model *new_bare_model(void) {
  twite_model *model = calloc(1, sizeof *model);
  if (!model) return NULL;
  atomic_init(&model->references, 1);
  model->description = "";
  model->subgraphs = TW_NEW(&model->region, tw_model_subgraph, 1);
  if (!model->subgraphs) {
    twite_model_release(model);
    return NULL;
  }
  model->subgraph_count = 1;
  model->subgraphs->name = "";
  return model;
}

bool find_inputs(tw_region *region, tw_model_subgraph *subgraph) {
  bool *has_value = TW_NEW(region, bool, (size_t)subgraph->tensor_count);
  tw_indices *inputs = &subgraph->inputs;
  *inputs = (tw_indices){TW_NEW(region, int32_t, (size_t)subgraph->tensor_count), 0};
  if (!has_value || !inputs->items) return false;
  for (int32_t n = 0; n < subgraph->operator_count; n++) {
    const tw_model_operator *op = &subgraph->operators[n];
    for (int32_t i = 0; i < op->inputs.count; i++) {
      int32_t index = op->inputs.items[i];
      if (index < 0 || has_value[index] || subgraph->tensors[index].origin == TW_CONSTANT) continue;
      has_value[index] = true;
      inputs->items[inputs->count++] = index;
    }
    for (int32_t i = 0; i < op->outputs.count; i++) has_value[op->outputs.items[i]] = true;
  }
  return true;
}

/* LiteRT has checked the range of all but intermediates. A model has no absent outputs. */
static bool copy_indices(twite_model *model, const TfLiteIntArray *given, bool keeps_absent,
                         tw_indices *indices) {
  int count = given ? given->size : 0;
  *indices = (tw_indices){TW_NEW(&model->region, int32_t, (size_t)count), 0};
  for (int i = 0; indices->items && i < count; i++) {
    bool is_present = given->data[i] >= 0 && given->data[i] < model->subgraphs->tensor_count;
    if (is_present || keeps_absent) {
      indices->items[indices->count++] = is_present ? given->data[i] : -1;
    }
  }
  return indices->items != NULL;
}

static const tw_tensor *input_of(const twite_model *model, const tw_model_operator *op, int i) {
  bool is_present = i < op->inputs.count && op->inputs.items[i] >= 0;
  return is_present ? &model->subgraphs->tensors[op->inputs.items[i]] : NULL;
}

static bool names_subgraph(const tw_op *kernel) {
  for (int i = 0; kernel->options && i < kernel->options->field_count; i++) {
    int kind = kernel->options->fields[i].kind;
    if (kind == TW_OPTION_SUBGRAPH || kind == TW_OPTION_SUBGRAPHS) return true;
  }
  return false;
}

/* twite runs these nodes from a file, but LiteRT shows a delegate too little to run them. */
static const char *reason_to_leave(const twite_model *model, const tw_model_operator *op) {
  tw_opcode code = tw_opcode_find(op->code, op->custom_name);
  const tw_op *kernel = tw_opcode_op(code);
  const tw_tensor *first = input_of(model, op, 0), *second = input_of(model, op, 1);
  if (code == TW_DELEGATE) return "another delegate has it";
  if (kernel && names_subgraph(kernel)) return "it runs another subgraph";
  if ((kernel && kernel->flags & TW_OP_HOSTED) || code == TW_VAR_HANDLE || code == TW_MULTINOMIAL ||
      code == TW_RANDOM_UNIFORM || code == TW_RANDOM_STANDARD_NORMAL) {
    return "LiteRT keeps its state";
  }
  /* LiteRT excuses a placeholder's lack of data only as an input of its own RESHAPE. */
  if (code == TW_RESHAPE && second && second->origin != TW_CONSTANT && second->shape.rank != 1) {
    for (const tw_model_operator *other = model->subgraphs->operators; other < op; other++) {
      for (int32_t i = 0; i < other->outputs.count; i++) {
        if (other->outputs.items[i] == second->index) return NULL;
      }
    }
    return "its shape input is a placeholder";
  }
  /* Only recent hosts have that option in their struct, and a plugin cannot tell which it has. */
  if (code == TW_FULLY_CONNECTED && first && second && first->type == TWITE_FLOAT32 &&
      second->type == TWITE_INT2) {
    return "it may have a quant_spec";
  }
  return NULL;
}

static bool read_operator(twite_model *model, const TfLiteNode *node,
                          const TfLiteRegistration *registration, tw_model_operator *op,
                          const char **refusal) {
  op->code = TW_MAX(registration->builtin_code, 0);
  op->version = registration->version;
  if (op->code == TW_CUSTOM) {
    op->custom_name = registration->custom_name ? registration->custom_name : "";
    op->custom_options = (tw_bytes){node->custom_initial_data, 0};
    if (node->custom_initial_data) op->custom_options.size = (size_t)node->custom_initial_data_size;
  }
  if (!copy_indices(model, node->inputs, true, &op->inputs) ||
      !copy_indices(model, node->outputs, false, &op->outputs) ||
      !copy_indices(model, node->intermediates, true, &op->intermediates)) {
    return false;
  }
  bool has_all = op->outputs.count == node->outputs->size;
  *refusal = has_all ? reason_to_leave(model, op) : "one of its outputs is absent";
  twite_error cause;
  if (!*refusal && !read_builtin_data(&model->region, node->builtin_data, model->subgraphs->tensors,
                                      op, &cause)) {
    *refusal = keep_message(&model->region, &cause);
    if (!*refusal) return false;
  }
  if (!*refusal) return true;
  /* As an operator without a kernel, it keeps its name and its place, and no options are sought. */
  op->custom_name = op->custom_name ? op->custom_name : tw_operator_name(op);
  op->code = TW_CUSTOM;
  return true;
}

static bool read_operators(TfLiteContext *context, const TfLiteIntArray *plan, twite_model *model,
                           const char **refusals, twite_error *error) {
  tw_model_subgraph *subgraph = model->subgraphs;
  subgraph->operators = TW_NEW(&model->region, tw_model_operator, (size_t)plan->size);
  if (!subgraph->operators) return tw_fail_memory(error);
  subgraph->operator_count = plan->size;
  for (int n = 0; n < plan->size; n++) {
    TfLiteNode *node;
    TfLiteRegistration *registration;
    if (context->GetNodeAndRegistration(context, plan->data[n], &node, &registration) !=
        kTfLiteOk) {
      return tw_fail(error, TWITE_BAD_ARGUMENT, "LiteRT does not show node %d", plan->data[n]);
    }
    if (!read_operator(model, node, registration, &subgraph->operators[n], &refusals[n])) {
      return tw_fail_memory(error);
    }
  }
  return find_inputs(&model->region, subgraph) || tw_fail_memory(error);
}

twite_model *read_host_model(TfLiteContext *context, const TfLiteIntArray *plan,
                             const char **refusals, twite_error *error) {
  twite_model *model = new_bare_model();
  if ((model || tw_fail_memory(error)) && read_host_tensors(context, model, error) &&
      read_operators(context, plan, model, refusals, error)) {
    return model;
  }
  twite_model_release(model);
  return NULL;
}
