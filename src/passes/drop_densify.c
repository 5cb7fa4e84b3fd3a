#include "ops/table.h"
#include "passes/passes.h"

bool tw_drop_densify(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  (void)graph, (void)error;
  int32_t kept = 0;
  for (int32_t n = 0; n < subgraph->node_count; n++) {
    const tw_node *node = &subgraph->nodes[n];
    const tw_tensor *input = tw_node_input(subgraph, node, 0);
    if (node->code != TW_DENSIFY || node->obstacle || input->origin != TW_CONSTANT) {
      subgraph->nodes[kept++] = *node;
      continue;
    }
    tw_tensor *output = tw_node_output(subgraph, node, 0);
    tw_tensor_set_shape(output, &input->shape);
    output->data = input->data;
    output->origin = TW_CONSTANT;
  }
  subgraph->node_count = kept;
  return true;
}
