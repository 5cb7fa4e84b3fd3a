#include "bridge.h"

#include <stdlib.h>

#include "base/error.h"
#include "delegate/builtin_layouts.h"
#include "delegate/host_model.h"
#include "delegate/host_types.h"
#include "import/options.h"

const char *lite_stored_subgraph_name(const twite_model *model, int subgraph) {
  return model->subgraphs[subgraph].name;
}

lite_stored_operator lite_stored_operator_at(const twite_model *model, int subgraph, int index) {
  const tw_model_operator *op = &model->subgraphs[subgraph].operators[index];
  return (lite_stored_operator){.code = op->code,
                                .version = op->version,
                                .custom_name = op->custom_name,
                                .custom_options = op->custom_options.data,
                                .custom_options_size = op->custom_options.size,
                                .intermediates = op->intermediates.items,
                                .intermediate_count = op->intermediates.count};
}

/* ---- From the file's options to TensorFlow Lite's structs ---- */

static void put_int(char *member, int64_t value) {
  memcpy(member, &(int){(int)value}, sizeof(int));
}

static bool write_list(char *member, const tw_option_field *field, const tw_integers *list) {
  if (field->kind != TW_OPTION_INT32S || list->count > HOST_LIST_ROOM) return false;
  for (size_t i = 0; i < list->count; i++) put_int(member + i * sizeof(int), list->items[i]);
  put_int(member + HOST_LIST_ROOM * sizeof(int), (int64_t)list->count);
  return true;
}

/* Fails for the forms that no struct of builtin_op_data.h has. */
static bool write_field(char *member, host_form form, const tw_option_field *field,
                        const void *value) {
  switch (form) {
    case FROM_ONE: put_int(member, (int64_t)(*(const int32_t *)value) + 1); return true;
    case SUM_TYPE:
    case TENSOR_TYPE: {
      twite_type type = (twite_type)(*(const int32_t *)value);
      put_int(member, type <= TWITE_FLOAT8_E5M2 ? type_to_host(type) : kTfLiteNoType);
      return true;
    }
    case COUNTED_LIST: return write_list(member, field, value);
    case AS_IN_FILE:
      memcpy(member, value, field->kind == TW_OPTION_BOOL ? sizeof(bool) : sizeof(int32_t));
      return field->kind != TW_OPTION_INT64;
    default: return false;
  }
}

static void *write_options(tw_opcode code, const tw_options_layout *layout, const char *options) {
  const host_field *end = find_host_field(code, layout->fields[0].name);
  if (!end) return NULL;
  while (end->name) end++;
  char *data = calloc(1, end->offset);
  for (int i = 0; data && i < layout->field_count; i++) {
    const tw_option_field *field = &layout->fields[i];
    const host_field *host = find_host_field(code, field->name);
    if (!host ||
        !write_field(data + host->offset, (host_form)host->form, field, options + field->offset)) {
      free(data);
      return NULL;
    }
  }
  return data;
}

void *lite_stored_builtin_data(const twite_model *model, int subgraph, int index) {
  const tw_model_operator *op = &model->subgraphs[subgraph].operators[index];
  tw_opcode code = tw_opcode_find(op->code, NULL);
  const tw_op *kernel = op->custom_name ? NULL : tw_opcode_op(code);
  if (!kernel || !kernel->options) return NULL;
  tw_graph scratch = {.subgraph_count = model->subgraph_count};
  twite_error error;
  const void *options = tw_import_options(&scratch, op, kernel->options, &error);
  void *data = options ? write_options(code, kernel->options, options) : NULL;
  tw_region_free(&scratch.region);
  return data;
}

/* ---- Graphs that are built by hand ---- */

static bool copy_ports(twite_model *model, const TfLiteIntArray *given, tw_indices *ports) {
  ports->items = tw_region_copy(&model->region, given->data, (size_t)given->size, sizeof(int32_t));
  ports->count = given->size;
  return ports->items != NULL;
}

static bool require_all_read(const twite_model *model, const char **refusals, twite_error *error) {
  for (int n = 0; n < model->subgraphs->operator_count; n++) {
    if (!refusals[n]) continue;
    return tw_fail(error, TWITE_UNSUPPORTED, "node %d (%s) cannot be added by hand: %s", n,
                   twite_model_operator_name(model, 0, n), refusals[n]);
  }
  return true;
}

twite_model *lite_model_of_graph(TfLiteContext *context, const TfLiteIntArray *plan,
                                 const TfLiteIntArray *inputs, const TfLiteIntArray *outputs,
                                 twite_error *error) {
  const char **refusals = calloc((size_t)plan->size + 1, sizeof *refusals);
  if (!refusals) {
    (void)tw_fail_memory(error);
    return NULL;
  }
  twite_model *model = read_host_model(context, plan, refusals, error);
  bool is_whole = model && require_all_read(model, refusals, error) &&
                  ((copy_ports(model, inputs, &model->subgraphs->inputs) &&
                    copy_ports(model, outputs, &model->subgraphs->outputs)) ||
                   tw_fail_memory(error));
  free(refusals);
  if (is_whole) return model;
  twite_model_release(model);
  return NULL;
}
