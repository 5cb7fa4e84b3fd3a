/* Label files: a list with one class a line, a table with a header, JSON or YAML. */
#ifndef CLI_LABELS_H
#define CLI_LABELS_H

#include "common/files.h"
#include "common/json.h"

#define MAX_LABEL_NUMBER 1000000

typedef struct labels {
  char *text;
  const char **lines; /* trimmed, up to the last that is not blank */
  size_t line_count;
  size_t name_count; /* of the lines that are not blank */
  size_t all_lines;  /* with the blank ones at the end */
  bool is_in_order;  /* line N is the whole name of class N, wherever the count allows that */
} labels;

/* These take over `file`. Free `parsed` even on failure, which is reported. The first only splits
 * lines, and the second knows every form that a user's file may have. */
bool labels_parse(const char *path, bytes file, labels *parsed);
bool labels_parse_any(const char *path, bytes file, labels *parsed);
/* From a list of names, a list of records, or a map between names and numbers. */
bool labels_from_json(const char *path, json_t *document, labels *parsed);
void labels_free(labels *parsed);

/* The name of each class, NULL where there is none, in an array that the caller frees. NULL if the
 * labels are not for that many classes. */
const char **labels_fit(const labels *parsed, size_t classes);
/* For a model that does not say how many classes it has: what the file itself suggests. */
size_t labels_class_count(const labels *parsed);

#endif
