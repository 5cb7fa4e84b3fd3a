/* Gives memory to the results and the scratch of a stage that has just been lowered. */
#ifndef TW_RUNTIME_PLACEMENT_H
#define TW_RUNTIME_PLACEMENT_H

#include "runtime/frame.h"

/* Reads the frame's usages and the stage's steps; sets its arena, views and workspace. */
bool tw_place_stage(tw_frame *frame, int32_t stage, twite_error *error);

#endif
