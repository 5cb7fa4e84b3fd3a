/* MediaPipe's face and palm detectors give a logit for each anchor, and beside it a centre, a size
 * and keypoints, in pixels from the middle of the anchor's cell. */
#include <math.h>

#include "decoder.h"

#define GRIDS 3

/* The anchors of each published model, as square grids with several anchors to a cell. */
static const struct anchor_plan {
  int32_t count;
  struct {
    size_t side, anchors;
  } grids[GRIDS];
} plans[] = {{896, {{16, 2}, {8, 6}}},
             {2016, {{24, 2}, {12, 6}}},
             {2304, {{48, 1}}},
             {2944, {{32, 2}, {16, 2}, {8, 6}}}};

typedef struct anchored {
  const struct anchor_plan *plan;
  int boxes, logits; /* the positions of the outputs */
} anchored;

static bool find_outputs(const decoding *model, const skeleton *joints, anchored *found) {
  for (size_t i = 0; model->count == 2 && model->width == model->height && i < COUNT(plans); i++) {
    *found = (anchored){&plans[i],
                        output_shaped(model, plans[i].count, 4 + 2 * (int32_t)joints->point_count),
                        output_shaped(model, plans[i].count, 1)};
    if (found->boxes >= 0 && found->logits >= 0) return true;
  }
  return false;
}

static void add_anchor(const decoding *model, anchored found, size_t entry, const double center[2],
                       detections *list) {
  double score = sigmoid_of(real_at(&model->outputs[found.logits], entry)), box[4];
  if (!(score >= list->threshold)) return;
  const array *values = &model->outputs[found.boxes];
  size_t at = entry * (4 + 2 * list->point_count);
  for (size_t i = 0; i < 4; i++)
    box[i] = real_at(values, at++) / model->width + (i < 2 ? center[i] : 0);
  keypoint *points = add_points(list, add_detection(list, score, 0, entry, box));
  for (size_t i = 0; i < list->point_count; i++, at += 2) {
    points[i] = (keypoint){center[0] + real_at(values, at) / model->width,
                           center[1] + real_at(values, at + 1) / model->width, NAN};
  }
}

static void decode(const decoding *model, const skeleton *joints, const char *name,
                   detections *list) {
  anchored found;
  if (!find_outputs(model, joints, &found)) return;
  list->joints = joints;
  list->point_count = joints->point_count;
  name_only_class(list, name);
  for (size_t g = 0, entry = 0; g < GRIDS; g++) {
    size_t side = found.plan->grids[g].side, anchors = found.plan->grids[g].anchors;
    for (size_t i = 0; i < side * side * anchors; i++) {
      size_t column = i / anchors % side, row = i / anchors / side;
      double center[] = {((double)column + 0.5) / (double)side, ((double)row + 0.5) / (double)side};
      add_anchor(model, found, entry++, center, list);
    }
  }
  suppress_overlaps(list, model->overlap, true);
}

static decoder_fit fits_face(const decoding *model) {
  return find_outputs(model, &face_skeleton, &(anchored){0}) ? FITS_BY_SHAPE : FITS_NOT;
}

static decoder_fit fits_palm(const decoding *model) {
  return find_outputs(model, &palm_skeleton, &(anchored){0}) ? FITS_BY_SHAPE : FITS_NOT;
}

static void decode_face(const decoding *model, detections *list) {
  decode(model, &face_skeleton, "face", list);
}
static void decode_palm(const decoding *model, detections *list) {
  decode(model, &palm_skeleton, "palm", list);
}

static const picture_style face_style = {.pixels = "-1..1", .letterboxes = true};
static const picture_style palm_style = {.pixels = "0..1", .letterboxes = true};

const decoder face_decoder = {"face",      fits_face,        decode_face,
                              &face_style, .threshold = 0.5, .overlap = 0.3};
const decoder palm_decoder = {"palm",      fits_palm,        decode_palm,
                              &palm_style, .threshold = 0.5, .overlap = 0.3};
