/* The client's own buffers, records and delegates. */
#include "client.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"

static TfLiteStatus place(TfLiteInterpreter *interpreter, int index, void *data, size_t bytes) {
  TfLiteCustomAllocation allocation = {data, bytes};
  return TfLiteInterpreterSetCustomAllocationForTensor(interpreter, index, &allocation, 0);
}

TEST(a_run_uses_custom_allocations_across_resizes_and_delegates) {
  _Alignas(64) float in[16] = {1, 2, 3, 4}, out[16] = {0}, other[16] = {5, 6, 7, 8};
  TfLiteInterpreter *interpreter = create(MODEL("triple"), NULL);
  assert_ok(place(interpreter, 0, in, sizeof in));
  assert_ok(place(interpreter, 2, out, sizeof out));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate(NULL);
  assert_ok(TfLiteInterpreterModifyGraphWithDelegate(interpreter, delegate));
  assert_gives(interpreter, 3, 6);
  assert_ptr_equal(input_of(interpreter)->data.f, in);
  assert_ptr_equal(output_of(interpreter)->data.f, out);
  assert_int_equal(output_of(interpreter)->allocation_type, kTfLiteCustom);
  assert_ok(resize_input(interpreter, 0, 2, 2));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_gives(interpreter, 3, 6, 9, 12);
  assert_ok(place(interpreter, 0, other, sizeof other));
  assert_gives(interpreter, 15, 18, 21, 24);
  assert_true(out[3] == 24);
  TfLiteInterpreterDelete(interpreter);
  TfLiteXNNPackDelegateDelete(delegate);
}

TEST(a_bad_custom_allocation_is_reported) {
  _Alignas(64) float buffer[16] = {0};
  for (int index = 0; index <= 2; index += 2) {
    reports seen = {0};
    TfLiteInterpreter *interpreter = allocated(MODEL("triple"), reporting_to(&seen));
    assert_fails(place(interpreter, index, buffer + 1, 8));
    assert_reported(seen, "aligned");
    assert_fails(place(interpreter, 1, buffer, 8));
    assert_reported(seen, "not a numeric input or output");
    assert_ok(place(interpreter, index, buffer, 4));
    assert_fails(TfLiteInterpreterAllocateTensors(interpreter));
    assert_fails(TfLiteInterpreterInvoke(interpreter));
    assert_ok(place(interpreter, index, buffer, 8));
    assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
    set_floats(input_of(interpreter), 1, 2);
    assert_gives(interpreter, 3, 6);
    TfLiteInterpreterDelete(interpreter);
  }
}

TEST(foreign_delegates_and_resolvers_are_reported) {
  reports seen = {0};
  TfLiteOpaqueDelegate *delegate =
      TfLiteOpaqueDelegateCreate(&(TfLiteOpaqueDelegateBuilder){.data = &seen});
  assert_ptr_equal(TfLiteOpaqueDelegateGetData(delegate), &seen);
  TfLiteInterpreterOptions *options = reporting_to(&seen);
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  assert_null(create(MODEL("triple"), options));
  assert_reported(seen, "hosts no delegate");
  TfLiteOpaqueDelegateDelete(delegate);

  TfLiteExternalDelegateOptions external = TfLiteExternalDelegateOptionsDefault("libvx.so");
  assert_ok(external.insert(&external, "key", "value"));
  assert_null(TfLiteExternalDelegateCreate(&external));

  options = reporting_to(&seen);
  TfLiteInterpreterOptionsSetOpResolver(options, NULL, NULL, NULL);
  assert_null(create(MODEL("triple"), options));
  assert_reported(seen, "resolver");
}

TEST(a_client_can_make_copy_and_free_its_own_records) {
  TfLiteInterpreter *interpreter = allocated(MODEL("triple"), NULL);
  set_floats(input_of(interpreter), 1, 2);
  TfLiteTensor own = {0};
  TfLiteTensorReset(kTfLiteInt8, "own", TfLiteIntArrayCreate(0), own.params, NULL, 0,
                    kTfLiteDynamic, NULL, false, &own);
  assert_fails(TfLiteTensorCopy(input_of(interpreter), &own));
  assert_ok(TfLiteTensorResizeMaybeCopy(8, &own, false));
  assert_ok(TfLiteTensorCopy(input_of(interpreter), &own));
  assert_floats(&own, 1, 2);
  assert_shape(&own, 1, 2);
  assert_int_equal(TfLiteTensorGetShapeKnownStep(&own), kTfLiteRunStepEval);
  assert_int_equal(TfLiteTensorGetShapeKnownStep(input_of(interpreter)), kTfLiteRunStepPrepare);
  assert_int_equal(TfLiteTensorGetDimsSignature(input_of(interpreter))->data[0], -1);
  TfLiteTensorFree(&own);
  assert_null(own.dims);
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_run_uses_custom_allocations_across_resizes_and_delegates),
      cmocka_unit_test(a_bad_custom_allocation_is_reported),
      cmocka_unit_test(foreign_delegates_and_resolvers_are_reported),
      cmocka_unit_test(a_client_can_make_copy_and_free_its_own_records),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
