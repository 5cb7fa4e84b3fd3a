/* Many files that appear in a folder together or not at all. Each function reports its own
 * failure. */
#ifndef CLI_STAGING_H
#define CLI_STAGING_H

#include "folders.h"

typedef struct staging {
  const char *folder;
  char *hidden; /* within it, where the files wait */
} staging;

/* Makes the folder if need be. Close it even on failure. */
bool staging_open(staging *stage, const char *folder);
/* Where to write a file. The caller frees the result. */
char *staging_path(const staging *stage, const char *name);
/* Removes the folder's files that match the shell pattern, moves the new ones in, and `last`, if
 * there is such a file, after the others. */
bool staging_commit(staging *stage, const char *replaced, const char *last);
/* Removes whatever has not been committed. */
void staging_close(staging *stage);

#endif
