/* Packs blocks with known lifetimes into one span of memory. */
#ifndef TW_RUNTIME_ARENA_H
#define TW_RUNTIME_ARENA_H

#include "base/memory.h"

typedef struct tw_block {
  size_t size;
  int32_t first_step, last_step; /* inclusive, and not negative */
  size_t offset;                 /* the result: a multiple of TW_ALIGNMENT */
} tw_block;

/* Places the largest block first, each in the lowest gap that is free for its whole life. Where so
 * many live together that this would be slow, the smaller ones share slots of a few sizes instead.
 * `extent` sticks at SIZE_MAX. Fails only for lack of working memory, which comes from `region`. */
bool tw_arena_place(tw_region *region, tw_block *blocks, size_t count, size_t *extent);

#endif
