/* Gives the values of a lowered plan their memory. */
#ifndef TW_RUNTIME_PLACEMENT_H
#define TW_RUNTIME_PLACEMENT_H

#include "runtime/frame.h"

/* For a stage that has its steps. Also sets up its workspace. */
bool tw_place_values(tw_stage *stage, tw_plan *plan, tw_pool *pool, twite_error *error);

#endif
