/* Whole files in and out. Each function reports its own failure. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdio.h>

#include "support.h"

typedef struct bytes {
  char *data;
  size_t size;
} bytes;

/* Pipes work too. The data has a terminator beyond its size, and the caller frees it. */
bool read_file(const char *path, bytes *content);
/* One of the files in the zip archive that follows a model's FlatBuffer, likewise. */
bool read_packed_file(const char *model_path, const char *name, bytes *content);

/* A member of an open zip archive, likewise, but it returns what went wrong, or NULL. */
struct zip;
const char *unpack_member(struct zip *archive, const char *name, size_t most_bytes, bytes *content);

/* The text after a UTF-8 byte order mark, if it has one. */
char *skip_byte_order_mark(char *text);

/* Whatever its case. `extension` includes the dot. */
bool has_extension(const char *path, const char *extension);

/* With its parents. */
bool make_directory(const char *path);
/* A name from a model as part of a file's name: cut to 64 bytes, with '_' for all but ASCII
 * letters, digits and '-'. Put a number before it, since it may be empty or equal another. */
phrase safe_file_name(const char *name);

/* A file that is being written. Until it is committed, `path` keeps what it held before, also if
 * the program is interrupted. A device or a pipe is written directly. */
typedef struct draft {
  FILE *stream; /* errors need no check, since committing reports them */
  char *path, *target, *temporary;
  struct draft *next;
} draft;

/* NULL on failure. */
draft *draft_open(const char *path);
/* Each of these frees the draft. The second takes NULL too. */
bool draft_commit(draft *file);
void draft_discard(draft *file);

/* From now on a committed draft stays hidden, so that many files appear together or not at all. */
void hold_drafts(void);
/* Ends that: they appear in the order in which they were opened or, without `keep`, never. */
bool release_drafts(bool keep);

/* Joins the pieces, by way of a draft. */
bool write_file(const char *path, const bytes *pieces, size_t count);

#endif
