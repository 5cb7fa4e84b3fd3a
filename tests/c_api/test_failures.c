/* What clients see when something is wrong, also when they ignore every status. */
#include "client.h"

TEST(a_model_that_cannot_be_read_is_reported) {
  reports seen = {0};
  assert_null(TfLiteModelCreateFromFile(MODEL("missing")));
  assert_null(TfLiteModelCreateFromFileWithErrorReporter(MODEL("missing"), record, &seen));
  assert_reported(seen, "missing.tflite");
  assert_null(TfLiteModelCreateWithErrorReporter("some other kind of file", 23, record, &seen));
  assert_reported(seen, "not a TensorFlow Lite model");
  assert_null(TfLiteModelCreate(NULL, 100));
  assert_null(TfLiteModelCreateFromFile(NULL));
  assert_int_equal(seen.count, 2);
}

/* Two Go bindings lose the arguments, so a conversion in the format would read rubbish. */
static void record_without_arguments(void *user_data, const char *format, va_list arguments) {
  for (const char *sign = format; (sign = strchr(sign, '%')); sign += 2) {
    assert_int_equal(sign[1], '%');
  }
  record(user_data, format, arguments);
}

TEST(a_report_is_finished_text) {
  reports seen = {0};
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, record_without_arguments, &seen);
  assert_null(create(MODEL("percent"), options));
  assert_reported(seen, "(100%s%n): this custom operator is not registered");
  assert_int_equal(seen.count, 1);
}

TEST(only_failures_are_reported) {
  reports seen = {0};
  TfLiteInterpreterOptions *options = reporting_to(&seen);
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), options);
  assert_gives(interpreter, 0, 0);
  assert_int_equal(seen.count, 0);
  assert_fails(resize_input(interpreter, 1, 2));
  assert_reported(seen, "there is no input 1");
  assert_fails(resize_input(interpreter, 0, -2));
  assert_reported(seen, "negative");
  assert_fails(TfLiteInterpreterResizeInputTensor(interpreter, 0, NULL, 2));
  assert_fails(resize_input(interpreter, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1));
  assert_gives(interpreter, 0, 0);
  assert_ok(resize_input(interpreter, 0, 3));
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  assert_reported(seen, "must be allocated");
  assert_int_equal(seen.count, 5);
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_client_that_ignores_a_failure_does_not_crash) {
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(NULL, NULL);
  assert_null(interpreter);
  assert_fails(resize_input(interpreter, 0, 1));
  assert_fails(TfLiteInterpreterAllocateTensors(interpreter));
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  assert_fails(TfLiteInterpreterCancel(interpreter));
  assert_fails(TfLiteInterpreterResetVariableTensors(interpreter));
  assert_int_equal(TfLiteInterpreterGetInputTensorCount(interpreter), 0);
  assert_int_equal(TfLiteInterpreterGetSignatureCount(interpreter), 0);
  TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, "any");
  assert_fails(TfLiteSignatureRunnerResizeInputTensor(runner, "x", NULL, 0));
  assert_fails(TfLiteSignatureRunnerAllocateTensors(runner));
  assert_fails(TfLiteSignatureRunnerInvoke(runner));
  assert_null(TfLiteSignatureRunnerGetOutputTensor(runner, "y"));
  TfLiteTensor *input = input_of(interpreter);
  assert_int_equal(TfLiteTensorType(input), kTfLiteNoType);
  assert_int_equal(TfLiteTensorDim(input, 1), -1);
  assert_int_equal(TfLiteTensorByteSize(input), 0);
  assert_true(TfLiteTensorQuantizationParams(input).scale == 0);
  assert_fails(TfLiteTensorCopyFromBuffer(input, "", 0));
  assert_fails(TfLiteTensorCopyToBuffer(output_of(interpreter), (char[1]){0}, 1));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

TEST(positions_out_of_range_and_unallocated_data_are_refused) {
  TfLiteInterpreter *interpreter = create(MODEL("triple"), NULL);
  assert_null(TfLiteInterpreterGetInputTensor(interpreter, 1));
  assert_null(TfLiteInterpreterGetOutputTensor(interpreter, -1));
  assert_null(TfLiteInterpreterGetVariableTensor(interpreter, 0));
  assert_int_equal(TfLiteInterpreterGetOutputTensorIndex(interpreter, 1), -1);
  assert_int_equal(TfLiteTensorDim(input_of(interpreter), 2), -1);
  assert_fails(TfLiteTensorCopyFromBuffer(input_of(interpreter), (float[2]){0}, 8));
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_foreign_delegate_is_refused_unless_falling_back_is_allowed) {
  reports seen = {0};
  TfLiteDelegate foreign = {0};
  TfLiteInterpreterOptions *options = reporting_to(&seen);
  TfLiteInterpreterOptionsAddDelegate(options, &foreign);
  assert_null(create(MODEL("triple"), TfLiteInterpreterOptionsCopy(options)));
  assert_reported(seen, "hosts no delegate");
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options, true);
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), options);
  assert_int_equal(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &foreign),
                   kTfLiteDelegateError);
  assert_int_equal(seen.count, 2);
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 3, 6);
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_builtin_operator_cannot_be_replaced) {
  reports seen = {0};
  TfLiteInterpreterOptions *options = reporting_to(&seen);
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &(TfLiteRegistration){0}, 1, 1);
  assert_null(create(MODEL("triple"), options));
  TfLiteOperator *add = TfLiteOperatorCreate(kTfLiteBuiltinAdd, NULL, 1, NULL);
  options = reporting_to(&seen);
  TfLiteInterpreterOptionsAddOperator(options, add);
  assert_null(create(MODEL("triple"), options));
  assert_reported(seen, "cannot replace a builtin operator");
  assert_int_equal(seen.count, 2);
  TfLiteOperatorDelete(add);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_model_that_cannot_be_read_is_reported),
      cmocka_unit_test(a_report_is_finished_text),
      cmocka_unit_test(only_failures_are_reported),
      cmocka_unit_test(a_client_that_ignores_a_failure_does_not_crash),
      cmocka_unit_test(positions_out_of_range_and_unallocated_data_are_refused),
      cmocka_unit_test(a_foreign_delegate_is_refused_unless_falling_back_is_allowed),
      cmocka_unit_test(a_builtin_operator_cannot_be_replaced),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
