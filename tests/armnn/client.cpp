// A program for Arm NN, which the tests build against twite and against Arm NN itself.
//
//   client SCENARIO MODEL BACKENDS [WORD...]
//
// Raw inputs come on the standard input, one set for each inference.
#include <armnn/ArmNN.hpp>
#include <armnn/BackendRegistry.hpp>
#include <armnn/Logging.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <armnnUtils/DataLayoutIndexed.hpp>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

using namespace armnn;
using armnnTfLiteParser::ITfLiteParser;
using std::cout;

namespace {

template <typename Action>
void Attempt(const char *label, Action action) {
  const char *outcome = "fine";
  try {
    action();
  } catch (const Exception &failure) {
    const Exception *it = &failure;
    outcome = dynamic_cast<const ParseException *>(it)               ? "ParseException"
              : dynamic_cast<const FileNotFoundException *>(it)      ? "FileNotFoundException"
              : dynamic_cast<const InvalidArgumentException *>(it)   ? "InvalidArgumentException"
              : dynamic_cast<const LayerValidationException *>(it)   ? "LayerValidationException"
              : dynamic_cast<const BadOptionalAccessException *>(it) ? "BadOptionalAccessException"
                                                                     : "Exception";
    std::cerr << label << ": " << failure.what() << "\n";
  }
  cout << label << ": " << outcome << "\n";
}

IRuntimePtr NewRuntime() {
  IRuntime::CreationOptions options;
  if (const char *folder = std::getenv("ARMNN_BACKENDS")) options.m_DynamicBackendsPath = folder;
  return IRuntime::Create(options);
}

// Inputs or outputs, with memory for them.
template <typename Tensors>
struct Buffers {
  explicit Buffers(const std::vector<BindingPointInfo> &bindings) {
    memory.reserve(bindings.size());
    for (const BindingPointInfo &binding : bindings) {
      memory.emplace_back(binding.second.GetNumBytes());
      tensors.push_back({binding.first, {binding.second, memory.back().data()}});
    }
  }
  bool Read() {
    for (auto &each : memory) std::cin.read(each.data(), each.size());
    return std::cin.good();
  }
  void Print() const {
    for (const auto &each : memory) {
      std::printf("result ");
      for (unsigned char byte : each) std::printf("%02x", byte);
      std::printf("\n");
    }
  }

  std::vector<std::vector<char>> memory;
  Tensors tensors;
};

struct Client {
  bool Has(const char *word) const { return words.count(word) != 0; }

  // The parser does not outlive this, nor the model's bytes.
  INetworkPtr Parse() {
    ITfLiteParser::TfLiteParserOptions options;
    options.m_StandInLayerForUnsupported = Has("stand-in");
    auto parser = ITfLiteParser::Create(options);
    std::ifstream file(path, std::ios::binary);
    INetworkPtr network =
        Has("binary") ? parser->CreateNetworkFromBinary({std::istreambuf_iterator<char>(file), {}})
                      : parser->CreateNetworkFromBinaryFile(path.c_str());
    if (Has("truncate")) std::ofstream(path).close();
    size_t subgraph = Has("second") ? 1 : 0;
    cout << "subgraphs " << parser->GetSubgraphCount() << "\n";
    for (const std::string &name : parser->GetSubgraphInputTensorNames(subgraph)) {
      inputs.push_back(parser->GetNetworkInputBindingInfo(subgraph, name));
      Describe("input", name, inputs.back());
    }
    for (const std::string &name : parser->GetSubgraphOutputTensorNames(subgraph)) {
      outputs.push_back(parser->GetNetworkOutputBindingInfo(subgraph, name));
      Describe("output", name, outputs.back());
    }
    return network;
  }

  static void Describe(const char *kind, const std::string &name, const BindingPointInfo &binding) {
    const TensorInfo &info = binding.second;
    cout << kind << " " << name << " " << binding.first << " "
         << GetDataTypeName(info.GetDataType()) << info.GetShape() << " " << info.GetNumElements()
         << " " << info.GetNumBytes();
    if (info.IsQuantized()) {
      cout << " " << info.GetQuantizationScale() << " " << info.GetQuantizationOffset();
    }
    cout << "\n";
  }

  void Load() {
    INetworkPtr network = Parse();
    OptimizerOptions options(false, Has("debug"));
    std::vector<std::string> messages;
    auto optimized = Optimize(*network, backends, runtime->GetDeviceSpec(), options,
                              Optional<std::vector<std::string> &>(messages));
    network.reset();
    for (const std::string &message : messages) std::cerr << message << "\n";
    std::ofstream dot;
    if (Has("reports")) dot.open(path + ".dot");
    if (Has("reports")) cout << optimized->SerializeToDot(dot) << "\n";
    std::string message;
    cout << runtime->LoadNetwork(id, std::move(optimized), message) << "\n";
  }

  void Run() {
    if (Has("log")) ConfigureLogging(true, false, LogSeverity::Error);
    Load();
    std::shared_ptr<IProfiler> profiler = runtime->GetProfiler(id);
    profiler->EnableProfiling(Has("reports"));
#if ARMNN_MAJOR_VERSION >= 33
    profiler->EnableNetworkDetailsToStdOut(ProfilingDetailsMethod::DetailsWithEvents);
#endif
    Buffers<InputTensors> in(inputs);
    Buffers<OutputTensors> out(outputs);
    while (in.Read()) {
      Status status = runtime->EnqueueWorkload(id, in.tensors, out.tensors);
      cout << status << "\n";
      if (status == Status::Success) out.Print();
    }
    if (!Has("reports")) return;
    std::ofstream json(path + ".json"), table(path + ".txt");
    profiler->Print(json);
    profiler->AnalyzeEventsAndWriteResults(table);
    profiler->EnableProfiling(false);
  }

  void Misuse() {
    auto parser = ITfLiteParser::Create();
    Attempt("no model", [&] { parser->GetSubgraphInputTensorNames(0); });
    Attempt("no file", [&] { parser->CreateNetworkFromBinaryFile((path + ".absent").c_str()); });
    Attempt("null path", [&] { parser->CreateNetworkFromBinaryFile(nullptr); });
    Attempt("rubbish", [&] { parser->CreateNetworkFromBinary(std::vector<uint8_t>(99, 7)); });
    INetworkPtr network = parser->CreateNetworkFromBinaryFile(path.c_str());
    Attempt("input name", [&] { parser->GetNetworkInputBindingInfo(0, "absent"); });
    Attempt("output name", [&] { parser->GetNetworkOutputBindingInfo(0, "absent"); });
    Attempt("subgraph", [&] { parser->GetSubgraphOutputTensorNames(1); });
    Attempt("no backend", [&] { Optimize(*network, {}, runtime->GetDeviceSpec()); });
    Attempt("unknown backend", [&] {  // Arm NN 20 gives null, where later releases throw
      if (!Optimize(*network, {"Npu"}, runtime->GetDeviceSpec()))
        throw InvalidArgumentException("");
    });
    Attempt("fallback", [&] { Optimize(*network, {"Npu", "CpuRef"}, runtime->GetDeviceSpec()); });

    Load();
    Buffers<InputTensors> in(inputs);
    Buffers<OutputTensors> out(outputs);
    cout << runtime->GetInputTensorInfo(id, inputs[0].first).GetShape()
         << runtime->GetOutputTensorInfo(id, outputs[0].first).GetShape() << "\n";
    Attempt("binding", [&] { runtime->GetInputTensorInfo(id, outputs[0].first); });
    auto enqueue = [&](const char *label, const InputTensors &from, const OutputTensors &to) {
      Attempt(label, [&] { runtime->EnqueueWorkload(id, from, to); });
    };
    enqueue("no inputs", {}, out.tensors);
    enqueue("no outputs", in.tensors, {});
    enqueue("repeated outputs", in.tensors, {out.tensors[0], out.tensors[0]});
    InputTensors changed = in.tensors;
    changed[0].second.GetShape() = {inputs[0].second.GetNumElements()};
    enqueue("flat input", changed, out.tensors);
    changed[0].second.GetShape() = {1};
    enqueue("small input", changed, out.tensors);
    OutputTensors small = out.tensors;
    small[0].second.GetShape() = {1};
    enqueue("small output", in.tensors, small);
    changed = in.tensors;
    changed[0].first = -1;
    enqueue("wrong binding", changed, out.tensors);
    cout << runtime->UnloadNetwork(id) << " ";
    cout << runtime->UnloadNetwork(id) << " " << !runtime->GetProfiler(id) << "\n";
  }

  void Values() const {
    TensorInfo info({1, 2, 3, 4}, DataType::QSymmS16, 0.5F, 0), copy = info;
    Describe("plain", "", {0, info});
    copy.GetShape()[3] = 5;
    copy.SetQuantizationOffset(2);
    cout << (copy == info) << (copy.GetShape() != info.GetShape()) << copy.IsTypeSpaceMatch(info)
         << TensorShape().GetNumElements() << TensorShape(Dimensionality::Scalar).GetNumElements();
    TensorInfo channels({2, 3}, DataType::QSymmS8, std::vector<float>{0.5F, 0.25F}, 0);
    cout << channels.HasPerAxisQuantization() << channels.GetQuantizationDim().value()
         << channels.GetQuantizationScales()[1] << info.GetQuantizationDim().has_value() << "\n";
    Attempt("axis", [&] { info.GetShape()[4]; });
    Attempt("rank", [] { TensorShape({1, 1, 1, 1, 1, 1}).GetNumElements(); });
    Attempt("empty", [] { Optional<int>().value(); });
    info.SetDataType(DataType::Float32);
    Attempt("container", [&] { ConstTensor(info, std::vector<float>(24)).GetNumBytes(); });
    Attempt("short container", [&] { ConstTensor(info, std::vector<float>(23)).GetNumBytes(); });
    for (float real : {-300.0F, -1.25F, 0.25F, 0.74F, 300.0F}) {
      cout << +Quantize<uint8_t>(real, 0.5F, 10) << " " << +Quantize<int8_t>(real, 0.5F, -3) << " ";
    }
    cout << Dequantize<uint8_t>(3, 0.5F, 10) << "\n";
    for (armnnUtils::DataLayoutIndexed layout : {DataLayout::NHWC, DataLayout::NCHW}) {
      cout << GetDataLayoutName(layout.GetDataLayout()) << layout.GetChannelsIndex()
           << layout.GetHeightIndex() << layout.GetWidthIndex() << " "
           << layout.GetIndex({2, 3, 4, 5}, 1, 2, 1, 3) << "\n";
    }
    BackendId backend = Compute::CpuRef;
    cout << backends << (backend == "CpuRef") << (backend != Compute::GpuAcc) << BackendId()
         << ParseComputeDevice("GpuAcc") << BackendRegistryInstance().IsBackendRegistered("Npu")
         << runtime->GetDeviceSpec().GetSupportedBackends().count(backend) << "\n";
    BackendOptions options("CpuAcc", {{"a", true}, {"b", 3}, {"c", 0.5F}, {"d", "text"}});
    cout << options.GetOption(0).GetValue().AsBool() << options.GetOption(1).GetValue().AsInt()
         << options.GetOption(2).GetValue().AsFloat() << options.GetOption(3).GetValue().AsString()
         << options.GetOption(3).GetValue().IsBool() << "\n";

    ARMNN_LOG(fatal) << "unheard";
    ConfigureLogging(true, false, LogSeverity::Warning);
    ARMNN_LOG(info) << "filtered";
    ARMNN_LOG(error) << "heard " << 1;
    SimpleLogger<LogSeverity::Error>::Get().RemoveAllSinks();
    ARMNN_LOG(error) << "unheard";
    ARMNN_LOG(warning) << "heard " << 2;
  }

#if ARMNN_MAJOR_VERSION >= 33
  // What Debian's release of Arm NN lacks.
  void Newer() {
    INetworkPtr network = Parse();
    auto optimize = [&](const OptimizerOptionsOpaque &options) {
      return Optimize(*network, backends, runtime->GetDeviceSpec(), options);
    };
    auto with_threads = [](auto count) {
      OptimizerOptionsOpaque options;
      options.SetProfilingEnabled(true);
      options.AddModelOption({"CpuAcc", {{"FastMathEnabled", true}, {"NumberOfThreads", count}}});
      return options;
    };
    Attempt("threads", [&] { optimize(with_threads(9999U)); });
    Attempt("text for threads", [&] { optimize(with_threads("two")); });
    Attempt("bfloat16", [&] { optimize({false, false, true, false}); });
    std::string message;
    cout << runtime->LoadNetwork(id, optimize({}), message,
                                 {false, MemorySource::DmaBuf, MemorySource::Malloc})
         << "\n";
    cout << runtime->LoadNetwork(id, optimize(with_threads(2)), message,
                                 {MemorySource::Malloc, MemorySource::Malloc})
         << " " << runtime->GetProfiler(id)->IsProfilingEnabled() << "\n";

    Buffers<InputTensors> first(inputs), second(inputs);
    Buffers<OutputTensors> imported(outputs), given(outputs);
    auto input_ids = runtime->ImportInputs(id, first.tensors, MemorySource::Malloc);
    auto output_ids = runtime->ImportOutputs(id, imported.tensors, MemorySource::Malloc);
    first.Read();
    second.Read();
    std::thread other([&] {
      for (int i = 0; i < 50; i++) runtime->EnqueueWorkload(id, {}, {}, input_ids, output_ids);
    });
    for (int i = 0; i < 50; i++) runtime->EnqueueWorkload(id, second.tensors, given.tensors);
    other.join();
    imported.Print();
    given.Print();
    Attempt("import", [&] { runtime->EnqueueWorkload(id, {}, given.tensors, {7}); });
    second.tensors[0].second.GetInfo().SetDataType(DataType::Signed32);
    Attempt("type", [&] { runtime->EnqueueWorkload(id, second.tensors, given.tensors); });
    Attempt("null", [&] {
      runtime->EnqueueWorkload(id, first.tensors, {{outputs[0].first, {outputs[0].second, {}}}});
    });
    Attempt("network", [&] { runtime->EnqueueWorkload(id + 1, first.tensors, given.tensors); });
    Attempt("overflow", [] { TensorInfo({1 << 15, 1 << 15}, DataType::Float32).GetNumBytes(); });
  }
#endif

  std::string path;
  std::vector<BackendId> backends;
  std::set<std::string> words;
  IRuntimePtr runtime = NewRuntime();
  NetworkId id = -1;
  std::vector<BindingPointInfo> inputs, outputs;
};

}  // namespace

int main(int count, char **arguments) try {
  if (count < 4) return 2;
  Client client;
  client.path = arguments[2];
  std::istringstream list(arguments[3]);
  for (std::string name; std::getline(list, name, ',');) client.backends.emplace_back(name);
  client.words.insert(arguments + 4, arguments + count);
  std::string scenario = arguments[1];
  Attempt("end", [&] {
    if (scenario == "run") client.Run();
    if (scenario == "misuse") client.Misuse();
    if (scenario == "values") client.Values();
#if ARMNN_MAJOR_VERSION >= 33
    if (scenario == "newer") client.Newer();
#endif
  });
  return 0;
} catch (const std::exception &failure) {
  std::cerr << failure.what() << "\n";
  return 1;
}
