// Models, tensors, signatures, settings and delegates.
#include <dirent.h>

#include <atomic>
#include <thread>

#include "client.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/profiling/profiler.h"
#include "tensorflow/lite/string_util.h"
#include "tensorflow/lite/tools/delegates/delegate_provider.h"

using tflite::FlatBufferModel;
using tflite::Interpreter;
using Bytes = std::vector<int8_t>;

static const Floats kOneTwo = {1, 2}, kOne = {1};

// The workers that are alive. One that has just been joined can stay listed for a moment.
static bool HasWorkers(int wanted) {
  for (int attempt = 0; attempt < 5000; attempt++) {
    int count = -3;  // for ".", ".." and this thread
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks)) count++;
    closedir(tasks);
    if (count == wanted) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// ---- Models ----

TEST(a_bad_model_is_reported) {
  Reports reports;
  assert_null(Load("missing", &reports).get());
  assert_reported(reports, "missing.tflite");
  assert_null(FlatBufferModel::BuildFromBuffer("not a model at all", 18, &reports).get());
  assert_reported(reports, "not a TensorFlow Lite model");
  Client client("percent");
  assert_int_equal(client.status, kTfLiteError);
  assert_null(client.interpreter.get());
  assert_reported(client.reports, "100%s%n");
}

TEST(a_model_comes_from_a_buffer_and_shows_its_bytes) {
  struct : tflite::TfLiteVerifier {
    bool Verify(const char *, int length, tflite::ErrorReporter *) override { return length < 0; }
  } never;
  Client client;
  auto file = Load("triple", &client.reports);
  const auto *bytes = static_cast<const char *>(file->allocation()->base());
  size_t size = file->allocation()->bytes();
  assert_null(FlatBufferModel::VerifyAndBuildFromBuffer(bytes, size, &never).get());
  auto model = FlatBufferModel::BuildFromBuffer(bytes, size);
  assert_int_equal(model->GetModel()->version(), TFLITE_SCHEMA_VERSION);
  Resolver resolver;
  assert_ok(tflite::InterpreterBuilder(model->GetModel(), resolver)(&client.interpreter));
  assert_gives(client, kOneTwo, 3, 6);
  client.interpreter.reset();
  assert_true(Load("custom", &client.reports)->ReadAllMetadata().at("note") ==
              std::string("\0\0\0\x3f", 4));
}

// ---- Tensors ----

TEST(getters_give_null_for_what_is_not_there) {
  Client client("triple");
  assert_null(client->typed_input_tensor<float>(0));
  assert_refused(client, client->Invoke(), "must be allocated");
  assert_ok(client->AllocateTensors());
  assert_string_equal(client->GetInputName(0), "x");
  assert_non_null(client->typed_input_tensor<float>(0));
  assert_null(client->typed_input_tensor<uint8_t>(0));
  assert_null(client->typed_output_tensor<float>(1));
  assert_null(client->tensor(-1));
  assert_null(client->tensor(3));
  assert_null(client->GetOutputName(-1));
  assert_null(client->node_and_registration(2));
  assert_null(client->node_and_registration(1, 0));
}

TEST(resizing) {
  Client client("triple");
  assert_refused(client, client->ResizeInputTensorStrict(0, {1, 3}), "the model fixes");
  assert_refused(client, client->ResizeInputTensor(1, {2, 2}), "not an input");
  assert_refused(client, client->ResizeInputTensor(9, {2, 2}), "no tensor 9");
  assert_gives(client, kOneTwo, 3, 6);
  assert_ok(client->ResizeInputTensorStrict(0, {2, 2}));
  assert_gives(client, Floats({1, 2, 3, 4}), 3, 6, 9, 12);
  assert_ok(client->ResizeInputTensor(0, {100000}));
  assert_true(client.Run(Floats(100000, 2)) == Floats(100000, 6));
  assert_true(ListOf(client->output_tensor(0)->dims) == Ints{100000});
}

TEST(any_tensor_can_become_an_output) {
  Client before("triple"), after("triple");
  assert_refused(before, before->SetOutputs({3}), "no tensor 3");
  assert_ok(before->SetOutputs({1, 2}));
  assert_gives(before, kOneTwo, 2, 4);
  assert_true(ValuesOf<float>(before->output_tensor(1)) == Floats({3, 6}));
  assert_gives(after, kOneTwo, 3, 6);
  assert_ok(after->SetOutputs({1}));
  assert_gives(after, Floats({5, 6}), 10, 12);
}

TEST(an_intermediate_tensor_is_kept_on_request) {
  Client early("triple"), late("triple"), all("triple");
  assert_ok(early->AllocateTensors());
  float *input = early->typed_tensor<float>(0);
  input[1] = 7;
  const float *doubled = early->typed_tensor<float>(1);
  assert_ptr_equal(early->typed_tensor<float>(0), input);
  assert_ok(early->Invoke());
  assert_true(doubled[1] == 14);

  assert_gives(late, kOneTwo, 3, 6);
  assert_null(late->typed_tensor<float>(1));
  assert_reported(late.reports, "SetOutputs");
  assert_refused(late, late->EnsureTensorDataIsReadable(1), "no data");

  tflite::InterpreterOptions options;
  options.SetPreserveAllTensors();
  assert_ok(all->ApplyOptions(&options));
  assert_gives(all, kOneTwo, 3, 6);
  assert_true(ValuesOf<float>(all->tensor(1)) == Floats({2, 4}));
}

TEST(inputs_and_outputs_can_live_in_the_callers_buffers) {
  Client client("triple");
  alignas(64) float in[2] = {1, 2}, out[2] = {};
  assert_ok(client->SetCustomAllocationForTensor(0, {in, sizeof in}));
  assert_ok(client->SetCustomAllocationForTensor(2, {out, sizeof out}));
  assert_ok(client->AllocateTensors());
  client->SetAllowFp16PrecisionForFp32(true);
  assert_ok(client->SetNumThreads(2));
  assert_ptr_equal(client->typed_input_tensor<float>(0), in);
  assert_ok(client->Invoke());
  assert_true(out[0] == 3 && out[1] == 6);
}

TEST(programs_may_point_a_tensor_at_their_own_memory) {
  Client client("triple");
  assert_ok(client->AllocateTensors());
  float in[2] = {4, 5}, out[2] = {};
  client->input_tensor(0)->data.f = in;
  client->output_tensor(0)->data.f = out;
  assert_ok(client->Invoke());
  assert_true(out[0] == 12 && out[1] == 15);
}

TEST(an_input_can_be_given_a_read_only_buffer) {
  static const int8_t first[] = {1, 3}, second[] = {-3, 5};
  Client client("quantized");
  assert_ok(client->AllocateTensors());
  const TfLiteTensor *x = client->tensor(0);
  auto lend = [&](const int8_t *values, auto quantization, size_t size) {
    return client->SetTensorParametersReadOnly(0, x->type, x->name, {2}, quantization,
                                               reinterpret_cast<const char *>(values), size);
  };
  assert_refused(client, lend(first, TfLiteQuantizationParams{1, 0}, 2), "cannot change");
  assert_refused(client, lend(first, x->params, 1), "size");
  assert_ok(lend(first, x->params, 2));
  assert_ok(client->Invoke());
  assert_true(ValuesOf<uint8_t>(client->output_tensor(0)) == std::vector<uint8_t>({108, 112}));
  assert_ok(lend(second, x->quantization, 2));
  assert_ptr_equal(x->data.data, second);
  assert_ok(client->Invoke());
  assert_true(ValuesOf<uint8_t>(client->output_tensor(0)) == std::vector<uint8_t>({100, 116}));
}

TEST(strings) {
  Client client("strings");
  tflite::DynamicBuffer words(8);
  assert_ok(words.AddString("one", 3));
  assert_ok(words.AddJoinedString({{"a", 1}, {"bc", 2}}, '-'));
  assert_int_equal(words.AddString("too long", 8), kTfLiteError);
  assert_ok(words.AddString("", 0));
  words.WriteToTensorAsVector(client->input_tensor(0));
  assert_ok(client->AllocateTensors());
  assert_ok(client->Invoke());
  const TfLiteTensor *output = client->output_tensor(0);
  assert_int_equal(tflite::GetStringCount(output), 2);
  tflite::StringRef joined = tflite::GetString(output, 0);
  assert_true(std::string(joined.str, joined.len) == "a-bc");
  assert_int_equal(tflite::GetString(output->data.raw, 1).len, 3);
  assert_int_equal(tflite::GetString(output, 2).len, 0);
}

// ---- Signatures ----

TEST(signatures) {
  Client client("signatures");
  assert_int_equal(client->signature_keys().size(), 2);
  assert_null(client->GetSignatureRunner("divide"));
  assert_true(client->GetSignatureRunner(nullptr)->signature_key() == "subtract");
  assert_int_equal(client->GetSubgraphIndexFromSignature("multiply"), 1);
  assert_int_equal(client->signature_inputs("multiply").at("x"), 1);
  assert_true(client->signature_outputs("divide").empty());

  tflite::SignatureRunner *multiply = client->GetSignatureRunner("multiply");
  assert_string_equal(multiply->input_names()[0], "x");
  assert_refused(client, multiply->ResizeInputTensor("z", {3}), "no input named 'z'");
  assert_refused(client, multiply->ResizeInputTensorStrict("x", {3}), "the model fixes");
  for (const char *name : multiply->input_names())
    assert_ok(multiply->ResizeInputTensor(name, {3}));
  assert_ok(multiply->AllocateTensors());
  Fill(multiply->input_tensor("x"), {1, 2, 3});
  Fill(client->input_tensor_by_signature("y", "multiply"), {4, 5, 6});
  client->SetAllowFp16PrecisionForFp32(true);
  assert_ok(multiply->Invoke());
  assert_true(ValuesOf<float>(multiply->output_tensor("z")) == Floats({4, 10, 18}));

  Client plain("triple");
  assert_ptr_equal(plain->GetSignatureRunner(nullptr)->input_tensor("x"), plain->tensor(0));
}

// ---- Settings ----

TEST(settings_move_no_data) {
  Client client("dense");
  assert_ok(client->AllocateTensors());
  float *input = client->typed_input_tensor<float>(0);
  const float *output = client->typed_output_tensor<float>(0);
  std::fill_n(input, 64 * 256, 0.5f);
  assert_refused(client, client->SetNumThreads(-2), "-1 or more");
  assert_ok(client->SetNumThreads(3));
  client->SetAllowFp16PrecisionForFp32(true);
  assert_true(client->GetAllowFp16PrecisionForFp32());
  assert_ok(client->Invoke());
  assert_true(HasWorkers(2));
  assert_ok(client->SetNumThreads(2));
  const float rounding = 1.0f / 16;  // half of float16's step at this size
  assert_float_equal(output[64 * 256 - 1], 128, rounding);
  input[0] = 1.5f;
  assert_ok(client->Invoke());
  assert_true(HasWorkers(1));
  assert_float_equal(output[0], 129, rounding);
}

TEST(state_survives_settings_or_they_are_refused) {
  for (const char *name : {"resource", "recurrent"}) {
    Client client(name);
    float first = client.Run(kOne)[0];
    assert_ok(client->SetNumThreads(2));
    client->SetAllowFp16PrecisionForFp32(true);
    assert_gives(client, kOne, first + 1);
    tflite::InterpreterOptions options;
    options.SetPreserveAllTensors();
    assert_refused(client, client->ApplyOptions(&options), "ResetVariableTensors");
    assert_gives(client, kOne, first + 2);
    assert_ok(client->ResetVariableTensors());
    assert_ok(client->ApplyOptions(&options));
    assert_gives(client, kOne, first);
  }
}

static Bytes Halved(const Client &client) {
  assert_ok(client->AllocateTensors());
  std::copy_n(Bytes{1, 3, -3, 5}.begin(), 4, client->typed_input_tensor<int8_t>(0));
  assert_ok(client->Invoke());
  return ValuesOf<int8_t>(client->output_tensor(0));
}

TEST(the_resolver_and_the_delegate_choose_the_rounding) {
  tflite::ops::builtin::BuiltinOpResolverWithoutDefaultDelegates plain;
  const Bytes to_even = {0, 2, -2, 2}, upward = {1, 2, -1, 3}, away = {1, 2, -2, 3};
  assert_true(Halved(Client("halving")) == to_even);
  assert_true(Halved(Client("halving", plain)) == upward);
  assert_true(Halved(Client("halving", tflite::ops::builtin::BuiltinRefOpResolver())) == away);
  Client client("halving", plain);
  assert_ok(client->ModifyGraphWithDelegate(Interpreter::TfLiteDelegatePtr(
      TfLiteXNNPackDelegateCreate(nullptr), TfLiteXNNPackDelegateDelete)));
  assert_non_null(client->typed_input_tensor<int8_t>(0));  // it has allocated
  assert_non_null(client->node_and_registration(0)->first.delegate);
  assert_true(Halved(client) == to_even);
}

static Interpreter::TfLiteDelegatePtr External(const char *path, const char *key,
                                               const char *value) {
  TfLiteExternalDelegateOptions options = TfLiteExternalDelegateOptionsDefault(path);
  assert_ok(options.insert(&options, key, value));
  return {TfLiteExternalDelegateCreate(&options), TfLiteExternalDelegateDelete};
}

TEST(the_external_delegate_takes_twites_and_arm_nns_options) {
  Client client("halving");
  assert_ok(client->ModifyGraphWithDelegate(
      External("/usr/lib/libarmnnDelegate.so.29", "backends", "CpuRef")));
  assert_true(Halved(client) == Bytes({1, 2, -2, 3}));
  assert_ok(
      client->ModifyGraphWithDelegate(External("libtwite_delegate.so", "number-of-threads", "3")));
  assert_true(HasWorkers(2));
  assert_refused(client,
                 client->ModifyGraphWithDelegate(External("libtwite_delegate.so", "k", "v")),
                 "unknown option 'k'");
  assert_null(External("libedgetpu.so.1", "device", "usb").get());
}

TEST(other_delegates_leave_the_interpreter_working) {
  Client client("triple");
  TfLiteDelegate foreign{};
  assert_int_equal(client->ModifyGraphWithDelegate(&foreign), kTfLiteDelegateError);
  assert_reported(client.reports, "twite hosts no delegate");
  assert_int_equal(client->ModifyGraphWithDelegate(nullptr), kTfLiteDelegateError);
  TfLiteGpuDelegateOptionsV2 gpu = TfLiteGpuDelegateOptionsV2Default();
  gpu.experimental_flags = TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY;
  Interpreter::TfLiteDelegatePtr gl(TfLiteGpuDelegateV2Create(&gpu), TfLiteGpuDelegateV2Delete);
  assert_refused(client, client->ModifyGraphWithDelegate(gl.get()), "OpenGL");
  assert_ok(client->ModifyGraphWithDelegate(tflite::NnApiDelegate("npu")));
  assert_reported(client.reports, "stands in for 'npu'");
  assert_null(client->node_and_registration(0)->first.delegate);
  assert_gives(client, kOneTwo, 3, 6);
}

TEST(flags_choose_delegates) {
  tflite::tools::ToolParams params;
  tflite::tools::ProvidedDelegateList list(&params);
  float mean = 0;
  std::vector<tflite::Flag> flags = {tflite::Flag::CreateFlag("mean", &mean, "The mean")};
  list.AddAllDelegateParams();
  list.AppendCmdlineFlags(flags);
  const char *argv[] = {"p",          "--use_xnnpack",    "-m",   "--num_threads=2",
                        "--mean=1.5", "--use_nnapi=true", nullptr};
  int argc = 6;
  assert_true(tflite::Flags::Parse(&argc, argv, flags));
  assert_true(argc == 2 && argv[1] == std::string("-m") && !argv[2] && mean == 1.5f);
  auto delegates = list.CreateAllRankedDelegates();
  assert_int_equal(delegates.size(), 2);
  assert_true(delegates[0].provider->GetName() == "XNNPACK");
  assert_int_equal(TfLiteXNNPackDelegateGetOptions(delegates[0].delegate.get())->num_threads, 2);
  argv[1] = "--num_threads=2x";
  assert_false(tflite::Flags::Parse(&argc, argv, flags));
  assert_true(tflite::Flags::Usage("p", flags).find("--use_gpu=false") != std::string::npos);
}

// ---- Watching ----

TEST(the_profiler_hears_of_each_step) {
  Client client("dense");
  tflite::profiling::Profiler profiler(2);
  client->SetProfiler(&profiler);
  assert_ok(client->AllocateTensors());
  assert_ok(client->Invoke());
  assert_true(profiler.GetProfileEvents().empty());
  profiler.StartProfiling();
  for (int i = 0; i < 3; i++) assert_ok(client->Invoke());
  assert_int_equal(profiler.GetProfileEvents().size(), 2);
  const tflite::profiling::ProfileEvent *event = profiler.GetProfileEvents()[1];
  assert_true(event->tag == "FULLY_CONNECTED" && event->event_metadata == 0);
}

TEST(an_invocation_can_be_cancelled) {
  Client client("loop");
  int asked = 0;
  client->SetCancellationFunction(&asked, [](void *n) { return ++*static_cast<int *>(n) == 100; });
  assert_ok(client->AllocateTensors());
  Fill(client->input_tensor(0), {1e30f});
  assert_refused(client, client->Invoke(), "cancellation function");
  assert_gives(client, Floats{3}, -3);

  client->SetCancellationFunction(nullptr, nullptr);
  assert_int_equal(client->Cancel(), kTfLiteError);
  assert_ok(client->EnableCancellation());
  Fill(client->input_tensor(0), {1e30f});
  std::atomic<bool> has_ended{false};
  std::thread other([&] {
    while (!has_ended) client->Cancel();
  });
  TfLiteStatus status = client->Invoke();
  has_ended = true;
  other.join();
  assert_int_equal(status, kTfLiteCancelled);
}

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_bad_model_is_reported),
      cmocka_unit_test(a_model_comes_from_a_buffer_and_shows_its_bytes),
      cmocka_unit_test(getters_give_null_for_what_is_not_there),
      cmocka_unit_test(resizing),
      cmocka_unit_test(any_tensor_can_become_an_output),
      cmocka_unit_test(an_intermediate_tensor_is_kept_on_request),
      cmocka_unit_test(inputs_and_outputs_can_live_in_the_callers_buffers),
      cmocka_unit_test(programs_may_point_a_tensor_at_their_own_memory),
      cmocka_unit_test(an_input_can_be_given_a_read_only_buffer),
      cmocka_unit_test(strings),
      cmocka_unit_test(signatures),
      cmocka_unit_test(settings_move_no_data),
      cmocka_unit_test(state_survives_settings_or_they_are_refused),
      cmocka_unit_test(the_resolver_and_the_delegate_choose_the_rounding),
      cmocka_unit_test(the_external_delegate_takes_twites_and_arm_nns_options),
      cmocka_unit_test(other_delegates_leave_the_interpreter_working),
      cmocka_unit_test(flags_choose_delegates),
      cmocka_unit_test(the_profiler_hears_of_each_step),
      cmocka_unit_test(an_invocation_can_be_cancelled),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
