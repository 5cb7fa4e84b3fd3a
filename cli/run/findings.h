/* What the outputs of one run mean, apart from how that is shown. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "detections.h"
#include "maps.h"
#include "producers.h"
#include "windows.h"

typedef struct finding {
  const twite_tensor *tensor;
  array values;
  bool is_mean; /* over the windows of a sound */
  producer source;
  class_names known;
  size_t ranked_classes; /* the length of each row of scores; 0 if it is not a classifier's */
  bool is_map;
  map plane;
  class_share *shares; /* for a mask that has labels or comes from ARG_MAX */
  size_t share_count;
} finding;

typedef struct findings {
  session *open;
  size_t windows, top; /* `top` is how many classes to show */
  int count;
  finding *outputs;
  detections boxes;
} findings;

typedef struct finding_options {
  int top;
  double threshold;
} finding_options;

/* Fails if the user's labels are the wrong ones for a plain classifier. Free `found` even then. */
bool interpret(const outcome *result, naming *source, finding_options asked, findings *found);
void findings_free(findings *found);

/* The best `count` of the classes, which the caller frees. Ties go to the lower, and NaN is last.
 */
size_t *rank_classes(const double *scores, size_t classes, size_t count);

typedef struct statistics {
  size_t lowest, highest; /* positions; meaningless if all values are NaN */
  size_t nans;
  double mean;
} statistics;

statistics statistics_of(const double *values, size_t count);

#endif
