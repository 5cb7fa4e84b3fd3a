#include "base/memory.h"

#include <stdint.h>
#include <string.h>

#include "base/numeric.h"
#include "os/pages.h"

#define LARGEST_BUFFER ((size_t)PTRDIFF_MAX - 2 * TW_OS_HUGE_PAGE)
#define FIRST_CHUNK ((size_t)4 << 10)
#define LARGEST_CHUNK ((size_t)64 << 10)

/* Sanitizers watch malloc alone, and only block by block. */
#ifdef TW_SANITIZE
#define SMALLEST_MAPPING SIZE_MAX
#define SHARED_CHUNKS false
#else
#define SMALLEST_MAPPING ((size_t)128 << 10)
#define SHARED_CHUNKS true
#endif

/* Fresh pages need no clearing. */
static void *allocate(size_t size) {
  if (size > LARGEST_BUFFER) return NULL;
  if (size >= SMALLEST_MAPPING) return tw_os_pages_allocate(size);
  void *data = tw_os_aligned_allocate(TW_MAX(size, 1), TW_ALIGNMENT);
  return data ? memset(data, 0, size) : NULL;
}

bool tw_buffer_reserve(tw_buffer *buffer, size_t size) {
  if (buffer->data && size <= buffer->capacity) return true;
  if (size >= SMALLEST_MAPPING && size <= LARGEST_BUFFER) {
    size = tw_round_up(size, TW_OS_PAGE_MULTIPLE);
  }
  /* The old contents are dropped before the new are used, so only the growth is charged. */
  tw_buffer old = {buffer->data, buffer->capacity, NULL};
  if (!tw_budget_take(buffer->budget, size - old.capacity)) return false;
  void *data = allocate(size);
  if (!data) {
    tw_budget_cancel(buffer->budget, size - old.capacity);
    return false;
  }
  tw_buffer_free(&old);
  *buffer = (tw_buffer){data, size, buffer->budget};
  return true;
}

bool tw_buffer_is_wasteful(const tw_buffer *buffer, size_t size) {
  return buffer->capacity > 4 * LARGEST_CHUNK && buffer->capacity / 4 > size;
}

void tw_buffer_free(tw_buffer *buffer) {
  if (!buffer->data) return;
  if (buffer->capacity >= SMALLEST_MAPPING) {
    tw_os_pages_free(buffer->data, buffer->capacity);
  } else {
    tw_os_aligned_free(buffer->data);
  }
  tw_budget_return(buffer->budget, buffer->capacity);
  *buffer = (tw_buffer){.budget = buffer->budget};
}

/* Lies at the start of its own buffer, padded to TW_ALIGNMENT. */
struct tw_chunk {
  struct tw_chunk *next;
  tw_buffer buffer;
};

static struct tw_chunk *new_chunk(tw_budget *budget, size_t capacity, struct tw_chunk *next) {
  tw_buffer buffer = {.budget = budget};
  if (!tw_buffer_reserve(&buffer, capacity)) return NULL;
  struct tw_chunk *chunk = buffer.data;
  *chunk = (struct tw_chunk){next, buffer};
  return chunk;
}

/* A chunk of its own goes behind the first, whose free space then stays in use. */
static void *allocate_alone(tw_region *region, size_t bytes) {
  struct tw_chunk **link = region->chunks ? &region->chunks->next : &region->chunks;
  struct tw_chunk *chunk = new_chunk(region->budget, tw_size_add(bytes, TW_ALIGNMENT), *link);
  if (!chunk) return NULL;
  if (!region->chunks) region->used = chunk->buffer.capacity;
  *link = chunk;
  return (char *)chunk + TW_ALIGNMENT;
}

static void *allocate_shared(tw_region *region, size_t bytes) {
  size_t at = tw_round_up(region->used, bytes >= TW_ALIGNMENT ? TW_ALIGNMENT : 16);
  if (!region->chunks || at + bytes > region->chunks->buffer.capacity) {
    size_t capacity = TW_CLAMP(region->total, FIRST_CHUNK, LARGEST_CHUNK);
    struct tw_chunk *chunk =
        new_chunk(region->budget, TW_MAX(capacity, bytes + TW_ALIGNMENT), region->chunks);
    if (!chunk) return NULL;
    region->chunks = chunk;
    at = TW_ALIGNMENT;
  }
  region->used = at + bytes;
  return (char *)region->chunks + at;
}

void *tw_region_allocate(tw_region *region, size_t count, size_t size) {
  if (region->ration && region->total > region->ration) return NULL;
  size_t bytes = tw_size_multiply(count, size);
  bool shared = SHARED_CHUNKS && bytes <= LARGEST_CHUNK / 4;
  void *block = shared ? allocate_shared(region, bytes) : allocate_alone(region, bytes);
  if (block) region->total += bytes;
  return block;
}

void *tw_region_copy(tw_region *region, const void *source, size_t count, size_t size) {
  void *copy = tw_region_allocate(region, count, size);
  if (copy && count) memcpy(copy, source, count * size);
  return copy;
}

void *tw_region_extend(tw_region *region, void *items, size_t count, size_t size) {
  bool full = (count & (count - 1)) == 0; /* capacities are powers of two */
  if (!full) return items;
  void *grown = tw_region_allocate(region, TW_MAX(2 * count, 1), size);
  if (grown && count) memcpy(grown, items, count * size);
  return grown;
}

struct tw_cleanup {
  struct tw_cleanup *next;
  void *item;
  void (*release)(void *item);
};

bool tw_region_adopt(tw_region *region, void *item, void (*release)(void *item)) {
  struct tw_cleanup *added = TW_NEW(region, struct tw_cleanup, 1);
  if (!added) {
    release(item);
    return false;
  }
  *added = (struct tw_cleanup){region->cleanups, item, release};
  region->cleanups = added;
  return true;
}

void tw_region_free(tw_region *region) {
  for (struct tw_cleanup *each = region->cleanups; each; each = each->next) {
    each->release(each->item);
  }
  while (region->chunks) {
    struct tw_chunk chunk = *region->chunks;
    tw_buffer_free(&chunk.buffer);
    region->chunks = chunk.next;
  }
  *region = (tw_region){.budget = region->budget};
}
