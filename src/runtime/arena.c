#include "runtime/arena.h"

#include <stdlib.h>

#include "base/numeric.h"

/* Placed blocks are listed by era, so that finding a block's contemporaries does not take a look at
 * every block of a long graph. */
#define STEPS_PER_ERA 32

typedef struct resident {
  const tw_block *block;
  struct resident *next;
} resident;

static int larger_first(const void *a, const void *b) {
  const tw_block *x = *(const tw_block *const *)a, *y = *(const tw_block *const *)b;
  if (x->size != y->size) return x->size > y->size ? -1 : 1;
  return (x > y) - (x < y);
}

static int lower_first(const void *a, const void *b) {
  const tw_block *x = *(const tw_block *const *)a, *y = *(const tw_block *const *)b;
  return (x->offset > y->offset) - (x->offset < y->offset);
}

static size_t end_of(const tw_block *block) {
  size_t end = tw_size_add(block->offset, block->size);
  return tw_size_add(end, -end % TW_ALIGNMENT);
}

static size_t find_contemporaries(const tw_block *block, resident *const *eras,
                                  const tw_block **found) {
  size_t count = 0;
  for (int32_t era = block->first_step / STEPS_PER_ERA; era <= block->last_step / STEPS_PER_ERA;
       era++) {
    for (const resident *other = eras[era]; other; other = other->next) {
      int32_t from = TW_MAX(block->first_step, other->block->first_step);
      int32_t to = TW_MIN(block->last_step, other->block->last_step);
      if (from <= to && from / STEPS_PER_ERA == era) found[count++] = other->block;
    }
  }
  return count;
}

bool tw_arena_place(tw_region *region, tw_block *blocks, size_t count, size_t *extent) {
  int32_t last_step = 0;
  for (size_t i = 0; i < count; i++) last_step = TW_MAX(last_step, blocks[i].last_step);
  resident **eras = TW_NEW(region, resident *, (size_t)last_step / STEPS_PER_ERA + 1);
  tw_block **order = TW_NEW(region, tw_block *, count);
  const tw_block **others = TW_NEW(region, const tw_block *, count);
  if (!eras || !order || !others) return false;
  for (size_t i = 0; i < count; i++) order[i] = &blocks[i];
  qsort(order, count, sizeof *order, larger_first);

  *extent = 0;
  for (size_t i = 0; i < count; i++) {
    tw_block *block = order[i];
    size_t other_count = find_contemporaries(block, eras, others);
    qsort(others, other_count, sizeof *others, lower_first);
    block->offset = 0;
    for (size_t k = 0; k < other_count && end_of(block) > others[k]->offset; k++) {
      block->offset = TW_MAX(block->offset, end_of(others[k]));
    }
    *extent = TW_MAX(*extent, end_of(block));
    for (int32_t era = block->first_step / STEPS_PER_ERA; era <= block->last_step / STEPS_PER_ERA;
         era++) {
      resident *added = TW_NEW(region, resident, 1);
      if (!added) return false;
      *added = (resident){block, eras[era]};
      eras[era] = added;
    }
  }
  return true;
}
