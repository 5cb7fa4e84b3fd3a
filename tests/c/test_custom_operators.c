/* Operators that the library's user registers. */
#include "support.h"

#define CUSTOM MODELS "custom.tflite"

typedef struct tally {
  int prepared, released;
} tally;

typedef struct node_state {
  tally *counts;
  float runs;
} node_state;

static twite_status prepare_scale(twite_call *call) {
  const twite_tensor *input = call->inputs[0];
  assert_true(call->input_count == 2 && !call->inputs[1] && call->output_count == 1);
  assert_null(twite_tensor_data(input, NULL));
  assert_null(twite_tensor_mutable_data(call->outputs[0], NULL));
  if (twite_tensor_rank(input) != 1) {
    snprintf(call->error->message, sizeof call->error->message, "it takes a vector");
    return TWITE_BAD_SHAPE;
  }
  if (!call->state) call->state = duplicate(&(node_state){call->context, 0}, sizeof(node_state));
  ((tally *)call->context)->prepared++;
  return twite_call_set_shape(call, 0, 1, twite_tensor_shape(input));
}

/* Multiplies by its option, and adds the number of earlier runs. */
static twite_status run_scale(twite_call *call) {
  node_state *state = call->state;
  const float *input = twite_tensor_data(call->inputs[0], NULL);
  float *output = twite_tensor_mutable_data(call->outputs[0], NULL);
  assert_int_equal(call->options_size, 1);
  for (int i = 0; i < twite_tensor_shape(call->inputs[0])[0]; i++) {
    output[i] = input[i] * *(const uint8_t *)call->options + state->runs;
  }
  state->runs++;
  return TWITE_OK;
}

static void reset_scale(void *state) { ((node_state *)state)->runs = 0; }

static void release_scale(void *state) {
  ((node_state *)state)->counts->released++;
  free(state);
}

static twite_operator scale(const char *name, tally *counts) {
  return (twite_operator){.size = sizeof(twite_operator),
                          .name = name,
                          .context = counts,
                          .prepare = prepare_scale,
                          .run = run_scale,
                          .reset = reset_scale,
                          .release = release_scale};
}

/* The definition is gone by the time that the runner is used. */
static twite_runner *open_with(const char *path, twite_operator definition, twite_error *error) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.operators = (const twite_operator *[]){&definition};
  options.operator_count = 1;
  options.no_fallback = true;
  return twite_open(path, &options, error);
}

TEST(state_is_per_node_survives_a_resize_and_resets) {
  tally counts = {0};
  twite_runner *runner = open_with(CUSTOM, scale("Scale", &counts), NULL);
  twite_tensor *input = twite_runner_input(runner, 0), *output = twite_runner_output(runner, 0);
  set_floats(input, 1, 2);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(output, 6, 12);
  assert_ok(twite_runner_resize(runner, input, 1, (int32_t[]){3}, NULL));
  set_floats(input, 1, 2, 3);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(output, 10, 16, 22);
  twite_runner_reset(runner);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(output, 6, 12, 18);
  twite_runner_release(runner);
  assert_int_equal(counts.prepared, 4);
  assert_int_equal(counts.released, 2);
}

TEST(a_registered_name_overrides_a_built_in_one) {
  tally counts = {0};
  assert_null(twite_open(MODELS "override.tflite", NULL, NULL));
  twite_runner *runner = open_with(MODELS "override.tflite", scale("Mfcc", &counts), NULL);
  assert_ok(twite_runner_run(runner, NULL));
  twite_runner_release(runner);
  assert_int_equal(counts.released, 2);
}

/* Counts up to the first element of its input. */
static twite_status run_count(twite_call *call) {
  int32_t count = (int32_t) * (const float *)twite_tensor_data(call->inputs[0], NULL);
  twite_status status = twite_call_set_shape(call, 0, 1, &count);
  float *output = twite_tensor_mutable_data(call->outputs[0], NULL);
  for (int32_t i = 0; status == TWITE_OK && i < count; i++) output[i] = (float)(count - i);
  return status;
}

TEST(without_prepare_shapes_can_depend_on_data) {
  twite_operator definition = {.size = sizeof definition, .name = "Scale", .run = run_count};
  twite_runner *runner = open_with(CUSTOM, definition, NULL);
  twite_error error;
  set_floats(twite_runner_input(runner, 0), 4, 0);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(twite_runner_output(runner, 0), 4, 3, 2, 1);
  set_floats(twite_runner_input(runner, 0), -1, 0);
  twite_runner_run(runner, &error);
  assert_error(error, TWITE_BAD_ARGUMENT, "operator 0 (Scale): shape [-1] is negative");
  twite_runner_release(runner);
}

TEST(run_may_overrule_the_shapes_that_prepare_expects) {
  tally counts = {0};
  twite_operator definition = scale("Scale", &counts);
  definition.run = run_count;
  definition.run_sets_shapes = true;
  twite_runner *runner = open_with(CUSTOM, definition, NULL);
  twite_tensor *input = twite_runner_input(runner, 0), *output = twite_runner_output(runner, 0);
  assert_ok(twite_runner_resize(runner, input, 1, (int32_t[]){5}, NULL));
  assert_ok(twite_runner_prepare(runner, NULL));
  assert_int_equal(twite_tensor_shape(output)[0], 5);
  set_floats(input, 3);
  assert_ok(twite_runner_run(runner, NULL));
  assert_floats(output, 3, 2, 1);
  twite_runner_release(runner);
}

static twite_status fail_silently(twite_call *call) {
  assert_int_equal(twite_call_set_shape(NULL, 0, 0, NULL), TWITE_BAD_ARGUMENT);
  return call ? TWITE_BAD_DATA : TWITE_OK;
}

static twite_status shape_a_missing_output(twite_call *call) {
  return twite_call_set_shape(call, 1, 0, NULL);
}

TEST(failures_reach_the_caller) {
  static const struct {
    twite_status (*run)(twite_call *);
    int rank;
    twite_status status;
    const char *message;
  } cases[] = {
      {run_scale, 2, TWITE_BAD_SHAPE, "subgraph 0, operator 0 (Scale): it takes a vector"},
      {fail_silently, 1, TWITE_BAD_DATA, "gave no reason"},
      {shape_a_missing_output, 1, TWITE_BAD_ARGUMENT, "there is no output 1"},
      {run_count, 1, TWITE_BAD_ARGUMENT, "must set its shapes there"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    twite_operator definition = scale("Scale", &(tally){0});
    definition.run = cases[i].run;
    twite_runner *runner = open_with(CUSTOM, definition, NULL);
    twite_error error;
    twite_runner_resize(runner, twite_runner_input(runner, 0), cases[i].rank, (int32_t[]){2, 2},
                        NULL);
    twite_runner_run(runner, &error);
    assert_error(error, cases[i].status, cases[i].message);
    twite_runner_release(runner);
  }
}

TEST(missing_and_incomplete_definitions_are_refused) {
  twite_error error;
  assert_null(open_with(CUSTOM, scale("Other", NULL), &error));
  assert_error(error, TWITE_UNSUPPORTED, "(Scale): this custom operator is not registered");
  assert_null(open_with(CUSTOM, scale(NULL, NULL), &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "needs its size, a name and a run function");
  assert_null(open_with(CUSTOM, (twite_operator){.name = "Scale", .run = run_count}, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "needs its size");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(state_is_per_node_survives_a_resize_and_resets),
      cmocka_unit_test(a_registered_name_overrides_a_built_in_one),
      cmocka_unit_test(without_prepare_shapes_can_depend_on_data),
      cmocka_unit_test(run_may_overrule_the_shapes_that_prepare_expects),
      cmocka_unit_test(failures_reach_the_caller),
      cmocka_unit_test(missing_and_incomplete_definitions_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
