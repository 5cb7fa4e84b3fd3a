/* The names of an output's classes: from the user's file, or else from one packed in the model. */
#ifndef CLI_NAMING_H
#define CLI_NAMING_H

#include "formats/calibration.h"
#include "formats/labels.h"
#include "session.h"

typedef struct class_names {
  const char **names; /* NULL if there are none, and where a class has none */
  size_t count;
} class_names;

typedef struct packed_labels {
  bool is_read, is_faulted;
  labels list;
  calibration scores;
} packed_labels;

typedef struct naming {
  session *open;
  const char *path; /* the user's file, or NULL */
  labels asked;
  bool is_used;          /* `asked` has fitted some output */
  packed_labels *packed; /* by output */
} naming;

/* Close it even on failure, which is reported. */
bool naming_open(naming *source, session *open, const char *path);
void naming_close(naming *source);

/* `classes` is 0 for an output that holds class numbers and does not say how many there are. The
 * caller frees `names`. */
class_names names_of(naming *source, int position, size_t classes);
/* For an output that holds class numbers, of which there are one or the other count. */
class_names names_of_either(naming *source, int position, size_t classes, size_t otherwise);
/* Fails, and reports it, if the user gave a file and it has fitted no output. */
bool naming_fits(const naming *source, size_t classes);
/* The score as the metadata calibrates it, which without a calibration is the score itself. */
double calibrated(const naming *source, int position, size_t category, double score);
/* NULL if it has none. */
const char *name_at(class_names known, double index);

#endif
