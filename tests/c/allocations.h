/* Watches what the library takes from the system, and makes it fail. The linker's --wrap sends the
 * calls here, so the library itself has no hook. Only one thread may allocate. */
#ifndef TW_TESTS_ALLOCATIONS_H
#define TW_TESTS_ALLOCATIONS_H

#include <stddef.h>

typedef struct allocations {
  size_t requests;                    /* for memory or for a thread */
  size_t blocks, bytes;               /* that are held now; mappings count as bytes only */
  size_t first_refused, last_refused; /* requests, counted from 1 */
} allocations;

extern allocations watched;

#endif
