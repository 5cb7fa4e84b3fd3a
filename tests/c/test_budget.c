/* The memory budget, through the public API. */
#include "support.h"

#define MIB ((size_t)1 << 20)

static twite_network *dense_within(size_t budget, twite_error *error) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.memory_budget = budget;
  twite_model *model = twite_model_from_file(MODELS "dense.tflite", NULL);
  twite_network *network = twite_network_create(model, &options, error);
  twite_model_release(model);
  return network;
}

/* A row takes 1 KiB in the input, and as much in the output. */
static twite_status run_rows(twite_runner *runner, int32_t rows, twite_error *error) {
  twite_tensor *input = twite_runner_input(runner, 0);
  twite_status status = twite_runner_resize(runner, input, 2, (int32_t[]){rows, 256}, error);
  return status ? status : twite_runner_run(runner, error);
}

TEST(a_network_that_does_not_fit_is_refused) {
  twite_error error;
  assert_null(dense_within(100, &error));
  assert_error(error, TWITE_OUT_OF_MEMORY, "the memory budget is 100");
}

TEST(a_refusal_leaves_the_runner_and_the_budget_whole) {
  twite_error error;
  twite_network *network = dense_within(4 * MIB, NULL);
  twite_runner *runner = twite_runner_create(network, NULL, NULL);
  for (int round = 0; round < 3; round++) {
    assert_true(run_rows(runner, 5 << 10, &error));
    assert_error(error, TWITE_OUT_OF_MEMORY, "the memory budget is 4194304");
    assert_true(run_rows(runner, 3 << 10, &error)); /* the input alone fits */
    assert_error(error, TWITE_OUT_OF_MEMORY, "these shapes need 3 MiB");
    assert_ok(run_rows(runner, 1, &error));
    assert_ok(run_rows(runner, 3 << 9, &error));
    assert_ok(run_rows(runner, 1, &error));
  }
  twite_runner_release(runner);
  twite_network_release(network);
}

TEST(runners_share_one_budget) {
  twite_network *network = dense_within(4 * MIB, NULL);
  twite_runner *first = twite_runner_create(network, NULL, NULL);
  twite_runner *second = twite_runner_create(network, NULL, NULL);
  assert_ok(run_rows(first, 1 << 10, NULL));
  assert_int_equal(run_rows(second, 1 << 10, NULL), TWITE_OUT_OF_MEMORY);
  twite_runner_release(first);
  assert_ok(run_rows(second, 1 << 10, NULL));
  twite_runner_release(second);
  twite_network_release(network);
}

TEST(without_a_budget_the_machine_is_the_limit) {
  if (sizeof(size_t) < 8) skip();
  twite_error error;
  twite_runner *runner = open_runner(MODELS "dense.tflite", NULL);
  twite_tensor *input = twite_runner_input(runner, 0);
  assert_true(twite_runner_resize(runner, input, 2, (int32_t[]){1 << 30, 1 << 14}, &error));
  assert_error(error, TWITE_OUT_OF_MEMORY, "this machine can spare");
  assert_ok(run_rows(runner, 1, NULL));
  twite_runner_release(runner);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_network_that_does_not_fit_is_refused),
      cmocka_unit_test(a_refusal_leaves_the_runner_and_the_budget_whole),
      cmocka_unit_test(runners_share_one_budget),
      cmocka_unit_test(without_a_budget_the_machine_is_the_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
