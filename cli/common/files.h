/* Whole files in and out. Each function reports its own failure. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdio.h>

#include "support.h"

typedef struct bytes {
  char *data;
  size_t size;
} bytes;

/* Reads a file or a pipe of up to 4 GiB. The data has a terminator beyond its size, and the caller
 * frees it. */
bool read_file(const char *path, bytes *content);
/* As `read_file`, followed by `decode_utf16`. */
bool read_text_file(const char *path, bytes *content);
/* Replaces text that starts with UTF-16's byte order mark, as Windows saves it, by its UTF-8. */
bool decode_utf16(const char *path, bytes *content);
/* Fails, naming the line, unless the text is valid UTF-8 without null characters. */
bool check_utf8(const char *path, bytes text);

bool has_magic(bytes file, size_t offset, const char *magic);

/* The text after a UTF-8 byte order mark, if it has one. */
char *skip_byte_order_mark(char *text);

/* Whatever its case. `extension` includes the dot. */
bool has_extension(const char *path, const char *extension);

/* With its parents. */
bool make_directory(const char *path);
/* A name from a model as part of a file's name: cut to 64 bytes, with '_' for all but ASCII
 * letters, digits and '-'. Put a number before it, since it may be empty or equal another. */
phrase safe_file_name(const char *name);

/* Marks a file as one that the command reads, so that no output replaces it under any of its names.
 * `read_file` does this itself. Call it early for a file that will be read after something is
 * written. The path "-" is standard input. */
void protect_file(const char *path);
/* Fails for a protected file and for a model. Drafts check this themselves, so a command calls it
 * only to fail before its work. It accepts NULL. */
bool may_replace(const char *path);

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
