/* What a decoder finds in a picture: boxes, each with keypoints or a mask if the model has them. */
#ifndef CLI_DETECTIONS_H
#define CLI_DETECTIONS_H

#include "session/naming.h"

/* A decoder gives positions in fractions of the input's sides, and `place_detections` turns them
 * into fractions of the picture's. */
typedef struct keypoint {
  double x, y;
  double score; /* NaN if the model gives none */
} keypoint;

typedef struct detection {
  double score;
  int category;
  double left, top, right, bottom;
  size_t entry;     /* its place in the outputs */
  keypoint *points; /* or NULL */
  float *mask;      /* logits over the whole input, or NULL */
} detection;

/* The names of a model's keypoints, and the pairs of them that lines join. */
typedef struct skeleton {
  size_t point_count;
  const char *const *names;
  size_t bone_count;
  const uint8_t (*bones)[2];
} skeleton;

extern const skeleton coco_skeleton, body_skeleton, hand_skeleton, face_skeleton, palm_skeleton;

typedef struct detections {
  bool is_detector;
  double threshold;
  size_t count;
  detection *found; /* the best first */
  class_names known;
  size_t point_count;
  const skeleton *joints; /* NULL if the keypoints have no names */
  size_t mask_width, mask_height;
  region shown; /* where the picture lies in the input */
} detections;

/* Adds a box that is given by its centre and size, and returns it. */
detection *add_detection(detections *list, double score, int category, size_t entry,
                         const double box[4]);
/* Gives it `point_count` keypoints to fill. */
keypoint *add_points(const detections *list, detection *owner);
/* Sets the box to the bounds of the keypoints. */
void enclose_points(const detections *list, detection *owner);
/* Gives the list one class, of that name. */
void name_only_class(detections *list, const char *name);

void sort_detections(detections *list);
/* Non-max suppression drops each box whose intersection over union with a better one of its class
 * is above `overlap`. With `blends`, the better one becomes their mean, weighted by score. */
void suppress_overlaps(detections *list, double overlap, bool blends);
/* Maps everything from the input to the picture, and cuts the boxes to it. */
void place_detections(detections *list, region shown);

/* Whether the mask covers a point of the picture, once the detections are placed. */
bool mask_covers(const detections *list, const detection *owner, double x, double y);
const char *point_name(const detections *list, size_t point);

void detections_free(detections *list);

#endif
