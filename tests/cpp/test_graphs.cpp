// Custom operators, the helpers for their kernels, and graphs that are built by hand.
#include "client.h"
#include "tflite/builtin_op_data.h"
#include "tflite/kernels/builtin_op_kernels.h"
#include "tflite/kernels/internal/tensor.h"
#include "tflite/kernels/kernel_util.h"
#include "tflite/kernels/padding.h"

using namespace tflite;

static const TfLiteQuantizationParams kUnquantized = {};

// ---- Custom operators ----

// It multiplies by the first byte of its options.
static TfLiteRegistration Scale() {
  TfLiteRegistration scale{};
  scale.init = [](TfLiteContext *, const char *options, size_t) -> void * {
    return new float(options[0]);
  };
  scale.free = [](TfLiteContext *, void *factor) { delete static_cast<float *>(factor); };
  scale.prepare = [](TfLiteContext *context, TfLiteNode *node) {
    const TfLiteTensor *input;
    TfLiteTensor *output;
    TF_LITE_ENSURE_OK(context, GetInputSafe(context, node, 0, &input));
    TF_LITE_ENSURE_OK(context, GetOutputSafe(context, node, 0, &output));
    TF_LITE_ENSURE(context, !GetOptionalInputTensor(context, node, 1));
    return context->ResizeTensor(context, output, TfLiteIntArrayCopy(input->dims));
  };
  scale.invoke = [](TfLiteContext *context, TfLiteNode *node) {
    const TfLiteTensor *input = GetInput(context, node, 0);
    TfLiteTensor *output = GetOutput(context, node, 0);
    float factor = *static_cast<float *>(node->user_data);
    for (int i = 0; i < MatchingFlatSize(GetTensorShape(input), GetTensorShape(output)); i++) {
      GetTensorData<float>(output)[i] = GetTensorData<float>(input)[i] * factor;
    }
    return kTfLiteOk;
  };
  return scale;
}

template <class Base = Resolver>
static Base With(const char *name, const TfLiteRegistration &registration) {
  MutableOpResolver own;
  own.AddCustom(std::string(name).c_str(), &registration, 0, 2);
  Base all;
  all.AddAll(own);
  return all;
}

TEST(a_custom_operator_runs_and_survives_settings) {
  Client client("custom", With("Scale", Scale()));
  assert_ok(client->AllocateTensors());
  client->SetAllowFp16PrecisionForFp32(true);
  assert_gives(client, Floats({1, 2}), 6, 12);
  assert_ok(client->SetNumThreads(2));
  assert_ok(client->ResizeInputTensor(0, {3}));
  assert_gives(client, Floats({1, 2, 3}), 6, 12, 18);
  const auto &[node, registration] = *client->node_and_registration(1);
  assert_string_equal(registration.custom_name, "Scale");
  assert_int_equal(*static_cast<const char *>(node.custom_initial_data), 3);
  assert_int_equal(node.inputs->data[1], kTfLiteOptionalTensor);
}

TEST(an_output_can_be_dynamic) {
  TfLiteRegistration positives{};
  positives.prepare = [](TfLiteContext *context, TfLiteNode *node) {
    SetTensorToDynamic(GetOutput(context, node, 0));
    return kTfLiteOk;
  };
  positives.invoke = [](TfLiteContext *context, TfLiteNode *node) {
    Floats kept = ValuesOf<float>(GetInput(context, node, 0));
    kept.erase(std::remove(kept.begin(), kept.end(), 0), kept.end());
    TfLiteIntArray *shape = TfLiteIntArrayCreate(1);
    shape->data[0] = static_cast<int>(kept.size());
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, GetOutput(context, node, 0), shape));
    Fill(GetOutput(context, node, 0), kept);
    return kTfLiteOk;
  };
  Client client("custom", With("Scale", positives));
  assert_gives(client, Floats({0, 2}), 2);
  assert_gives(client, Floats({3, 2}), 3, 2);
}

TEST(a_missing_operand_is_reported) {
  TfLiteRegistration needy = Scale();
  needy.prepare = [](TfLiteContext *context, TfLiteNode *node) {
    const TfLiteTensor *input;
    return GetInputSafe(context, node, 3, &input);
  };
  Client client("custom", With("Scale", needy));
  assert_refused(client, client->AllocateTensors(), "no input 3");
}

TEST(mediapipes_convolution_is_the_programs_only_without_xnnpack) {
  TfLiteRegistration failing{};
  failing.invoke = [](TfLiteContext *, TfLiteNode *) { return kTfLiteError; };
  const char *name = "Convolution2DTransposeBias";
  assert_gives(Client("upsample", With(name, failing)), Floats{3}, 13, 16, 19, 22);
  Client own("upsample",
             With<ops::builtin::BuiltinOpResolverWithoutDefaultDelegates>(name, failing));
  assert_ok(own->AllocateTensors());
  assert_refused(own, own->Invoke(), name);
}

TEST(a_builtin_cannot_be_replaced) {
  TfLiteRegistration scale = Scale();
  MutableOpResolver resolver;
  resolver.AddBuiltin(BuiltinOperator_MUL, &scale);  // which the model does not use
  resolver.AddBuiltin(BuiltinOperator_ADD, ops::builtin::Register_ADD(), 1, 4);
  assert_gives(Client("triple", resolver), Floats({1, 2}), 3, 6);
  for (const TfLiteRegistration *other : {&scale, ops::builtin::Register_SUB()}) {
    resolver.AddBuiltin(BuiltinOperator_ADD, other, 1, 4);
    Client client("triple", resolver);
    assert_null(client.interpreter.get());
    assert_reported(client.reports, "another kernel for ADD");
  }
}

static void Ignore(TfLiteContext *, const char *, ...) {}

TEST(windows_and_shapes) {
  int height, width;
  TfLitePaddingValues same =
      ComputePaddingHeightWidth(2, 1, 1, 2, 6, 5, 3, 3, kTfLitePaddingSame, &height, &width);
  assert_true(height == 3 && same.height == 0 && same.height_offset == 1);
  assert_true(width == 5 && same.width == 2 && same.width_offset == 0);
  assert_int_equal(ComputeOutSize(kTfLitePaddingValid, 8, 3, 2), 3);
  assert_int_equal(ComputeOutSize(kTfLitePaddingValid, 2, 5, 1), 0);
  assert_int_equal(Offset(RuntimeShape::ExtendedShape(4, {3, 4, 5}), 0, 1, 2, 3), 33);

  Client client;
  client->AddTensors(3);
  client->SetTensorParametersReadWrite(0, kTfLiteFloat32, "", {3, 1}, kUnquantized);
  client->SetTensorParametersReadWrite(1, kTfLiteFloat32, "", {2, 1, 4}, kUnquantized);
  client->SetTensorParametersReadWrite(2, kTfLiteFloat32, "", {3}, kUnquantized);
  TfLiteContext context{};
  context.ReportError = Ignore;
  TfLiteIntArray *shape;
  assert_ok(CalculateShapeForBroadcast(&context, client->tensor(0), client->tensor(1), &shape));
  assert_true(ListOf(shape) == Ints({2, 3, 4}));
  TfLiteIntArrayFree(shape);
  assert_true(CalculateShapeForBroadcast(&context, client->tensor(2), client->tensor(1), &shape));
}

// ---- Graphs that are built by hand ----

template <class Params>
static void *OnHeap(const Params &params) {
  return std::memcpy(std::malloc(sizeof params), &params, sizeof params);
}

TEST(a_picture_is_resized_to_a_size_that_is_an_input) {
  Client client;
  int first = -1;
  assert_ok(client->AddTensors(2));
  assert_ok(client->AddTensors(2, &first));  // the last stays unused
  assert_int_equal(first, 2);
  assert_ok(client->SetInputs({0, 1}));
  assert_ok(client->SetOutputs({2}));
  const TfLiteQuantizationParams rubbish = {-7, 123456};
  assert_ok(client->SetTensorParametersReadWrite(0, kTfLiteFloat32, "x", {1, 1, 2, 1}, rubbish));
  assert_ok(client->SetTensorParametersReadWrite(1, kTfLiteInt32, "size", {2}, rubbish));
  assert_ok(client->SetTensorParametersReadWrite(2, kTfLiteFloat32, "y", {1, 1, 1, 1}, rubbish));
  const TfLiteTensor *early = client->tensor(2);
  assert_ok(client->AddNodeWithParameters({0, 1}, {2}, nullptr, 0,
                                          OnHeap(TfLiteResizeBilinearParams{true, false}),
                                          Resolver().FindOp(BuiltinOperator_RESIZE_BILINEAR, 1)));
  assert_ok(client->AllocateTensors());
  client->typed_tensor<int>(1)[0] = 1;
  client->typed_tensor<int>(1)[1] = 5;
  assert_gives(client, Floats({0, 8}), 0, 2, 4, 6, 8);
  assert_true(ValuesOf<float>(early) == Floats({0, 2, 4, 6, 8}));
  assert_int_equal(client->tensor(3)->type, kTfLiteNoType);
}

TEST(a_graph_can_have_constants_and_kernels_and_grow_after_a_run) {
  static const float offsets[] = {-5, 5};
  const auto *bytes = reinterpret_cast<const char *>(offsets);
  Client client;
  client->AddTensors(5);
  for (int index : {0, 2, 3, 4}) {
    client->SetTensorParametersReadWrite(index, kTfLiteFloat32, nullptr, {2}, kUnquantized);
  }
  assert_refused(
      client,
      client->SetTensorParametersReadOnly(1, kTfLiteFloat32, "", {2}, kUnquantized, bytes, 4),
      "needs 8 bytes");
  assert_ok(
      client->SetTensorParametersReadOnly(1, kTfLiteFloat32, "", {2}, kUnquantized, bytes, 8));
  client->SetInputs({0});
  client->SetOutputs({2});
  assert_ok(client->AddNodeWithParameters({0, 1}, {2}, nullptr, 0,
                                          OnHeap(TfLiteAddParams{kTfLiteActRelu, false}),
                                          ops::builtin::Register_ADD()));
  assert_gives(client, Floats({1, 2}), 0, 7);

  TfLiteRegistration scale = Scale();
  int node = -1;
  assert_ok(client->AddNodeWithParameters({2}, {3}, "\2", 1, nullptr, &scale));
  assert_ok(client->AddNodeWithParameters({3}, {4}, "\5", 1, nullptr, &scale, &node));
  assert_int_equal(node, 2);
  assert_ok(client->ResizeInputTensor(0, {2, 1}));
  client->SetOutputs({4});
  assert_gives(client, Floats({1, 6}), 0, 60, 10, 110);
}

TEST(quantization_and_variables_by_hand) {
  Client client;
  client->AddTensors(4);
  client->SetTensorParametersReadWrite(0, kTfLiteFloat32, "x", {1}, kUnquantized);
  client->SetTensorParametersReadWrite(1, kTfLiteFloat32, "state", {1}, kUnquantized, true);
  client->SetTensorParametersReadWrite(2, kTfLiteFloat32, "sum", {1}, kUnquantized);
  client->SetTensorParametersReadWrite(3, kTfLiteInt8, "y", {1}, TfLiteQuantizationParams{0.5f, 3});
  assert_ok(client->SetVariables({1}));
  TfLiteRegistration accumulate{};
  accumulate.invoke = [](TfLiteContext *context, TfLiteNode *node) {
    float *total = GetVariableInput(context, node, 1)->data.f;
    *GetOutput(context, node, 0)->data.f = *total += *GetInput(context, node, 0)->data.f;
    return kTfLiteOk;
  };
  client->AddNodeWithParameters({0, 1}, {2}, nullptr, 0, nullptr, &accumulate);
  client->AddNodeWithParameters({2}, {3}, nullptr, 0, nullptr, ops::builtin::Register_QUANTIZE());
  assert_ok(client->AllocateTensors());  // with neither inputs nor outputs named
  *client->typed_tensor<float>(0) = 2;
  assert_ok(client->Invoke());
  assert_ok(client->Invoke());
  assert_int_equal(*client->typed_tensor<int8_t>(3), 11);
}

TEST(bad_edits_are_refused) {
  Client client, file("triple");
  const TfLiteRegistration *add = ops::builtin::Register_ADD();
  auto params = [] { return OnHeap(TfLiteAddParams{}); };
  assert_ok(client->AllocateTensors());
  assert_ok(client->Invoke());
  assert_refused(client, client->AddTensors(-1), "cannot add");
  client->AddTensors(2);
  assert_refused(client, client->AddNodeWithParameters({0, 2}, {1}, nullptr, 0, params(), add),
                 "no tensor 2");
  assert_refused(client,
                 client->SetTensorParametersReadWrite(0, kTfLiteInt8, "", {-1}, kUnquantized),
                 "negative");
  for (int i : {0, 1})
    client->SetTensorParametersReadWrite(i, kTfLiteFloat32, "", {1}, kUnquantized);
  assert_ok(client->AddNodeWithParameters({0, 0}, {1}, nullptr, 0, nullptr, add));
  assert_refused(client, client->AllocateTensors(), "node 0 (ADD)");

  assert_refused(file, file->AddTensors(1), "built by hand");
  assert_refused(file, file->SetInputs({1}), "built by hand");
  assert_refused(file, file->AddNodeWithParameters({0, 0}, {1}, nullptr, 0, params(), add),
                 "built by hand");
  assert_gives(file, Floats({1, 2}), 3, 6);
}

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_custom_operator_runs_and_survives_settings),
      cmocka_unit_test(an_output_can_be_dynamic),
      cmocka_unit_test(a_missing_operand_is_reported),
      cmocka_unit_test(mediapipes_convolution_is_the_programs_only_without_xnnpack),
      cmocka_unit_test(a_builtin_cannot_be_replaced),
      cmocka_unit_test(windows_and_shapes),
      cmocka_unit_test(a_picture_is_resized_to_a_size_that_is_an_input),
      cmocka_unit_test(a_graph_can_have_constants_and_kernels_and_grow_after_a_run),
      cmocka_unit_test(quantization_and_variables_by_hand),
      cmocka_unit_test(bad_edits_are_refused),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
