// Holds loaded networks, and runs them on the caller's tensors.
#include "armnn/BackendRegistry.hpp"
#include "armnn/IRuntime.hpp"
#include "armnn/Logging.hpp"
#include "model.hpp"
#include "reports.hpp"
#include "text.hpp"

namespace twite::arm {
namespace {

using armnn::InvalidArgumentException;
using armnn::LayerBindingId;
using armnn::MemorySource;
using armnn::Status;

template <typename Tensor>
using Bindings = std::vector<std::pair<LayerBindingId, Tensor>>;

constexpr const char *kOnlyMalloc = "twite can import no memory but MemorySource::Malloc";
bool IsOrdinary(MemorySource source) {
  return source == MemorySource::Undefined || source == MemorySource::Malloc;
}

std::string Describe(const armnn::TensorInfo &info) {
  std::ostringstream text;
  text << GetDataTypeName(info.GetDataType()) << info.GetShape();
  return text.str();
}

// The memory for a port. If the list has its binding twice, the first counts, as in Arm NN. Only
// the number of elements has to match, not the shape.
template <typename Tensor>
auto MemoryFor(const Port &port, const Bindings<Tensor> &given) {
  for (const auto &[id, tensor] : given) {
    if (id != port.id) continue;
    auto is_int8 = [](armnn::DataType type) {
      return type == armnn::DataType::QAsymmS8 || type == armnn::DataType::QSymmS8;
    };
    armnn::DataType type = tensor.GetDataType(), wanted = port.info.GetDataType();
    if ((type != wanted && !(is_int8(type) && is_int8(wanted))) ||
        tensor.GetNumElements() != port.info.GetNumElements()) {
      throw InvalidArgumentException("The tensor for '" + Printable(port.name) + "' is " +
                                     Describe(tensor.GetInfo()) + ", but must be " +
                                     Describe(port.info));
    }
    if (tensor.GetMemoryArea() || !tensor.GetNumElements()) return tensor.GetMemoryArea();
    throw InvalidArgumentException("The memory for '" + Printable(port.name) + "' is null");
  }
  throw InvalidArgumentException("No tensor is given for '" + Printable(port.name) +
                                 "', whose binding is " + std::to_string(port.id));
}

void Copy(void *to, const void *from, size_t size) {
  if (size) std::memcpy(to, from, size);
}

// The inputs or the outputs of a network, and the tensors that have been imported for them.
template <typename Tensor>
class Side {
 public:
  Side(const Model &model, std::vector<Port> Ports::*ports) : model_(model), ports_(ports) {}

  const Port &Find(LayerBindingId id) const {
    if (SubgraphOf(id) < twite_model_subgraph_count(model_.handle())) {
      for (const Port &port : model_.ports(SubgraphOf(id)).*ports_) {
        if (port.id == id) return port;
      }
    }
    throw InvalidArgumentException(std::to_string(id) + " is not the binding of an " +
                                   (ports_ == &Ports::inputs ? "input" : "output"));
  }

  // Importing a binding again replaces its tensor, and gives the same number.
  std::vector<unsigned> Import(const Bindings<Tensor> &tensors, MemorySource source) {
    if (!IsOrdinary(source)) throw armnn::MemoryImportException(kOnlyMalloc);
    std::vector<unsigned> numbers;
    for (const auto &binding : tensors) {
      MemoryFor(Find(binding.first), tensors);
      unsigned number = 0;
      while (number < imported_.size() && imported_[number].first != binding.first) number++;
      imported_.resize(std::max<size_t>(imported_.size(), number + 1));
      imported_[number] = binding;
      numbers.push_back(number);
    }
    return numbers;
  }

  // The given tensors and those imported ones. `joined` holds them, if both have to be listed.
  const Bindings<Tensor> &Join(const Bindings<Tensor> &given, const std::vector<unsigned> &numbers,
                               Bindings<Tensor> &joined) const {
    if (numbers.empty()) return given;
    joined = given;
    for (unsigned number : numbers) {
      if (number >= imported_.size()) throw InvalidArgumentException("No such tensor is imported");
      joined.push_back(imported_[number]);
    }
    return joined;
  }

 private:
  const Model &model_;
  std::vector<Port> Ports::*ports_;
  Bindings<Tensor> imported_;
};

class LoadedNetwork {
 public:
  explicit LoadedNetwork(OptimizedNetwork &&optimized)
      : network_(std::move(optimized)),
        profiler(std::make_shared<Profiler>(network_.runner.get())),
        inputs(*network_.model, &Ports::inputs),
        outputs(*network_.model, &Ports::outputs) {
    profiler->EnableProfiling(network_.profiles);
    FindLstmStates();
  }

  Status Run(const armnn::InputTensors &sources, const armnn::OutputTensors &targets) {
    int subgraph = SubgraphFor(sources, targets);
    const Ports &ports = network_.model->ports(subgraph);
    for (const Port &port : ports.inputs) MemoryFor(port, sources);
    for (const Port &port : ports.outputs) MemoryFor(port, targets);

    twite_runner *runner = network_.runner.get();
    twite_error error;
    if (twite_runner_select(runner, subgraph, &error)) return Fail(Reason(error));
    if (subgraph == 0) ClearLstmStates();
    for (const Port &port : ports.inputs) {
      twite_tensor *tensor = twite_runner_tensor(runner, TensorOf(port.id));
      Copy(twite_tensor_mutable_data(tensor, nullptr), MemoryFor(port, sources),
           twite_tensor_bytes(tensor));
    }
    if (profiler->Run(runner, &error)) return Fail(Reason(error));
    if (network_.prints_layers) PrintLayers(runner, subgraph, std::cout);

    for (const Port &port : ports.outputs) {
      const twite_tensor *tensor = twite_runner_tensor(runner, TensorOf(port.id));
      if (twite_tensor_bytes(tensor) == port.info.GetNumBytes()) continue;
      throw armnn::RuntimeException("Output '" + Printable(port.name) + "' has come out as " +
                                    ShapeText(tensor) + ", not " + Describe(port.info) +
                                    "; use twite.h for a model whose shapes depend on data");
    }
    for (const Port &port : ports.outputs) {
      const twite_tensor *tensor = twite_runner_tensor(runner, TensorOf(port.id));
      Copy(MemoryFor(port, targets), twite_tensor_data(tensor, nullptr),
           twite_tensor_bytes(tensor));
    }
    return Status::Success;
  }

 private:
  static Status Fail(const std::string &reason) {
    ARMNN_LOG(error) << reason;
    return Status::Failure;
  }

  int SubgraphFor(const armnn::InputTensors &sources, const armnn::OutputTensors &targets) const {
    int subgraph = -1;
    auto require_same = [&](const Port &port) {
      if (subgraph < 0) subgraph = SubgraphOf(port.id);
      if (subgraph == SubgraphOf(port.id)) return;
      throw InvalidArgumentException("The bindings belong to several subgraphs");
    };
    for (const auto &source : sources) require_same(inputs.Find(source.first));
    for (const auto &target : targets) require_same(outputs.Find(target.first));
    return std::max(subgraph, 0);
  }

  // Arm NN's parser makes the state of this operator a constant, so each inference starts afresh.
  // It has no other operator with state, and theirs carries over as it does in TensorFlow Lite.
  void FindLstmStates() {
    const twite_model *model = network_.model->handle();
    for (int i = 0; const char *name = twite_model_operator_name(model, 0, i); i++) {
      if (std::strcmp(name, "UNIDIRECTIONAL_SEQUENCE_LSTM") != 0) continue;
      int count = 0;
      const int32_t *operands = twite_model_operator_inputs(model, 0, i, &count);
      for (int k = 0; k < count; k++) {
        twite_tensor *tensor = twite_runner_tensor(network_.runner.get(), operands[k]);
        if (!twite_tensor_is_variable(tensor)) continue;
        const auto *bytes = static_cast<const char *>(twite_tensor_data(tensor, nullptr));
        lstm_states_.emplace_back(tensor, std::string(bytes, twite_tensor_bytes(tensor)));
      }
    }
  }

  void ClearLstmStates() {
    for (const auto &[tensor, first] : lstm_states_) {
      Copy(twite_tensor_mutable_data(tensor, nullptr), first.data(), first.size());
    }
  }

  OptimizedNetwork network_;
  std::vector<std::pair<twite_tensor *, std::string>> lstm_states_;  // with their first values

 public:
  const std::shared_ptr<Profiler> profiler;
  Side<armnn::ConstTensor> inputs;
  Side<armnn::Tensor> outputs;
  std::mutex turn;  // to run, or to import
};

class Runtime final : public armnn::IRuntime, armnn::IDeviceSpec {
 public:
  const IDeviceSpec &GetDeviceSpec() const override { return *this; }
  const armnn::BackendIdSet &GetSupportedBackends() const override {
    static const armnn::BackendIdSet ids = armnn::BackendRegistryInstance().GetBackendIds();
    return ids;
  }

  Status LoadNetwork(armnn::NetworkId &id, armnn::IOptimizedNetworkPtr network,
                     std::string &message, const armnn::INetworkProperties &properties) override {
    if (!network || !IsOrdinary(properties.m_InputSource) ||
        !IsOrdinary(properties.m_OutputSource)) {
      message = network ? kOnlyMalloc : "The network is null";
      ARMNN_LOG(error) << message;
      return Status::Failure;
    }
    auto loaded = std::make_shared<LoadedNetwork>(static_cast<OptimizedNetwork &&>(*network));
    if (properties.m_ProfilingEnabled) loaded->profiler->EnableProfiling(true);
    loaded->profiler->EnableNetworkDetailsToStdOut(properties.m_OutputNetworkDetailsMethod);
    std::lock_guard<std::mutex> lock(mutex_);
    networks_[next_id_] = std::move(loaded);
    id = next_id_++;
    return Status::Success;
  }

  // An inference that is under way keeps its network until it ends.
  Status UnloadNetwork(armnn::NetworkId id) override {
    std::lock_guard<std::mutex> lock(mutex_);
    return networks_.erase(id) ? Status::Success : Status::Failure;
  }

  armnn::TensorInfo GetInputTensorInfo(armnn::NetworkId id, LayerBindingId binding) const override {
    return Require(id)->inputs.Find(binding).info;
  }
  armnn::TensorInfo GetOutputTensorInfo(armnn::NetworkId id,
                                        LayerBindingId binding) const override {
    return Require(id)->outputs.Find(binding).info;
  }
  std::shared_ptr<armnn::IProfiler> GetProfiler(armnn::NetworkId id) const override {
    auto network = Find(id);
    return network ? network->profiler : nullptr;
  }

  std::vector<unsigned> ImportInputs(armnn::NetworkId id, const armnn::InputTensors &tensors,
                                     MemorySource source) override {
    auto network = Require(id);
    std::lock_guard<std::mutex> lock(network->turn);
    return network->inputs.Import(tensors, source);
  }
  std::vector<unsigned> ImportOutputs(armnn::NetworkId id, const armnn::OutputTensors &tensors,
                                      MemorySource source) override {
    auto network = Require(id);
    std::lock_guard<std::mutex> lock(network->turn);
    return network->outputs.Import(tensors, source);
  }

  Status EnqueueWorkload(armnn::NetworkId id, const armnn::InputTensors &inputs,
                         const armnn::OutputTensors &outputs,
                         const std::vector<unsigned> &imported_inputs,
                         const std::vector<unsigned> &imported_outputs) override {
    auto network = Require(id);
    std::lock_guard<std::mutex> lock(network->turn);
    armnn::InputTensors all_inputs;
    armnn::OutputTensors all_outputs;
    return network->Run(network->inputs.Join(inputs, imported_inputs, all_inputs),
                        network->outputs.Join(outputs, imported_outputs, all_outputs));
  }

 private:
  std::shared_ptr<LoadedNetwork> Find(armnn::NetworkId id) const {
    std::lock_guard<std::mutex> lock(mutex_);
    auto found = networks_.find(id);
    return found == networks_.end() ? nullptr : found->second;
  }

  std::shared_ptr<LoadedNetwork> Require(armnn::NetworkId id) const {
    if (auto network = Find(id)) return network;
    throw InvalidArgumentException("No network " + std::to_string(id) + " is loaded");
  }

  mutable std::mutex mutex_;
  std::map<armnn::NetworkId, std::shared_ptr<LoadedNetwork>> networks_;
  armnn::NetworkId next_id_ = 0;
};

}  // namespace
}  // namespace twite::arm

armnn::IRuntime *armnn::IRuntime::CreateRaw(const CreationOptions &options) {
  const std::pair<bool, const char *> requests[] = {
      {options.m_EnableGpuProfiling, "m_EnableGpuProfiling"},
      {!options.m_DynamicBackendsPath.empty(), "m_DynamicBackendsPath"},
      {options.m_ProfilingOptions.m_EnableProfiling, "m_ProfilingOptions"},
      {!options.m_BackendOptions.empty(), "m_BackendOptions"},
  };
  for (const auto &[is_set, name] : requests) {
    if (is_set) ARMNN_LOG(warning) << "The option " << name << " has no effect";
  }
  return new twite::arm::Runtime;
}
