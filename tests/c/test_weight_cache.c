/* When the weight cache packs, and what it keeps. */
#include "backends/weight_cache.h"
#include "support.h"

#define SIZE ((size_t)1 << 20)

typedef struct fixture {
  tw_budget budget;
  tw_weight_cache cache;
  int packings;
} fixture;

static void count(const void *context, void *packed) {
  ((fixture *)context)->packings++;
  *(char *)packed = 1;
}

static void start(fixture *f) {
  memset(f, 0, sizeof *f);
  tw_weight_cache_init(&f->cache, NULL);
  f->cache.region.budget = &f->budget;
}

static const char *get(fixture *f, const char *weights, const char *layout, tw_region *plan) {
  tw_packing packing = {
      &(tw_tensor){.data = (void *)weights}, layout, 1, SIZE, count, f, .holder = plan};
  const char *packed = tw_weight_cache_get(&f->cache, &packing, NULL);
  assert_non_null(packed);
  return packed;
}

static size_t layouts_kept(fixture *f) { return atomic_load(&f->budget.used) / SIZE; }

static const char weights[2];

static void a_new_plan_finds_the_layout_of_the_old(void **state) {
  fixture f;
  start(&f);
  for (int i = 0; i < 3; i++) {
    tw_region plan = {0};
    get(&f, &weights[0], "a", &plan);
    get(&f, &weights[1], i ? "b" : "a", &plan);
    tw_region_free(&plan);
  }
  assert_int_equal(f.packings, 3);
  assert_int_equal(layouts_kept(&f), 2);
  tw_weight_cache_destroy(&f.cache);
  assert_int_equal(atomic_load(&f.budget.used), 0);
  (void)state;
}

static void a_layout_stays_while_any_plan_holds_it(void **state) {
  fixture f;
  start(&f);
  tw_region first = {0}, second = {0};
  const char *held = get(&f, weights, "a", &first);
  assert_ptr_equal(get(&f, weights, "a", &second), held);
  tw_region_free(&second);
  get(&f, weights, "b", &second);
  assert_false(tw_weight_cache_trim(&f.cache));
  assert_int_equal(*held, 1);
  tw_region_free(&first);
  assert_true(tw_weight_cache_trim(&f.cache));
  assert_int_equal(layouts_kept(&f), 1);
  assert_int_equal(*get(&f, weights, "a", &first), 1);
  assert_int_equal(f.packings, 3);
  tw_region_free(&first);
  tw_region_free(&second);
  tw_weight_cache_destroy(&f.cache);
  (void)state;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_new_plan_finds_the_layout_of_the_old),
      cmocka_unit_test(a_layout_stays_while_any_plan_holds_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
