#include "graph/graph.h"

#include <string.h>

#include "base/error.h"

void tw_blame_node(twite_error *error, const tw_subgraph *subgraph, const tw_node *node) {
  tw_error_prepend(error, "subgraph %d, operator %d (%s): ", (int)subgraph->index, (int)node->index,
                   node->name);
}

bool tw_obstruct_node(tw_graph *graph, tw_node *node, const twite_error *cause,
                      twite_error *error) {
  if (cause->status == TWITE_OUT_OF_MEMORY) return tw_fail_memory(error);
  node->obstacle = tw_region_copy(&graph->region, cause->message, strlen(cause->message) + 1, 1);
  return node->obstacle || tw_fail_memory(error);
}

static bool same_obstacle(const tw_node *a, const tw_node *b) {
  return a->obstacle && b->obstacle && strcmp(a->name, b->name) == 0 &&
         strcmp(a->obstacle, b->obstacle) == 0;
}

static bool is_full(const twite_error *error) {
  return strlen(error->message) + 1 == sizeof error->message;
}

/* Operators that fail alike share a line, so that the list of a large model still fits. */
void tw_list_obstacles(const tw_subgraph *subgraph, twite_error *error) {
  const tw_node *nodes = subgraph->nodes, *end = nodes + subgraph->node_count;
  for (const tw_node *node = nodes; node < end && !is_full(error); node++) {
    if (!node->obstacle) continue;
    const tw_node *first = nodes;
    while (!same_obstacle(first, node)) first++;
    if (first < node) continue;
    tw_error_append(error, "\n  subgraph %d, operator %d", (int)subgraph->index, (int)node->index);
    for (const tw_node *other = node + 1; other < end && !is_full(error); other++) {
      if (same_obstacle(node, other)) tw_error_append(error, ", %d", (int)other->index);
    }
    tw_error_append(error, " (%s): %s", node->name, node->obstacle);
  }
}
