/* The model lists of Android's MLTS. Each function reports its own failure. */
#ifndef CLI_MLTS_H
#define CLI_MLTS_H

#include "trial.h"

typedef struct mlts_list {
  const char *path;
  char *assets;   /* the folder that its paths start from */
  json_t *models; /* an array of those that were chosen, which is not empty */
} mlts_list;

/* Whether what stands in the place of a model is such a list. */
bool is_mlts_list(const char *path);

/* `assets` may be NULL, and no `names` choose all. Free the list even on failure, and only after
 * its trials. */
bool mlts_list_read(const char *path, const char *assets, text_list names, mlts_list *list);
void mlts_list_free(mlts_list *list);

const char *mlts_name(const mlts_list *list, size_t index);
bool mlts_has_images(const mlts_list *list, size_t index);
/* Opens the model with the given options, and finds its sequences. */
bool trial_from_mlts(trial *tried, const mlts_list *list, size_t index, session_options options);

#endif
