/* TensorFlow's non-max suppression: its five versions for one list of boxes, and the combined form
 * for batches and classes. Unlike the builtins, it keeps a box whose overlap equals the threshold.
 */
#include <math.h>

#include "ops/flex/attributes.h"
#include "ops/nn/suppression.h"
#include "ops/support/accumulate.h"

enum { BOXES, SCORES, MOST };

typedef struct box_options {
  float iou_threshold;
  bool pad_to_max_output_size, pad_per_class, clip_boxes;
} box_options;

static const tw_options_layout layout =
    TW_ATTRIBUTES(box_options, TW_ATTRIBUTE(box_options, iou_threshold, FLOAT, 0.5f),
                  TW_ATTRIBUTE(box_options, pad_to_max_output_size, BOOL, false),
                  TW_ATTRIBUTE(box_options, pad_per_class, BOOL, false),
                  TW_ATTRIBUTE(box_options, clip_boxes, BOOL, true));

/* Which of an input's items a suppression is about: item i is number `first + i * step`. */
typedef struct lane {
  size_t first, step;
} lane;

/* The state is the lane of boxes. Either pair of opposite corners may be given. */
static tw_box box_at(const tw_call *call, size_t index) {
  const lane *boxes = call->state;
  tw_number c[4];
  tw_numbers_read(call->inputs[BOXES], 4 * (boxes->first + index * boxes->step), 4, c);
  return (tw_box){(float)TW_MIN(c[0].real, c[2].real), (float)TW_MIN(c[1].real, c[3].real),
                  (float)TW_MAX(c[0].real, c[2].real), (float)TW_MAX(c[1].real, c[3].real)};
}

static bool prepare_scalars(tw_call *call) {
  for (int i = MOST; i < call->input_count; i++) {
    if (!tw_require_count(call, call->inputs[i], 1)) return false;
  }
  return TW_NEW_STATE(call, lane) != NULL;
}

static float scalar_or(const tw_call *call, int i, float fallback) {
  return i < call->input_count ? (float)tw_real_at(call->inputs[i], 0) : fallback;
}

/* Scratch starts with room for `count` detections, which get the result, and as many candidates. */
static size_t suppress(tw_call *call, const tw_suppression *rule, lane scores, size_t count) {
  tw_detection *kept = call->scratch;
  tw_candidate *candidates = (tw_candidate *)(kept + count);
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    float score = (float)tw_real_at(call->inputs[SCORES], scores.first + i * scores.step);
    if (score > rule->score_threshold) candidates[found++] = (tw_candidate){score, (int32_t)i, 0};
  }
  return tw_suppress(call, rule, candidates, found, kept);
}

#define BYTES_PER_BOX (sizeof(tw_detection) + sizeof(tw_candidate))

static bool prepare_single(tw_call *call) {
  const tw_tensor *scores = call->inputs[SCORES];
  call->scratch_bytes = tw_size_multiply(tw_tensor_count(scores) + 1, BYTES_PER_BOX);
  return tw_require_rank(call, scores, 1, 1) &&
         tw_require_shape(call, call->inputs[BOXES], &(tw_shape){2, {scores->shape.dims[0], 4}}) &&
         prepare_scalars(call);
}

/* Soft suppression has no threshold for overlaps. */
static bool run_single(tw_call *call) {
  enum { IOU_THRESHOLD = MOST + 1, SCORE_THRESHOLD, SIGMA };
  const box_options *options = call->options;
  int32_t most = *(const int32_t *)call->inputs[MOST]->data;
  tw_suppression rule = {.box_at = box_at,
                         .most = (size_t)most,
                         .iou_threshold = scalar_or(call, IOU_THRESHOLD, options->iou_threshold),
                         .sigma = scalar_or(call, SIGMA, 0),
                         .score_threshold = scalar_or(call, SCORE_THRESHOLD, -INFINITY)};
  TW_REQUIRE(call, most >= 0 && !(rule.sigma < 0),
             "its output size and its sigma must not be negative");
  if (rule.sigma > 0) rule.iou_threshold = INFINITY;
  *(lane *)call->state = (lane){0, 1};
  size_t count = suppress(call, &rule, (lane){0, 1}, tw_tensor_count(call->inputs[SCORES]));

  tw_shape selected = {1, {options->pad_to_max_output_size ? most : (int32_t)count}};
  for (int k = 0; k < call->output_count; k++) {
    bool is_count = k > 0 && k == call->output_count - 1;
    if (!tw_resize_output(call, k, is_count ? &(tw_shape){0} : &selected)) return false;
    memset(call->outputs[k]->data, 0, call->outputs[k]->bytes);
    if (is_count) *(int32_t *)call->outputs[k]->data = (int32_t)count;
  }
  const tw_detection *kept = call->scratch;
  for (size_t i = 0; i < count; i++) {
    ((int32_t *)call->outputs[0]->data)[i] = kept[i].index;
    if (call->output_count == 3)
      tw_numbers_write(call->outputs[1], i, 1, &(tw_number){kept[i].score});
  }
  return true;
}

#define REAL " float32|float16|float64"
#define SINGLE(inputs, outputs) \
  { \
    .types = "T T int32" inputs " > int32" outputs ": float32 float16 float64", \
    .options = &layout, .flags = TW_OP_DATA_SHAPED, .prepare = prepare_single, .run = run_single, \
  }

const tw_op tw_op_FlexNonMaxSuppression = SINGLE("", "");
const tw_op tw_op_FlexNonMaxSuppressionV2 = SINGLE(REAL, "");
const tw_op tw_op_FlexNonMaxSuppressionV3 = SINGLE(REAL REAL, "");
const tw_op tw_op_FlexNonMaxSuppressionV4 = SINGLE(REAL REAL, " int32");
const tw_op tw_op_FlexNonMaxSuppressionV5 = SINGLE(" T T T", " T int32");

/* The boxes are [batch, box, class or 1, 4], and the scores [batch, box, class]. */
static bool prepare_combined(tw_call *call) {
  const tw_tensor *boxes = call->inputs[BOXES], *scores = call->inputs[SCORES];
  const int32_t *dims = scores->shape.dims;
  tw_shape box_shape = {4, {dims[0], dims[1], boxes->shape.dims[2] == 1 ? 1 : dims[2], 4}};
  if (!tw_require_rank(call, scores, 3, 3) || !tw_require_shape(call, boxes, &box_shape) ||
      !prepare_scalars(call)) {
    return false;
  }
  int64_t each = tw_tensor_integer(call->inputs[MOST], 0),
          total = tw_tensor_integer(call->inputs[MOST + 1], 0);
  TW_REQUIRE(call, each > 0 && total > 0, "its output sizes must be positive");
  TW_REQUIRE(call, (int64_t)dims[1] * dims[2] <= INT32_MAX, TW_TENSOR " is too large",
             TW_OF(scores));
  if (((const box_options *)call->options)->pad_per_class) total = TW_MIN(total, each * dims[2]);
  size_t survivors = (size_t)TW_MIN(each, dims[1]) * (size_t)dims[2];
  call->scratch_bytes = tw_size_add(tw_size_multiply((size_t)dims[1] + 1, BYTES_PER_BOX),
                                    tw_size_multiply(survivors, sizeof(tw_candidate)));
  tw_shape shape = {2, {dims[0], (int32_t)total}};
  return tw_set_output(call, 0, &(tw_shape){3, {dims[0], (int32_t)total, 4}}) &&
         tw_set_output(call, 1, &shape) && tw_set_output(call, 2, &shape) &&
         tw_set_output(call, 3, &(tw_shape){1, {dims[0]}});
}

/* A survivor's index counts boxes class by class. */
static void write_survivor(tw_call *call, size_t batch, tw_candidate survivor, size_t to) {
  const int32_t *dims = call->inputs[BOXES]->shape.dims;
  size_t count = (size_t)dims[1], kinds = (size_t)dims[2], index = (size_t)survivor.index;
  size_t label = index / count, box = (batch * count + index % count) * kinds + label % kinds;
  bool clips = ((const box_options *)call->options)->clip_boxes;
  for (size_t i = 0; i < 4; i++) {
    float value = ((const float *)call->inputs[BOXES]->data)[4 * box + i];
    ((float *)call->outputs[0]->data)[4 * to + i] = clips ? TW_CLAMP(value, 0, 1) : value;
  }
  ((float *)call->outputs[1]->data)[to] = survivor.score;
  ((float *)call->outputs[2]->data)[to] = (float)label;
}

static bool run_combined(tw_call *call) {
  enum { IOU_THRESHOLD = MOST + 2, SCORE_THRESHOLD };
  const int32_t *dims = call->inputs[SCORES]->shape.dims;
  size_t count = (size_t)dims[1], classes = (size_t)dims[2],
         kinds = (size_t)call->inputs[BOXES]->shape.dims[2];
  size_t total = (size_t)call->outputs[1]->shape.dims[1];
  tw_suppression rule = {.box_at = box_at,
                         .most = (size_t)tw_tensor_integer(call->inputs[MOST], 0),
                         .iou_threshold = scalar_or(call, IOU_THRESHOLD, 0),
                         .score_threshold = scalar_or(call, SCORE_THRESHOLD, 0)};
  const tw_detection *kept = call->scratch;
  tw_candidate *survivors = (tw_candidate *)((char *)call->scratch + count * BYTES_PER_BOX);
  for (int k = 0; k < 3; k++) memset(call->outputs[k]->data, 0, call->outputs[k]->bytes);
  for (size_t batch = 0; batch < (size_t)dims[0]; batch++) {
    size_t found = 0, written = 0;
    for (size_t c = 0; count && c < classes; c++) {
      *(lane *)call->state = (lane){batch * count * kinds + c % kinds, kinds};
      size_t own = suppress(call, &rule, (lane){batch * count * classes + c, classes}, count);
      for (size_t i = 0; i < own; i++) {
        survivors[found++] = (tw_candidate){kept[i].score, (int32_t)(c * count) + kept[i].index, 0};
      }
    }
    tw_rank_candidates(survivors, found);
    for (; found > 0 && written < total; written++) {
      write_survivor(call, batch, tw_take_best(survivors, found--), batch * total + written);
    }
    ((int32_t *)call->outputs[3]->data)[batch] = (int32_t)written;
  }
  return true;
}

const tw_op tw_op_FlexCombinedNonMaxSuppression = {
    .types = "T T int32 int32 T T > T T T int32: float32",
    .options = &layout,
    .shape_inputs = 1 << MOST | 1 << (MOST + 1),
    .prepare = prepare_combined,
    .run = run_combined,
};
