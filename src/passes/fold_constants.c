#include "ops/call.h"
#include "passes/passes.h"

static bool is_foldable(const tw_subgraph *subgraph, const tw_node *node) {
  if (node->obstacle || node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED)) return false;
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = tw_node_input(subgraph, node, i);
    if (input && input->origin != TW_CONSTANT) return false;
  }
  return true;
}

static bool fold(tw_graph *graph, tw_subgraph *subgraph, const tw_node *node, twite_error *cause) {
  tw_region state = {.budget = graph->region.budget};
  tw_call call;
  bool folded = tw_call_init(&call, node, subgraph->tensors, &state, cause);
  call.graph = graph;
  folded = folded && tw_call_prepare(&call) && tw_call_evaluate(&call, &graph->region);
  tw_region_free(&state);
  for (int i = 0; i < node->outputs.count; i++) {
    tw_tensor *output = tw_node_output(subgraph, node, i);
    if (folded) output->origin = TW_CONSTANT;
    if (!folded) output->data = NULL;
  }
  return folded;
}

bool tw_fold_constants(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  int32_t kept = 0;
  for (int32_t i = 0; i < subgraph->node_count; i++) {
    tw_node *node = &subgraph->nodes[i];
    if (is_foldable(subgraph, node)) {
      twite_error cause;
      if (fold(graph, subgraph, node, &cause)) continue;
      if (!tw_obstruct_node(graph, node, &cause, error)) return false;
    }
    subgraph->nodes[kept++] = *node;
  }
  subgraph->node_count = kept;
  return true;
}
