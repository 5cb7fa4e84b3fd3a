#include "runtime/stages.h"

#include "ops/op.h"

bool tw_node_is_settled(const tw_subgraph *subgraph, const tw_node *node) {
  if (node->obstacle || node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED)) return false;
  if (node->op->flags & TW_OP_READS_SHAPES) return true;
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = tw_node_input(subgraph, node, i);
    if (input && !tw_tensor_is_known(input)) return false;
  }
  return true;
}

bool tw_input_is_awaited(const tw_subgraph *subgraph, const tw_node *node, int i) {
  const tw_tensor *input = tw_node_input(subgraph, node, i);
  return input && i < 32 && node->op->shape_inputs >> i & 1 && !tw_tensor_is_known(input);
}

/* `shaped_in` holds, for each data-shaped tensor, the number of stages begun when it is written. */
static bool starts_stage(const tw_subgraph *subgraph, const tw_node *node,
                         const tw_staging *staging, const int32_t *shaped_in) {
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = tw_node_input(subgraph, node, i);
    if (input && shaped_in[input->index] == staging->stage_count) return true;
    if (tw_input_is_awaited(subgraph, node, i)) return true;
  }
  return false;
}

bool tw_cut_into_stages(tw_graph *graph, tw_subgraph *subgraph, tw_staging *staging,
                        twite_error *error) {
  size_t tensor_count = (size_t)subgraph->tensor_count;
  int32_t *shaped_in = TW_NEW(&graph->region, int32_t, tensor_count);
  *staging = (tw_staging){
      .stage_count = 1,
      .stage_starts = TW_NEW(&graph->region, int32_t, (size_t)subgraph->node_count + 2),
      .last_readers = TW_NEW(&graph->region, int32_t, tensor_count),
      .is_read = TW_NEW(&graph->region, bool, tensor_count),
  };
  if (!shaped_in || !staging->stage_starts || !staging->last_readers || !staging->is_read) {
    return tw_fail_memory(error);
  }
  for (size_t i = 0; i < tensor_count; i++) staging->last_readers[i] = -1;
  for (int32_t n = 0; n < subgraph->node_count; n++) {
    tw_node *node = &subgraph->nodes[n];
    if (node->obstacle) continue;
    const tw_op *narrower = node->op->specialize ? node->op->specialize(subgraph, node) : NULL;
    if (narrower) node->op = narrower;
    if (n > 0 && starts_stage(subgraph, node, staging, shaped_in)) {
      staging->stage_starts[staging->stage_count++] = n;
    }
    bool settled = tw_node_is_settled(subgraph, node);
    for (int i = 0; i < node->inputs.count; i++) {
      if (node->inputs.items[i] < 0) continue;
      staging->is_read[node->inputs.items[i]] = true;
      if (!settled) staging->last_readers[node->inputs.items[i]] = n;
    }
    for (int i = 0; i < node->outputs.count; i++) {
      tw_tensor *output = tw_node_output(subgraph, node, i);
      if (settled) output->origin = TW_SETTLED;
      if (node->op->flags & TW_OP_DATA_SHAPED) shaped_in[output->index] = staging->stage_count;
    }
  }
  staging->stage_starts[staging->stage_count] = subgraph->node_count;
  return true;
}
