#include "ops/table.h"
#include "passes/passes.h"

/* Composites of composites can grow exponentially, so beyond this the rest stay calls. */
#define LARGEST_GRAPH_BYTES ((size_t)64 << 20)

static const tw_subgraph *decomposition_of(const tw_graph *graph, const tw_node *node) {
  return &graph->subgraphs[tw_node_integer(node, "decomposition_subgraph_index")];
}

static bool quantized_alike(const tw_tensor *a, const tw_tensor *b) {
  const twite_quantization *x = &a->quantization, *y = &b->quantization;
  if (a->blocks || b->blocks || x->count != y->count) return false;
  if (x->count > 1 && (x->axis != y->axis || !tw_shape_equal(&a->shape, &b->shape))) return false;
  for (int32_t i = 0; i < x->count; i++) {
    if (x->scales[i] != y->scales[i] || x->zero_points[i] != y->zero_points[i]) return false;
  }
  return true;
}

/* Returns whether the caller's tensors can stand for the callee's, one for one. */
static bool can_substitute(const tw_subgraph *caller, tw_indices operands,
                           const tw_subgraph *callee, tw_indices ports) {
  for (int32_t i = 0; i < ports.count; i++) {
    if (!quantized_alike(&callee->tensors[ports.items[i]], &caller->tensors[operands.items[i]])) {
      return false;
    }
  }
  return true;
}

/* `seen` has a flag for each tensor. */
static bool are_distinct(const tw_subgraph *callee, tw_indices ports, tw_origin origin,
                         bool *seen) {
  for (int32_t i = 0; i < ports.count; i++) {
    if (callee->tensors[ports.items[i]].origin != origin || seen[ports.items[i]]) return false;
    seen[ports.items[i]] = true;
  }
  return true;
}

/* This is the part of the test that depends on the callee alone. Inlining into the callee does not
 * change it. */
static bool suits_inlining(const tw_subgraph *callee, bool *seen) {
  for (int32_t i = 0; i < callee->tensor_count; i++) {
    if (callee->tensors[i].origin == TW_VARIABLE) return false; /* all its callers share it */
  }
  for (int32_t n = 0; n < callee->node_count; n++) {
    if (callee->nodes[n].obstacle) return false;
    /* A random generator takes its output's shape from the callee, and the caller's tensor may have
     * another. */
    if (callee->nodes[n].code == TW_STABLEHLO_RNG_BIT_GENERATOR) return false;
  }
  return are_distinct(callee, callee->inputs, TW_INPUT, seen) &&
         are_distinct(callee, callee->outputs, TW_COMPUTED, seen);
}

typedef struct inlining {
  tw_graph *graph;
  bool *suitable; /* by subgraph */
  bool is_full;
} inlining;

static bool can_inline(const inlining *pass, const tw_subgraph *caller, const tw_node *node) {
  if (node->code != TW_STABLEHLO_COMPOSITE || node->obstacle) return false;
  const tw_subgraph *callee = decomposition_of(pass->graph, node);
  return pass->suitable[callee->index] &&
         can_substitute(caller, node->inputs, callee, callee->inputs) &&
         can_substitute(caller, node->outputs, callee, callee->outputs);
}

static size_t size_of(const tw_subgraph *subgraph) {
  size_t bytes = (size_t)subgraph->tensor_count * sizeof(tw_tensor);
  for (const tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count;
       node++) {
    size_t operands = (size_t)node->inputs.count + node->outputs.count + node->intermediates.count;
    bytes += sizeof *node + operands * sizeof(int32_t);
  }
  return bytes;
}

static bool renumber(tw_region *region, tw_indices *indices, const int32_t *numbers) {
  int32_t *items = TW_NEW(region, int32_t, (size_t)indices->count);
  for (int32_t i = 0; items && i < indices->count; i++) {
    items[i] = indices->items[i] < 0 ? -1 : numbers[indices->items[i]];
  }
  indices->items = items;
  return items != NULL;
}

/* Appends the callee's tensors and nodes to `grown`, which has room for them. */
static bool expand(tw_region *region, tw_subgraph *grown, const tw_node *call,
                   const tw_subgraph *callee) {
  int32_t *numbers = TW_NEW(region, int32_t, (size_t)callee->tensor_count);
  if (!numbers) return false;
  for (int32_t i = 0; i < callee->tensor_count; i++) {
    tw_tensor *added = &grown->tensors[grown->tensor_count];
    *added = callee->tensors[i];
    added->index = numbers[i] = grown->tensor_count++;
    added->readable = false;
    if (added->origin == TW_INPUT) added->origin = TW_COMPUTED; /* unused, so it needs no memory */
  }
  for (int32_t i = 0; i < call->inputs.count; i++) {
    numbers[callee->inputs.items[i]] = call->inputs.items[i];
  }
  for (int32_t i = 0; i < call->outputs.count; i++) {
    numbers[callee->outputs.items[i]] = call->outputs.items[i];
  }
  for (int32_t n = 0; n < callee->node_count; n++) {
    tw_node *added = &grown->nodes[grown->node_count++];
    *added = callee->nodes[n];
    added->index = call->index;
    if (!renumber(region, &added->inputs, numbers) || !renumber(region, &added->outputs, numbers) ||
        !renumber(region, &added->intermediates, numbers)) {
      return false;
    }
  }
  return true;
}

/* Inlines one level. Leaves `changed` false if there is nothing to do, or no room to do it. */
static bool inline_level(inlining *pass, tw_subgraph *subgraph, bool *changed) {
  tw_graph *graph = pass->graph;
  size_t tensors = (size_t)subgraph->tensor_count, nodes = (size_t)subgraph->node_count;
  size_t bytes = graph->region.total + size_of(subgraph);
  const tw_node *end = subgraph->nodes + subgraph->node_count;
  *changed = false;
  for (const tw_node *node = subgraph->nodes; node < end && bytes <= LARGEST_GRAPH_BYTES; node++) {
    if (!can_inline(pass, subgraph, node)) continue;
    const tw_subgraph *callee = decomposition_of(graph, node);
    tensors += (size_t)callee->tensor_count;
    nodes += (size_t)callee->node_count;
    bytes += size_of(callee);
    pass->is_full = bytes > LARGEST_GRAPH_BYTES;
    *changed = !pass->is_full;
  }
  if (!*changed) return true;
  tw_subgraph grown = *subgraph;
  grown.tensors = TW_NEW(&graph->region, tw_tensor, tensors);
  grown.nodes = TW_NEW(&graph->region, tw_node, nodes);
  grown.node_count = 0;
  if (!grown.tensors || !grown.nodes) return false;
  memcpy(grown.tensors, subgraph->tensors, (size_t)subgraph->tensor_count * sizeof(tw_tensor));
  for (const tw_node *node = subgraph->nodes; node < end; node++) {
    if (!can_inline(pass, subgraph, node)) {
      grown.nodes[grown.node_count++] = *node;
    } else if (!expand(&graph->region, &grown, node, decomposition_of(graph, node))) {
      return false;
    }
  }
  *subgraph = grown;
  return true;
}

static bool inline_all(inlining *pass, tw_region *region) {
  tw_graph *graph = pass->graph;
  pass->suitable = TW_NEW(region, bool, (size_t)graph->subgraph_count);
  if (!pass->suitable) return false;
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    bool *seen = TW_NEW(region, bool, (size_t)graph->subgraphs[s].tensor_count);
    if (!seen) return false;
    pass->suitable[s] = suits_inlining(&graph->subgraphs[s], seen);
  }
  for (int32_t s = 0; s < graph->subgraph_count && !pass->is_full; s++) {
    for (bool changed = true; changed;) {
      if (!inline_level(pass, &graph->subgraphs[s], &changed)) return false;
    }
  }
  return true;
}

bool tw_inline_composites(tw_graph *graph, twite_error *error) {
  if (graph->subgraph_count == 1) return true;
  tw_region region = {.budget = graph->region.budget};
  bool inlined = inline_all(&(inlining){.graph = graph}, &region);
  tw_region_free(&region);
  return inlined || tw_fail_memory(error);
}
