#include "ops/call.h"
#include "ops/nn/convolution.h"
#include "ops/table.h"
#include "passes/passes.h"

/* The filter is the same input in every operator that has one, and so is a lookup's table. */
#define FILTER 1

/* Keeps the old filter unless the operator accepts the new one beside its other operands.
 * Returns false if memory runs out, which must not decide how the model is computed. */
static bool try_filter(const tw_graph *graph, tw_subgraph *subgraph, tw_node *node,
                       const tw_tensor *filter, tw_region *region) {
  int32_t previous = node->inputs.items[FILTER];
  node->inputs.items[FILTER] = filter->index;
  twite_error cause = {0};
  tw_call call;
  bool ready = tw_call_init(&call, node, subgraph->tensors, region, &cause);
  call.graph = graph;
  if (!ready || !tw_call_check(&call)) {
    node->inputs.items[FILTER] = previous;
  } else {
    node->is_weight_only = filter->type != TWITE_FLOAT16;
  }
  return cause.status != TWITE_OUT_OF_MEMORY;
}

/* Whether the operator would give the stored weights the values that DEQUANTIZE gives them. */
static bool reads_alike(const tw_node *node, const tw_tensor *stored) {
  if (stored->type == TWITE_FLOAT16) return node->code != TW_EMBEDDING_LOOKUP;
  if (node->code != TW_FULLY_CONNECTED && node->code != TW_EMBEDDING_LOOKUP) return false;
  if ((stored->type != TWITE_INT8 && stored->type != TWITE_INT4) || stored->shape.rank != 2)
    return false;
  if (stored->blocks)
    return stored->blocks->size > 0 && stored->shape.dims[1] % stored->blocks->size == 0;
  const twite_quantization *q = &stored->quantization;
  int32_t limit = stored->type == TWITE_INT8 ? 128 : 8;
  for (int32_t i = 0; i < q->count; i++) {
    if (q->zero_points[i] < -limit || q->zero_points[i] >= limit) return false;
  }
  return q->count == 1 || (q->axis == 0 && q->count == stored->shape.dims[0]);
}

bool tw_read_narrow_filters(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  tw_region region = {.budget = graph->region.budget};
  /* For each tensor, this holds the constant that it is widened from. */
  const tw_tensor **sources = TW_NEW(&region, const tw_tensor *, (size_t)subgraph->tensor_count);
  if (!sources) return tw_fail_memory(error);
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    if (node->obstacle) continue;
    if (node->code == TW_DEQUANTIZE) {
      const tw_tensor *input = tw_node_input(subgraph, node, 0);
      if (input->origin == TW_CONSTANT) sources[node->outputs.items[0]] = input;
    } else if (tw_node_has_filter(node) || node->code == TW_EMBEDDING_LOOKUP) {
      const tw_tensor *source = sources[node->inputs.items[FILTER]];
      if (!source || !reads_alike(node, source)) continue;
      if (!try_filter(graph, subgraph, node, source, &region)) {
        tw_region_free(&region);
        return tw_fail_memory(error);
      }
    }
  }
  tw_region_free(&region);
  return true;
}
