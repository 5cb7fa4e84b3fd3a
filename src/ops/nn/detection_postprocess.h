/* What a backend can do for TFLite_Detection_PostProcess. */
#ifndef TW_OPS_DETECTION_POSTPROCESS_H
#define TW_OPS_DETECTION_POSTPROCESS_H

#include "ops/op.h"

/* The best of a box's scores, the background's aside. Finding these is most of the work, unless
 * `use_regular_nms` is set. A backend may do it first, and leave them as the call's state. */
float tw_best_score(const tw_call *call, size_t box);

#endif
