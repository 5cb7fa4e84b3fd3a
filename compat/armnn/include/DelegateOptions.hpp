// The options of Arm NN's delegate, for twite's tflite::Interpreter.
#ifndef TWITE_ARMNN_DELEGATEOPTIONS_HPP
#define TWITE_ARMNN_DELEGATEOPTIONS_HPP

#include <string>
#include <utility>
#include <vector>

#include "armnn/ArmNN.hpp"

namespace armnnDelegate {

class DelegateOptions {
 public:
  using Backends = std::vector<armnn::BackendId>;
  using Severity = armnn::Optional<armnn::LogSeverity>;
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  DelegateOptions() = default;
  DelegateOptions(Backends backends, const armnn::OptimizerOptionsOpaque &optimizer,
                  Severity severity = {})
      : backends_(std::move(backends)), optimizer_(optimizer), severity_(std::move(severity)) {}
  DelegateOptions(Backends backends, const armnn::ModelOptions &options = {},
                  Severity severity = {})
      : DelegateOptions(std::move(backends), armnn::OptimizerOptionsOpaque(), std::move(severity)) {
    for (const armnn::BackendOptions &each : options) AddBackendOption(each);
  }
  DelegateOptions(armnn::Compute device, const armnn::OptimizerOptionsOpaque &optimizer,
                  Severity severity = {})
      : DelegateOptions(Backends{device}, optimizer, std::move(severity)) {}
  DelegateOptions(armnn::Compute device, const armnn::ModelOptions &options = {},
                  Severity severity = {})
      : DelegateOptions(Backends{device}, options, std::move(severity)) {}
  // Takes the keys of the external delegate. They are checked when the delegate is applied.
  DelegateOptions(const char *const *keys, const char *const *values, size_t count,
                  void (*)(const char *)) {
    for (size_t i = 0; i < count; i++) pairs_.emplace_back(keys[i], values[i]);
  }

  const Backends &GetBackends() const { return backends_; }
  void SetBackends(const Backends &backends) { backends_ = backends; }
  const armnn::OptimizerOptionsOpaque &GetOptimizerOptions() const { return optimizer_; }
  void SetOptimizerOptions(const armnn::OptimizerOptionsOpaque &options) { optimizer_ = options; }
  const armnn::IRuntime::CreationOptions &GetRuntimeOptions() const { return runtime_; }
  void SetRuntimeOptions(const armnn::IRuntime::CreationOptions &options) { runtime_ = options; }
  const armnn::ModelOptions &GetBackendOptions() const { return runtime_.m_BackendOptions; }
  void AddBackendOption(const armnn::BackendOptions &options) {
    runtime_.m_BackendOptions.push_back(options);
  }
  void SetDynamicBackendsPath(const std::string &path) { runtime_.m_DynamicBackendsPath = path; }
  void SetGpuProfilingState(bool on) { runtime_.m_EnableGpuProfiling = on; }
  void SetInternalProfilingParams(bool on, armnn::ProfilingDetailsMethod) {
    pairs_.emplace_back("enable-internal-profiling", on ? "true" : "false");
  }
  void SetSerializeToDot(const std::string &path) { pairs_.emplace_back("serialize-to-dot", path); }
  void SetLoggingSeverity(armnn::LogSeverity severity) { severity_ = severity; }
  void SetLoggingSeverity(const std::string &name) {
    pairs_.emplace_back("logging-severity", name);
  }
  // twite runs every node either way.
  void DisableTfLiteRuntimeFallback(bool disabled) { has_no_fallback_ = disabled; }
  bool TfLiteRuntimeFallbackDisabled() const { return has_no_fallback_; }

  // The same options, as the external delegate's keys and values.
  Pairs ToPairs() const {
    static const char *const severities[] = {"trace", "debug", "info", "warning", "error", "fatal"};
    Pairs pairs;
    std::string backends;
    for (const armnn::BackendId &backend : backends_) backends += backend.Get() + ",";
    if (!backends.empty()) pairs.emplace_back("backends", backends);
    if (severity_.has_value()) {
      pairs.emplace_back("logging-severity", severities[static_cast<int>(severity_.value())]);
    }
    auto add_if = [&pairs](bool is_on, const char *key) {
      if (is_on) pairs.emplace_back(key, "true");
    };
    add_if(optimizer_.GetReduceFp32ToFp16(), "reduce-fp32-to-fp16");
    add_if(optimizer_.GetDebugEnabled(), "debug-data");
    add_if(optimizer_.GetProfilingEnabled(), "enable-internal-profiling");
    add_if(runtime_.m_EnableGpuProfiling, "gpu-enable-profiling");
    add_if(runtime_.m_ProfilingOptions.m_EnableProfiling, "enable-external-profiling");
    for (const armnn::ModelOptions &groups : {GetBackendOptions(), optimizer_.GetModelOptions()}) {
      for (const armnn::BackendOptions &group : groups) {
        for (size_t i = 0; i < group.GetOptionCount(); i++) Translate(group.GetOption(i), &pairs);
      }
    }
    pairs.insert(pairs.end(), pairs_.begin(), pairs_.end());
    return pairs;
  }

 private:
  // An unknown name is passed on as it is, and so is refused by name.
  static void Translate(const armnn::BackendOptions::BackendOption &option, Pairs *pairs) {
    static const char *const keys[][2] = {
        {"NumberOfThreads", "number-of-threads"},
        {"FastMathEnabled", "enable-fast-math"},
        {"SaveCachedNetwork", "save-cached-network"},
        {"CachedNetworkFilePath", "cached-network-filepath"},
        {"MLGOTuningFilePath", "gpu-mlgo-tuning-file"},
        {"TuningLevel", "gpu-tuning-level"},
        {"TuningFile", "gpu-tuning-file"},
        {"KernelProfilingEnabled", "gpu-kernel-profiling-enabled"},
        {"InferAndValidate", "infer-output-shape"},
        {"AllowExpandedDims", "allow-expanded-dims"},
    };
    std::string key = option.GetName();
    for (const auto &known : keys) {
      if (key == known[0]) key = known[1];
    }
    pairs->emplace_back(key, option.GetValue().ToString());
  }

  Backends backends_;
  armnn::OptimizerOptionsOpaque optimizer_;
  armnn::IRuntime::CreationOptions runtime_;
  Severity severity_;
  Pairs pairs_;
  bool has_no_fallback_ = false;
};

}  // namespace armnnDelegate

#endif
