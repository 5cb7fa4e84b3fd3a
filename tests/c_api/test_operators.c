/* Custom operators that are given as a `TfLiteOperator`. */
#include "client.h"

typedef struct tally {
  int made, freed;
} tally;

static void *init(void *counts, TfLiteOpaqueContext *context, const char *options, size_t size) {
  assert_true(context && size == 1);
  ((tally *)counts)->made++;
  return (void *)options;
}

static void release(void *counts, TfLiteOpaqueContext *context, void *state) {
  TfLiteOpaqueContextReportError(context, "there is nobody to tell");
  ((tally *)counts)->freed += state != NULL;
}

static TfLiteIntArray *vector_of(int length) {
  TfLiteIntArray *shape = TfLiteIntArrayCreate(1);
  shape->data[0] = length;
  return shape;
}

static TfLiteOpaqueTensor *total_of(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  const int *indices;
  int count;
  assert_ok(TfLiteOpaqueNodeTemporaries(node, &indices, &count));
  return count ? TfLiteOpaqueContextGetOpaqueTensor(context, indices[0]) : NULL;
}

static TfLiteStatus add_total(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  TfLiteOpaqueTensorBuilder *builder =
      TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilderCreate(), kTfLiteFloat32);
  TfLiteOpaqueTensorBuilderSetQuantizationParams(builder, (TfLiteQuantizationParams){2, 1});
  int index;
  assert_fails(TfLiteOpaqueContextAddTensor(context, builder, &index));
  TfLiteOpaqueTensorBuilderSetAllocationType(builder, kTfLiteArenaRwPersistent);
  assert_ok(TfLiteOpaqueContextAddTensor(context, builder, &index));
  TfLiteOpaqueTensorBuilderDelete(builder);
  assert_int_equal(TfLiteOpaqueContextGetNumTensors(context), index + 1);
  assert_ok(TfLiteOpaqueNodeSetTemporaries(node, &index, 1));
  assert_int_equal(TfLiteOpaqueTensorGetQuantizationParams(total_of(context, node)).zero_point, 1);
  return TfLiteOpaqueContextResizeTensor(context, total_of(context, node), vector_of(1));
}

static TfLiteStatus prepare(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  const TfLiteOpaqueTensor *input = TfLiteOpaqueNodeGetInput(context, node, 0);
  TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueTensorNumDims(input), 1);
  if (!total_of(context, node)) TF_LITE_ENSURE_STATUS(add_total(context, node));
  return TfLiteOpaqueContextResizeTensor(context, TfLiteOpaqueNodeGetOutput(context, node, 0),
                                         vector_of(TfLiteOpaqueTensorDim(input, 0)));
}

/* Multiplies by its option, and adds the number of earlier runs. */
static TfLiteStatus invoke(void *counts, TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  const TfLiteOpaqueTensor *input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float *from = TfLiteOpaqueTensorData(input);
  float *to = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  float *runs = TfLiteOpaqueTensorData(total_of(context, node));
  float factor = *(const uint8_t *)TfLiteOpaqueNodeGetUserData(node);
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof *from; i++) {
    to[i] = from[i] * factor + *runs;
  }
  ++*runs;
  return counts ? kTfLiteOk : kTfLiteError;
}

static TfLiteInterpreter *allocated_with(const char *path, TfLiteOperator *op, reports *seen) {
  TfLiteInterpreterOptions *options = reporting_to(seen);
  TfLiteInterpreterOptionsAddOperator(options, op);
  TfLiteInterpreter *interpreter = allocated(path, options);
  TfLiteOperatorDelete(op);
  return interpreter;
}

TEST(functions_get_their_data_and_a_persistent_tensor_lasts) {
  tally counts = {0};
  reports seen = {0};
  TfLiteOperator *op = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Scale", 1, &counts);
  assert_ok(TfLiteOperatorSetInitWithData(op, init));
  assert_ok(TfLiteOperatorSetFreeWithData(op, release));
  TfLiteOperatorSetPrepare(op, prepare);
  assert_ok(TfLiteOperatorSetInvokeWithData(op, invoke));
  TfLiteInterpreter *interpreter = allocated_with(MODEL("custom"), op, &seen);
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 6, 12);
  assert_ok(resize_input(interpreter, 0, 3));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  set_floats(input_of(interpreter), 1, 2, 3);
  assert_gives(interpreter, 10, 16, 22);
  TfLiteInterpreterDelete(interpreter);
  assert_true(counts.made == 2 && counts.freed == 2);
  assert_int_equal(seen.count, 0);
}

static void check_node(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  const int *indices;
  const void *options;
  const char *note;
  int count;
  size_t size;
  assert_int_equal(TfLiteOpaqueNodeNumberOfInputs(node), 3);
  assert_int_equal(TfLiteOpaqueNodeNumberOfOutputs(node), 1);
  assert_null(TfLiteOpaqueNodeGetInput(context, node, 1));
  assert_null(TfLiteOpaqueNodeGetOutput(context, node, 1));
  assert_null(TfLiteOpaqueNodeGetBuiltinData(node));
  assert_ok(TfLiteOpaqueNodeInputs(node, &indices, &count));
  assert_true(count == 3 && indices[2] == TfLiteOpaqueNodeGetInputTensorIndex(node, 2));
  assert_ok(TfLiteOpaqueNodeOutputs(node, &indices, &count));
  assert_true(count == 1 && indices[0] == TfLiteOpaqueNodeGetOutputTensorIndex(node, 0));
  assert_ok(TfLiteOpaqueNodeGetCustomInitialData(node, &options, &count));
  assert_int_equal(count, 1);
  assert_in_range(*(const uint8_t *)options, 2, 3);
  assert_ok(TfLiteOpaqueContextGetSizeOfType(context, kTfLiteComplex64, &size));
  assert_int_equal(size, 8);
  assert_fails(TfLiteOpaqueContextGetSizeOfType(context, kTfLiteString, &size));
  assert_fails(TfLiteOpaqueContextGetMetadata(context, "other", &note, &size));
  assert_ok(TfLiteOpaqueContextGetMetadata(context, "note", &note, &size));
  assert_memory_equal(note, &(float){0.5f}, sizeof(float));
}

static TfLiteStatus inspect(void *visits, TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  check_node(context, node);
  const TfLiteOpaqueTensor *input = TfLiteOpaqueNodeGetInput(context, node, 0);
  if (++*(int *)visits == 1) {
    int32_t number;
    assert_string_equal(TfLiteOpaqueTensorName(input), "x");
    assert_ok(TfLiteOpaqueTensorGetNumDimsSignature(input, &number));
    assert_int_equal(number, 1);
    assert_ok(TfLiteOpaqueTensorGetDimSignature(input, 0, &number));
    assert_int_equal(number, -1);
  }
  assert_int_equal(TfLiteOpaqueTensorGetAllocationType(input), kTfLiteArenaRw);
  assert_int_equal(TfLiteOpaqueTensorGetQuantization(input).type, kTfLiteNoQuantization);
  assert_false(TfLiteOpaqueTensorIsVariable(input));
  return kTfLiteOk;
}

static TfLiteStatus pass_on(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  float values[2];
  TfLiteOpaqueTensor *output = TfLiteOpaqueNodeGetOutput(context, node, 0);
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueTensorCopyToBuffer(TfLiteOpaqueNodeGetInput(context, node, 0),
                                                       values, sizeof values));
  TfLiteOpaqueTensorSetAllocationTypeToDynamic(output);
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextResizeTensor(context, output, vector_of(2)));
  return TfLiteOpaqueTensorCopyFromBuffer(output, values, sizeof values);
}

TEST(the_accessors_describe_the_operator_and_its_node) {
  int visits = 0;
  TfLiteOperator *op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 1, &visits);
  assert_int_equal(TfLiteOperatorGetBuiltInCode(op), kTfLiteBuiltinCustom);
  assert_string_equal(TfLiteOperatorGetCustomName(op), "Scale");
  assert_int_equal(TfLiteOperatorGetVersion(op), 1);
  assert_ptr_equal(TfLiteOperatorGetUserData(op), &visits);
  assert_fails(TfLiteOperatorSetAsyncKernelWithData(op, NULL));
  assert_ok(TfLiteOperatorSetPrepareWithData(op, inspect));
  TfLiteOperatorSetInvoke(op, pass_on);
  reports seen = {0};
  TfLiteInterpreter *interpreter = allocated_with(MODEL("custom"), op, &seen);
  assert_int_equal(visits, 2);
  set_floats(input_of(interpreter), 1, 2);
  assert_gives(interpreter, 1, 2);
  TfLiteInterpreterDelete(interpreter);
}

static void *init_word(TfLiteOpaqueContext *context, const char *options, size_t size) {
  return context && size ? strdup(options[0] == 2 ? "two" : "three") : NULL;
}

static void free_word(TfLiteOpaqueContext *context, void *state) {
  (void)context;
  free(state);
}

/* Gives its input's strings, and then its own. */
static TfLiteStatus append(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node) {
  const TfLiteOpaqueTensor *input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const char *strings[4];
  int sizes[4], count = TfLiteOpaqueTensorGetStringCount(input);
  TF_LITE_OPAQUE_ENSURE(context, count < 4);
  for (int i = 0; i < count; i++)
    assert_ok(TfLiteOpaqueTensorGetString(input, i, &strings[i], &sizes[i]));
  strings[count] = TfLiteOpaqueNodeGetUserData(node);
  sizes[count] = (int)strlen(strings[count]);
  return TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueNodeGetOutput(context, node, 0), strings,
                                        count + 1, sizes);
}

TEST(strings_pass_through_an_operator) {
  TfLiteOperator *op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 1, NULL);
  TfLiteOperatorSetInit(op, init_word);
  TfLiteOperatorSetFree(op, free_word);
  TfLiteOperatorSetInvoke(op, append);
  reports seen = {0};
  TfLiteInterpreter *interpreter = allocated_with(MODEL("custom_strings"), op, &seen);
  const char *words[] = {"one", "first"};
  for (int i = 0; i < 2; i++) {
    assert_ok(TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor *)input_of(interpreter), words[i],
                                            (int)strlen(words[i])));
    assert_ok(TfLiteInterpreterInvoke(interpreter));
    assert_shape(output_of(interpreter), 3);
    assert_string_at(output_of(interpreter), 0, words[i]);
    assert_string_at(output_of(interpreter), 1, "two");
    assert_string_at(output_of(interpreter), 2, "three");
  }
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_get_their_data_and_a_persistent_tensor_lasts),
      cmocka_unit_test(the_accessors_describe_the_operator_and_its_node),
      cmocka_unit_test(strings_pass_through_an_operator),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
