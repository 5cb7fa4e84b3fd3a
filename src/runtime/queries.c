/* The public functions that only answer questions about models and tensors. */
#include "import/import.h"
#include "ops/op.h"

const char *twite_version(void) { return TW_VERSION; }

const char *twite_tensor_name(const twite_tensor *tensor) { return tensor ? tensor->name : NULL; }

int twite_tensor_index(const twite_tensor *tensor) { return tensor ? tensor->index : -1; }

twite_type twite_tensor_type(const twite_tensor *tensor) {
  return tensor ? tensor->type : TWITE_FLOAT32;
}

int twite_tensor_rank(const twite_tensor *tensor) { return tensor ? tensor->shape.rank : 0; }

const int32_t *twite_tensor_shape(const twite_tensor *tensor) {
  return tensor ? tensor->shape.dims : NULL;
}

const int32_t *twite_tensor_shape_signature(const twite_tensor *tensor, int *rank) {
  if (rank) *rank = tensor ? tensor->signature->rank : 0;
  return tensor ? tensor->signature->dims : NULL;
}

const twite_quantization *twite_tensor_quantization(const twite_tensor *tensor) {
  return tensor ? &tensor->quantization : NULL;
}

bool twite_tensor_is_variable(const twite_tensor *tensor) {
  return tensor && tensor->origin == TW_VARIABLE;
}

bool twite_tensor_is_constant(const twite_tensor *tensor) {
  return tensor && tensor->origin == TW_CONSTANT;
}

size_t twite_tensor_bytes(const twite_tensor *tensor) { return tensor ? tensor->bytes : 0; }

static void *refuse_data(const twite_tensor *tensor, const char *why, twite_error *error) {
  if (!tensor) tw_error_set(error, TWITE_BAD_ARGUMENT, "the tensor is NULL");
  if (tensor) tw_error_set(error, TWITE_BAD_ARGUMENT, TW_TENSOR " %s", TW_OF(tensor), why);
  return NULL;
}

const void *twite_tensor_data(const twite_tensor *tensor, twite_error *error) {
  if (!tensor || !tensor->readable) {
    return refuse_data(tensor, "is not a constant, and was not kept by a runner", error);
  }
  if (!tw_mapping_hold(tensor->mapping)) return (void)tw_fail_overwritten(error), NULL;
  return tensor->data ? tensor->data : refuse_data(tensor, "has not been computed", error);
}

void *twite_tensor_mutable_data(twite_tensor *tensor, twite_error *error) {
  bool writable = tensor && (tensor->origin == TW_INPUT || tensor->origin == TW_VARIABLE);
  return writable ? tensor->data : refuse_data(tensor, "is not an input or a variable", error);
}

int twite_model_subgraph_count(const twite_model *model) {
  return model ? model->subgraph_count : 0;
}

/* A subgraph that does not exist reads as empty. */
static const tw_model_subgraph *subgraph_at(const twite_model *model, int index) {
  static const tw_model_subgraph empty = {0};
  return index >= 0 && index < twite_model_subgraph_count(model) ? &model->subgraphs[index]
                                                                 : &empty;
}

int twite_model_tensor_count(const twite_model *model, int subgraph) {
  return subgraph_at(model, subgraph)->tensor_count;
}

const twite_tensor *twite_model_tensor(const twite_model *model, int subgraph, int index) {
  const tw_model_subgraph *found = subgraph_at(model, subgraph);
  return index >= 0 && index < found->tensor_count ? &found->tensors[index] : NULL;
}

int twite_model_input_count(const twite_model *model, int subgraph) {
  return subgraph_at(model, subgraph)->inputs.count;
}

int twite_model_output_count(const twite_model *model, int subgraph) {
  return subgraph_at(model, subgraph)->outputs.count;
}

static int32_t index_at(tw_indices list, int position) {
  return position >= 0 && position < list.count ? list.items[position] : -1;
}

const twite_tensor *twite_model_input(const twite_model *model, int subgraph, int position) {
  return twite_model_tensor(model, subgraph,
                            index_at(subgraph_at(model, subgraph)->inputs, position));
}

const twite_tensor *twite_model_output(const twite_model *model, int subgraph, int position) {
  return twite_model_tensor(model, subgraph,
                            index_at(subgraph_at(model, subgraph)->outputs, position));
}

/* Returns the name that the subgraph's first signature gives to an input or output, or NULL. */
static const char *signature_name(const twite_model *model, int subgraph, bool is_input,
                                  int32_t tensor) {
  for (int32_t s = 0; s < model->signature_count; s++) {
    const twite_signature *signature = &model->signatures[s];
    if (signature->subgraph != subgraph) continue;
    const twite_port *ports = is_input ? signature->inputs : signature->outputs;
    for (int32_t i = 0; i < (is_input ? signature->input_count : signature->output_count); i++) {
      if (ports[i].tensor == tensor) return ports[i].name;
    }
    break;
  }
  return NULL;
}

static int find(const twite_model *model, int subgraph, bool is_input, const char *name,
                twite_error *error) {
  if (!name || subgraph < 0 || subgraph >= twite_model_subgraph_count(model)) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the name is NULL, or there is no subgraph %d",
                 subgraph);
    return -1;
  }
  const tw_model_subgraph *found = &model->subgraphs[subgraph];
  tw_indices list = is_input ? found->inputs : found->outputs;
  for (int i = 0; i < list.count; i++) {
    if (strcmp(found->tensors[list.items[i]].name, name) == 0) return i;
  }
  for (int i = 0; i < list.count; i++) {
    const char *alias = signature_name(model, subgraph, is_input, list.items[i]);
    if (alias && strcmp(alias, name) == 0) return i;
  }
  const char *role = is_input ? "input" : "output";
  tw_error_set(error, TWITE_BAD_ARGUMENT, "subgraph %d has no %s named '%s'; its %ss are:%s",
               subgraph, role, name, role, list.count ? "" : " none");
  for (int i = 0; i < list.count; i++) {
    const char *alias = signature_name(model, subgraph, is_input, list.items[i]);
    tw_error_append(error, "%s '%s'", i ? "," : "", found->tensors[list.items[i]].name);
    if (alias) tw_error_append(error, " (or '%s')", alias);
  }
  return -1;
}

int twite_model_find_input(const twite_model *model, int subgraph, const char *name,
                           twite_error *error) {
  return find(model, subgraph, true, name, error);
}

int twite_model_find_output(const twite_model *model, int subgraph, const char *name,
                            twite_error *error) {
  return find(model, subgraph, false, name, error);
}

int twite_model_operator_count(const twite_model *model, int subgraph) {
  return subgraph_at(model, subgraph)->operator_count;
}

static const tw_model_operator *operator_at(const twite_model *model, int subgraph, int index) {
  const tw_model_subgraph *found = subgraph_at(model, subgraph);
  return index >= 0 && index < found->operator_count ? &found->operators[index] : NULL;
}

const char *twite_model_operator_name(const twite_model *model, int subgraph, int index) {
  const tw_model_operator *found = operator_at(model, subgraph, index);
  return found ? tw_operator_name(found) : NULL;
}

const int32_t *twite_model_operator_inputs(const twite_model *model, int subgraph, int index,
                                           int *count) {
  const tw_model_operator *found = operator_at(model, subgraph, index);
  if (count) *count = found ? found->inputs.count : 0;
  return found ? found->inputs.items : NULL;
}

const int32_t *twite_model_operator_outputs(const twite_model *model, int subgraph, int index,
                                            int *count) {
  const tw_model_operator *found = operator_at(model, subgraph, index);
  if (count) *count = found ? found->outputs.count : 0;
  return found ? found->outputs.items : NULL;
}

int twite_model_signature_count(const twite_model *model) {
  return model ? model->signature_count : 0;
}

const twite_signature *twite_model_signature(const twite_model *model, int index) {
  return index >= 0 && index < twite_model_signature_count(model) ? &model->signatures[index]
                                                                  : NULL;
}

const void *twite_model_metadata(const twite_model *model, const char *name, size_t *size) {
  tw_bytes found = {0};
  for (int32_t i = 0; model && name && !found.data && i < model->metadata_count; i++) {
    if (strcmp(model->metadata[i].name, name) == 0) found = model->metadata[i].bytes;
  }
  if (found.data && !tw_source_hold(&model->source, NULL)) found = (tw_bytes){0};
  if (size) *size = found.size;
  return found.data;
}
