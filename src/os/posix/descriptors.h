/* What the POSIX parts of this folder share. */
#ifndef TW_OS_POSIX_DESCRIPTORS_H
#define TW_OS_POSIX_DESCRIPTORS_H

#include "os/files.h"

/* Whether the handle still belongs to the file that was opened. A daemon may have closed it. */
bool tw_file_is_open(const tw_file *file);
/* Whether, by its size and times, nobody has written to the file since it was opened. */
bool tw_file_is_unchanged(const tw_file *file);

bool tw_descriptor_write(int descriptor, const void *bytes, size_t size);

/* Copies the file to one that has no name, so that nobody else can write to it. Returns that one's
 * descriptor, or -1. */
int tw_file_snapshot(const tw_file *file);

#endif
