/* Networks and runners, through the public API. */
#include "support.h"

#define ARITHMETIC MODELS "arithmetic.tflite"

static void assert_computes(twite_runner *runner) {
  set_floats(twite_runner_input(runner, 0), 5, 6, 7);
  set_floats(twite_runner_input(runner, 1), 1, 1, 1);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(twite_runner_output(runner, 0), 4, 10, 18);
}

TEST(objects_are_released_in_any_order) {
  static const char *const orders[] = {"mnr", "mrn", "nmr", "nrm", "rmn", "rnm"};
  for (int i = 0; i < 6; i++) {
    twite_model *model = twite_model_from_file(ARITHMETIC, NULL);
    twite_network *network = twite_network_create(model, NULL, NULL);
    twite_runner *runner = twite_runner_create(network, NULL, NULL);
    assert_ptr_equal(twite_runner_model(runner), model);
    for (const char *next = orders[i]; *next; next++) {
      if (*next == 'm') twite_model_release(model);
      if (*next == 'n') twite_network_release(network);
      if (*next == 'r') assert_computes(runner);
      if (*next == 'r') twite_runner_release(runner);
    }
  }
}

TEST(null_handles_are_errors) {
  twite_error error;
  assert_null(twite_network_create(NULL, NULL, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "the model is NULL");
  assert_null(twite_runner_create(NULL, NULL, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "the network is NULL");
  assert_null(twite_open(NULL, NULL, NULL));
  assert_int_equal(twite_runner_run(NULL, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_prepare(NULL, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_select(NULL, 0, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_resize(NULL, NULL, 0, NULL, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_bind(NULL, NULL, NULL, 0, NULL), TWITE_BAD_ARGUMENT);
  assert_null(twite_runner_model(NULL));
  assert_null(twite_runner_input(NULL, 0));
  assert_null(twite_runner_output(NULL, 0));
  assert_null(twite_runner_tensor(NULL, 0));
  twite_runner_reset(NULL);
  twite_runner_release(NULL);
  twite_network_release(NULL);
}

TEST(bad_arguments_change_nothing) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL), *other = open_runner(ARITHMETIC, NULL);
  twite_tensor *input = twite_runner_input(runner, 0);
  const int32_t negative[] = {-1}, many[9] = {0};
  twite_error error;
  twite_runner_resize(runner, input, 1, negative, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "negative");
  twite_runner_resize(runner, input, 9, many, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "0 to 8 extents");
  twite_runner_resize(other, input, 1, many, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "not one of the selected subgraph's");
  twite_runner_select(runner, 1, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "no subgraph 1");
  assert_int_equal(twite_runner_resize(runner, input, 1, NULL, NULL), TWITE_BAD_ARGUMENT);
  assert_int_equal(twite_runner_resize(runner, NULL, 1, many, NULL), TWITE_BAD_ARGUMENT);
  assert_null(twite_runner_input(runner, 2));
  assert_null(twite_runner_output(runner, -1));
  assert_null(twite_runner_tensor(runner, 6));
  assert_computes(runner);
  twite_runner_release(runner);
  twite_runner_release(other);
}

TEST(options_of_other_releases_are_understood) {
  struct {
    twite_options known;
    size_t added;
  } later = {{.size = sizeof later}, 0};
  twite_error error;
  twite_runner_release(open_runner(ARITHMETIC, &later.known));
  later.added = 1;
  assert_null(twite_open(ARITHMETIC, &later.known, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "does not have");
  assert_null(twite_open(ARITHMETIC, &(twite_options){0}, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "TWITE_DEFAULT_OPTIONS");
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = -1;
  assert_null(twite_open(ARITHMETIC, &options, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "thread count");
}

TEST(a_resize_keeps_handles_and_plans_again) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL);
  twite_tensor *left = twite_runner_input(runner, 0), *output = twite_runner_output(runner, 0);
  twite_error error;
  assert_computes(runner);
  assert_ok(twite_runner_resize(runner, left, 1, (int32_t[]){2}, NULL));
  twite_runner_prepare(runner, &error);
  assert_error(error, TWITE_BAD_SHAPE, "subgraph 0, operator 0 (SUB)");
  assert_null(twite_tensor_data(output, NULL));
  assert_ok(twite_runner_resize(runner, left, 2, (int32_t[]){2, 3}, NULL));
  assert_ok(twite_runner_prepare(runner, NULL));
  const void *data = twite_tensor_data(output, NULL);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(output, -1, -2, -3, -1, -2, -3);
  assert_ptr_equal(twite_tensor_data(output, NULL), data);
  twite_runner_release(runner);
}

TEST(bound_buffers_are_used_in_place) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL);
  twite_tensor *left = twite_runner_input(runner, 0), *output = twite_runner_output(runner, 0);
  float input[3] = {1, 1, 1}, results[2][3] = {{0}};
  assert_ok(twite_runner_bind(runner, left, input, sizeof input, NULL));
  for (int i = 0; i < 2; i++, input[0]++) {
    assert_ok(twite_runner_bind(runner, output, results[i], sizeof results[i], NULL));
    assert_ok(twite_runner_run(runner, NULL));
  }
  assert_ok(twite_runner_bind(runner, left, NULL, 0, NULL));
  assert_ok(twite_runner_bind(runner, output, NULL, 0, NULL));
  assert_computes(runner);
  assert_memory_equal(results, ((float[]){1, 2, 3, 2, 2, 3}), sizeof results);
  assert_memory_equal(input, ((float[]){3, 1, 1}), sizeof input);
  twite_runner_release(runner);
}

TEST(unsuitable_buffers_are_refused) {
  twite_runner *runner = open_runner(ARITHMETIC, NULL);
  twite_tensor *left = twite_runner_input(runner, 0);
  float buffer[4];
  twite_error error;
  twite_runner_bind(runner, left, (char *)buffer + 1, 12, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "aligned to 4");
  twite_runner_bind(runner, left, buffer, 8, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "needs 12 bytes");
  twite_runner_bind(runner, twite_runner_tensor(runner, 2), buffer, 12, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "neither an input nor an output");
  assert_computes(runner);
  assert_ok(twite_runner_bind(runner, twite_runner_output(runner, 0), buffer, 8, NULL));
  twite_runner_run(runner, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "needs 12 bytes");
  twite_runner_release(runner);
}

TEST(only_kept_tensors_can_be_read) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  int32_t kept = 2;
  twite_error error;
  options.keep = &kept;
  for (options.keep_count = 0; options.keep_count < 2; options.keep_count++) {
    twite_runner *runner = open_runner(ARITHMETIC, &options);
    twite_tensor *difference = twite_runner_tensor(runner, kept);
    assert_computes(runner);
    if (options.keep_count) assert_floats(difference, 4, 5, 6);
    if (!options.keep_count) assert_null(twite_tensor_data(difference, NULL));
    assert_null(twite_tensor_mutable_data(difference, NULL));
    twite_runner_release(runner);
  }
  kept = 6;
  options.keep_count = 1;
  assert_null(twite_open(ARITHMETIC, &options, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "cannot keep tensor 6");
}

static void assert_total_after_adding_one(twite_runner *runner, float total) {
  set_floats(twite_runner_input(runner, 0), 1);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(twite_runner_output(runner, 0), total);
  const twite_string *found = twite_tensor_data(twite_runner_output(runner, 1), NULL);
  assert_int_equal(found->size, 4);
  assert_memory_equal(found->bytes, "zero", 4);
}

TEST(each_runner_has_its_own_state) {
  twite_model *model = twite_model_from_file(MODELS "stateful.tflite", NULL);
  twite_network *network = twite_network_create(model, NULL, NULL);
  twite_runner *a = twite_runner_create(network, NULL, NULL);
  twite_runner *b = twite_runner_create(network, NULL, NULL);
  assert_total_after_adding_one(a, 11);
  assert_total_after_adding_one(a, 12);
  assert_total_after_adding_one(b, 11);
  twite_runner_reset(a);
  assert_total_after_adding_one(a, 11);
  assert_total_after_adding_one(b, 12);
  twite_runner_release(a);
  twite_runner_release(b);
  twite_network_release(network);
  twite_model_release(model);
}

#ifdef TW_SANITIZE
/* The sanitizers' allocator calls this if the program defines it. */
static size_t allocations;
TWITE_API void __sanitizer_malloc_hook(const volatile void *block, size_t size) {
  (void)block, (void)size;
  allocations++;
}
#endif

TEST(a_warm_run_allocates_nothing) {
#ifdef TW_SANITIZE
  twite_runner *runner = open_runner(MODELS "stateful.tflite", NULL);
  assert_total_after_adding_one(runner, 11);
  size_t before = allocations;
  twite_status status = twite_runner_run(runner, NULL);
  assert_int_equal(allocations, before);
  assert_ok(status);
  twite_runner_release(runner);
#else
  skip();
#endif
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(objects_are_released_in_any_order),
      cmocka_unit_test(null_handles_are_errors),
      cmocka_unit_test(bad_arguments_change_nothing),
      cmocka_unit_test(options_of_other_releases_are_understood),
      cmocka_unit_test(a_resize_keeps_handles_and_plans_again),
      cmocka_unit_test(bound_buffers_are_used_in_place),
      cmocka_unit_test(unsuitable_buffers_are_refused),
      cmocka_unit_test(only_kept_tensors_can_be_read),
      cmocka_unit_test(each_runner_has_its_own_state),
      cmocka_unit_test(a_warm_run_allocates_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
