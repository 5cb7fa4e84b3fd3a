/* Element-wise operators still round each result to float16, as the model says, since that can
 * matter: a rotary embedding's angles lose most of their digits by it. Only what a layer hands
 * straight to further arithmetic goes unrounded, which lets attention be found. */
#include "ops/expand/halves.h"
#include "passes/passes.h"

/* By tensor index. Entries are tensors too, or NULL. */
typedef struct stand_ins {
  const tw_tensor **widened;  /* the float32 form of a float16 tensor */
  const tw_tensor **replaced; /* what readers take instead of a cast's result */
} stand_ins;

static bool casts(const tw_subgraph *subgraph, const tw_node *node, twite_type from,
                  twite_type to) {
  return node->code == TW_CAST && tw_node_input(subgraph, node, 0)->type == from &&
         tw_node_output(subgraph, node, 0)->type == to;
}

/* Such a cast follows its layer, and has that layer's name and number. */
static bool rounds_a_layer(const tw_subgraph *subgraph, const tw_node *cast) {
  if (cast == subgraph->nodes) return false;
  const tw_node *layer = cast - 1;
  return !layer->obstacle && tw_is_layer(layer->code) && layer->name == cast->name &&
         layer->index == cast->index && layer->outputs.items[0] == cast->inputs.items[0];
}

static void spare_casts(const tw_subgraph *subgraph, const stand_ins *s) {
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    if (node->obstacle) continue;
    for (int32_t *input = node->inputs.items; input < node->inputs.items + node->inputs.count;
         input++) {
      if (*input >= 0 && s->replaced[*input]) *input = s->replaced[*input]->index;
    }
    if (casts(subgraph, node, TWITE_FLOAT32, TWITE_FLOAT16) && rounds_a_layer(subgraph, node)) {
      s->widened[node->outputs.items[0]] = tw_node_input(subgraph, node, 0);
    } else if (casts(subgraph, node, TWITE_FLOAT16, TWITE_FLOAT32) &&
               tw_node_input(subgraph, node, 0)->origin != TW_VARIABLE) {
      const tw_tensor **widened = &s->widened[node->inputs.items[0]];
      s->replaced[node->outputs.items[0]] = *widened;
      if (!*widened) *widened = tw_node_output(subgraph, node, 0);
    }
  }
}

bool tw_compute_halves_in_floats(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  if (!tw_widen_halves(graph, subgraph, true, error)) return false;
  tw_region region = {.budget = graph->region.budget};
  size_t count = (size_t)subgraph->tensor_count;
  const tw_tensor **tables = TW_NEW(&region, const tw_tensor *, 2 * count);
  if (!tables) return tw_fail_memory(error);
  spare_casts(subgraph, &(stand_ins){tables, tables + count});
  tw_region_free(&region);
  return true;
}
