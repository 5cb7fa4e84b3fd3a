/* MoveNet gives y, x and a score for each of 17 keypoints: [1, 1, 17, 3] for one person, or
 * [1, 6, 56] for six, each followed by top, left, bottom, right and a score. */
#include "decoder.h"

enum { POINTS = 17, PEOPLE = 6, TOP = 3 * POINTS, LEFT, BOTTOM, RIGHT, SCORE, ROW_SIZE };

static bool is_single(const decoding *model) {
  return output_shaped(model, POINTS, 3) == 0 && model->outputs->shape.rank == 4;
}

static decoder_fit fits(const decoding *model) {
  return model->count == 1 && (is_single(model) || output_shaped(model, PEOPLE, ROW_SIZE) == 0)
             ? FITS_BY_SHAPE
             : FITS_NOT;
}

static void decode(const decoding *model, detections *list) {
  const array *values = model->outputs;
  bool is_alone = is_single(model);
  list->joints = &coco_skeleton;
  list->point_count = POINTS;
  name_only_class(list, "person");
  for (size_t person = 0, at = 0; person < (is_alone ? 1 : PEOPLE); person++, at += ROW_SIZE) {
    double score = is_alone ? 0 : real_at(values, at + SCORE);
    for (size_t i = 0; is_alone && i < POINTS; i++) score += real_at(values, 3 * i + 2) / POINTS;
    if (!(score >= list->threshold)) continue;
    detection *found = add_detection(list, score, 0, person, (double[4]){0});
    keypoint *points = add_points(list, found);
    for (size_t i = 0, from = at; i < POINTS; i++, from += 3) {
      points[i] =
          (keypoint){real_at(values, from + 1), real_at(values, from), real_at(values, from + 2)};
    }
    if (is_alone) {
      enclose_points(list, found);
    } else {
      found->left = real_at(values, at + LEFT), found->right = real_at(values, at + RIGHT);
      found->top = real_at(values, at + TOP), found->bottom = real_at(values, at + BOTTOM);
    }
  }
}

static const picture_style style = {.pixels = "0..255", .letterboxes = true};

const decoder movenet_decoder = {"movenet", fits, decode, &style, .threshold = 0.1};
