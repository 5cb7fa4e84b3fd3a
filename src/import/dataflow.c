#include "import/dataflow.h"

#include "ops/table.h"

/* A file cannot tell an empty constant from a tensor without data. */
static bool require_value(tw_tensor *tensor, const bool *written, twite_error *error) {
  if (tensor->origin != TW_COMPUTED || written[tensor->index]) return true;
  if (tensor->bytes > 0) {
    return tw_fail(error, TWITE_BAD_MODEL, TW_TENSOR " is read before anything writes it",
                   TW_OF(tensor));
  }
  tensor->origin = TW_CONSTANT;
  tensor->data = tensor; /* any aligned address will do */
  return true;
}

static bool trace_inputs(tw_subgraph *subgraph, tw_node *node, const bool *written,
                         twite_error *cause) {
  for (int i = 0; i < node->inputs.count; i++) {
    tw_tensor *input = tw_node_input(subgraph, node, i);
    if (!input || require_value(input, written, cause)) continue;
    /* Old files give RESHAPE a placeholder beside the shape in its options. */
    if (node->code != TW_RESHAPE || i != 1 || input->shape.rank == 1) return false;
    node->inputs.items[i] = -1;
  }
  return true;
}

static bool trace_outputs(tw_subgraph *subgraph, const tw_node *node, bool *written,
                          twite_error *error) {
  for (int i = 0; i < node->outputs.count; i++) {
    tw_tensor *output = tw_node_output(subgraph, node, i);
    if (output->origin != TW_COMPUTED || written[output->index]) {
      tw_error_set(error, TWITE_BAD_MODEL, "it writes " TW_TENSOR ", which already has a value",
                   TW_OF(output));
      tw_blame_node(error, subgraph, node);
      return false;
    }
    written[output->index] = true;
  }
  return true;
}

static bool trace_result(tw_tensor *output, const bool *written, twite_error *error) {
  output->readable = true;
  if (output->origin != TW_CONSTANT || output->data) return require_value(output, written, error);
  return tw_fail(error, TWITE_UNSUPPORTED, TW_TENSOR " has its data outside the file",
                 TW_OF(output));
}

bool tw_trace_dataflow(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  bool *written = TW_NEW(&graph->region, bool, (size_t)subgraph->tensor_count);
  if (!written) return tw_fail_memory(error);
  for (int32_t i = 0; i < subgraph->inputs.count; i++) {
    tw_tensor *input = &subgraph->tensors[subgraph->inputs.items[i]];
    if (input->origin != TW_VARIABLE) input->origin = TW_INPUT;
  }
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    twite_error cause;
    bool has_values = trace_inputs(subgraph, node, written, &cause);
    if (!has_values && !tw_obstruct_node(graph, node, &cause, error)) return false;
    if (!trace_outputs(subgraph, node, written, error)) return false;
  }
  for (int32_t i = 0; i < subgraph->outputs.count; i++) {
    if (trace_result(&subgraph->tensors[subgraph->outputs.items[i]], written, error)) continue;
    tw_error_prepend(error, "subgraph %d, output %d: ", (int)subgraph->index, (int)i);
    return false;
  }
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    subgraph->tensors[i].readable |= subgraph->tensors[i].origin != TW_COMPUTED;
  }
  return true;
}
