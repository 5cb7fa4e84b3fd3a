/* Label files: one class name a line, with or without its number in front. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "common/files.h"

typedef struct labels {
  char *text;
  const char **lines; /* trimmed, up to the last that is not blank */
  size_t line_count;
  size_t name_count; /* of the lines that are not blank */
} labels;

/* Takes over `file`. Free `parsed` even on failure, which is reported. */
bool labels_parse(const char *path, bytes file, labels *parsed);
void labels_free(labels *parsed);

/* The name of each class, NULL where there is none, in an array that the caller frees. NULL if the
 * labels are not for that many classes. */
const char **labels_fit(const labels *parsed, size_t classes);
/* For a model that does not say how many classes it has: what the file itself suggests. */
size_t labels_class_count(const labels *parsed);

#endif
