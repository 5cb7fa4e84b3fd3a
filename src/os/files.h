/* Reading and writing whole files. A `failure` may be NULL. */
#ifndef TW_OS_FILES_H
#define TW_OS_FILES_H

#include "os/system.h"

/* A regular file that is open for reading. */
typedef struct tw_file {
  intptr_t handle;
  /* These describe the file as it was when it was opened. The times are in the system's units. */
  uint64_t size, identity, modified, changed;
  bool has_writer; /* Windows says so here, and otherwise keeps writers out. */
} tw_file;

/* Refuses a directory, a pipe and a device, without waiting for them. */
bool tw_file_open(tw_file *file, const char *path, tw_os_failure *failure);
/* Reads all `size` bytes. It fails if the file has been written to since it was opened. */
bool tw_file_read(const tw_file *file, void *contents, tw_os_failure *failure);
void tw_file_close(const tw_file *file);

/* Writes a file so that other processes see all of the new one, or the old one. */
bool tw_file_replace(const char *path, const void *contents, size_t size);

bool tw_os_require_directory(const char *path, tw_os_failure *failure);

#define TW_FILE_IS_DIRECTORY "this is a directory"
#define TW_FILE_IS_SPECIAL "this is a pipe or a device, not a regular file"
#define TW_FILE_IS_CHANGING "it was overwritten while it was being read"

#endif
