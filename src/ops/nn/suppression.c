#include "ops/nn/suppression.h"

#include <math.h>

static bool precedes(const tw_candidate *a, const tw_candidate *b) {
  return a->score > b->score || (a->score == b->score && a->index < b->index);
}

static void sink(tw_candidate *heap, size_t count, size_t at) {
  tw_candidate item = heap[at];
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
    if (!precedes(&heap[child], &item)) break;
    heap[at] = heap[child];
  }
  heap[at] = item;
}

void tw_rank_candidates(tw_candidate *heap, size_t count) {
  for (size_t i = count / 2; i > 0; i--) sink(heap, count, i - 1);
}

tw_candidate tw_take_best(tw_candidate *heap, size_t count) {
  tw_candidate best = heap[0];
  heap[0] = heap[count - 1];
  sink(heap, count - 1, 0);
  return best;
}

static float intersection_over_union(const tw_box *a, const tw_box *b) {
  float height = TW_MIN(a->bottom, b->bottom) - TW_MAX(a->top, b->top);
  float width = TW_MIN(a->right, b->right) - TW_MAX(a->left, b->left);
  if (height <= 0 || width <= 0) return 0;
  float area_a = (a->bottom - a->top) * (a->right - a->left);
  float area_b = (b->bottom - b->top) * (b->right - b->left);
  return height * width / (area_a + area_b - height * width);
}

/* Compares a candidate with the boxes kept since its last turn, which may lower its score. */
static bool survives(const tw_suppression *rule, tw_candidate *candidate, const tw_box *box,
                     const tw_detection *kept, size_t kept_count) {
  for (size_t k = kept_count; k > (size_t)candidate->compared; k--) {
    float iou = intersection_over_union(box, &kept[k - 1].box);
    if (rule->removes_at_threshold ? iou >= rule->iou_threshold : iou > rule->iou_threshold) {
      return false;
    }
    if (rule->sigma > 0 && iou > 0) {
      candidate->score *= expf(-0.5f / rule->sigma * iou * iou);
      if (!(candidate->score > rule->score_threshold)) return false;
    }
  }
  candidate->compared = (int32_t)kept_count;
  return true;
}

size_t tw_suppress(const tw_call *call, const tw_suppression *rule, tw_candidate *candidates,
                   size_t count, tw_detection *kept) {
  size_t kept_count = 0;
  tw_rank_candidates(candidates, count);
  while (count > 0 && kept_count < rule->most && tw_may_spend(call->interrupt, kept_count + 1)) {
    tw_candidate *best = &candidates[0];
    tw_detection detection = {rule->box_at(call, (size_t)best->index), best->score, best->index};
    bool alive = survives(rule, best, &detection.box, kept, kept_count);
    if (alive && best->score != detection.score) {
      sink(candidates, count, 0);
      continue;
    }
    if (alive) kept[kept_count++] = detection;
    tw_take_best(candidates, count--);
  }
  return kept_count;
}
