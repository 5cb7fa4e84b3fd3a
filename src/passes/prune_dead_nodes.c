#include "ops/op.h"
#include "passes/passes.h"

static bool is_needed(const tw_subgraph *subgraph, const tw_node *node, const bool *read) {
  if (node->obstacle || node->op->flags & TW_OP_STATEFUL) return true;
  for (int i = 0; i < node->outputs.count; i++) {
    const tw_tensor *output = tw_node_output(subgraph, node, i);
    if (output->readable || read[output->index]) return true;
  }
  return false;
}

bool tw_prune_dead_nodes(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  bool *read = TW_NEW(&graph->region, bool, (size_t)subgraph->tensor_count);
  if (!read) return tw_fail_memory(error);
  int32_t first_kept = subgraph->node_count;
  for (int32_t n = subgraph->node_count - 1; n >= 0; n--) {
    const tw_node *node = &subgraph->nodes[n];
    if (!is_needed(subgraph, node, read)) continue;
    for (int i = 0; i < node->inputs.count; i++) {
      if (node->inputs.items[i] >= 0) read[node->inputs.items[i]] = true;
    }
    subgraph->nodes[--first_kept] = *node;
  }
  subgraph->nodes += first_kept;
  subgraph->node_count -= first_kept;
  return true;
}
