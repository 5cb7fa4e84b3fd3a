/* Tries the operators' shape rules before a node is claimed, since there is no way back after. */
#ifndef TW_DELEGATE_TRIAL_H
#define TW_DELEGATE_TRIAL_H

#include "graph/graph.h"

/* Gives an obstacle to each node of the main subgraph that refuses the stored shapes, unless it
 * accepts another choice of their open dimensions. Fails only for lack of memory. */
bool try_shapes(tw_graph *graph, twite_error *error);

#endif
