/* Cuts one operator out of a model, so that it can be run on inputs of the caller's choosing. */
#include <stdlib.h>

#include "base/error.h"
#include "model/model.h"
#include "ops/table.h"
#include "twite_inspect.h"

const void *twite_inspect_file(const twite_model *model, size_t *size) {
  tw_bytes bytes = tw_source_hold(&model->source, NULL) ? model->source.bytes : (tw_bytes){0};
  *size = bytes.size;
  return bytes.data;
}

/* This records what is known of each tensor while a layer is cut. */
enum { FIXED = 1, NEEDED = 2, FED = 4 };

static uint32_t flags_of(const tw_model_operator *stored) {
  const tw_op *op = tw_opcode_op(tw_opcode_find(stored->code, stored->custom_name));
  return op ? op->flags : TW_OP_STATEFUL;
}

static bool has_resource(const tw_model_subgraph *subgraph, tw_indices list) {
  for (int32_t i = 0; i < list.count; i++) {
    twite_type type = list.items[i] < 0 ? TWITE_FLOAT32 : subgraph->tensors[list.items[i]].type;
    if (type == TWITE_RESOURCE || type == TWITE_VARIANT) return true;
  }
  return false;
}

/* A call is taken to reach any subgraph but its own. */
static bool uses_resources(const twite_model *model, const tw_model_subgraph *own,
                           const tw_model_operator *op) {
  for (int32_t s = 0; flags_of(op) & TW_OP_CALLS && s < model->subgraph_count; s++) {
    const tw_model_subgraph *other = &model->subgraphs[s];
    for (int32_t i = 0; other != own && i < other->operator_count; i++) {
      if (has_resource(other, other->operators[i].inputs)) return true;
    }
  }
  return has_resource(own, op->inputs) || has_resource(own, op->outputs);
}

static bool follows_from_constants(const tw_model_subgraph *subgraph, const uint8_t *marks,
                                   int32_t index) {
  if (index < 0 || marks[index] & FIXED) return true;
  return subgraph->tensors[index].origin == TW_CONSTANT && !(marks[index] & FED);
}

static void mark(uint8_t *marks, tw_indices list, uint8_t flag) {
  for (int32_t i = 0; i < list.count; i++) {
    if (list.items[i] >= 0) marks[list.items[i]] |= flag;
  }
}

/* Weights that the file stores as float16 or sparse stay constants in this way, so that the layer
 * gets the kernel that it has in the whole model. `layer` starts as a copy of the subgraph. */
static bool cut(tw_region *region, tw_model_subgraph *layer, int32_t last) {
  const tw_model_operator *stored = layer->operators;
  tw_indices operands = stored[last].inputs;
  uint8_t *marks = TW_NEW(region, uint8_t, (size_t)layer->tensor_count);
  tw_model_operator *kept = TW_NEW(region, tw_model_operator, (size_t)last + 1);
  int32_t *inputs = TW_NEW(region, int32_t, (size_t)operands.count);
  if (!marks || !kept || !inputs) return false;
  mark(marks, layer->inputs, FED); /* an input can have data in the file */
  layer->inputs = (tw_indices){inputs, 0};

  for (const tw_model_operator *op = stored; op < stored + last; op++) {
    bool fixed = true;
    for (int32_t i = 0; i < op->inputs.count; i++) {
      fixed = fixed && follows_from_constants(layer, marks, op->inputs.items[i]);
    }
    if (fixed && !(flags_of(op) & TW_OP_STATEFUL)) mark(marks, op->outputs, FIXED);
  }
  for (int32_t i = 0; i < operands.count; i++) {
    int32_t index = operands.items[i];
    if (index < 0 || marks[index] & NEEDED) continue;
    marks[index] |= NEEDED;
    bool is_state = layer->tensors[index].origin == TW_VARIABLE;
    if (is_state || follows_from_constants(layer, marks, index)) continue;
    layer->inputs.items[layer->inputs.count++] = index;
  }
  layer->operators = kept + last;
  layer->operator_count = 1;
  layer->operators[0] = stored[last];
  layer->outputs = stored[last].outputs;
  for (int32_t at = last - 1; at >= 0; at--) {
    bool needed = false;
    for (int32_t i = 0; i < stored[at].outputs.count; i++) {
      needed = needed || marks[stored[at].outputs.items[i]] == (FIXED | NEEDED);
    }
    if (!needed) continue;
    mark(marks, stored[at].inputs, NEEDED);
    *--layer->operators = stored[at];
    layer->operator_count++;
  }
  return true;
}

static void release_parent(void *model) { twite_model_release(model); }

twite_model *twite_inspect_layer(twite_model *model, int subgraph, int operator_index,
                                 twite_error *error) {
  if (!twite_model_operator_name(model, subgraph, operator_index)) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "there is no operator %d", operator_index);
    return NULL;
  }
  const tw_model_subgraph *whole = &model->subgraphs[subgraph];
  if (uses_resources(model, whole, &whole->operators[operator_index])) {
    tw_error_set(error, TWITE_UNSUPPORTED, "operator %d depends on resources", operator_index);
    return NULL;
  }
  twite_model *layer = calloc(1, sizeof *layer);
  if (layer) {
    atomic_init(&layer->references, 1);
    layer->source = (tw_source){.mapping = model->source.mapping, .is_borrowed = true};
    bool calls = flags_of(&whole->operators[operator_index]) & TW_OP_CALLS;
    layer->subgraph_count = calls ? model->subgraph_count : 1;
    layer->subgraphs = tw_region_copy(&layer->region, model->subgraphs,
                                      (size_t)layer->subgraph_count, sizeof *whole);
  }
  if (layer && layer->subgraphs &&
      tw_region_adopt(&layer->region, tw_model_retain(model), release_parent)) {
    layer->subgraphs[0] = *whole;
    if (cut(&layer->region, &layer->subgraphs[0], operator_index)) return layer;
  }
  twite_model_release(layer);
  (void)tw_fail_memory(error);
  return NULL;
}
