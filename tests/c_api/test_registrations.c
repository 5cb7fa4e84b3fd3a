/* Custom operators that are given as a `TfLiteRegistration`. */
#include "client.h"

static int live_states;

typedef struct scale_state {
  float factor;
  int scratch;
} scale_state;

static TfLiteTensor *operand(TfLiteContext *context, const TfLiteIntArray *list, int position) {
  return &context->tensors[list->data[position]];
}

static void *init_scale(TfLiteContext *context, const char *options, size_t size) {
  scale_state *state = malloc(sizeof *state);
  if (!state) abort();
  assert_int_equal(size, 1);
  state->factor = options[0];
  /* More than there is room for, so that the tensors move. */
  assert_ok(context->AddTensors(context, 40, &state->scratch));
  live_states++;
  return state;
}

static void free_scale(TfLiteContext *context, void *state) {
  (void)context;
  live_states--;
  free(state);
}

static TfLiteStatus prepare_scale(TfLiteContext *context, TfLiteNode *node) {
  const TfLiteTensor *input = operand(context, node->inputs, 0);
  TF_LITE_ENSURE_EQ(context, input->dims->size, 1);
  TF_LITE_ENSURE_TYPES_EQ(context, input->type, kTfLiteFloat32);
  assert_int_equal(node->inputs->data[1], kTfLiteOptionalTensor);
  const TfLiteTensor *half = operand(context, node->inputs, 2);
  assert_true(half->allocation_type == kTfLiteMmapRo && half->data.f[0] == 0.5f);
  assert_int_not_equal(input->allocation_type, kTfLiteMmapRo);

  TfLiteIntArrayFree(node->temporaries);
  node->temporaries = TfLiteIntArrayCreate(1);
  node->temporaries->data[0] = ((scale_state *)node->user_data)->scratch;
  TfLiteTensor *scratch = operand(context, node->temporaries, 0);
  scratch->type = kTfLiteFloat32;
  scratch->allocation_type = kTfLiteArenaRw;
  TF_LITE_ENSURE_OK(context,
                    context->ResizeTensor(context, scratch, TfLiteIntArrayCopy(input->dims)));
  return context->ResizeTensor(context, operand(context, node->outputs, 0),
                               TfLiteIntArrayCopy(input->dims));
}

/* Multiplies by its option, by way of the temporary tensor. */
static TfLiteStatus invoke_scale(TfLiteContext *context, TfLiteNode *node) {
  const TfLiteTensor *input = operand(context, node->inputs, 0);
  TfLiteTensor *scratch = operand(context, node->temporaries, 0);
  for (int i = 0; i < input->dims->data[0]; i++) {
    TF_LITE_ENSURE_MSG(context, input->data.f[i] >= 0, "element %d is below 0%%", i);
    scratch->data.f[i] = input->data.f[i] * ((scale_state *)node->user_data)->factor;
  }
  return TfLiteTensorCopyFromBuffer(operand(context, node->outputs, 0), scratch->data.f,
                                    scratch->bytes);
}

static const TfLiteRegistration scale = {
    .init = init_scale, .free = free_scale, .prepare = prepare_scale, .invoke = invoke_scale};

static TfLiteInterpreterOptions *with(const TfLiteRegistration *registration, reports *seen) {
  TfLiteInterpreterOptions *options = reporting_to(seen);
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", registration, 1, 1);
  return options;
}

TEST(shapes_are_known_after_allocation_and_state_is_made_once) {
  reports seen = {0};
  TfLiteInterpreter *interpreter = allocated(MODEL("custom"), with(&scale, &seen));
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 6, 12);
  assert_ok(resize_input(interpreter, 0, 3));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_shape(output_of(interpreter), 3);
  const float *output = TfLiteTensorData(output_of(interpreter));
  set_floats(input_of(interpreter), 1, 2, 3);
  assert_gives(interpreter, 6, 12, 18);
  assert_true(output[2] == 18);
  assert_int_equal(live_states, 2);
  TfLiteInterpreterDelete(interpreter);
  assert_int_equal(live_states, 0);
  assert_int_equal(seen.count, 0);
}

TEST(an_operators_complaints_reach_the_reporter) {
  reports seen = {0};
  TfLiteInterpreter *interpreter = allocated(MODEL("custom"), with(&scale, &seen));
  set_floats(input_of(interpreter), 1, -2);
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  assert_reported(seen, "operator 0 (Scale): element 1 is below 0%");
  assert_ok(resize_input(interpreter, 0, 1, 2));
  assert_fails(TfLiteInterpreterAllocateTensors(interpreter));
  assert_reported(seen, "input->dims->size is 2, but 1 is 1");
  TfLiteInterpreterDelete(interpreter);
}

TEST(the_registration_and_its_name_are_copied_and_may_be_short) {
  size_t four_functions = offsetof(TfLiteRegistration, profiling_string);
  void *registration = malloc(four_functions);
  char *name = strdup("Scale");
  if (!registration || !name) abort();
  TfLiteInterpreterOptions *original = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddCustomOp(original, name, memcpy(registration, &scale, four_functions),
                                      1, 1);
  free(registration);
  free(name);
  TfLiteInterpreterOptions *copy = TfLiteInterpreterOptionsCopy(original);
  TfLiteInterpreterOptionsDelete(original);
  TfLiteInterpreter *interpreter = allocated(MODEL("custom"), copy);
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 6, 12);
  TfLiteInterpreterDelete(interpreter);
}

static TfLiteStatus make_dynamic(TfLiteContext *context, TfLiteNode *node) {
  operand(context, node->outputs, 0)->allocation_type = kTfLiteDynamic;
  return kTfLiteOk;
}

/* Counts down from the first element of its input. */
static TfLiteStatus count_down(TfLiteContext *context, TfLiteNode *node) {
  TfLiteTensor *output = operand(context, node->outputs, 0);
  TfLiteIntArray *shape = TfLiteIntArrayCreate(1);
  int count = shape->data[0] = (int)operand(context, node->inputs, 0)->data.f[0];
  TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, output, shape));
  for (int i = 0; i < count; i++) output->data.f[i] = (float)(count - i);
  return kTfLiteOk;
}

static const TfLiteRegistration counter = {.prepare = make_dynamic, .invoke = count_down};

TEST(an_output_can_be_sized_while_running) {
  const TfLiteRegistration *registrations[] = {&counter,
                                               &(TfLiteRegistration){.invoke = count_down}};
  for (int i = 0; i < 2; i++) {
    reports seen = {0};
    TfLiteInterpreter *interpreter = allocated(MODEL("custom"), with(registrations[i], &seen));
    set_floats(input_of(interpreter), 4, 0);
    assert_gives(interpreter, 4, 3, 2, 1);
    set_floats(input_of(interpreter), -1, 0);
    assert_fails(TfLiteInterpreterInvoke(interpreter));
    assert_reported(seen, "negative");
    set_floats(input_of(interpreter), 1, 0);
    assert_gives(interpreter, 1);
    TfLiteInterpreterDelete(interpreter);
  }
}

static TfLiteStatus do_nothing(TfLiteContext *context, TfLiteNode *node) {
  return context && node ? kTfLiteOk : kTfLiteError;
}

static TfLiteStatus change_type(TfLiteContext *context, TfLiteNode *node) {
  operand(context, node->outputs, 0)->type = kTfLiteFloat64;
  return kTfLiteOk;
}

static TfLiteStatus resize_an_input(TfLiteContext *context, TfLiteNode *node) {
  return context->ResizeTensor(context, operand(context, node->inputs, 0), TfLiteIntArrayCreate(0));
}

static TfLiteStatus look_at_the_plan(TfLiteContext *context, TfLiteNode *node) {
  return context->GetExecutionPlan(context, &node->intermediates);
}

TEST(what_an_operator_may_not_do_is_an_error) {
  static const struct {
    TfLiteRegistration registration;
    const char *words;
  } cases[] = {
      {{.prepare = do_nothing}, "without an invoke function"},
      {{.prepare = change_type, .invoke = do_nothing},
       "output 0 FLOAT64, but the model has FLOAT32"},
      {{.prepare = make_dynamic, .invoke = do_nothing}, "did not resize its dynamic output 0"},
      {{.invoke = resize_an_input}, "only outputs and added tensors"},
      {{.invoke = look_at_the_plan}, "cannot see the execution plan"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    reports seen = {0};
    TfLiteInterpreter *interpreter = create(MODEL("custom"), with(&cases[i].registration, &seen));
    assert_true(TfLiteInterpreterAllocateTensors(interpreter) ||
                TfLiteInterpreterInvoke(interpreter));
    assert_reported(seen, cases[i].words);
    TfLiteInterpreterDelete(interpreter);
  }
}

TEST(a_later_registration_replaces_one_for_the_same_versions_only) {
  reports seen = {0};
  TfLiteInterpreterOptions *options = with(&counter, &seen);
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &scale, 1, 1);
  TfLiteInterpreter *interpreter =
      allocated(MODEL("custom"), TfLiteInterpreterOptionsCopy(options));
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 6, 12);
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &counter, 2, 2);
  assert_null(create(MODEL("custom"), options));
  assert_reported(seen, "the same functions in every version");
}

static TfLiteStatus prepare_accumulate(TfLiteContext *context, TfLiteNode *node) {
  const TfLiteTensor *total = operand(context, node->inputs, 1);
  assert_true(total->is_variable && total->allocation_type == kTfLiteArenaRwPersistent);
  return kTfLiteOk;
}

static TfLiteStatus accumulate(TfLiteContext *context, TfLiteNode *node) {
  float *total = operand(context, node->inputs, 1)->data.f;
  *total += operand(context, node->inputs, 0)->data.f[0];
  operand(context, node->outputs, 0)->data.f[0] = *total;
  return kTfLiteOk;
}

TEST(an_operator_keeps_its_state_in_a_variable) {
  TfLiteRegistration registration = {.prepare = prepare_accumulate, .invoke = accumulate};
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddCustomOp(options, "Accumulate", &registration, 1, 1);
  TfLiteInterpreter *interpreter = allocated(MODEL("accumulator"), options);
  set_floats(input_of(interpreter), 2);
  assert_gives(interpreter, 2);
  assert_gives(interpreter, 4);
  assert_ok(TfLiteInterpreterResetVariableTensors(interpreter));
  assert_gives(interpreter, 2);
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_operator_keeps_its_state_in_a_variable),
      cmocka_unit_test(shapes_are_known_after_allocation_and_state_is_made_once),
      cmocka_unit_test(an_operators_complaints_reach_the_reporter),
      cmocka_unit_test(the_registration_and_its_name_are_copied_and_may_be_short),
      cmocka_unit_test(an_output_can_be_sized_while_running),
      cmocka_unit_test(what_an_operator_may_not_do_is_an_error),
      cmocka_unit_test(a_later_registration_replaces_one_for_the_same_versions_only),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
