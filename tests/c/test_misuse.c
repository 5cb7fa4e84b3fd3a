/* Calls in the wrong order, and from the wrong place. */
#include <math.h>

#include "support.h"

#define ARITHMETIC MODELS "arithmetic.tflite"

TEST(a_result_cannot_be_read_before_it_has_memory) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL);
  twite_tensor *output = twite_runner_output(runner, 0);
  twite_error error;
  assert_null(twite_tensor_data(output, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "has not been computed");
  assert_ok(twite_runner_run(runner, NULL));
  assert_ok(twite_runner_resize(runner, twite_runner_input(runner, 0), 2, (int32_t[]){2, 3}, NULL));
  assert_null(twite_tensor_data(output, NULL));
  assert_int_equal(twite_runner_resize(runner, output, 0, NULL, NULL), TWITE_BAD_ARGUMENT);
  twite_runner_release(runner);
}

TEST(a_deadline_must_be_a_number_of_seconds) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL);
  assert_int_equal(twite_runner_set_deadline(runner, -1, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_set_deadline(runner, NAN, NULL), TWITE_BAD_ARGUMENT);
  assert_ok(twite_runner_set_deadline(runner, INFINITY, NULL));
  twite_runner_cancel(runner); /* too early to count */
  assert_ok(twite_runner_run(runner, NULL));
  twite_runner_release(runner);
}

static twite_status meddle(twite_call *call) {
  twite_runner *runner = *(twite_runner **)call->context;
  twite_tensor *input = twite_runner_input(runner, 0);
  twite_error error;
  assert_true(twite_runner_run(runner, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "in the middle of");
  assert_true(twite_runner_prepare(runner, NULL));
  assert_true(twite_runner_select(runner, 0, NULL));
  assert_true(twite_runner_resize(runner, input, 1, (int32_t[]){100}, NULL));
  assert_true(twite_runner_bind(runner, input, NULL, 0, NULL));
  assert_true(twite_runner_set_deadline(runner, 1, NULL));
  twite_runner_reset(runner);
  return TWITE_OK;
}

TEST(a_custom_operator_cannot_use_its_own_runner) {
  twite_runner *runner;
  twite_operator meddler = {.size = sizeof meddler,
                            .name = "Scale",
                            .context = &runner,
                            .prepare = meddle,
                            .run = meddle};
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.operators = (const twite_operator *[]){&meddler};
  options.operator_count = 1;
  runner = open_runner(MODELS "custom.tflite", &options);
  assert_ok(twite_runner_prepare(runner, NULL));
  assert_ok(twite_runner_run(runner, NULL));
  twite_runner_release(runner);
}

static int next_below(uint32_t *seed, int limit) {
  *seed = *seed * 1664525 + 1013904223;
  return (int)(*seed >> 8) % limit;
}

/* So that a sanitizer sees a pointer that is stale. */
static void read_whole(const twite_tensor *tensor) {
  const volatile char *bytes = twite_tensor_data(tensor, NULL);
  for (size_t i = 0; bytes && i < twite_tensor_bytes(tensor); i++) (void)bytes[i];
  if (!bytes || twite_tensor_type(tensor) != TWITE_STRING) return;
  const twite_string *strings = twite_tensor_data(tensor, NULL);
  for (size_t i = 0; i < twite_tensor_bytes(tensor) / sizeof *strings; i++) {
    free(strings[i].size ? duplicate(strings[i].bytes, strings[i].size) : NULL);
  }
}

#define TENSORS 12
#define SUBGRAPHS 3

static void call_at_random(twite_runner *runner, uint32_t *seed) {
  static max_align_t buffers[TENSORS][8];
  int index = next_below(seed, TENSORS);
  twite_tensor *tensor = twite_runner_tensor(runner, index);
  int32_t shape[] = {next_below(seed, 5) - 1, next_below(seed, 2) ? 3 : 1};
  size_t size = (size_t)next_below(seed, 9) * sizeof **buffers;
  /* Until a run fills it, a bound buffer holds whatever it held, which would not be strings. */
  if (twite_tensor_type(tensor) == TWITE_STRING) size = 0;
  switch (next_below(seed, 10)) {
    case 0: twite_runner_prepare(runner, NULL); break;
    case 1: twite_runner_resize(runner, tensor, next_below(seed, 3), shape, NULL); break;
    case 2: twite_runner_bind(runner, tensor, size ? buffers[index] : NULL, size, NULL); break;
    case 3: twite_runner_select(runner, next_below(seed, 3) ? 0 : index % SUBGRAPHS, NULL); break;
    case 4: twite_runner_reset(runner); break;
    case 5: twite_runner_set_deadline(runner, index % 3 ? 0 : 1e-7 * index, NULL); break;
    case 6: twite_runner_cancel(runner); break;
    default: twite_runner_run(runner, NULL);
  }
  for (int i = 0; i < TENSORS; i++) read_whole(twite_runner_tensor(runner, i));
}

/* Undoes whatever was set, and runs on inputs of zeros that start with a 2. */
static const twite_tensor *run_afresh(twite_runner *runner) {
  assert_ok(twite_runner_select(runner, 0, NULL));
  assert_ok(twite_runner_set_deadline(runner, 0, NULL));
  for (int i = 0; i < TENSORS; i++) {
    twite_runner_bind(runner, twite_runner_tensor(runner, i), NULL, 0, NULL);
  }
  for (int i = 0; i < 2; i++) {
    const twite_tensor *stored = twite_model_input(twite_runner_model(runner), 0, i);
    twite_tensor *input = twite_runner_input(runner, i);
    assert_ok(twite_runner_resize(runner, input, twite_tensor_rank(stored),
                                  twite_tensor_shape(stored), NULL));
    memset(twite_tensor_mutable_data(input, NULL), 0, twite_tensor_bytes(input));
  }
  set_floats(twite_runner_input(runner, 0), 2);
  twite_runner_reset(runner);
  assert_ok(twite_runner_run(runner, NULL));
  return twite_runner_output(runner, 0);
}

TEST(any_order_of_calls_leaves_a_runner_that_works) {
  for (uint32_t round = 0, seed = 1; round < 400; round++) {
    twite_options options = TWITE_DEFAULT_OPTIONS;
    options.backends = round & 2 ? "ref" : "cpu";
    options.keep_all = round & 4;
    twite_runner *runner = open_runner(round & 1 ? MODELS "stateful.tflite" : ARITHMETIC, &options);
    for (int i = 0; i < 100; i++) call_at_random(runner, &seed);
    const twite_tensor *output = run_afresh(runner);
    if (round & 1) assert_floats(output, 12);
    if (!(round & 1)) assert_floats(output, 2, 0, 0);
    twite_runner_release(runner);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_result_cannot_be_read_before_it_has_memory),
      cmocka_unit_test(a_deadline_must_be_a_number_of_seconds),
      cmocka_unit_test(a_custom_operator_cannot_use_its_own_runner),
      cmocka_unit_test(any_order_of_calls_leaves_a_runner_that_works),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
