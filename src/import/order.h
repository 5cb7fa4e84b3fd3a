/* Puts a subgraph's nodes in an order in which they can run. */
#ifndef TW_IMPORT_ORDER_H
#define TW_IMPORT_ORDER_H

#include "graph/graph.h"

/* Moves the writer of each tensor before its readers, and keeps stateful nodes in their order where
 * that is possible. A sound order stays as it is. Fails only for lack of memory. */
bool tw_order_nodes(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

#endif
