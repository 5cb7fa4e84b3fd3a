#include "ops/call.h"
#include "ops/nn/convolution.h"
#include "ops/table.h"
#include "passes/passes.h"

/* The filter is the same input in every operator that has one. */
#define FILTER 1

/* Keeps the old filter unless the operator accepts the new one beside its other operands. */
static void try_filter(const tw_graph *graph, tw_subgraph *subgraph, tw_node *node,
                       const tw_tensor *filter, tw_region *region) {
  int32_t previous = node->inputs.items[FILTER];
  node->inputs.items[FILTER] = filter->index;
  twite_error ignored;
  tw_call call;
  bool ready = tw_call_init(&call, node, subgraph->tensors, region, &ignored);
  call.graph = graph;
  if (!ready || !tw_call_check(&call)) node->inputs.items[FILTER] = previous;
}

bool tw_read_half_filters(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  tw_region region = {.budget = graph->region.budget};
  /* For each tensor, this holds the float16 constant that it is widened from. */
  const tw_tensor **sources = TW_NEW(&region, const tw_tensor *, (size_t)subgraph->tensor_count);
  if (!sources) return tw_fail_memory(error);
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    if (node->obstacle) continue;
    if (node->code == TW_DEQUANTIZE) {
      const tw_tensor *input = tw_node_input(subgraph, node, 0);
      bool is_half = input->origin == TW_CONSTANT && input->type == TWITE_FLOAT16;
      if (is_half) sources[node->outputs.items[0]] = input;
    } else if (tw_node_has_filter(node) && sources[node->inputs.items[FILTER]]) {
      try_filter(graph, subgraph, node, sources[node->inputs.items[FILTER]], &region);
    }
  }
  tw_region_free(&region);
  return true;
}
