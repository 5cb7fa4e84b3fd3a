#include "import/import.h"

#include "base/selection.h"
#include "import/dataflow.h"
#include "import/options.h"
#include "import/order.h"
#include "import/output_type.h"
#include "import/versions.h"
#include "ops/call.h"
#include "ops/control/callees.h"
#include "ops/expand/halves.h"
#include "ops/flex/table.h"
#include "ops/table.h"
#include "ops/types.h"

const char *tw_operator_name(const tw_model_operator *stored) {
  if (stored->custom_name) return stored->custom_name;
  tw_opcode code = tw_opcode_find(stored->code, NULL);
  return code == TW_CUSTOM ? "UNKNOWN" : tw_opcode_name(code);
}

static bool copy_indices(tw_graph *graph, tw_indices from, tw_indices *to) {
  to->items = tw_region_copy(&graph->region, from.items, (size_t)from.count, sizeof(int32_t));
  to->count = from.count;
  return to->items != NULL;
}

static bool explain_missing_kernel(const tw_call *call, const tw_model_operator *stored) {
  bool is_flex = stored->custom_name && strncmp(stored->custom_name, "Flex", 4) == 0;
  if (tw_opcode_is_left_out((tw_opcode)call->node->code) || (is_flex && !TW_KEEPS(FLEX))) {
    return tw_fail(call->error, TWITE_UNSUPPORTED, "this operator " TW_LEFT_OUT);
  }
  if (!stored->custom_name) {
    tw_error_set(call->error, TWITE_UNSUPPORTED, "builtin operator %d has no kernel",
                 (int)stored->code);
  } else if (is_flex) {
    tw_error_set(
        call->error, TWITE_UNSUPPORTED,
        "this Flex operator is not built in; register it, or convert the model without it");
  } else if (!strcmp(stored->custom_name, "ethos-u") ||
             !strcmp(stored->custom_name, "edgetpu-custom-op")) {
    tw_error_set(call->error, TWITE_UNSUPPORTED,
                 "the file was compiled for %s; use the uncompiled model that it was made from",
                 strcmp(stored->custom_name, "ethos-u") ? "the Edge TPU" : "an Ethos-U, by Vela");
  } else {
    tw_error_set(call->error, TWITE_UNSUPPORTED, "this custom operator is not registered");
  }
  tw_error_append(call->error, "; its types are ");
  tw_types_describe(call, call->error);
  return false;
}

static bool require_usable(const tw_model_subgraph *stored, tw_indices operands,
                           twite_error *cause) {
  for (int32_t i = 0; i < operands.count; i++) {
    int32_t index = operands.items[i];
    if (index < 0 || !stored->obstacles[index]) continue;
    return tw_fail(cause, TWITE_UNSUPPORTED, TW_TENSOR " %s, which is not supported",
                   TW_OF(&stored->tensors[index]), stored->obstacles[index]);
  }
  return true;
}

static bool keeps_type(twite_type type) {
  if (type == TWITE_INT8 || type == TWITE_UINT8) return TW_KEEPS(BYTES);
  if (type == TWITE_INT4 || type == TWITE_INT2) return TW_KEEPS(INT4);
  return type == TWITE_FLOAT32 ? TW_KEEPS(FLOATS) : type != TWITE_INT16 || TW_KEEPS(INT16);
}

static bool require_kept_types(const tw_call *call, tw_tensor *const *operands, int count) {
  for (int i = 0; i < count; i++) {
    if (!operands[i] || keeps_type(operands[i]->type)) continue;
    return tw_fail(call->error, TWITE_UNSUPPORTED, "this operator for %s " TW_LEFT_OUT,
                   twite_type_name(operands[i]->type));
  }
  return true;
}

/* A phase is one part of the work on a node. A failure becomes the node's obstacle. */
typedef bool node_phase(tw_graph *graph, const tw_model_subgraph *stored, tw_node *node,
                        tw_call *call);

static bool complete_node(tw_graph *graph, const tw_model_subgraph *stored, tw_node *node,
                          tw_call *call) {
  const tw_model_operator *source = &stored->operators[node->index];
  if (!node->op) return explain_missing_kernel(call, source);
  if (!TW_KEEPS(EXPANSIONS) && node->op->expand) {
    return tw_fail(call->error, TWITE_UNSUPPORTED, "what this operator is made of " TW_LEFT_OUT);
  }
  if (!tw_require_known_version(source, call->error)) return false;
  if (node->op->options) {
    node->options = tw_import_options(graph, source, node->op->options, call->error);
    if (!node->options) return false;
  }
  tw_correct_output_type(call);
  return tw_require_known_options(source, call->error) &&
         require_usable(stored, node->inputs, call->error) &&
         require_usable(stored, node->outputs, call->error);
}

static bool check_node(tw_graph *graph, const tw_model_subgraph *stored, tw_node *node,
                       tw_call *call) {
  (void)stored;
  call->graph = graph;
  return require_kept_types(call, call->inputs, call->input_count) &&
         require_kept_types(call, call->outputs, call->output_count) && tw_call_check(call) &&
         (!node->op->adapt || node->op->adapt(call, node));
}

static bool visit_nodes(tw_graph *graph, const twite_model *model, node_phase *phase,
                        twite_error *error) {
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    tw_subgraph *subgraph = &graph->subgraphs[s];
    for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
      if (node->obstacle) continue;
      twite_error cause;
      tw_call call;
      bool passed = tw_call_init(&call, node, subgraph->tensors, &graph->region, &cause) &&
                    phase(graph, &model->subgraphs[s], node, &call);
      if (!passed && !tw_obstruct_node(graph, node, &cause, error)) return false;
    }
  }
  return true;
}

/* Fails only for lack of memory. */
static bool import_node(tw_graph *graph, const tw_model_operator *stored, tw_registry registry,
                        tw_node *node) {
  const twite_operator *registered =
      stored->custom_name ? tw_registry_find(registry, stored->custom_name) : NULL;
  node->code =
      (int32_t)(registered ? TW_CUSTOM : tw_opcode_find(stored->code, stored->custom_name));
  node->name = tw_operator_name(stored);
  node->op = tw_opcode_op((tw_opcode)node->code);
  if (!node->op && stored->custom_name) node->op = tw_flex_operator(stored->custom_name);
  if (registered && !tw_register_node(&graph->region, node, registered, stored->custom_options)) {
    return false;
  }
  return copy_indices(graph, stored->inputs, &node->inputs) &&
         copy_indices(graph, stored->outputs, &node->outputs) &&
         copy_indices(graph, stored->intermediates, &node->intermediates);
}

static bool import_subgraph(tw_graph *graph, const tw_model_subgraph *stored, tw_registry registry,
                            tw_subgraph *subgraph, twite_error *error) {
  subgraph->tensor_count = stored->tensor_count;
  subgraph->node_count = stored->operator_count;
  subgraph->tensors = tw_region_copy(&graph->region, stored->tensors, (size_t)stored->tensor_count,
                                     sizeof(tw_tensor));
  subgraph->nodes = TW_NEW(&graph->region, tw_node, (size_t)stored->operator_count);
  bool copied = subgraph->tensors && subgraph->nodes &&
                copy_indices(graph, stored->inputs, &subgraph->inputs) &&
                copy_indices(graph, stored->outputs, &subgraph->outputs);
  for (int32_t i = 0; copied && i < subgraph->node_count; i++) {
    subgraph->nodes[i].index = i;
    copied = import_node(graph, &stored->operators[i], registry, &subgraph->nodes[i]);
  }
  if (!copied) return tw_fail_memory(error);
  return tw_order_nodes(graph, subgraph, error) && tw_trace_dataflow(graph, subgraph, error);
}

static tw_bytes custom_options_of(const void *stored, int32_t index) {
  return ((const tw_model_subgraph *)stored)->operators[index].custom_options;
}

static bool expand_nodes(tw_graph *graph, const twite_model *model, twite_error *error) {
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    const tw_model_subgraph *stored = &model->subgraphs[s];
    tw_subgraph *own = &graph->subgraphs[s];
    if (TW_KEEPS(EXPANSIONS) && !tw_expand_nodes(graph, own, custom_options_of, stored, error)) {
      return false;
    }
    if (TW_KEEPS(CAST) && !tw_widen_halves(graph, own, false, error)) return false;
  }
  return true;
}

bool tw_import(const twite_model *model, tw_registry registry, tw_graph *graph,
               twite_error *error) {
  graph->subgraphs = TW_NEW(&graph->region, tw_subgraph, (size_t)model->subgraph_count);
  if (!graph->subgraphs) return tw_fail_memory(error);
  graph->subgraph_count = model->subgraph_count;
  for (int32_t i = 0; i < model->subgraph_count; i++) {
    graph->subgraphs[i].index = i;
    if (!import_subgraph(graph, &model->subgraphs[i], registry, &graph->subgraphs[i], error)) {
      return false;
    }
  }
  /* A check may look at the tensors and nodes of any subgraph, so all types are final before it. */
  return visit_nodes(graph, model, complete_node, error) && expand_nodes(graph, model, error) &&
         visit_nodes(graph, model, check_node, error) && tw_check_nesting(graph, error);
}
