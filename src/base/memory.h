/* Allocation. Every function reports exhaustion by returning NULL. Buffers and regions charge their
 * budget, if they have one, before they allocate, and keep it when they are freed. */
#ifndef TW_BASE_MEMORY_H
#define TW_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/budget.h"
#include "base/numeric.h"

/* This is the size of a cache line, and of the widest vector. */
#define TW_ALIGNMENT ((size_t)64)

/* Rounds a size up to TW_ALIGNMENT, and saturates. */
static inline size_t tw_aligned_size(size_t size) {
  return tw_size_add(size, -size % TW_ALIGNMENT);
}

/* Bytes that belong to someone else. */
typedef struct tw_bytes {
  const uint8_t *data;
  size_t size;
} tw_bytes;

/* Zeroed memory for tensors, aligned to TW_ALIGNMENT. An empty buffer is all zeros. */
typedef struct tw_buffer {
  void *data;
  size_t capacity;
  tw_budget *budget;
} tw_buffer;

/* Makes room for `size` bytes. Growing discards the contents; failing keeps them. */
bool tw_buffer_reserve(tw_buffer *buffer, size_t size);
/* Returns whether the buffer is so much larger than `size` that it is worth replacing. */
bool tw_buffer_is_wasteful(const tw_buffer *buffer, size_t size);
void tw_buffer_free(tw_buffer *buffer);

/* Allocations that are all freed together. An empty region is all zeros. */
typedef struct tw_region {
  struct tw_chunk *chunks;
  struct tw_cleanup *cleanups;
  size_t used;   /* of the first chunk */
  size_t total;  /* bytes handed out */
  size_t ration; /* unless it is 0, nothing more is handed out once the total has passed it */
  tw_budget *budget;
} tw_region;

/* Returns zeroed memory, even for no bytes. Blocks of TW_ALIGNMENT bytes or more are aligned to it.
 */
void *tw_region_allocate(tw_region *region, size_t count, size_t size);
void *tw_region_copy(tw_region *region, const void *source, size_t count, size_t size);
/* Has `release(item)` called when the region is freed, the latest first. On failure it is called
 * at once. */
bool tw_region_adopt(tw_region *region, void *item, void (*release)(void *item));
void tw_region_free(tw_region *region);

#define TW_NEW(region, type, count) ((type *)tw_region_allocate(region, count, sizeof(type)))

/* Makes room for one more item in an array of `count` that only this function has allocated.
 * Returns the array, which may have moved. */
void *tw_region_extend(tw_region *region, void *items, size_t count, size_t size);

#endif
