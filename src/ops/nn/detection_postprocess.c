/* TFLite_Detection_PostProcess: decodes an SSD's boxes against its anchors, and keeps the best. */
#include "ops/nn/detection_postprocess.h"

#include <math.h>

#include "ops/nn/suppression.h"

enum { ENCODINGS, PREDICTIONS, ANCHORS };
enum { BOXES, CLASSES, SCORES, COUNT };

typedef struct detection_options {
  int32_t max_detections, max_classes_per_detection, detections_per_class, num_classes;
  bool use_regular_nms;
  float nms_score_threshold, nms_iou_threshold;
  float y_scale, x_scale, h_scale, w_scale;
} detection_options;

#define OPTION(name, kind, fallback) TW_FIELD(detection_options, name, kind, 0, fallback)
static const tw_options_layout layout =
    TW_LAYOUT(detection_options, TW_FROM_FLEXBUFFER, 0, OPTION(max_detections, INT32, 0),
              OPTION(max_classes_per_detection, INT32, 1), OPTION(detections_per_class, INT32, 100),
              OPTION(num_classes, INT32, 0), OPTION(use_regular_nms, BOOL, 0),
              OPTION(nms_score_threshold, FLOAT, 0), OPTION(nms_iou_threshold, FLOAT, 0),
              OPTION(y_scale, FLOAT, 0), OPTION(x_scale, FLOAT, 0), OPTION(h_scale, FLOAT, 0),
              OPTION(w_scale, FLOAT, 0));

static bool check(tw_call *call) {
  const detection_options *o = call->options;
  TW_REQUIRE(call, o->max_detections >= 0, "max_detections must not be negative");
  TW_REQUIRE(call, o->num_classes > 0 && o->max_classes_per_detection > 0,
             "num_classes and max_classes_per_detection must be positive, but are %d and %d",
             (int)o->num_classes, (int)o->max_classes_per_detection);
  TW_REQUIRE(call, !o->use_regular_nms || o->detections_per_class > 0,
             "detections_per_class must be positive");
  TW_REQUIRE(call, o->nms_iou_threshold > 0 && o->nms_iou_threshold <= 1,
             "nms_iou_threshold is %g, but must be above 0 and at most 1", o->nms_iou_threshold);
  return true;
}

static bool prepare(tw_call *call) {
  const detection_options *o = call->options;
  const tw_tensor *encodings = call->inputs[ENCODINGS], *predictions = call->inputs[PREDICTIONS];
  const tw_tensor *anchors = call->inputs[ANCHORS];
  if (!tw_require_rank(call, encodings, 3, 3) || !tw_require_rank(call, predictions, 3, 3) ||
      !tw_require_rank(call, anchors, 2, 2)) {
    return false;
  }
  int32_t count = encodings->shape.dims[1];
  TW_REQUIRE(call, encodings->shape.dims[0] == 1 && encodings->shape.dims[2] >= 4,
             TW_TENSOR " must be one batch of boxes with at least 4 values each", TW_OF(encodings));
  TW_REQUIRE(call, anchors->shape.dims[0] >= count && anchors->shape.dims[1] == 4,
             TW_TENSOR " must hold 4 values for each of %d boxes", TW_OF(anchors), (int)count);
  bool has_background = predictions->shape.dims[2] > o->num_classes;
  tw_shape scored = {3, {1, count, o->num_classes + has_background}}, entries = {1, {1}};
  if (!tw_require_shape(call, predictions, &scored) || !tw_set_output(call, COUNT, &entries) ||
      !tw_append_dim(call, &entries, (int64_t)o->max_detections * o->max_classes_per_detection) ||
      !tw_set_output(call, CLASSES, &entries) || !tw_set_output(call, SCORES, &entries)) {
    return false;
  }
  /* Candidates are boxes or one box's classes. Regular suppression uses three lists. */
  call->scratch_bytes =
      tw_size_add(tw_size_multiply((size_t)TW_MAX(count, o->num_classes), sizeof(tw_candidate)),
                  tw_size_multiply((size_t)o->max_detections, 3 * sizeof(tw_detection)));
  return tw_append_dim(call, &entries, 4) && tw_set_output(call, BOXES, &entries);
}

static inline float dequantized(const tw_tensor *tensor, int stored) {
  return ((float)stored - (float)tensor->zero_point) * tensor->scale;
}

static inline float real_at(const tw_tensor *tensor, size_t i) {
  if (tensor->type == TWITE_FLOAT32) return ((const float *)tensor->data)[i];
  return dequantized(tensor, tensor->type == TWITE_UINT8 ? ((const uint8_t *)tensor->data)[i]
                                                         : ((const int8_t *)tensor->data)[i]);
}

/* Encodings and anchors both give a centre and a size: y, x, height, width. */
static tw_box decode_box(const tw_call *call, size_t index) {
  const detection_options *o = call->options;
  const tw_tensor *encodings = call->inputs[ENCODINGS];
  double code[4], anchor[4];
  for (size_t k = 0; k < 4; k++) {
    code[k] = real_at(encodings, index * (size_t)encodings->shape.dims[2] + k);
    anchor[k] = real_at(call->inputs[ANCHORS], 4 * index + k);
  }
  float y = (float)(code[0] / o->y_scale * anchor[2] + anchor[0]);
  float x = (float)(code[1] / o->x_scale * anchor[3] + anchor[1]);
  float half_height = (float)(0.5 * exp(code[2] / o->h_scale) * anchor[2]);
  float half_width = (float)(0.5 * exp(code[3] / o->w_scale) * anchor[3]);
  return (tw_box){y - half_height, x - half_width, y + half_height, x + half_width};
}

/* Finding each box's best score reads every score, so it goes by lanes that compilers vectorize. */
#define LANES 16

/* The last group of lanes may overlap the one before. */
static uint8_t largest_byte(const uint8_t *bytes, size_t count, uint8_t flipped) {
  uint8_t lanes[LANES] = {0}, largest = 0;
  if (count < LANES) {
    for (size_t i = 0; i < count; i++) largest = TW_MAX(bytes[i] ^ flipped, largest);
    return largest;
  }
  for (size_t i = 0; i < count; i += LANES) {
    const uint8_t *group = bytes + TW_MIN(i, count - LANES);
    for (size_t k = 0; k < LANES; k++) {
      uint8_t byte = group[k] ^ flipped;
      lanes[k] = TW_MAX(byte, lanes[k]);
    }
  }
  for (size_t k = 0; k < LANES; k++) largest = TW_MAX(lanes[k], largest);
  return largest;
}

/* Passes over NaNs. */
static float largest_float(const float *values, size_t count) {
  float lanes[LANES / 4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, largest = -INFINITY;
  size_t i = 0;
  for (; i + TW_COUNT(lanes) <= count; i += TW_COUNT(lanes)) {
    for (size_t k = 0; k < TW_COUNT(lanes); k++) lanes[k] = TW_MAX(values[i + k], lanes[k]);
  }
  for (size_t k = 0; k < TW_COUNT(lanes); k++) largest = TW_MAX(lanes[k], largest);
  for (; i < count; i++) largest = TW_MAX(values[i], largest);
  return largest;
}

float tw_best_score(const tw_call *call, size_t box) {
  const tw_tensor *tensor = call->inputs[PREDICTIONS];
  size_t count = (size_t)((const detection_options *)call->options)->num_classes;
  size_t first = (box + 1) * (size_t)tensor->shape.dims[2] - count;
  const void *data = tensor->data;
  if (tensor->type == TWITE_FLOAT32) return largest_float((const float *)data + first, count);
  uint8_t sign = tensor->type == TWITE_INT8 ? 128 : 0;
  return dequantized(tensor, largest_byte((const uint8_t *)data + first, count, sign) - sign);
}

typedef struct search {
  const tw_tensor *predictions;
  size_t box_count, class_count;
  size_t background, stride; /* of a box's scores */
  tw_suppression rule;
  tw_candidate *candidates;
  tw_detection *lists;
} search;

static void write_entry(tw_call *call, size_t entry, tw_box box, int32_t label, float score) {
  ((tw_box *)call->outputs[BOXES]->data)[entry] = box;
  ((float *)call->outputs[CLASSES]->data)[entry] = (float)label;
  ((float *)call->outputs[SCORES]->data)[entry] = score;
}

/* Boxes compete once, on the score of their best class. */
static size_t detect_fast(tw_call *call, search s) {
  const detection_options *o = call->options;
  const float *best_scores = call->state;
  size_t count = 0, per_box = (size_t)o->max_classes_per_detection;
  for (size_t i = 0; i < s.box_count; i++) {
    float score = best_scores ? best_scores[i] : tw_best_score(call, i);
    if (score >= o->nms_score_threshold) {
      s.candidates[count++] = (tw_candidate){score, (int32_t)i, 0};
    }
  }
  count = tw_suppress(call, &s.rule, s.candidates, count, s.lists);
  for (size_t i = 0; i < count; i++) {
    size_t first = (size_t)s.lists[i].index * s.stride + s.background;
    for (size_t c = 0; c < s.class_count; c++) {
      float score = real_at(s.predictions, first + c);
      s.candidates[c] = (tw_candidate){TW_MAX(score, -INFINITY), (int32_t)c, 0};
    }
    tw_rank_candidates(s.candidates, s.class_count);
    for (size_t k = 0; k < TW_MIN(per_box, s.class_count); k++) {
      tw_candidate label = tw_take_best(s.candidates, s.class_count - k);
      write_entry(call, i * per_box + k, s.lists[i].box, label.index, label.score);
    }
  }
  return count;
}

/* Boxes compete within each class, and the winners are merged. Earlier classes win ties. */
static size_t detect_regular(tw_call *call, search s) {
  const detection_options *o = call->options;
  size_t most = s.rule.most, best_count = 0;
  tw_detection *fresh = s.lists, *best = fresh + most, *merged = best + most;
  s.rule.most = TW_MIN(most, (size_t)o->detections_per_class);
  for (size_t c = 0; c < s.class_count && tw_may_spend(call->interrupt, best_count); c++) {
    /* A box that cannot enter a full list could only suppress others that cannot either. */
    bool full = best_count == most;
    float bar = full ? best[most - 1].score : o->nms_score_threshold;
    size_t count = 0;
    for (size_t i = 0; i < s.box_count; i++) {
      float score = real_at(s.predictions, i * s.stride + s.background + c);
      if (full ? score > bar : score >= bar) {
        s.candidates[count++] = (tw_candidate){score, (int32_t)i, 0};
      }
    }
    count = tw_suppress(call, &s.rule, s.candidates, count, fresh);
    if (count == 0) continue;
    for (size_t i = 0; i < count; i++) fresh[i].index = (int32_t)c;
    size_t total = TW_MIN(best_count + count, most);
    for (size_t b = 0, f = 0, i = 0; i < total; i++) {
      bool takes_fresh = b == best_count || (f < count && fresh[f].score > best[b].score);
      merged[i] = takes_fresh ? fresh[f++] : best[b++];
    }
    memcpy(best, merged, total * sizeof *best);
    best_count = total;
  }
  for (size_t i = 0; i < best_count; i++) {
    write_entry(call, i, best[i].box, best[i].index, best[i].score);
  }
  return best_count;
}

static bool run(tw_call *call) {
  const detection_options *o = call->options;
  const tw_tensor *predictions = call->inputs[PREDICTIONS];
  search s = {
      .predictions = predictions,
      .box_count = (size_t)predictions->shape.dims[1],
      .class_count = (size_t)o->num_classes,
      .background = (size_t)(predictions->shape.dims[2] - o->num_classes),
      .stride = (size_t)predictions->shape.dims[2],
      .rule = {.box_at = decode_box,
               .most = (size_t)o->max_detections,
               .iou_threshold = o->nms_iou_threshold},
      .candidates = call->scratch,
  };
  s.lists = (tw_detection *)(s.candidates + TW_MAX(s.box_count, s.class_count));
  for (int i = 0; i < call->output_count; i++) {
    memset(call->outputs[i]->data, 0, call->outputs[i]->bytes);
  }
  if (s.box_count == 0 || o->max_detections == 0) return true;
  size_t count = o->use_regular_nms ? detect_regular(call, s) : detect_fast(call, s);
  *(float *)call->outputs[COUNT]->data = (float)count;
  return true;
}

#define REAL "float32|quint8|qint8 "
/* Import makes the results floats, even where a quantized file declares them otherwise. */
const tw_op tw_op_DETECTION_POSTPROCESS = {
    .types = REAL REAL REAL "> any any any any",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};
