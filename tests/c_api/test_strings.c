/* String tensors, in each of the ways that clients write them. */
#include "client.h"

/* "ab", "" and "c". */
static const struct {
  int32_t count, offsets[4];
  char bytes[4];
} three = {3, {20, 22, 22, 23}, "abc"};
#define THREE_SIZE 23

static void assert_swaps(TfLiteInterpreter *interpreter, const char *first, const char *second) {
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_int_equal(
      TfLiteOpaqueTensorGetStringCount((const TfLiteOpaqueTensor *)output_of(interpreter)), 2);
  assert_string_at(output_of(interpreter), 0, second);
  assert_string_at(output_of(interpreter), 1, first);
}

TEST(through_the_opaque_calls) {
  TfLiteInterpreter *interpreter = allocated(MODEL("strings"), NULL);
  TfLiteOpaqueTensor *input = (TfLiteOpaqueTensor *)input_of(interpreter);
  assert_ok(
      TfLiteOpaqueTensorWriteStrings(input, (const char *[]){"one", "three"}, 2, (int[]){3, 5}));
  assert_swaps(interpreter, "one", "three");
  assert_memory_equal(output_of(interpreter)->data.raw, ((int32_t[]){2, 16, 21, 24}), 16);
  assert_ok(TfLiteOpaqueTensorWriteString(input, "alone", 5));
  assert_fails(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

TEST(by_reallocating) {
  TfLiteInterpreter *interpreter = allocated(MODEL("strings"), NULL);
  assert_ok(resize_input(interpreter, 0, 3));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  assert_ok(TfLiteTensorRealloc(THREE_SIZE, input_of(interpreter)));
  memcpy(TfLiteTensorData(input_of(interpreter)), &three, THREE_SIZE);
  assert_swaps(interpreter, "ab", "");
  TfLiteInterpreterDelete(interpreter);
}

TEST(by_copying_a_block_of_any_size) {
  TfLiteInterpreter *interpreter = allocated(MODEL("strings"), NULL);
  assert_swaps(interpreter, "", "");
  assert_fails(TfLiteTensorCopyFromBuffer(input_of(interpreter), &three, THREE_SIZE - 1));
  assert_ok(TfLiteTensorCopyFromBuffer(input_of(interpreter), &three, THREE_SIZE));
  assert_swaps(interpreter, "ab", "");
  assert_shape(input_of(interpreter), 3);
  TfLiteInterpreterDelete(interpreter);
}

/* As a Go binding does: it frees what the record points to, and lends memory of its own. */
static void lend(TfLiteTensor *tensor, const void *block, size_t size) {
  if (tensor->allocation_type == kTfLiteDynamic) free(tensor->data.raw);
  free(tensor->dims);
  tensor->dims = malloc(sizeof(TfLiteIntArray) + sizeof(int));
  if (!tensor->dims) abort();
  tensor->dims->size = 1;
  tensor->dims->data[0] = 2;
  tensor->data.raw_const = block;
  tensor->bytes = size;
  tensor->allocation_type = kTfLiteMmapRo;
}

TEST(by_replacing_the_records_fields) {
  TfLiteInterpreter *interpreter = allocated(MODEL("strings"), NULL);
  assert_ok(TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor *)input_of(interpreter), "old", 3));
  lend(input_of(interpreter), &three, THREE_SIZE);
  assert_swaps(interpreter, "ab", "");
  TfLiteInterpreterDelete(interpreter);
}

TEST(a_records_quantization_can_be_freed) {
  TfLiteInterpreter *interpreter = allocated(MODEL("quantized"), NULL);
  TfLiteTensor *input = input_of(interpreter);
  TfLiteAffineQuantization *affine = input->quantization.params;
  free(affine->scale);
  free(affine->zero_point);
  free(affine);
  input->quantization = (TfLiteQuantization){kTfLiteNoQuantization, NULL};
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

TEST(malformed_blocks_are_refused) {
  static const int32_t blocks[][4] = {{-1, 0, 0, 0},   {INT32_MAX, 0, 0, 0}, {3, 16, 16, 16},
                                      {2, 16, 16, 17}, {2, 16, 12, 16},      {2, -4, 16, 16}};
  reports seen = {0};
  TfLiteInterpreter *interpreter = allocated(MODEL("strings"), reporting_to(&seen));
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
    lend(input_of(interpreter), blocks[i], sizeof *blocks);
    assert_fails(TfLiteInterpreterInvoke(interpreter));
    assert_reported(seen, "not well-formed strings");
  }
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(through_the_opaque_calls),
      cmocka_unit_test(by_reallocating),
      cmocka_unit_test(by_copying_a_block_of_any_size),
      cmocka_unit_test(by_replacing_the_records_fields),
      cmocka_unit_test(a_records_quantization_can_be_freed),
      cmocka_unit_test(malformed_blocks_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
