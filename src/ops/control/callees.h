/* Which subgraphs run which. */
#ifndef TW_OPS_CALLEES_H
#define TW_OPS_CALLEES_H

#include "graph/graph.h"

/* Calls within calls, which bounds the stack that a run needs. */
#define TW_MAX_NESTING 32
/* Nodes that one pass through a subgraph may run. Calls can double them at each level. */
#define TW_MAX_EXPANDED_NODES (1 << 24)

/* Fails if a subgraph can reach itself, or calls nest too deeply or multiply too much. */
bool tw_check_nesting(const tw_graph *graph, twite_error *error);

/* Fails, listing every obstacle, if there is any in the subgraph or in those that it can reach. */
bool tw_require_runnable(const tw_graph *graph, int32_t subgraph, twite_error *error);

#endif
