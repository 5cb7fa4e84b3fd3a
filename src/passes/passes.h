/* Rewrites of the graph that suit every backend. None depends on the shape of a tensor that is not
 * constant, changes a tensor's index or removes a readable tensor. Each fails only for lack of
 * memory, and leaves nodes with obstacles alone. */
#ifndef TW_PASSES_PASSES_H
#define TW_PASSES_PASSES_H

#include "graph/graph.h"

/* Runs all the passes, in order. */
bool tw_optimize(tw_graph *graph, twite_error *error);

/* Replaces composites by their decompositions, whose tensors are appended to their caller's. */
bool tw_inline_composites(tw_graph *graph, twite_error *error);

/* Lets the result of DENSIFY share the memory of its constant, which is dense already. */
bool tw_drop_densify(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

/* Lets operators read constant weights directly, instead of through DEQUANTIZE, so that no float32
 * copy is kept: float16 ones in convolutions and FULLY_CONNECTED, and int8 and int4 ones in
 * FULLY_CONNECTED and EMBEDDING_LOOKUP. */
bool tw_read_narrow_filters(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

/* Has float16 arithmetic done in float32, for which the backends have kernels, between as few casts
 * as keep its meaning. Casts that nobody reads any more are left to be pruned. */
bool tw_compute_halves_in_floats(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

/* Replaces nodes whose inputs are all constant by their results, in every subgraph. Nothing can
 * interrupt this, so the work is rationed by the size of the constants. What is left over is
 * computed when a plan is made. */
bool tw_fold_constants(tw_graph *graph, twite_error *error);

/* Makes one update of the two slices and the concatenation that replace a row of a tensor. */
bool tw_find_row_updates(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

/* Removes nodes whose results nobody reads. */
bool tw_prune_dead_nodes(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

#endif
