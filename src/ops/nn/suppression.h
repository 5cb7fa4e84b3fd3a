/* Greedy non-maximum suppression. Candidates sit in a heap, and a box is fetched only when its turn
 * comes, so those that rank below the last one kept are neither sorted nor decoded. */
#ifndef TW_OPS_SUPPRESSION_H
#define TW_OPS_SUPPRESSION_H

#include "ops/op.h"

typedef struct tw_box {
  float top, left, bottom, right;
} tw_box;

typedef struct tw_candidate {
  float score; /* never NaN */
  int32_t index;
  int32_t compared; /* how many kept boxes its score already accounts for */
} tw_candidate;

typedef struct tw_detection {
  tw_box box;
  float score;
  int32_t index;
} tw_detection;

typedef struct tw_suppression {
  tw_box (*box_at)(const tw_call *call, size_t index);
  size_t most; /* boxes to keep */
  /* An intersection over union above this removes a box, as may one that equals it. */
  float iou_threshold;
  bool removes_at_threshold;
  /* A positive sigma makes lesser overlaps lower a score, until it is down to the threshold. */
  float sigma, score_threshold;
} tw_suppression;

/* Makes a heap that yields the highest score first, and among equals the lowest index. */
void tw_rank_candidates(tw_candidate *heap, size_t count);
/* Removes the best of `count`, which leaves a heap of one less. */
tw_candidate tw_take_best(tw_candidate *heap, size_t count);

/* Consumes candidates in any order, fills `kept` best first, and returns how many there are. */
size_t tw_suppress(const tw_call *call, const tw_suppression *rule, tw_candidate *candidates,
                   size_t count, tw_detection *kept);

#endif
