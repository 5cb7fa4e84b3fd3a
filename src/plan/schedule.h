/* The order in which a plan's nodes run, and how long each value must be kept for that. */
#ifndef TW_PLAN_SCHEDULE_H
#define TW_PLAN_SCHEDULE_H

#include "plan/graph.h"

/* Settles the order, and gives each value its last reader. */
void tw_schedule_plan(tw_plan *plan);

/* Notes that a step, counted from 1, reads or writes a value. Steps come in order. */
void tw_keep_for_step(tw_value *value, int32_t step);
/* The same for everything that a node or a group reads and writes, in steps [first, last]. */
void tw_keep_operands(const tw_plan_node *node, int32_t first, int32_t last);

#endif
