/* Makes the plan of one stage: shapes, the plan graph and its rewrites, steps, and then memory. */
#ifndef TW_RUNTIME_PLAN_H
#define TW_RUNTIME_PLAN_H

#include "runtime/frame.h"

/* All stages before it are planned. A failure leaves the stage without a plan. */
bool tw_plan_stage(tw_frame *frame, int32_t stage, twite_error *error);
void tw_discard_stage(tw_frame *frame, int32_t index);

/* Whether its shapes depend on values that exist only once the run has reached it. */
bool tw_stage_awaits_values(const tw_frame *frame, int32_t stage);

/* Parents from outside the stage can move between runs. */
static inline void tw_refresh_aliases(const tw_stage *stage) {
  for (size_t i = 0; i < stage->alias_count; i++) {
    const tw_alias *alias = &stage->aliases[i];
    alias->tensor->data = alias->parent->data ? (char *)alias->parent->data + alias->offset : NULL;
  }
}

#endif
