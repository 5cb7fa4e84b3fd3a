/* Models, interpreters and tensors, as language bindings use them. */
#include "client.h"

TEST(versions_start_with_three_numbers) {
  int length = 0;
  sscanf(TfLiteVersion(), "%*u.%*u.%*u%n", &length);
  assert_int_equal(length, strlen("2.17.1"));
  assert_string_equal(TfLiteExtensionApisVersion(), TfLiteVersion());
  assert_int_equal(TfLiteSchemaVersion(), 3);
}

TEST(tensors_are_described_before_allocation_and_have_no_data) {
  TfLiteInterpreter *interpreter = create(MODEL("triple"), TfLiteInterpreterOptionsCreate());
  TfLiteTensor *input = input_of(interpreter);
  assert_int_equal(TfLiteInterpreterGetInputTensorCount(interpreter), 1);
  assert_int_equal(TfLiteInterpreterGetOutputTensorCount(interpreter), 1);
  assert_int_equal(TfLiteTensorType(input), kTfLiteFloat32);
  assert_int_equal(TfLiteTensorNumDims(input), 2);
  assert_int_equal(TfLiteTensorDim(input, 1), 2);
  assert_int_equal(TfLiteTensorByteSize(input), 8);
  assert_true(TfLiteIntArrayEqualsArray(input->dims_signature, 2, (int[]){-1, 2}));
  assert_string_equal(TfLiteTensorName(input), "x");
  assert_string_equal(TfLiteTensorName(output_of(interpreter)), "");
  assert_null(TfLiteTensorData(input));
  assert_null(TfLiteTensorData(output_of(interpreter)));
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

TEST(indices_are_the_files) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  assert_int_equal(TfLiteInterpreterInputTensorIndices(interpreter)[0], 0);
  assert_int_equal(TfLiteInterpreterOutputTensorIndices(interpreter)[0], 2);
  assert_int_equal(TfLiteInterpreterGetInputTensorIndex(interpreter, 0), 0);
  assert_int_equal(TfLiteInterpreterGetOutputTensorIndex(interpreter, 0), 2);
  assert_ptr_equal(TfLiteInterpreterGetTensor(interpreter, 2), output_of(interpreter));
  assert_shape(TfLiteInterpreterGetTensor(interpreter, 1), 1, 2);
  assert_null(TfLiteInterpreterGetTensor(interpreter, 3));
  assert_null(TfLiteInterpreterGetTensor(interpreter, -1));
  TfLiteInterpreterDelete(interpreter);
}

TEST(an_intermediate_tensor_cannot_be_read) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  assert_gives(interpreter, 0, 0);
  assert_fails(
      TfLiteTensorCopyToBuffer(TfLiteInterpreterGetTensor(interpreter, 1), (float[2]){0}, 8));
  TfLiteInterpreterDelete(interpreter);
}

TEST(handles_outlast_resizes) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  TfLiteTensor *input = input_of(interpreter);
  const TfLiteTensor *output = output_of(interpreter);
  set_floats(input, 1, 2);
  assert_gives(interpreter, 3, 6);
  assert_ok(resize_input(interpreter, 0, 2, 1, 2));
  assert_shape(input, 2, 1, 2);
  assert_null(TfLiteTensorData(input));
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_shape(output, 2, 1, 2);
  set_floats(input, 1, 2, 3, 4);
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_floats(output, 3, 6, 9, 12);
  assert_fails(TfLiteTensorCopyFromBuffer(input, (float[5]){0}, 20));
  assert_fails(TfLiteTensorCopyToBuffer(output, (float[3]){0}, 12));
  TfLiteInterpreterDelete(interpreter);
}

TEST(resizing_to_the_same_shape_on_every_run_keeps_pointers_and_data) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  float *input = TfLiteTensorData(input_of(interpreter));
  float *output = TfLiteTensorData(output_of(interpreter));
  assert_int_equal(((uintptr_t)input | (uintptr_t)output) % 64, 0);
  for (int i = 1; i < 4; i++) {
    input[0] = input[1] = (float)i;
    assert_ok(resize_input(interpreter, 0, 1, 2));
    assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
    assert_ok(TfLiteInterpreterInvoke(interpreter));
    assert_true(output[1] == 3.0f * (float)i);
    output[1] = -1;
  }
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_placeholder_shape_fails_only_when_allocated) {
  TfLiteInterpreter *interpreter = create(MODEL("placeholder"), NULL);
  assert_fails(TfLiteInterpreterAllocateTensors(interpreter));
  assert_ok(resize_input(interpreter, 0, 4));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_shape(output_of(interpreter), 2, 2);
  TfLiteInterpreterDelete(interpreter);
}

TEST(quantization_is_given_in_both_forms) {
  TfLiteInterpreter *interpreter = allocated(MODEL("quantized"), NULL);
  TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(input_of(interpreter));
  assert_true(params.scale == 0.5f && params.zero_point == -3);
  assert_int_equal(TfLiteTensorType(input_of(interpreter)), kTfLiteInt8);
  assert_string_equal(TfLiteTypeGetName(output_of(interpreter)->type), "UINT8");
  assert_ok(TfLiteTensorCopyFromBuffer(input_of(interpreter), (int8_t[]){-3, 7}, 2));
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_holds(output_of(interpreter), uint8_t, 100, 120);

  const TfLiteTensor *columns = TfLiteInterpreterGetOutputTensor(interpreter, 1);
  const TfLiteAffineQuantization *affine = columns->quantization.params;
  assert_int_equal(columns->quantization.type, kTfLiteAffineQuantization);
  assert_true(columns->params.scale == 0 && affine->quantized_dimension == 1);
  assert_true(affine->scale->size == 2 && affine->scale->data[1] == 0.25f);
  assert_true(TfLiteIntArrayEqualsArray(affine->zero_point, 2, (int[]){3, 4}));
  TfLiteInterpreterDelete(interpreter);
}

TEST(even_a_constant_output_is_writable) {
  TfLiteInterpreter *interpreter = allocated(MODEL("quantized"), NULL);
  const TfLiteTensor *constant = TfLiteInterpreterGetOutputTensor(interpreter, 1);
  assert_holds(constant, int8_t, 1, 2);
  constant->data.int8[0] = 9;
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_holds(constant, int8_t, 1, 2);
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_weight_can_be_read_but_not_written) {
  TfLiteInterpreter *interpreter = allocated(MODEL("dense"), NULL);
  TfLiteTensor *weights = TfLiteInterpreterGetTensor(interpreter, 1);
  assert_true(weights->allocation_type == kTfLiteMmapRo && weights->data.f[40000] == 1);
  assert_fails(TfLiteTensorCopyFromBuffer(weights, weights->data.f, weights->bytes));
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_shape_that_depends_on_data_follows_each_run) {
  TfLiteInterpreter *interpreter = allocated(MODEL("where"), NULL);
  const TfLiteTensor *output = output_of(interpreter);
  set_floats(input_of(interpreter), 0, 0, 0);
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_shape(output, 0, 1);
  set_floats(input_of(interpreter), 5, 0, 5);
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_holds(output, int64_t, 0, 2);
  TfLiteInterpreterDelete(interpreter);
}

TEST(the_pointer_to_a_result_of_a_loop_lasts) {
  TfLiteInterpreter *interpreter = allocated(MODEL("loop"), NULL);
  const float *output = TfLiteTensorData(output_of(interpreter));
  set_floats(input_of(interpreter), 3);
  assert_gives(interpreter, -3);
  assert_ptr_equal(output, TfLiteTensorData(output_of(interpreter)));
  TfLiteInterpreterDelete(interpreter);
}

TEST(tensors_can_be_pointed_at_the_clients_buffers) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  float input[2] = {1, 2}, output[2] = {0};
  input_of(interpreter)->data.f = input;
  ((TfLiteTensor *)output_of(interpreter))->data.f = output;
  assert_gives(interpreter, 3, 6);
  input[1] = 5;
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_true(output[1] == 15);
  TfLiteInterpreterDelete(interpreter);
}

TEST(variable_tensors_are_reset_on_request_and_by_a_new_allocation) {
  TfLiteInterpreter *interpreter = allocated(MODEL("recurrent"), NULL);
  assert_int_equal(TfLiteInterpreterGetVariableTensorCount(interpreter), 1);
  TfLiteTensor *state = TfLiteInterpreterGetVariableTensor(interpreter, 0);
  assert_true(state->is_variable);
  set_floats(state, 10);
  set_floats(input_of(interpreter), 2);
  assert_gives(interpreter, 12);
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_floats(state, 12);
  assert_ok(TfLiteInterpreterResetVariableTensors(interpreter));
  set_floats(input_of(interpreter), 2);
  assert_gives(interpreter, 2);
  assert_ok(resize_input(interpreter, 1, 3));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_floats(state, 0);
  TfLiteInterpreterDelete(interpreter);
}

TEST(resource_variables_carry_over_until_a_reset) {
  TfLiteInterpreter *interpreter = allocated(MODEL("resource"), NULL);
  set_floats(input_of(interpreter), 1);
  assert_gives(interpreter, 11);
  assert_gives(interpreter, 12);
  assert_ok(TfLiteInterpreterResetVariableTensors(interpreter));
  assert_gives(interpreter, 11);
  TfLiteInterpreterDelete(interpreter);
}

TEST(the_models_bytes_can_go_first) {
  char *bytes = malloc(4096);
  FILE *file = fopen(MODEL("quantized"), "rb");
  if (!bytes || !file) abort();
  size_t size = fread(bytes, 1, 4096, file);
  fclose(file);
  TfLiteModel *model = TfLiteModelCreate(bytes, size);
  memset(bytes, 0, size);
  free(bytes);
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, NULL);
  TfLiteModelDelete(model);
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_holds(TfLiteInterpreterGetOutputTensor(interpreter, 1), int8_t, 1, 2);
  TfLiteInterpreterDelete(interpreter);
}

TEST(integer_arrays) {
  TfLiteIntArray *array = TfLiteIntArrayCreate(2);
  array->data[0] = array->data[1] = 4;
  TfLiteIntArray *copy = TfLiteIntArrayCopy(array);
  assert_true(TfLiteIntArrayEqual(array, copy) && TfLiteIntArrayEqual(NULL, NULL));
  copy->data[1] = 5;
  assert_false(TfLiteIntArrayEqual(array, copy) || TfLiteIntArrayEqual(array, NULL));
  assert_false(TfLiteIntArrayEqualsArray(array, 1, array->data));
  assert_int_equal(TfLiteIntArrayGetSizeInBytes(2), 12);
  TfLiteIntArrayFree(copy);
  free(array);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(versions_start_with_three_numbers),
      cmocka_unit_test(tensors_are_described_before_allocation_and_have_no_data),
      cmocka_unit_test(indices_are_the_files),
      cmocka_unit_test(an_intermediate_tensor_cannot_be_read),
      cmocka_unit_test(handles_outlast_resizes),
      cmocka_unit_test(resizing_to_the_same_shape_on_every_run_keeps_pointers_and_data),
      cmocka_unit_test(a_placeholder_shape_fails_only_when_allocated),
      cmocka_unit_test(quantization_is_given_in_both_forms),
      cmocka_unit_test(even_a_constant_output_is_writable),
      cmocka_unit_test(a_weight_can_be_read_but_not_written),
      cmocka_unit_test(a_shape_that_depends_on_data_follows_each_run),
      cmocka_unit_test(the_pointer_to_a_result_of_a_loop_lasts),
      cmocka_unit_test(tensors_can_be_pointed_at_the_clients_buffers),
      cmocka_unit_test(variable_tensors_are_reset_on_request_and_by_a_new_allocation),
      cmocka_unit_test(resource_variables_carry_over_until_a_reset),
      cmocka_unit_test(the_models_bytes_can_go_first),
      cmocka_unit_test(integer_arrays),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
