/* Arithmetic on float16 activations is done in float32, between casts. */
#ifndef TW_OPS_EXPAND_HALVES_H
#define TW_OPS_EXPAND_HALVES_H

#include "ops/expand/expansion.h"

/* Whether an operator is a layer whose results are sums or extremes of many inputs. */
bool tw_is_layer(int32_t code);

/* Puts casts around the builtins that have no float16 kernel, or with `is_eager` around all that
 * compute. The build must keep CAST. Fails only for lack of memory. */
bool tw_widen_halves(tw_graph *graph, tw_subgraph *subgraph, bool is_eager, twite_error *error);

#endif
