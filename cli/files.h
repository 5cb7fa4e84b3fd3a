/* Whole files in and out. Each function reports its own failure. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct bytes {
  char *data;
  size_t size;
} bytes;

/* Pipes work too. The data has a terminator beyond its size, and the caller frees it. */
bool read_file(const char *path, bytes *content);
/* One of the files in the zip archive that follows a model's FlatBuffer, likewise. */
bool read_packed_file(const char *model_path, const char *name, bytes *content);

/* With its parents. */
bool make_directory(const char *path);
/* Joins the pieces. Afterwards `path` holds all of them, or what it held before. */
bool write_file(const char *path, const bytes *pieces, size_t count);

#endif
