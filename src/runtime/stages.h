/* What can be said about running a subgraph before any shape is known. */
#ifndef TW_RUNTIME_STAGES_H
#define TW_RUNTIME_STAGES_H

#include "graph/graph.h"

/* A stage is a run of nodes whose shapes all follow from what is known when it starts. Most
 * subgraphs are one stage. Another starts at each node that needs a computed value for its shapes,
 * and at the first reader of a data-shaped result. */
typedef struct tw_staging {
  int32_t stage_count;
  int32_t *stage_starts; /* node positions, with the node count after the last */
  /* By tensor index: the position of the last node that reads its values, or -1. */
  int32_t *last_readers;
  bool *is_read; /* by tensor index: whether any node reads it, if only its shape */
} tw_staging;

/* Also marks the tensors that follow from shapes and constants as TW_SETTLED, and lets operators
 * narrow themselves. */
bool tw_cut_into_stages(tw_graph *graph, tw_subgraph *subgraph, tw_staging *staging,
                        twite_error *error);

/* Whether the node is computed when the plan is made. */
bool tw_node_is_settled(const tw_subgraph *subgraph, const tw_node *node);

/* Whether input `i` decides shapes, but is not known until the run reaches the node. */
bool tw_input_is_awaited(const tw_subgraph *subgraph, const tw_node *node, int i);

#endif
