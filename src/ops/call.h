/* Drives an operator through its phases. */
#ifndef TW_OPS_CALL_H
#define TW_OPS_CALL_H

#include "ops/op.h"

/* Applies `node` to entries of `tensors`, which is its subgraph's array or a runner's copy of it.
 * `graph`, `host` and `interrupt` are left for the caller to set. */
bool tw_call_init(tw_call *call, const tw_node *node, tw_tensor *tensors, tw_region *region,
                  twite_error *error);

bool tw_call_check(tw_call *call);
bool tw_call_prepare(tw_call *call);
bool tw_call_run(tw_call *call, void *scratch);

/* Whether a prepared call has nothing to compute. */
bool tw_call_is_idle(const tw_call *call);

/* Runs a prepared call now, into memory from `results`. */
bool tw_call_evaluate(tw_call *call, tw_region *results);

#endif
