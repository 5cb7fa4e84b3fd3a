#include "client.h"

static TfLiteTensor *named(TfLiteSignatureRunner *runner, const char *name) {
  return TfLiteSignatureRunnerGetInputTensor(runner, name);
}

TEST(keys_are_in_the_files_order_and_names_are_sorted) {
  reports seen = {0};
  TfLiteInterpreter *interpreter = create(MODEL("signatures"), reporting_to(&seen));
  assert_int_equal(TfLiteInterpreterGetSignatureCount(interpreter), 2);
  assert_string_equal(TfLiteInterpreterGetSignatureKey(interpreter, 1), "multiply");
  assert_null(TfLiteInterpreterGetSignatureKey(interpreter, 2));
  assert_null(TfLiteInterpreterGetSignatureRunner(interpreter, "divide"));
  TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, "multiply");
  assert_int_equal(TfLiteSignatureRunnerGetInputCount(runner), 2);
  assert_int_equal(TfLiteSignatureRunnerGetOutputCount(runner), 1);
  assert_string_equal(TfLiteSignatureRunnerGetInputName(runner, 0), "x");
  assert_string_equal(TfLiteSignatureRunnerGetInputName(runner, 1), "y");
  assert_string_equal(TfLiteSignatureRunnerGetOutputName(runner, 0), "z");
  assert_null(TfLiteSignatureRunnerGetOutputName(runner, 1));
  assert_null(named(runner, "z"));
  assert_reported(seen, "z");
  TfLiteInterpreterDelete(interpreter);
  TfLiteSignatureRunnerDelete(runner);
}

TEST(each_signature_has_its_own_tensors_and_the_first_shares_the_interpreters) {
  TfLiteInterpreter *interpreter = create(MODEL("signatures"), NULL);
  TfLiteSignatureRunner *subtract = TfLiteInterpreterGetSignatureRunner(interpreter, "subtract");
  TfLiteSignatureRunner *multiply = TfLiteInterpreterGetSignatureRunner(interpreter, "multiply");
  assert_ptr_equal(named(subtract, "y"), input_of(interpreter));
  assert_ok(TfLiteSignatureRunnerAllocateTensors(subtract));
  set_floats(named(subtract, "x"), 5, 7);
  set_floats(named(subtract, "y"), 1, 2);
  assert_ok(TfLiteSignatureRunnerResizeInputTensor(multiply, "x", (int[]){2, 2}, 2));
  assert_fails(TfLiteSignatureRunnerInvoke(multiply));
  assert_ok(TfLiteSignatureRunnerAllocateTensors(multiply));
  set_floats(named(multiply, "x"), 1, 2, 3, 4);
  set_floats(named(multiply, "y"), 10, 100);
  assert_ok(TfLiteSignatureRunnerInvoke(multiply));
  assert_gives(interpreter, 4, 5);
  assert_floats(TfLiteSignatureRunnerGetOutputTensor(multiply, "z"), 10, 200, 30, 400);
  TfLiteSignatureRunnerDelete(subtract);
  TfLiteSignatureRunnerDelete(multiply);
  TfLiteInterpreterDelete(interpreter);
}

TEST(only_open_dimensions_can_be_resized) {
  reports seen = {0};
  TfLiteInterpreter *interpreter = create(MODEL("signatures"), reporting_to(&seen));
  TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  assert_ptr_equal(named(runner, "y"), input_of(interpreter));
  assert_fails(TfLiteSignatureRunnerResizeInputTensor(runner, "x", (int[]){1, 3}, 2));
  assert_reported(seen, "dimension 1 of input 'x' is fixed at 2");
  assert_fails(TfLiteSignatureRunnerResizeInputTensor(runner, "x", (int[]){2}, 1));
  assert_fails(TfLiteSignatureRunnerResizeInputTensor(runner, "w", (int[]){1, 2}, 2));
  assert_shape(named(runner, "x"), 1, 2);
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

TEST(no_key_means_the_signature_of_the_main_subgraph) {
  TfLiteInterpreter *interpreter = create(MODEL("main_signature_last"), NULL);
  assert_string_equal(TfLiteInterpreterGetSignatureKey(interpreter, 0), "multiply");
  TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  assert_ptr_equal(named(runner, "y"), input_of(interpreter));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_model_without_signatures_gets_a_placeholder) {
  TfLiteInterpreter *interpreter = create(MODEL("triple"), NULL);
  assert_null(TfLiteInterpreterGetSignatureRunner(interpreter, "serving_default"));
  TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  assert_ok(TfLiteSignatureRunnerAllocateTensors(runner));
  set_floats(named(runner, "x"), 1, 2);
  assert_ok(TfLiteSignatureRunnerInvoke(runner));
  assert_floats(TfLiteSignatureRunnerGetOutputTensor(runner, "output0"), 3, 6);
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keys_are_in_the_files_order_and_names_are_sorted),
      cmocka_unit_test(each_signature_has_its_own_tensors_and_the_first_shares_the_interpreters),
      cmocka_unit_test(only_open_dimensions_can_be_resized),
      cmocka_unit_test(no_key_means_the_signature_of_the_main_subgraph),
      cmocka_unit_test(a_model_without_signatures_gets_a_placeholder),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
