// TensorFlow Lite's Interpreter, on twite. A failure is a status and a report.
// Programs count on getting these standard headers from here.
#ifndef TWITE_TFLITE_INTERPRETER_H
#define TWITE_TFLITE_INTERPRETER_H

#include <algorithm>
#include <atomic>
#include <cassert>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

#include "tensorflow/lite/core/api/error_reporter.h"
#include "tensorflow/lite/core/api/profiler.h"
#include "tensorflow/lite/interpreter_options.h"
#include "tensorflow/lite/signature_runner.h"
#include "tensorflow/lite/string_type.h"
#include "tensorflow/lite/type_to_tflitetype.h"

namespace tflite {

class Allocation;

class Interpreter {
 public:
  using Ptr = std::unique_ptr<Interpreter>;
  using TfLiteDelegatePtr = std::unique_ptr<TfLiteDelegate, void (*)(TfLiteDelegate *)>;

  // An empty graph, to be built by hand. An InterpreterBuilder makes one from a model.
  explicit Interpreter(ErrorReporter *reporter = DefaultErrorReporter());
  Interpreter(const Interpreter &) = delete;
  Interpreter &operator=(const Interpreter &) = delete;
  ~Interpreter();

  ErrorReporter *error_reporter() const;

  // ---- The graph ----

  size_t subgraphs_size() const;
  // Null for an index out of range.
  Subgraph *subgraph(int index);
  const Subgraph *subgraph(int index) const;
  Subgraph &primary_subgraph() { return *main_; }
  const Subgraph &primary_subgraph() const { return *main_; }

  const std::vector<int> &inputs() const { return main_->inputs(); }
  const std::vector<int> &outputs() const { return main_->outputs(); }
  const std::vector<int> &variables() const { return main_->variables(); }
  const std::vector<int> &execution_plan() const { return main_->execution_plan(); }
  size_t tensors_size() const { return main_->tensors_size(); }
  size_t nodes_size() const { return main_->nodes_size(); }
  const Subgraph::NodeAndRegistration *node_and_registration(int node) const {
    return main_->node_and_registration(node);
  }
  const Subgraph::NodeAndRegistration *node_and_registration(int index, int node) const;

  // ---- Tensors: each getter gives null for an index out of range, or for the wrong type ----

  // An intermediate tensor has data only if it is an output or if all tensors are preserved.
  TfLiteTensor *tensor(int index) { return main_->tensor(index); }
  const TfLiteTensor *tensor(int index) const { return main_->tensor(index); }
  TfLiteTensor *input_tensor(size_t position) { return tensor(At(inputs(), position)); }
  const TfLiteTensor *input_tensor(size_t position) const { return tensor(At(inputs(), position)); }
  TfLiteTensor *output_tensor(size_t position) { return tensor(At(outputs(), position)); }
  const TfLiteTensor *output_tensor(size_t position) const {
    return tensor(At(outputs(), position));
  }
  const char *GetInputName(int position) const;
  const char *GetOutputName(int position) const;

  // Asking for an intermediate tensor before the first invocation makes the interpreter keep it.
  template <class T>
  T *typed_tensor(int index) {
    return static_cast<T *>(Data(index, typeToTfLiteType<typename std::decay<T>::type>()));
  }
  template <class T>
  const T *typed_tensor(int index) const {
    return static_cast<const T *>(Data(index, typeToTfLiteType<typename std::decay<T>::type>()));
  }
  template <class T>
  T *typed_input_tensor(int position) {
    return typed_tensor<T>(At(inputs(), static_cast<size_t>(position)));
  }
  template <class T>
  const T *typed_input_tensor(int position) const {
    return typed_tensor<T>(At(inputs(), static_cast<size_t>(position)));
  }
  template <class T>
  T *typed_output_tensor(int position) {
    return typed_tensor<T>(At(outputs(), static_cast<size_t>(position)));
  }
  template <class T>
  const T *typed_output_tensor(int position) const {
    return typed_tensor<T>(At(outputs(), static_cast<size_t>(position)));
  }
  // Fails for a tensor without data. Results are never left on a device.
  TfLiteStatus EnsureTensorDataIsReadable(int index);

  // ---- Running ----

  TfLiteStatus ResizeInputTensor(int index, const std::vector<int> &shape) {
    return main_->ResizeInputTensor(index, shape);
  }
  TfLiteStatus ResizeInputTensorStrict(int index, const std::vector<int> &shape) {
    return main_->ResizeInputTensorStrict(index, shape);
  }
  TfLiteStatus SetCustomAllocationForTensor(int index, const TfLiteCustomAllocation &allocation,
                                            int64_t flags = kTfLiteCustomAllocationFlagsNone) {
    return main_->SetCustomAllocationForTensor(index, allocation, flags);
  }
  TfLiteStatus AllocateTensors() { return main_->AllocateTensors(); }
  TfLiteStatus Invoke() { return main_->Invoke(); }
  // Restores resource variables, tables and random streams too.
  TfLiteStatus ResetVariableTensors();

  TfLiteStatus EnableCancellation();
  // Any thread may call it, to stop the invocation that is in progress.
  TfLiteStatus Cancel();
  // The function is asked before each invocation and after each of its steps.
  void SetCancellationFunction(void *data, bool (*is_cancelled)(void *));

  void SetProfiler(Profiler *profiler);
  void SetProfiler(std::unique_ptr<Profiler> profiler);
  Profiler *GetProfiler();

  // ---- Settings: none moves the data of an input or an output ----

  // -1 and 0 mean one thread. A delegate's own count comes first.
  TfLiteStatus SetNumThreads(int threads);
  // Lets float32 layers compute in half precision where that is faster.
  void SetAllowFp16PrecisionForFp32(bool allow);
  bool GetAllowFp16PrecisionForFp32() const;
  TfLiteStatus ApplyOptions(InterpreterOptions *options);

  // Takes the delegates that this library makes, each of which chooses among twite's backends. Any
  // other gives kTfLiteDelegateError, and the interpreter works as before.
  TfLiteStatus ModifyGraphWithDelegate(TfLiteDelegate *delegate);
  template <class Delegate, class Deleter>
  TfLiteStatus ModifyGraphWithDelegate(std::unique_ptr<Delegate, Deleter> delegate) {
    TfLiteDelegate *borrowed = delegate.get();
    owned_.emplace_back(std::move(delegate));
    return ModifyGraphWithDelegate(borrowed);
  }

  // ---- Signatures ----

  std::vector<const std::string *> signature_keys() const;
  std::vector<const std::string *> signature_def_names() const { return signature_keys(); }
  // A null key stands for the main subgraph. An unknown one gives null.
  SignatureRunner *GetSignatureRunner(const char *key);
  // -1 for an unknown key.
  int GetSubgraphIndexFromSignature(const char *key) const;
  // These map names to tensor indices, and are empty for an unknown key.
  const SignatureRunner::Ports &signature_inputs(const char *key) const;
  const SignatureRunner::Ports &signature_outputs(const char *key) const;
  TfLiteTensor *input_tensor_by_signature(const char *name, const char *key);
  const TfLiteTensor *output_tensor_by_signature(const char *name, const char *key) const;

  // ---- Editing: each takes over its `quantization` or `builtin_data`, even when it fails ----

  // In a model's graph, any tensors can become the outputs, and the inputs can be reordered.
  TfLiteStatus SetInputs(std::vector<int> inputs);
  TfLiteStatus SetOutputs(std::vector<int> outputs);
  // In a model's graph, this can only give an input a shape and the caller's buffer.
  TfLiteStatus SetTensorParametersReadOnly(int index, TfLiteType type, const char *name,
                                           const std::vector<int> &shape,
                                           TfLiteQuantization quantization, const char *buffer,
                                           size_t bytes, const Allocation *allocation = nullptr);
  TfLiteStatus SetTensorParametersReadOnly(int index, TfLiteType type, const char *name,
                                           const std::vector<int> &shape,
                                           TfLiteQuantizationParams quantization,
                                           const char *buffer, size_t bytes,
                                           const Allocation *allocation = nullptr);

  // The rest fail in a model's graph.
  TfLiteStatus AddTensors(int count, int *first_index = nullptr);
  TfLiteStatus SetVariables(std::vector<int> variables);
  TfLiteStatus SetTensorParametersReadWrite(int index, TfLiteType type, const char *name,
                                            const std::vector<int> &shape,
                                            TfLiteQuantization quantization,
                                            bool is_variable = false);
  TfLiteStatus SetTensorParametersReadWrite(int index, TfLiteType type, const char *name,
                                            const std::vector<int> &shape,
                                            TfLiteQuantizationParams quantization,
                                            bool is_variable = false);
  TfLiteStatus AddNodeWithParameters(const std::vector<int> &inputs,
                                     const std::vector<int> &outputs, const char *init_data,
                                     size_t init_data_size, void *builtin_data,
                                     const TfLiteRegistration *registration,
                                     int *node_index = nullptr);

 private:
  friend class InterpreterBuilder;

  static int At(const std::vector<int> &list, size_t position) {
    return position < list.size() ? list[position] : -1;
  }
  void *Data(int index, TfLiteType type) const;

  std::vector<std::shared_ptr<void>> owned_;  // delegates and a profiler
  std::unique_ptr<Session> session_;
  Subgraph *main_;
};

}  // namespace tflite

#endif
