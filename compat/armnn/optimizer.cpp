// Turns Arm NN's backends and options into twite's, and plans a network with them.
#include <unistd.h>

#include "armnn/BackendRegistry.hpp"
#include "armnn/Logging.hpp"
#include "model.hpp"
#include "text.hpp"

namespace twite::arm {
namespace {

using armnn::InvalidArgumentException;
using Messages = armnn::Optional<std::vector<std::string> &>;

struct Backend {
  const char *theirs, *ours;
};
constexpr Backend kBackends[] = {{"CpuAcc", "cpu"}, {"CpuRef", "ref"}, {"GpuAcc", "opencl"}};
constexpr long kMostDefaultThreads = 8;

class Optimizer {
 public:
  Optimizer(const armnn::OptimizerOptionsOpaque &given, Messages messages)
      : given_(given), messages_(std::move(messages)) {
    options_.size = sizeof options_;
    options_.allow_fp16 = given.GetReduceFp32ToFp16();
    options_.keep_all = given.GetDebugEnabled();
  }

  Owned<twite_runner> Plan(twite_model *model, const armnn::BackendIdVector &preferred) {
    if (given_.GetReduceFp32ToBf16()) Fail<InvalidArgumentException>("twite has no bfloat16 mode");
    if (given_.GetDebugToFileEnabled()) {
      Fail<InvalidArgumentException>(
          "DebugToFile is not supported; `twite dump` saves every layer");
    }
    ChooseBackends(preferred);
    for (const armnn::BackendOptions &group : given_.GetModelOptions()) {
      // As in Arm NN, options for a backend that is not in the list do not apply.
      const armnn::BackendId &backend = group.GetBackendId();
      if (std::find(preferred.begin(), preferred.end(), backend) == preferred.end()) continue;
      for (size_t i = 0; i < group.GetOptionCount(); i++) Read(group.GetOption(i));
    }
    if (!options_.threads && backends_.find("cpu") != std::string::npos) {
      options_.threads = std::clamp(sysconf(_SC_NPROCESSORS_ONLN), 1L, kMostDefaultThreads);
    }
    options_.backends = backends_.c_str();
    options_.cache_directory = cache_.empty() ? nullptr : cache_.c_str();

    twite_error error;
    Owned<twite_network> network(twite_network_create(model, &options_, &error));
    Owned<twite_runner> runner(network ? twite_runner_create(network.get(), &options_, &error)
                                       : nullptr);
    if (const char *notice = twite_network_notice(network.get())) Warn(Printable(notice));
    if (runner && twite_runner_prepare(runner.get(), &error) == TWITE_OK) return runner;
    if (error.status == TWITE_BAD_SHAPE) Fail<armnn::LayerValidationException>(Reason(error));
    if (error.status == TWITE_OUT_OF_MEMORY) Fail<armnn::RuntimeException>(Reason(error));
    Fail<InvalidArgumentException>(Reason(error));
  }

 private:
  void Warn(const std::string &text) {
    ARMNN_LOG(warning) << text;
    if (messages_) messages_.value().push_back("WARNING: " + text);
  }

  template <typename Failure>
  [[noreturn]] void Fail(const std::string &text) {
    ARMNN_LOG(warning) << text;
    if (messages_) messages_.value().push_back("ERROR: " + text);
    throw Failure(text);
  }

  void ChooseBackends(const armnn::BackendIdVector &preferred) {
    for (const armnn::BackendId &id : preferred) {
      auto is_it = [&](const Backend &backend) { return id.Get() == backend.theirs; };
      const Backend *known = std::find_if(std::begin(kBackends), std::end(kBackends), is_it);
      if (known == std::end(kBackends)) {
        Warn("There is no backend '" + Printable(id.Get()) + "'");
      } else {
        backends_.append(known->ours).append(",");
      }
    }
    if (backends_.empty()) {
      Fail<InvalidArgumentException>("The list names none of CpuAcc, CpuRef and GpuAcc");
    }
    // The engine adds `ref` to every list, and would so run a list of `GpuAcc` alone without one.
    twite_error error;
    if (backends_.find("cpu") == std::string::npos && backends_.find("ref") == std::string::npos &&
        !twite_inspect_backend("opencl", &error)) {
      Fail<InvalidArgumentException>(Reason(error));
    }
  }

  void Read(const armnn::BackendOptions::BackendOption &option) {
    std::string name = option.GetName();
    armnn::BackendOptions::Var value = option.GetValue();
    if (name == "NumberOfThreads") {
      long long count = value.IsUnsignedInt() || value.IsInt() ? std::stoll(value.ToString()) : -1;
      if (count < 0) Fail<InvalidArgumentException>("NumberOfThreads must be a count");
      options_.threads = std::min<long long>(count, INT32_MAX);
    } else if (name == "CachedNetworkFilePath") {
      if (!value.IsString()) Fail<InvalidArgumentException>(name + " must be a string");
      // twite keeps a file for each GPU program, so it uses the folder of Arm NN's one file.
      cache_ = value.AsString();
      if (!cache_.empty()) cache_ = cache_.substr(0, cache_.rfind('/') + 1) + ".";
    } else if (name != "FastMathEnabled" && name != "SaveCachedNetwork" &&
               !value.ToString().empty()) {
      Warn("The option '" + Printable(name) + "' has no effect");
    }
  }

  const armnn::OptimizerOptionsOpaque &given_;
  Messages messages_;
  twite_options options_{};
  std::string backends_, cache_;
};

}  // namespace

const char *BackendName(const char *backend) {
  for (const Backend &each : kBackends) {
    if (backend && std::strcmp(backend, each.ours) == 0) return each.theirs;
  }
  return "Unknown";
}

}  // namespace twite::arm

namespace armnn {

IOptimizedNetworkPtr Optimize(const INetwork &network, const std::vector<BackendId> &backends,
                              const IDeviceSpec & /*devices*/,
                              const OptimizerOptionsOpaque &options,
                              Optional<std::vector<std::string> &> messages) {
  using namespace twite::arm;
  auto optimized = std::make_unique<OptimizedNetwork>();
  optimized->model = static_cast<const Network &>(network).model;
  optimized->runner =
      Optimizer(options, std::move(messages)).Plan(optimized->model->handle(), backends);
  optimized->profiles = options.GetProfilingEnabled();
  optimized->prints_layers = options.GetDebugEnabled();
  return {optimized.release(), IOptimizedNetwork::Destroy};
}

std::string OptimizerOptions::ToString() const {
  bool infers = m_shapeInferenceMethod == ShapeInferenceMethod::InferAndValidate;
  std::ostringstream text;
  text << "OptimizerOptions:\n\tReduceFp32ToFp16: " << m_ReduceFp32ToFp16
       << "\n\tReduceFp32ToBf16: " << m_ReduceFp32ToBf16 << "\n\tDebug: " << m_Debug
       << "\n\tDebugToFile: " << m_DebugToFile << "\n\tInferAndValidate: " << infers
       << "\n\tImportEnabled: " << m_ImportEnabled << "\n\tExportEnabled: " << m_ExportEnabled
       << "\n\tProfilingEnabled: " << m_ProfilingEnabled
       << "\n\tAllowExpandedDims: " << m_AllowExpandedDims << "\n";
  for (const BackendOptions &group : m_ModelOptions) {
    for (size_t i = 0; i < group.GetOptionCount(); i++) {
      text << "\t" << group.GetBackendId() << " " << group.GetOption(i).GetName() << ": "
           << group.GetOption(i).GetValue().ToString() << "\n";
    }
  }
  return text.str();
}

// Looking for a GPU loads its driver, so that is done once, and only for a program that asks.
BackendIdSet BackendRegistry::GetBackendIds() const {
  static const BackendIdSet usable = [] {
    BackendIdSet ids;
    for (const auto &backend : twite::arm::kBackends) {
      if (twite_inspect_backend(backend.ours, nullptr)) ids.insert(backend.theirs);
    }
    return ids;
  }();
  return usable;
}

BackendRegistry &BackendRegistryInstance() {
  static BackendRegistry registry;
  return registry;
}

}  // namespace armnn
