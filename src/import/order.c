#include "import/order.h"

#include "ops/op.h"

/* Nodes are numbered from 1 here, so that 0 stands for none. */
typedef struct visit {
  int32_t earlier_stateful, waiting; /* `waiting` is the node that needs this one */
  int32_t next_input;
  bool has_begun;
} visit;

static bool is_in_order(const tw_subgraph *subgraph, const int32_t *writers) {
  for (int32_t n = 0; n < subgraph->node_count; n++) {
    tw_indices inputs = subgraph->nodes[n].inputs;
    for (int32_t i = 0; i < inputs.count; i++) {
      if (inputs.items[i] >= 0 && writers[inputs.items[i]] > n + 1) return false;
    }
  }
  return true;
}

/* Gives a node that must come first and has not been reached yet, or 0. A cycle is left unbroken,
 * so one of its nodes will be found to read a tensor without a value. */
static int32_t next_needed(const tw_node *node, visit *own, const visit *visits,
                           const int32_t *writers) {
  if (own->earlier_stateful && !visits[own->earlier_stateful].has_begun) {
    return own->earlier_stateful;
  }
  while (own->next_input < node->inputs.count) {
    int32_t input = node->inputs.items[own->next_input++];
    if (input >= 0 && writers[input] && !visits[writers[input]].has_begun) return writers[input];
  }
  return 0;
}

/* A depth-first search, whose stack is the chain of waiting nodes. */
static bool sort(tw_region *scratch, tw_subgraph *subgraph, const int32_t *writers) {
  int32_t count = subgraph->node_count, placed = 0, latest_stateful = 0;
  const tw_node *stored = tw_region_copy(scratch, subgraph->nodes, (size_t)count, sizeof *stored);
  visit *visits = TW_NEW(scratch, visit, (size_t)count + 1);
  if (!stored || !visits) return false;
  for (int32_t n = 1; n <= count; n++) {
    if (!stored[n - 1].op || !(stored[n - 1].op->flags & TW_OP_STATEFUL)) continue;
    visits[n].earlier_stateful = latest_stateful;
    latest_stateful = n;
  }
  for (int32_t first = 1; first <= count; first++) {
    for (int32_t n = visits[first].has_begun ? 0 : first; n;) {
      visits[n].has_begun = true;
      int32_t needed = next_needed(&stored[n - 1], &visits[n], visits, writers);
      if (needed) visits[needed].waiting = n;
      if (!needed) subgraph->nodes[placed++] = stored[n - 1];
      n = needed ? needed : visits[n].waiting;
    }
  }
  return true;
}

bool tw_order_nodes(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  tw_region scratch = {.budget = graph->region.budget};
  int32_t *writers = TW_NEW(&scratch, int32_t, (size_t)subgraph->tensor_count);
  for (int32_t n = subgraph->node_count; writers && n > 0; n--) {
    tw_indices outputs = subgraph->nodes[n - 1].outputs;
    for (int32_t i = 0; i < outputs.count; i++) writers[outputs.items[i]] = n;
  }
  bool ordered = writers && (is_in_order(subgraph, writers) || sort(&scratch, subgraph, writers));
  tw_region_free(&scratch);
  return ordered || tw_fail_memory(error);
}
