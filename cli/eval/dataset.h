/* Labelled images. Each function reports its own failure. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "formats/labels.h"

typedef struct labelled_image {
  char *path;
  size_t label;    /* its place in the dataset's `labels` */
  double position; /* by which the images are ordered */
} labelled_image;

/* Start from zeros, and free it even on failure. */
typedef struct dataset {
  labelled_image *images;
  size_t count;
  char **labels; /* each once, as the folders or the file have them */
  size_t label_count;
  const char *source; /* of the labels, for messages */
  bool by_folder;
} dataset;

/* With one folder for each label. The labels take turns, so that any first part is a fair sample.
 */
bool dataset_from_folders(const char *folder, dataset *set);
/* With a file that has "IMAGE LABEL" on each line, or else a label for each image in the order of
 * their names. `as_mlts` takes only JPEG files, ordered by the number after their first dash. */
bool dataset_from_list(const char *folder, const char *truth, bool as_mlts, dataset *set);
void dataset_free(dataset *set);

/* The model's classes. `names` is NULL if they have none, and may hold NULL. `offset` is added to
 * labels that are numbers. */
typedef struct class_list {
  size_t count;
  const char *const *names;
  long offset;
} class_list;

/* The class of each label, in an array that the caller frees, or NULL. `by_name` tells whether the
 * labels were names, so that another class of the same name is just as right. */
size_t *dataset_classes(const dataset *set, const class_list *classes, bool *by_name);

#endif
