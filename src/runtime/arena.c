#include "runtime/arena.h"

#include <stdlib.h>

#include "base/numeric.h"

/* Placed blocks are bucketed by lifetime, so that the blocks that overlap in time can be found
 * without scanning all those of a long graph. */
#define STEPS_PER_ERA 32

/* The search for gaps is quadratic in the blocks that live together, so it gets only this much
 * work. A unit is a look at one block. */
#define WORK_ALLOWANCE ((uint64_t)4 << 20)
#define WORK_PER_BLOCK 256
#define WORK_TO_SORT_ONE 16

/* There are four size classes for each power of two, so that a slot is at most a quarter larger
 * than its block. */
#define SIZE_CLASSES (4 * 64)

typedef struct resident {
  const tw_block *block;
  struct resident *next;
} resident;

#define BLOCK(pointer) (*(const tw_block *const *)(pointer))
#define COMPARE(x, y) (((x) > (y)) - ((x) < (y)))
/* Ties go by position, since `qsort` is not stable. */
#define ORDER(name, first, second, key) \
  static int name(const void *a, const void *b) { \
    int order = COMPARE(BLOCK(first)->key, BLOCK(second)->key); \
    return order ? order : COMPARE(BLOCK(a), BLOCK(b)); \
  }

ORDER(larger_first, b, a, size)
ORDER(lower_first, a, b, offset)
ORDER(older_first, a, b, first_step)
ORDER(sooner_dead_first, a, b, last_step)

static size_t end_of(const tw_block *block) {
  return tw_aligned_size(tw_size_add(block->offset, block->size));
}

static size_t find_contemporaries(const tw_block *block, resident *const *eras,
                                  const tw_block **found, uint64_t *work) {
  size_t count = 0;
  for (int32_t era = block->first_step / STEPS_PER_ERA; era <= block->last_step / STEPS_PER_ERA;
       era++, *work += WORK_TO_SORT_ONE) {
    for (const resident *other = eras[era]; other; other = other->next, ++*work) {
      int32_t from = TW_MAX(block->first_step, other->block->first_step);
      int32_t to = TW_MIN(block->last_step, other->block->last_step);
      if (from <= to && from / STEPS_PER_ERA == era) found[count++] = other->block;
    }
  }
  *work += (uint64_t)count * WORK_TO_SORT_ONE;
  return count;
}

/* Places blocks from the front of `order` while the work lasts, and counts them in `placed`. */
static bool fill_gaps(tw_region *region, tw_block **order, size_t count, size_t *placed,
                      size_t *extent) {
  int32_t last_step = 0;
  for (size_t i = 0; i < count; i++) last_step = TW_MAX(last_step, order[i]->last_step);
  resident **eras = TW_NEW(region, resident *, (size_t)last_step / STEPS_PER_ERA + 1);
  const tw_block **others = TW_NEW(region, const tw_block *, count);
  if (!eras || !others) return false;
  uint64_t work = 0, allowance = WORK_ALLOWANCE + (uint64_t)count * WORK_PER_BLOCK;
  for (*placed = 0; *placed < count && work < allowance; ++*placed) {
    tw_block *block = order[*placed];
    size_t other_count = find_contemporaries(block, eras, others, &work);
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

/* Also writes the class's slot size to `slot`. */
static size_t class_of(const tw_block *block, size_t *slot) {
  size_t lines = tw_aligned_size(block->size) / TW_ALIGNMENT, shift = 0;
  for (; lines > 8; shift++) lines = tw_divide_up(lines, 2);
  *slot = tw_size_multiply(lines << shift, TW_ALIGNMENT);
  return 4 * shift + lines;
}

/* Goes through the steps in order. A block takes a vacant slot of its class, or else a new one. */
static bool fill_slots(tw_region *region, tw_block **births, size_t count, size_t *extent) {
  tw_block **deaths = tw_region_copy(region, births, count, sizeof *births);
  resident *vacancies = TW_NEW(region, resident, count), *vacant[SIZE_CLASSES] = {0};
  if (!deaths || !vacancies) return false;
  qsort(births, count, sizeof *births, older_first);
  qsort(deaths, count, sizeof *deaths, sooner_dead_first);
  for (size_t born = 0, dead = 0, slot; born < count; born++) {
    for (; deaths[dead]->last_step < births[born]->first_step; dead++) {
      resident **list = &vacant[class_of(deaths[dead], &slot)];
      vacancies[dead] = (resident){deaths[dead], *list};
      *list = &vacancies[dead];
    }
    resident **list = &vacant[class_of(births[born], &slot)];
    births[born]->offset = *list ? (*list)->block->offset : *extent;
    if (!*list) *extent = tw_size_add(*extent, slot);
    if (*list) *list = (*list)->next;
  }
  return true;
}

bool tw_arena_place(tw_region *region, tw_block *blocks, size_t count, size_t *extent) {
  tw_block **order = TW_NEW(region, tw_block *, count);
  if (!order) return false;
  for (size_t i = 0; i < count; i++) order[i] = &blocks[i];
  qsort(order, count, sizeof *order, larger_first);
  size_t placed;
  *extent = 0;
  return fill_gaps(region, order, count, &placed, extent) &&
         (placed == count || fill_slots(region, order + placed, count - placed, extent));
}
