/* Placing blocks with lifetimes in one arena. */
#include "runtime/arena.h"
#include "support.h"

static size_t next_below(uint32_t *seed, size_t limit) {
  *seed = *seed * 1664525 + 1013904223;
  return (*seed >> 8) % limit;
}

static size_t place(tw_block *blocks, size_t count) {
  tw_region region = {0};
  size_t extent;
  assert_true(tw_arena_place(&region, blocks, count, &extent));
  tw_region_free(&region);
  return extent;
}

static bool collide(const tw_block *a, const tw_block *b) {
  return a->first_step <= b->last_step && b->first_step <= a->last_step && a->size && b->size &&
         a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

TEST(blocks_that_live_together_never_overlap) {
  tw_block blocks[150];
  for (uint32_t round = 0, seed = 1; round < 150; round++) {
    size_t count = round;
    for (size_t i = 0; i < count; i++) {
      int32_t first = (int32_t)next_below(&seed, 200);
      int32_t last = first + (int32_t)next_below(&seed, i % 4 ? 4 : 120);
      blocks[i] = (tw_block){next_below(&seed, i % 3 ? 5000 : 3), first, last, 0};
    }
    size_t extent = place(blocks, count);
    for (size_t i = 0; i < count; i++) {
      assert_int_equal(blocks[i].offset % TW_ALIGNMENT, 0);
      assert_true(blocks[i].offset + blocks[i].size <= extent);
      for (size_t k = 0; k < i; k++) assert_false(collide(&blocks[i], &blocks[k]));
    }
  }
}

/* Far too many live together for the search for gaps. */
TEST(a_crowd_never_overlaps_and_wastes_little) {
  static tw_block blocks[4000];
  static size_t live[1500];
  uint32_t seed = 1;
  size_t peak = 0;
  for (size_t i = 0; i < 4000; i++) {
    int32_t first = (int32_t)next_below(&seed, 1000),
            last = first + (int32_t)next_below(&seed, 500);
    blocks[i] = (tw_block){next_below(&seed, 20000), first, last, 0};
    for (int32_t step = first; step <= last; step++) {
      live[step] += blocks[i].size;
      if (live[step] > peak) peak = live[step];
    }
  }
  size_t extent = place(blocks, 4000), collisions = 0;
  for (size_t i = 0; i < 4000; i++) {
    assert_true(blocks[i].offset % TW_ALIGNMENT == 0 &&
                blocks[i].offset + blocks[i].size <= extent);
    for (size_t k = 0; k < i; k++) collisions += collide(&blocks[i], &blocks[k]);
  }
  assert_int_equal(collisions, 0);
  assert_in_range(extent, peak, peak * 3 / 2);
}

TEST(a_chain_needs_room_for_two) {
  tw_block blocks[100];
  for (int32_t i = 0; i < 100; i++) blocks[i] = (tw_block){1024, i, i + 1, 0};
  assert_int_equal(place(blocks, 100), 2048);
}

TEST(an_overflow_sticks) {
  tw_block blocks[3];
  for (int i = 0; i < 3; i++) blocks[i] = (tw_block){SIZE_MAX / 2 - 1, 0, 0, 0};
  assert_true(place(blocks, 3) == SIZE_MAX);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocks_that_live_together_never_overlap),
      cmocka_unit_test(a_crowd_never_overlaps_and_wastes_little),
      cmocka_unit_test(a_chain_needs_room_for_two),
      cmocka_unit_test(an_overflow_sticks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
