/* A file mapped for reading, whose bytes stay as they were even if the file is overwritten or
 * truncated. A plain mapping would show the new bytes, or raise SIGBUS.
 *
 * Linux holds a lease on the file, and moves the mapping to a private snapshot before it lets a
 * writer in. Without a lease, as on macOS, the snapshot is taken at once. Windows keeps writers
 * out. */
#ifndef TW_OS_MAPPING_H
#define TW_OS_MAPPING_H

#include "os/files.h"

typedef struct tw_mapping tw_mapping;

/* Takes over the file, which is not empty, and sets `bytes`. If it cannot keep the bytes as they
 * are, it returns NULL and leaves the file to the caller. */
tw_mapping *tw_mapping_open(const tw_file *file, const uint8_t **bytes);

/* The functions below accept NULL. */

void tw_mapping_close(tw_mapping *mapping);

/* Call this before reading the bytes, once for each call of the public API. The child of a fork
 * renews the protection here. False means that the file changed while it had none: the bytes then
 * read as zeros, for good. */
bool tw_mapping_hold(tw_mapping *mapping);
/* Whether the bytes have been lost since then. It makes no system call. */
bool tw_mapping_is_lost(const tw_mapping *mapping);

/* Lets the system take back the pages of a range, which are read again when next touched. A range
 * outside the mapping is ignored. */
void tw_mapping_evict(const tw_mapping *mapping, const void *start, size_t size);

#endif
