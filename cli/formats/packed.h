/* Members of zip archives, such as the files that are packed after a model's FlatBuffer. */
#ifndef CLI_PACKED_H
#define CLI_PACKED_H

#include <zip.h>

#include "common/files.h"
#include "common/folders.h"
#include "twite_inspect.h"

/* Returns what went wrong, or NULL. The data has a terminator beyond its size, and the caller frees
 * it. */
const char *unpack_member(zip_t *archive, const char *name, size_t most_bytes, bytes *content);

/* The same for a file in a model, but it reports its own failure. */
bool read_packed_file(const twite_model *model, const char *model_path, const char *name,
                      bytes *content);
/* Appends the names of a model's packed files. */
void list_packed_files(const twite_model *model, path_list *names);

#endif
