/* What a long-lived program does to a runner must leave its memory flat. */
#include "allocations.h"
#include "support.h"

/* A sanitizer finds a leak without so many rounds, and is slow. */
#ifdef TW_SANITIZE
#define ROUNDS 100
#else
#define ROUNDS 10000
#endif
#define SHAPES 50

TEST(runs_allocate_nothing) {
  const char *paths[] = {MODELS "arithmetic.tflite", MODELS "stateful.tflite"};
  for (size_t i = 0; i < 2; i++) {
    twite_runner *runner = open_runner(paths[i], NULL);
    assert_ok(twite_runner_run(runner, NULL));
    size_t before = watched.requests, failures = 0;
    for (int run = 0; run < 100 * ROUNDS; run++) failures += twite_runner_run(runner, NULL) != 0;
    assert_int_equal(failures, 0);
    assert_int_equal(watched.requests, before);
    twite_runner_release(runner);
  }
}

static void resize_and_run(twite_runner *runner, int round) {
  const int32_t shape[] = {1, 1 + round % SHAPES / 5, 1 + round % 5 * 3, 3};
  assert_ok(twite_runner_resize(runner, twite_runner_input(runner, 0), 4, shape, NULL));
  assert_ok(twite_runner_run(runner, NULL));
}

TEST(resizes_leave_memory_flat) {
  twite_runner *runner = open_runner(MODELS "layers_float32.tflite", NULL);
  for (int round = 0; round < SHAPES; round++) resize_and_run(runner, round);
  size_t before = watched.bytes;
  for (int round = 0; round < ROUNDS; round++) resize_and_run(runner, round);
  assert_in_range(watched.bytes, 0, before + 4096); /* the allocator's rounding varies */
  twite_runner_release(runner);
}

TEST(resets_leave_memory_flat) {
  twite_runner *runner = open_runner(MODELS "stateful.tflite", NULL);
  assert_ok(twite_runner_run(runner, NULL));
  size_t before = watched.blocks;
  for (int round = 0; round < ROUNDS; round++) {
    twite_runner_reset(runner);
    assert_ok(twite_runner_run(runner, NULL));
  }
  assert_int_equal(watched.blocks, before);
  twite_runner_release(runner);
}

TEST(reloads_leave_nothing) {
  size_t before = watched.bytes;
  for (int round = 0; round < ROUNDS; round++) {
    twite_options options = TWITE_DEFAULT_OPTIONS;
    options.threads = round % 100 ? 1 : 2;
    twite_runner *runner = open_runner(MODELS "layers_qint8.tflite", &options);
    resize_and_run(runner, round);
    twite_runner_release(runner);
  }
  assert_int_equal(watched.bytes, before);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(runs_allocate_nothing),
      cmocka_unit_test(resizes_leave_memory_flat),
      cmocka_unit_test(resets_leave_memory_flat),
      cmocka_unit_test(reloads_leave_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
