/* The boxes of an object detector whose outputs are final: boxes, classes, scores and a count. */
#ifndef CLI_DETECTIONS_H
#define CLI_DETECTIONS_H

#include "session/naming.h"

typedef struct detection {
  double score;
  int category;
  double left, top, right, bottom; /* in fractions of the picture's sides, cut to the picture */
  size_t entry;                    /* its place in the outputs */
} detection;

typedef struct detections {
  bool is_detector;
  double threshold;
  size_t count;
  detection *found; /* the best first */
  class_names known;
} detections;

/* Of the first picture in a batch, with a score of at least `threshold`. */
detections find_detections(session *open, const array *outputs, naming *source, double threshold);
void detections_free(detections *list);

#endif
