/* NON_MAX_SUPPRESSION_V4, and V5, which adds soft suppression and gives the scores too. */
#include "ops/nn/suppression.h"

enum { BOXES, SCORES, MOST, IOU_THRESHOLD, SCORE_THRESHOLD, SIGMA };

static bool prepare(tw_call *call) {
  const tw_tensor *scores = call->inputs[SCORES];
  if (!tw_require_rank(call, scores, 1, 1) ||
      !tw_require_shape(call, call->inputs[BOXES], &(tw_shape){2, {scores->shape.dims[0], 4}})) {
    return false;
  }
  for (int i = MOST; i < call->input_count; i++) {
    if (!tw_require_count(call, call->inputs[i], 1)) return false;
  }
  tw_shape selected = {1, {*(const int32_t *)call->inputs[MOST]->data}}, scalar = {0};
  for (int i = 0; i < call->output_count; i++) {
    if (!tw_set_output(call, i, i < call->output_count - 1 ? &selected : &scalar)) return false;
  }
  call->scratch_bytes =
      tw_size_multiply(tw_tensor_count(scores), sizeof(tw_candidate) + sizeof(tw_detection));
  return true;
}

/* Either pair of opposite corners may be given, in either order. */
static tw_box box_at(const tw_call *call, size_t index) {
  const float *c = (const float *)call->inputs[BOXES]->data + 4 * index;
  return (tw_box){TW_MIN(c[0], c[2]), TW_MIN(c[1], c[3]), TW_MAX(c[0], c[2]), TW_MAX(c[1], c[3])};
}

static float scalar_input(const tw_call *call, int i) {
  return i < call->input_count ? *(const float *)call->inputs[i]->data : 0;
}

static bool run(tw_call *call) {
  tw_suppression rule = {
      .box_at = box_at,
      .most = tw_tensor_count(call->outputs[0]),
      .iou_threshold = scalar_input(call, IOU_THRESHOLD),
      .removes_at_threshold = true,
      .sigma = scalar_input(call, SIGMA),
      .score_threshold = scalar_input(call, SCORE_THRESHOLD),
  };
  TW_REQUIRE(call, !(rule.sigma < 0), "its sigma, " TW_TENSOR ", is %g and must not be negative",
             TW_OF(call->inputs[SIGMA]), rule.sigma);
  const float *scores = call->inputs[SCORES]->data;
  size_t box_count = tw_tensor_count(call->inputs[SCORES]), count = 0;
  tw_candidate *candidates = call->scratch;
  tw_detection *kept = (tw_detection *)(candidates + box_count);
  for (size_t i = 0; i < box_count; i++) {
    if (scores[i] > rule.score_threshold) {
      candidates[count++] = (tw_candidate){scores[i], (int32_t)i, 0};
    }
  }
  count = tw_suppress(call, &rule, candidates, count, kept);

  int32_t *kept_indices = call->outputs[0]->data;
  float *kept_scores = call->output_count == 3 ? call->outputs[1]->data : NULL;
  for (size_t i = 0; i < rule.most; i++) {
    kept_indices[i] = i < count ? kept[i].index : 0;
    if (kept_scores) kept_scores[i] = i < count ? kept[i].score : 0;
  }
  *(int32_t *)call->outputs[call->output_count - 1]->data = (int32_t)count;
  return true;
}

const tw_op tw_op_NON_MAX_SUPPRESSION_V4 = {
    .types = "float32 float32 int32 float32 float32 > int32 int32",
    .shape_inputs = 1 << MOST,
    .prepare = prepare,
    .run = run,
};

const tw_op tw_op_NON_MAX_SUPPRESSION_V5 = {
    .types = "float32 float32 int32 float32 float32 float32 > int32 float32 int32",
    .shape_inputs = 1 << MOST,
    .prepare = prepare,
    .run = run,
};
