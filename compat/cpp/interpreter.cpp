// The public classes, which pass their work to the session.
#include <climits>

#include "session.h"
#include "tensorflow/lite/interpreter_builder.h"

namespace tflite {

// ---- Subgraph ----

Subgraph::~Subgraph() {
  for (auto &[node, registration] : nodes_) {
    for (TfLiteIntArray *list : {node.inputs, node.outputs, node.intermediates, node.temporaries}) {
      TfLiteIntArrayFree(list);
    }
    std::free(node.builtin_data);
  }
}

void Subgraph::AddNode(const std::vector<int> &inputs, const std::vector<int> &outputs,
                       const std::vector<int> &intermediates, NodeAndRegistration node) {
  TfLiteNode &added = nodes_.emplace_back(node).first;
  added.inputs = ArrayOf(inputs).release();
  added.outputs = ArrayOf(outputs).release();
  added.intermediates = ArrayOf(intermediates).release();
  added.temporaries = ArrayOf({}).release();
  plan_.push_back(static_cast<int>(plan_.size()));
}

TfLiteTensor *Subgraph::tensor(int index) { return session_->Tensor(index_, index); }

const TfLiteTensor *Subgraph::tensor(int index) const { return session_->Tensor(index_, index); }

const Subgraph::NodeAndRegistration *Subgraph::node_and_registration(int index) const {
  return static_cast<size_t>(index) < nodes_size() ? &nodes_[index] : nullptr;
}

TfLiteStatus Subgraph::ResizeInputTensor(int index, const std::vector<int> &shape) {
  return session_->Resize(index_, index, shape, false);
}

TfLiteStatus Subgraph::ResizeInputTensorStrict(int index, const std::vector<int> &shape) {
  return session_->Resize(index_, index, shape, true);
}

TfLiteStatus Subgraph::SetCustomAllocationForTensor(int index,
                                                    const TfLiteCustomAllocation &allocation,
                                                    int64_t flags) {
  return session_->Bind(index_, index, allocation, flags);
}

TfLiteStatus Subgraph::AllocateTensors() { return session_->Allocate(index_); }

TfLiteStatus Subgraph::Invoke() { return session_->Invoke(index_); }

// ---- SignatureRunner ----

SignatureRunner::SignatureRunner(Session *session, Subgraph *subgraph, std::string key,
                                 Ports inputs, Ports outputs)
    : session_(session),
      subgraph_(subgraph),
      key_(std::move(key)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)) {
  for (const auto &port : inputs_) input_names_.push_back(port.first.c_str());
  for (const auto &port : outputs_) output_names_.push_back(port.first.c_str());
}

int SignatureRunner::Find(const Ports &ports, const char *name) const {
  if (!name) name = "";
  if (auto found = ports.find(name); found != ports.end()) return static_cast<int>(found->second);
  session_->Fail("signature '%s' has no %s named '%s'", key_.c_str(),
                 &ports == &inputs_ ? "input" : "output", name);
  return -1;
}

TfLiteTensor *SignatureRunner::input_tensor(const char *name) {
  return subgraph_->tensor(Find(inputs_, name));
}

const TfLiteTensor *SignatureRunner::output_tensor(const char *name) const {
  return subgraph_->tensor(Find(outputs_, name));
}

TfLiteStatus SignatureRunner::ResizeInputTensor(const char *name, const std::vector<int> &shape) {
  int index = Find(inputs_, name);
  return index < 0 ? kTfLiteError : subgraph_->ResizeInputTensor(index, shape);
}

TfLiteStatus SignatureRunner::ResizeInputTensorStrict(const char *name,
                                                      const std::vector<int> &shape) {
  int index = Find(inputs_, name);
  return index < 0 ? kTfLiteError : subgraph_->ResizeInputTensorStrict(index, shape);
}

TfLiteStatus SignatureRunner::SetCustomAllocationForInputTensor(
    const char *name, const TfLiteCustomAllocation &allocation, int64_t flags) {
  int index = Find(inputs_, name);
  return index < 0 ? kTfLiteError
                   : subgraph_->SetCustomAllocationForTensor(index, allocation, flags);
}

TfLiteStatus SignatureRunner::SetCustomAllocationForOutputTensor(
    const char *name, const TfLiteCustomAllocation &allocation, int64_t flags) {
  int index = Find(outputs_, name);
  return index < 0 ? kTfLiteError
                   : subgraph_->SetCustomAllocationForTensor(index, allocation, flags);
}

TfLiteStatus SignatureRunner::Cancel() { return session_->Cancel(); }

// ---- Interpreter: the graph and its tensors ----

Interpreter::Interpreter(ErrorReporter *reporter)
    : session_(std::make_unique<Session>(reporter)), main_(session_->subgraphs[0].get()) {}

Interpreter::~Interpreter() = default;

ErrorReporter *Interpreter::error_reporter() const { return session_->reporter; }

size_t Interpreter::subgraphs_size() const { return session_->subgraphs.size(); }

Subgraph *Interpreter::subgraph(int index) {
  return static_cast<size_t>(index) < subgraphs_size() ? session_->subgraphs[index].get() : nullptr;
}

const Subgraph *Interpreter::subgraph(int index) const {
  return const_cast<Interpreter *>(this)->subgraph(index);
}

const Subgraph::NodeAndRegistration *Interpreter::node_and_registration(int index, int node) const {
  const Subgraph *graph = subgraph(index);
  return graph ? graph->node_and_registration(node) : nullptr;
}

const char *Interpreter::GetInputName(int position) const {
  return TfLiteTensorName(input_tensor(static_cast<size_t>(position)));
}

const char *Interpreter::GetOutputName(int position) const {
  return TfLiteTensorName(output_tensor(static_cast<size_t>(position)));
}

void *Interpreter::Data(int index, TfLiteType type) const { return session_->Data(index, type); }

TfLiteStatus Interpreter::EnsureTensorDataIsReadable(int index) {
  const TfLiteTensor *record = tensor(index);
  if (record && (record->data.data || record->bytes == 0)) return kTfLiteOk;
  return session_->Fail("tensor %d has no data", index);
}

// ---- Interpreter: running, and settings ----

TfLiteStatus Interpreter::ResetVariableTensors() { return session_->Reset(); }

TfLiteStatus Interpreter::EnableCancellation() {
  session_->can_cancel = true;
  return kTfLiteOk;
}

TfLiteStatus Interpreter::Cancel() { return session_->Cancel(); }

void Interpreter::SetCancellationFunction(void *data, bool (*is_cancelled)(void *)) {
  session_->cancellation_data = data;
  session_->is_cancelled = is_cancelled;
}

void Interpreter::SetProfiler(Profiler *profiler) { session_->profiler = profiler; }

void Interpreter::SetProfiler(std::unique_ptr<Profiler> profiler) {
  SetProfiler(profiler.get());
  owned_.emplace_back(std::move(profiler));
}

Profiler *Interpreter::GetProfiler() { return session_->profiler; }

TfLiteStatus Interpreter::SetNumThreads(int threads) {
  if (threads < -1)
    return session_->Fail("the thread count is %d, but must be -1 or more", threads);
  lite_setup next = session_->setup;
  next.threads = threads;
  return session_->Configure(next);
}

void Interpreter::SetAllowFp16PrecisionForFp32(bool allow) {
  lite_setup next = session_->setup;
  next.allow_fp16 = allow;
  session_->Configure(next);
}

bool Interpreter::GetAllowFp16PrecisionForFp32() const { return session_->setup.allow_fp16; }

TfLiteStatus Interpreter::ApplyOptions(InterpreterOptions *options) {
  lite_setup next = session_->setup;
  if (options) next.keep_all = options->GetPreserveAllTensors();
  return session_->Configure(next);
}

TfLiteStatus Interpreter::ModifyGraphWithDelegate(TfLiteDelegate *delegate) {
  return session_->Delegate(delegate);
}

// ---- Interpreter: signatures ----

namespace {

SignatureRunner *FindSignature(const Session &session, const char *key) {
  for (const auto &signature : session.signatures) {
    if (key && signature->signature_key() == key) return signature.get();
  }
  return nullptr;
}

SignatureRunner::Ports ByTensorName(const Subgraph &graph, const std::vector<int> &indices) {
  SignatureRunner::Ports ports;
  for (int index : indices) {
    const char *name = TfLiteTensorName(graph.tensor(index));
    ports[name ? name : ""] = static_cast<uint32_t>(index);
  }
  return ports;
}

const SignatureRunner::Ports &NoPorts() {
  static const SignatureRunner::Ports none;
  return none;
}

}  // namespace

std::vector<const std::string *> Interpreter::signature_keys() const {
  std::vector<const std::string *> keys;
  keys.reserve(session_->signatures.size());
  for (const auto &signature : session_->signatures) keys.push_back(&signature->signature_key());
  return keys;
}

SignatureRunner *Interpreter::GetSignatureRunner(const char *key) {
  if (key) return FindSignature(*session_, key);
  for (const auto &signature : session_->signatures) {
    if (signature->subgraph_ == main_) return signature.get();
  }
  if (!session_->unnamed_signature) {
    session_->unnamed_signature = std::make_unique<SignatureRunner>(
        session_.get(), main_, "<placeholder signature>", ByTensorName(*main_, inputs()),
        ByTensorName(*main_, outputs()));
  }
  return session_->unnamed_signature.get();
}

int Interpreter::GetSubgraphIndexFromSignature(const char *key) const {
  const SignatureRunner *signature = FindSignature(*session_, key);
  return signature ? signature->subgraph_->GetSubgraphIndex() : -1;
}

const SignatureRunner::Ports &Interpreter::signature_inputs(const char *key) const {
  const SignatureRunner *signature = FindSignature(*session_, key);
  return signature ? signature->inputs_ : NoPorts();
}

const SignatureRunner::Ports &Interpreter::signature_outputs(const char *key) const {
  const SignatureRunner *signature = FindSignature(*session_, key);
  return signature ? signature->outputs_ : NoPorts();
}

TfLiteTensor *Interpreter::input_tensor_by_signature(const char *name, const char *key) {
  SignatureRunner *signature = FindSignature(*session_, key);
  return signature ? signature->input_tensor(name) : nullptr;
}

const TfLiteTensor *Interpreter::output_tensor_by_signature(const char *name,
                                                            const char *key) const {
  const SignatureRunner *signature = FindSignature(*session_, key);
  return signature ? signature->output_tensor(name) : nullptr;
}

// ---- Interpreter: editing ----

TfLiteStatus Interpreter::SetInputs(std::vector<int> inputs) {
  return session_->SetInputs(std::move(inputs));
}

TfLiteStatus Interpreter::SetOutputs(std::vector<int> outputs) {
  return session_->SetOutputs(std::move(outputs));
}

TfLiteStatus Interpreter::SetTensorParametersReadOnly(int index, TfLiteType type, const char *name,
                                                      const std::vector<int> &shape,
                                                      TfLiteQuantization quantization,
                                                      const char *buffer, size_t bytes,
                                                      const Allocation *) {
  return session_->SetTensor(
      {index, type, name, shape, OwnedQuantization(quantization), false, true, buffer, bytes});
}

TfLiteStatus Interpreter::SetTensorParametersReadOnly(int index, TfLiteType type, const char *name,
                                                      const std::vector<int> &shape,
                                                      TfLiteQuantizationParams quantization,
                                                      const char *buffer, size_t bytes,
                                                      const Allocation *) {
  return session_->SetTensor(
      {index, type, name, shape, {quantization, type}, false, true, buffer, bytes});
}

TfLiteStatus Interpreter::SetTensorParametersReadWrite(int index, TfLiteType type, const char *name,
                                                       const std::vector<int> &shape,
                                                       TfLiteQuantization quantization,
                                                       bool is_variable) {
  return session_->SetTensor(
      {index, type, name, shape, OwnedQuantization(quantization), is_variable});
}

TfLiteStatus Interpreter::SetTensorParametersReadWrite(int index, TfLiteType type, const char *name,
                                                       const std::vector<int> &shape,
                                                       TfLiteQuantizationParams quantization,
                                                       bool is_variable) {
  return session_->SetTensor({index, type, name, shape, {quantization, type}, is_variable});
}

TfLiteStatus Interpreter::AddTensors(int count, int *first_index) {
  int first = static_cast<int>(tensors_size());
  if (count < 0 || count > INT_MAX - first) return session_->Fail("cannot add %d tensors", count);
  Draft *draft = session_->Edit("AddTensors");
  if (!draft) return kTfLiteError;
  draft->AddTensors(count);
  if (first_index) *first_index = first;
  return kTfLiteOk;
}

TfLiteStatus Interpreter::SetVariables(std::vector<int> variables) {
  Draft *draft = session_->AreTensors(variables, false) ? session_->Edit("SetVariables") : nullptr;
  if (!draft) return kTfLiteError;
  draft->SetVariables(std::move(variables));
  return kTfLiteOk;
}

TfLiteStatus Interpreter::AddNodeWithParameters(const std::vector<int> &inputs,
                                                const std::vector<int> &outputs,
                                                const char *init_data, size_t init_data_size,
                                                void *builtin_data,
                                                const TfLiteRegistration *registration,
                                                int *node_index) {
  std::unique_ptr<void, Releases<std::free>> options(builtin_data);
  if (!registration) return session_->Fail("the registration of a node is null");
  if (init_data_size > INT_MAX) return session_->Fail("a node's init_data must fit in 2 GiB");
  if (!session_->AreTensors(inputs, true) || !session_->AreTensors(outputs, false)) {
    return kTfLiteError;
  }
  Subgraph::NodeAndRegistration node{{}, *registration};
  Draft *draft = session_->Edit("AddNodeWithParameters");
  if (!draft) return kTfLiteError;
  node.first.custom_initial_data = init_data;
  node.first.custom_initial_data_size = static_cast<int>(init_data_size);
  node.first.builtin_data = options.release();
  twite_error error;
  if (!draft->AddNode(inputs, outputs, node, &error)) return session_->Fail(error);
  if (node_index) *node_index = static_cast<int>(nodes_size()) - 1;
  return kTfLiteOk;
}

// ---- InterpreterBuilder ----

InterpreterBuilder::InterpreterBuilder(const FlatBufferModel &model, const OpResolver &resolver,
                                       const InterpreterOptions *options)
    : InterpreterBuilder(model.GetModel(), resolver, model.error_reporter(), options) {}

InterpreterBuilder::InterpreterBuilder(const Model *model, const OpResolver &resolver,
                                       ErrorReporter *reporter, const InterpreterOptions *options)
    : model_(model),
      resolver_(&resolver),
      reporter_(reporter ? reporter : DefaultErrorReporter()),
      options_(options ? *options : InterpreterOptions()) {}

TfLiteStatus InterpreterBuilder::SetNumThreads(int threads) {
  if (threads < -1) {
    reporter_->Report("the thread count is %d, but must be -1 or more", threads);
    return kTfLiteError;
  }
  threads_ = threads;
  return kTfLiteOk;
}

TfLiteStatus InterpreterBuilder::operator()(std::unique_ptr<Interpreter> *interpreter) {
  if (interpreter) interpreter->reset();
  if (!interpreter || !model_) {
    reporter_->Report("the model, or the place for the interpreter, is null");
    return kTfLiteError;
  }
  auto made = std::make_unique<Interpreter>(reporter_);
  Session &session = *made->session_;
  session.setup.threads = threads_;
  session.setup.keep_all = options_.GetPreserveAllTensors();
  const auto *file = static_cast<const FlatBufferModel::File *>(model_);
  TF_LITE_ENSURE_STATUS(session.Load(file->model.get(), *resolver_));
  for (TfLiteDelegate *delegate : delegates_) TF_LITE_ENSURE_STATUS(session.Delegate(delegate));
  *interpreter = std::move(made);
  return kTfLiteOk;
}

TfLiteStatus InterpreterBuilder::operator()(std::unique_ptr<Interpreter> *interpreter,
                                            int threads) {
  if (SetNumThreads(threads) == kTfLiteOk) return (*this)(interpreter);
  if (interpreter) interpreter->reset();
  return kTfLiteError;
}

}  // namespace tflite
