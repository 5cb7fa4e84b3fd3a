#include "import/import.h"

#include "import/options.h"
#include "ops/call.h"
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
  if (!stored->custom_name) {
    tw_error_set(call->error, TWITE_UNSUPPORTED, "builtin operator %d has no kernel",
                 (int)stored->code);
  } else if (strncmp(stored->custom_name, "Flex", 4) == 0) {
    tw_error_set(call->error, TWITE_UNSUPPORTED,
                 "Flex operators need TensorFlow; convert the model with builtin operators only");
  } else {
    tw_error_set(call->error, TWITE_UNSUPPORTED, "this custom operator is not registered");
  }
  tw_error_append(call->error, "; its types are ");
  tw_types_describe(call, call->error);
  return false;
}

static bool check_node(tw_graph *graph, tw_subgraph *subgraph, const tw_model_operator *stored,
                       tw_node *node, twite_error *cause) {
  if (node->op && node->op->options) {
    node->options = tw_import_options(graph, stored, node->op->options, cause);
    if (!node->options) return false;
  }
  tw_call call;
  if (!tw_call_init(&call, node, subgraph->tensors, &graph->region, cause)) return false;
  call.graph = graph;
  return node->op ? tw_call_check(&call) : explain_missing_kernel(&call, stored);
}

static bool import_node(tw_graph *graph, const tw_model_operator *stored, tw_node *node) {
  node->code = (int32_t)tw_opcode_find(stored->code, stored->custom_name);
  node->name = tw_operator_name(stored);
  node->op = tw_opcode_op((tw_opcode)node->code);
  return copy_indices(graph, stored->inputs, &node->inputs) &&
         copy_indices(graph, stored->outputs, &node->outputs) &&
         copy_indices(graph, stored->intermediates, &node->intermediates);
}

/* A file cannot tell an empty constant from a tensor without data. */
static bool require_written(tw_tensor *tensor, const bool *written, twite_error *error) {
  if (tensor->origin != TW_COMPUTED || written[tensor->index]) return true;
  if (tensor->bytes > 0) {
    return tw_fail(error, TWITE_BAD_MODEL, TW_TENSOR " is read before anything writes it",
                   TW_OF(tensor));
  }
  tensor->origin = TW_CONSTANT;
  tensor->data = tensor; /* any aligned address will do */
  return true;
}

static bool trace_node(tw_subgraph *subgraph, const tw_node *node, bool *written,
                       twite_error *error) {
  for (int i = 0; i < node->inputs.count; i++) {
    tw_tensor *input = tw_node_input(subgraph, node, i);
    if (input && !require_written(input, written, error)) return false;
  }
  for (int i = 0; i < node->outputs.count; i++) {
    tw_tensor *output = tw_node_output(subgraph, node, i);
    if (output->origin != TW_COMPUTED || written[output->index]) {
      return tw_fail(error, TWITE_BAD_MODEL, "it writes " TW_TENSOR ", which already has a value",
                     TW_OF(output));
    }
    written[output->index] = true;
  }
  return true;
}

/* Establishes that each tensor has one source, which comes before its readers. */
static bool trace_dataflow(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  bool *written = TW_NEW(&graph->region, bool, (size_t)subgraph->tensor_count);
  if (!written) return tw_fail_memory(error);
  for (int32_t i = 0; i < subgraph->inputs.count; i++) {
    tw_tensor *input = &subgraph->tensors[subgraph->inputs.items[i]];
    if (input->origin != TW_VARIABLE) input->origin = TW_INPUT;
  }
  for (int32_t i = 0; i < subgraph->node_count; i++) {
    if (trace_node(subgraph, &subgraph->nodes[i], written, error)) continue;
    tw_blame_node(error, subgraph, &subgraph->nodes[i]);
    return false;
  }
  for (int32_t i = 0; i < subgraph->outputs.count; i++) {
    tw_tensor *output = &subgraph->tensors[subgraph->outputs.items[i]];
    output->readable = true;
    if (require_written(output, written, error)) continue;
    tw_error_prepend(error, "subgraph %d, output %d: ", (int)subgraph->index, (int)i);
    return false;
  }
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    subgraph->tensors[i].readable |= subgraph->tensors[i].origin != TW_COMPUTED;
  }
  return true;
}

static bool import_subgraph(tw_graph *graph, const tw_model_subgraph *stored, tw_subgraph *subgraph,
                            twite_error *error) {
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
    copied = import_node(graph, &stored->operators[i], &subgraph->nodes[i]);
  }
  if (!copied) return tw_fail_memory(error);
  return trace_dataflow(graph, subgraph, error);
}

static bool check_nodes(tw_graph *graph, const tw_model_subgraph *stored, tw_subgraph *subgraph,
                        twite_error *error) {
  for (int32_t i = 0; i < subgraph->node_count; i++) {
    twite_error cause;
    if (check_node(graph, subgraph, &stored->operators[i], &subgraph->nodes[i], &cause)) continue;
    if (!tw_obstruct_node(graph, &subgraph->nodes[i], &cause, error)) return false;
  }
  return true;
}

bool tw_import(const twite_model *model, tw_graph *graph, twite_error *error) {
  graph->subgraphs = TW_NEW(&graph->region, tw_subgraph, (size_t)model->subgraph_count);
  if (!graph->subgraphs) return tw_fail_memory(error);
  graph->subgraph_count = model->subgraph_count;
  for (int32_t i = 0; i < model->subgraph_count; i++) {
    graph->subgraphs[i].index = i;
    if (!import_subgraph(graph, &model->subgraphs[i], &graph->subgraphs[i], error)) return false;
  }
  /* A check may look at the tensors and nodes of any subgraph. */
  for (int32_t i = 0; i < model->subgraph_count; i++) {
    if (!check_nodes(graph, &model->subgraphs[i], &graph->subgraphs[i], error)) return false;
  }
  return true;
}
