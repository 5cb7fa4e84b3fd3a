/* The entries of folders. Each function reports its own failure. */
#ifndef CLI_FOLDERS_H
#define CLI_FOLDERS_H

#include <stdbool.h>
#include <stddef.h>

/* Start from zeros. It owns its strings. */
typedef struct path_list {
  char **paths;
  size_t count;
} path_list;

/* Takes over `path`. */
void paths_add(path_list *list, char *path);
void paths_free(path_list *list);

bool is_folder(const char *path);
/* What follows the last slash. */
const char *base_name(const char *path);

/* These append "FOLDER/NAME" for all that is not hidden, with numbers in names ordered by their
 * values. The second replaces each folder with what is in it. */
bool list_folder(const char *folder, path_list *entries);
bool list_files_under(const char *folder, path_list *files);

/* Removes the files whose names match a shell pattern, or none if one of them is protected. */
bool remove_files(const char *folder, const char *pattern);

#endif
