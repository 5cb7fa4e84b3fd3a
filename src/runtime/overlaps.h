/* Results that lie on top of inputs: the caller has bound both to one buffer, or a loop writes its
 * state in place. A plan says where that is safe, and does not depend on whether it happens. */
#ifndef TW_RUNTIME_OVERLAPS_H
#define TW_RUNTIME_OVERLAPS_H

#include "runtime/frame.h"

/* Notes what a stage's new plan allows. Fails only for lack of memory. */
bool tw_record_overlays(tw_frame *frame, int32_t stage, const tw_plan *plan);

/* Puts a loop body's results on top of its inputs, or with `in_place` false in the arena. */
static inline void tw_place_overlays(const tw_stage *stage, bool in_place) {
  for (size_t i = 0; i < stage->overlay_count; i++) {
    const tw_overlay *o = &stage->overlays[i];
    o->result->data = in_place ? o->input->data : o->own_data;
  }
}

/* For a new frame whose tensors the caller can bind. Fails only for lack of memory. */
bool tw_prepare_protection(tw_frame *frame);

/* Has the run read a copy of each input that a bound result would overwrite too early. The first
 * stage must be planned. */
bool tw_protect_inputs(tw_frame *frame, twite_error *error);
/* Points those inputs at their own memory again. */
void tw_restore_inputs(tw_frame *frame);

#endif
