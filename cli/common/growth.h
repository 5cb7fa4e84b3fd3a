/* Arrays that grow. */
#ifndef CLI_GROWTH_H
#define CLI_GROWTH_H

#include <stdint.h>
#include <stdlib.h>

#include "support.h"

/* Room for one more item. The capacity is not kept: it is the next power of two. */
static inline void *with_room(void *items, size_t count, size_t size) {
  if (count & (count - 1)) return items;
  void *grown = count < SIZE_MAX / 2 / size ? realloc(items, (count ? 2 * count : 1) * size) : NULL;
  if (!grown) exit_for_memory();
  return grown;
}

/* `items` starts as NULL, and its owner frees it. */
#define APPEND(items, count, item) \
  do { \
    (items) = with_room(items, count, sizeof *(items)); \
    (items)[count] = (item); \
    (count)++; \
  } while (0)

#endif
