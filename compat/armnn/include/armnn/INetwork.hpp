#pragma once

#include "BackendOptions.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"
#include "Version.hpp"

namespace armnn {

// A parsed model. Only the parser makes one: there are no layers to add.
class INetwork {
 public:
  static void Destroy(INetwork *network) { delete network; }
  // Logs a line for each operator, at the severity `Info`.
  virtual Status PrintGraph() = 0;

 protected:
  virtual ~INetwork() = default;
};

class IOptimizedNetwork {
 public:
  static void Destroy(IOptimizedNetwork *network) { delete network; }
  virtual size_t GetNumInputs() const = 0;
  virtual size_t GetNumOutputs() const = 0;
  virtual Status PrintGraph() = 0;
  virtual Status SerializeToDot(std::ostream &stream) const = 0;

 protected:
  virtual ~IOptimizedNetwork() = default;
};

using INetworkPtr = std::unique_ptr<INetwork, void (*)(INetwork *)>;
using IOptimizedNetworkPtr = std::unique_ptr<IOptimizedNetwork, void (*)(IOptimizedNetwork *)>;

struct OptimizerOptions {
  OptimizerOptions() = default;
  OptimizerOptions(bool fp16, bool debug, bool bf16 = false,
                   ShapeInferenceMethod shapes = ShapeInferenceMethod::ValidateOnly,
                   bool imports = false, ModelOptions model_options = {}, bool exports = false,
                   bool debug_to_file = false, bool expanded_dims = false)
      : m_ReduceFp32ToFp16(fp16),
        m_Debug(debug),
        m_DebugToFile(debug_to_file),
        m_ReduceFp32ToBf16(bf16),
        m_shapeInferenceMethod(shapes),
        m_ImportEnabled(imports),
        m_ModelOptions(std::move(model_options)),
        m_ExportEnabled(exports),
        m_AllowExpandedDims(expanded_dims) {}
  OptimizerOptions(bool fp16, bool debug, bool bf16, bool imports, ModelOptions model_options = {},
                   bool exports = false, bool debug_to_file = false)
      : OptimizerOptions(fp16, debug, bf16, ShapeInferenceMethod::ValidateOnly, imports,
                         std::move(model_options), exports, debug_to_file) {}

  TWITE_ARMNN_ENTRY std::string ToString() const;

  bool m_ReduceFp32ToFp16 = false;
  bool m_Debug = false;
  bool m_DebugToFile = false;
  bool m_ReduceFp32ToBf16 = false;
  ShapeInferenceMethod m_shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly;
  bool m_ImportEnabled = false;
  ModelOptions m_ModelOptions;
  bool m_ProfilingEnabled = false;
  bool m_ExportEnabled = false;
  bool m_AllowExpandedDims = false;
};

// The same options, behind the accessors of Arm NN 23.05 and later.
class OptimizerOptionsOpaque : private OptimizerOptions {
 public:
  using OptimizerOptions::OptimizerOptions;
  using OptimizerOptions::ToString;
  OptimizerOptionsOpaque() = default;
  OptimizerOptionsOpaque(const struct OptimizerOptions &options) : OptimizerOptions(options) {}

  bool GetAllowExpandedDims() const { return m_AllowExpandedDims; }
  bool GetDebugEnabled() const { return m_Debug; }
  bool GetDebugToFileEnabled() const { return m_DebugToFile; }
  bool GetExportEnabled() const { return m_ExportEnabled; }
  bool GetImportEnabled() const { return m_ImportEnabled; }
  ModelOptions GetModelOptions() const { return m_ModelOptions; }
  bool GetProfilingEnabled() const { return m_ProfilingEnabled; }
  bool GetReduceFp32ToBf16() const { return m_ReduceFp32ToBf16; }
  bool GetReduceFp32ToFp16() const { return m_ReduceFp32ToFp16; }
  ShapeInferenceMethod GetShapeInferenceMethod() const { return m_shapeInferenceMethod; }

  void AddModelOption(BackendOptions options) { m_ModelOptions.push_back(std::move(options)); }
  void SetAllowExpandedDims(bool on) { m_AllowExpandedDims = on; }
  void SetDebugEnabled(bool on) { m_Debug = on; }
  void SetDebugToFileEnabled(bool on) { m_DebugToFile = on; }
  void SetExportEnabled(bool on) { m_ExportEnabled = on; }
  void SetImportEnabled(bool on) { m_ImportEnabled = on; }
  void SetProfilingEnabled(bool on) { m_ProfilingEnabled = on; }
  void SetReduceFp32ToFp16(bool on) { m_ReduceFp32ToFp16 = on; }
  void SetShapeInferenceMethod(ShapeInferenceMethod method) { m_shapeInferenceMethod = method; }
};

// Plans the network for the first usable backends in the list. Warnings and the reason for an
// exception are also added to `messages`.
TWITE_ARMNN_ENTRY IOptimizedNetworkPtr Optimize(const INetwork &network,
                                                const std::vector<BackendId> &backends,
                                                const IDeviceSpec &devices,
                                                const OptimizerOptionsOpaque &options = {},
                                                Optional<std::vector<std::string> &> messages = {});

}  // namespace armnn
