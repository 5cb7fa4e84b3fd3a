#pragma once

#include <map>

#include "INetwork.hpp"
#include "IProfiler.hpp"
#include "TypesUtils.hpp"

namespace armnn {

// It has the constructors of three generations of Arm NN.
struct INetworkProperties {
  INetworkProperties(bool is_async, MemorySource input, MemorySource output, bool profiles = false,
                     ProfilingDetailsMethod details = ProfilingDetailsMethod::Undefined,
                     bool manages_memory = false)
      : m_AsyncEnabled(is_async),
        m_ProfilingEnabled(profiles),
        m_OutputNetworkDetailsMethod(details),
        m_InputSource(input),
        m_OutputSource(output),
        m_ExternalMemoryManagementEnabled(manages_memory) {}
  INetworkProperties(MemorySource input, MemorySource output, bool profiles = false,
                     ProfilingDetailsMethod details = ProfilingDetailsMethod::Undefined,
                     bool manages_memory = false)
      : INetworkProperties(false, input, output, profiles, details, manages_memory) {}
  INetworkProperties(bool imports = false, bool exports = false)
      : INetworkProperties(imports ? MemorySource::Malloc : MemorySource::Undefined,
                           exports ? MemorySource::Malloc : MemorySource::Undefined) {}

  bool m_AsyncEnabled;
  bool m_ProfilingEnabled;
  ProfilingDetailsMethod m_OutputNetworkDetailsMethod;
  MemorySource m_InputSource, m_OutputSource;
  bool m_ExternalMemoryManagementEnabled;
};

class IRuntime;
using IRuntimePtr = std::unique_ptr<IRuntime, void (*)(IRuntime *)>;

// Any thread may call it. Inferences of one network take turns, and those of several overlap.
class IRuntime {
 public:
  // None of these has an effect in twite. Each that is set logs a warning.
  struct CreationOptions {
    struct ExternalProfilingOptions {
      bool m_EnableProfiling = false, m_TimelineEnabled = false, m_FileOnly = false;
      std::string m_OutgoingCaptureFile, m_IncomingCaptureFile, m_FileFormat = "binary";
      uint32_t m_CapturePeriod = 10000;
    };

    CreationOptions() {}  // lets a constant one be declared without braces
    bool m_EnableGpuProfiling = false;
    std::string m_DynamicBackendsPath;
    ExternalProfilingOptions m_ProfilingOptions;
    std::vector<BackendOptions> m_BackendOptions;
  };

  TWITE_ARMNN_ENTRY static IRuntime *CreateRaw(const CreationOptions &options);
  static IRuntimePtr Create(const CreationOptions &options) {
    return {CreateRaw(options), Destroy};
  }
  static void Destroy(IRuntime *runtime) { delete runtime; }

  virtual const IDeviceSpec &GetDeviceSpec() const = 0;

  virtual Status LoadNetwork(NetworkId &id, IOptimizedNetworkPtr network, std::string &message,
                             const INetworkProperties &properties = {}) = 0;
  Status LoadNetwork(NetworkId &id, IOptimizedNetworkPtr network) {
    std::string message;
    return LoadNetwork(id, std::move(network), message);
  }
  virtual Status UnloadNetwork(NetworkId id) = 0;

  virtual TensorInfo GetInputTensorInfo(NetworkId id, LayerBindingId binding) const = 0;
  virtual TensorInfo GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const = 0;
  // Null for a network that is not loaded.
  virtual std::shared_ptr<IProfiler> GetProfiler(NetworkId id) const = 0;

  // Remembers tensors, whose numbers can then stand for them in `EnqueueWorkload`.
  virtual std::vector<ImportedInputId> ImportInputs(NetworkId id, const InputTensors &tensors,
                                                    MemorySource source = {}) = 0;
  virtual std::vector<ImportedOutputId> ImportOutputs(NetworkId id, const OutputTensors &tensors,
                                                      MemorySource source = {}) = 0;

  // Runs the subgraph that the bindings belong to. Tensors that do not suit it throw, and a run
  // that fails logs the reason and returns `Failure`.
  virtual Status EnqueueWorkload(NetworkId id, const InputTensors &inputs,
                                 const OutputTensors &outputs,
                                 const std::vector<ImportedInputId> &imported_inputs = {},
                                 const std::vector<ImportedOutputId> &imported_outputs = {}) = 0;

 protected:
  virtual ~IRuntime() = default;
};

}  // namespace armnn
