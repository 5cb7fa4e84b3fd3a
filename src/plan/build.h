/* Turns the prepared operators of a stage into a plan graph, with no rewrite yet. */
#ifndef TW_PLAN_BUILD_H
#define TW_PLAN_BUILD_H

#include "plan/graph.h"

typedef struct tw_plan_source {
  tw_call *calls;
  size_t count;
  const struct tw_backend *const *backends; /* for each call; NULL if it has nothing to compute */
  /* Runs any call as it is. It gets what the other backends turn out not to accept. */
  const struct tw_backend *fallback;

  /* These are by tensor index. The first is all NULL, and gains the values that are made. */
  tw_value **values;
  const tw_tensor *const *owners; /* of the results of earlier stages; NULL for the tensor itself */
  const bool *lent;               /* whether an input's memory is seen beyond its own readers */
  const int32_t *last_readers;    /* as positions in the subgraph */
  int32_t end;                    /* the position after the stage's last node */
} tw_plan_source;

/* Adds to an empty plan that has its `accepts`. */
void tw_build_plan(tw_plan *plan, const tw_plan_source *source);

/* Whether a BATCH_MATMUL with this right operand becomes a fully connected layer. */
bool tw_is_one_constant_matrix(const tw_node *matmul, const tw_tensor *right);

#endif
