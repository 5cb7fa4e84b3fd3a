/* MediaPipe's landmark models take a picture of one face, hand or body. They give each point in
 * pixels, and in another output how likely it is that the thing is there at all. */
#include <math.h>

#include "decoder.h"

typedef struct landmark_form {
  const char *name;
  size_t values, points;
  size_t point_size; /* x, y and z, and for a body the logits of visibility and presence */
  const skeleton *joints;
  bool has_logit; /* for its presence, and otherwise a probability */
} landmark_form;

static const landmark_form forms[] = {{"face", 1434, 478, 3, NULL, true},
                                      {"face", 1404, 468, 3, NULL, true},
                                      {"person", 195, 33, 5, &body_skeleton, false},
                                      {"hand", 63, 21, 3, &hand_skeleton, false}};

static const landmark_form *find_form(const decoding *model) {
  for (size_t i = 0; output_sized(model, 1) >= 0 && i < COUNT(forms); i++) {
    if (output_sized(model, forms[i].values) >= 0) return &forms[i];
  }
  return NULL;
}

/* A hand model has a third output, for the handedness. With only two, a classifier could have them.
 */
static decoder_fit fits(const decoding *model) {
  const landmark_form *form = find_form(model);
  if (!form) return FITS_NOT;
  return form->joints && model->count < 3 ? FITS_AMONG_OTHERS : FITS_BY_SHAPE;
}

/* A hand model gives its points in metres too, which are far smaller numbers than pixels. */
static const array *points_in_pixels(const decoding *model, const landmark_form *form) {
  const array *best = &model->outputs[output_sized(model, form->values)];
  for (const array *other = best + 1; other < model->outputs + model->count; other++) {
    bool is_alike = other->type == best->type && shape_count(other->shape) == form->values;
    if (is_alike && fabs(real_at(other, 0)) > fabs(real_at(best, 0))) best = other;
  }
  return best;
}

static void decode(const decoding *model, detections *list) {
  const landmark_form *form = find_form(model);
  double score = real_at(&model->outputs[output_sized(model, 1)], 0);
  if (form->has_logit) score = sigmoid_of(score);
  list->joints = form->joints;
  list->point_count = form->points;
  name_only_class(list, form->name);
  if (!(score >= list->threshold)) return;
  const array *values = points_in_pixels(model, form);
  detection *found = add_detection(list, score, 0, 0, (double[4]){0});
  keypoint *points = add_points(list, found);
  for (size_t i = 0, at = 0; i < form->points; i++, at += form->point_size) {
    points[i] =
        (keypoint){real_at(values, at) / model->width, real_at(values, at + 1) / model->height,
                   form->point_size > 3 ? sigmoid_of(real_at(values, at + 3)) : NAN};
  }
  enclose_points(list, found);
}

static const picture_style style = {.pixels = "0..1", .letterboxes = true};

const decoder landmarks_decoder = {"landmarks", fits, decode, &style, .threshold = 0.5};
