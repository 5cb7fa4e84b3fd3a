/* What the outputs of one run mean, apart from how that is shown. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "decoders/decoder.h"
#include "maps.h"
#include "producers.h"
#include "windows.h"

typedef struct finding {
  const twite_tensor *tensor;
  array values;
  bool is_mean;  /* over the windows of a sound */
  bool is_state; /* it is fed back to an input */
  producer source;
  class_names known;
  size_t ranked_classes; /* the length of each row of scores; 0 if it is not a classifier's */
  double *scores;        /* those rows, calibrated */
  double threshold;      /* below which a class is not shown; NaN for none */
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
  const struct timeline *heard; /* NULL but for a sound of several windows */
} findings;

typedef struct finding_options {
  int top;
  double threshold, overlap; /* NaN for the defaults */
  const decoder *decoder;
  const feedback *loops;
} finding_options;

/* Fails if the user's labels are the wrong ones for a plain classifier. Free `found` even then. */
bool interpret(const outcome *result, naming *source, finding_options asked, findings *found);
void findings_free(findings *found);

/* The best classes in a row of an output's scores, up to `top` and down to its threshold. Ties go
 * to the lower, and NaN is last. The caller frees the result. */
size_t *best_classes(const finding *output, const double *row, size_t top, size_t *count);
/* The class's name, or else "class 7". */
phrase class_text(class_names known, double category);

typedef struct statistics {
  size_t lowest, highest; /* positions; meaningless if all values are NaN */
  size_t nans;
  double mean;
} statistics;

statistics statistics_of(const double *values, size_t count);

#endif
