#include "session.h"

#include <set>

#include "tensorflow/lite/delegates/nnapi/nnapi_delegate.h"

namespace tflite {
namespace {

void Relay(void *reporter, const char *format, va_list arguments) {
  static_cast<ErrorReporter *>(reporter)->Report(format, arguments);
}

std::vector<int> OperandsOf(const int32_t *(*get)(const twite_model *, int, int, int *),
                            const twite_model *model, int subgraph, int node) {
  int count = 0;
  const int32_t *items = get(model, subgraph, node, &count);
  return {items, items + count};
}

SignatureRunner::Ports PortsOf(const twite_port *ports, int count) {
  SignatureRunner::Ports named;
  for (int i = 0; i < count; i++) named[ports[i].name] = static_cast<uint32_t>(ports[i].tensor);
  return named;
}

// XNNPACK has a kernel of its own for this one, so TensorFlow Lite does not call the program's.
bool IsTakenByXnnpack(const twite_model *model, int subgraph, int node) {
  std::vector<int> outputs = OperandsOf(twite_model_operator_outputs, model, subgraph, node);
  const char *name = twite_model_operator_name(model, subgraph, node);
  return std::strcmp(name, "Convolution2DTransposeBias") == 0 && !outputs.empty() &&
         twite_tensor_type(twite_model_tensor(model, subgraph, outputs[0])) == TWITE_FLOAT32;
}

const TfLiteRegistration *Find(const OpResolver &resolver, const lite_stored_operator &op) {
  if (op.custom_name) return resolver.FindOp(op.custom_name, op.version);
  return resolver.FindOp(static_cast<BuiltinOperator>(op.code), op.version);
}

bool IsOwnKernelFor(const TfLiteRegistration &kernel, const lite_stored_operator &op) {
  return IsOwnKernel(kernel) && kernel.builtin_code == op.code &&
         (!op.custom_name || std::strcmp(op.custom_name, kernel.custom_name) == 0);
}

bool AddOperators(const twite_model *model, const OpResolver &resolver,
                  TfLiteInterpreterOptions *options, twite_error *error) {
  std::set<std::pair<const char *, int>> added;
  bool has_xnnpack = resolver.kernels() == OpResolver::Kernels::kXnnpack;
  for (int s = 0; s < twite_model_subgraph_count(model); s++) {
    for (int n = 0; n < twite_model_operator_count(model, s); n++) {
      lite_stored_operator op = lite_stored_operator_at(model, s, n);
      const TfLiteRegistration *kernel = Find(resolver, op);
      if (!kernel || IsOwnKernelFor(*kernel, op)) continue;
      if (!op.custom_name || IsOwnKernel(*kernel)) {
        return lite_fail(error,
                         "the resolver has another kernel for %s, but twite neither replaces nor "
                         "renames its own: use a custom operator",
                         twite_model_operator_name(model, s, n));
      }
      if (has_xnnpack && IsTakenByXnnpack(model, s, n)) continue;
      if (!added.emplace(kernel->custom_name ? kernel->custom_name : op.custom_name, op.version)
               .second) {
        continue;
      }
      if (!kernel->invoke && kernel->registration_external) {
        TfLiteInterpreterOptionsAddOperator(options, kernel->registration_external);
      } else {
        TfLiteInterpreterOptionsAddCustomOp(options, op.custom_name, kernel, op.version,
                                            op.version);
      }
    }
  }
  return true;
}

bool IsOpenTo(const TfLiteTensor &input, const std::vector<int> &shape) {
  const TfLiteIntArray *stored = input.dims_signature ? input.dims_signature : input.dims;
  return stored && std::equal(shape.begin(), shape.end(), stored->data, stored->data + stored->size,
                              [](int extent, int fixed) { return fixed == -1 || fixed == extent; });
}

}  // namespace

Session::Session(ErrorReporter *given) : reporter(given ? given : DefaultErrorReporter()) {
  setup.pins_data = true;
  subgraphs.push_back(std::make_unique<Subgraph>(this, 0));
  draft_ = std::make_unique<Draft>(subgraphs[0].get());
}

Session::~Session() = default;

TfLiteStatus Session::Fail(const char *format, ...) const {
  va_list arguments;
  va_start(arguments, format);
  reporter->Report(format, arguments);
  va_end(arguments);
  return kTfLiteError;
}

// ---- Starting ----

OwnedOptions Session::NewOptions() {
  OwnedOptions options(Allocated(TfLiteInterpreterOptionsCreate()));
  TfLiteInterpreterOptionsSetErrorReporter(options.get(), Relay, reporter);
  TfLiteInterpreterOptionsEnableCancellation(options.get(), true);
  lite_options_set_up(options.get(), &setup);
  return options;
}

TfLiteStatus Session::Start(const TfLiteModel *model, const TfLiteInterpreterOptions *options) {
  engine_.reset(TfLiteInterpreterCreate(model, options));
  return engine_ ? kTfLiteOk : kTfLiteError;
}

void Session::Describe(int index, const OpResolver &resolver) {
  const twite_model *model = twite_runner_model(lite_interpreter_runner(engine_.get()));
  Subgraph &graph = *subgraphs[index];
  graph.name_ = lite_stored_subgraph_name(model, index);
  graph.tensor_count_ = static_cast<size_t>(twite_model_tensor_count(model, index));
  for (int i = 0; const twite_tensor *input = twite_model_input(model, index, i); i++) {
    graph.inputs_.push_back(twite_tensor_index(input));
  }
  for (int i = 0; const twite_tensor *output = twite_model_output(model, index, i); i++) {
    graph.outputs_.push_back(twite_tensor_index(output));
  }
  for (int i = 0; const twite_tensor *tensor = twite_model_tensor(model, index, i); i++) {
    if (twite_tensor_is_variable(tensor)) graph.variables_.push_back(i);
  }
  for (int n = 0; n < twite_model_operator_count(model, index); n++) {
    lite_stored_operator op = lite_stored_operator_at(model, index, n);
    Subgraph::NodeAndRegistration node{};
    if (const TfLiteRegistration *kernel = Find(resolver, op)) node.second = *kernel;
    node.second.builtin_code = op.code;
    node.second.custom_name = op.custom_name;
    node.second.version = op.version;
    node.first.custom_initial_data = op.custom_options;
    node.first.custom_initial_data_size = static_cast<int>(op.custom_options_size);
    node.first.builtin_data = lite_stored_builtin_data(model, index, n);
    graph.AddNode(OperandsOf(twite_model_operator_inputs, model, index, n),
                  OperandsOf(twite_model_operator_outputs, model, index, n),
                  {op.intermediates, op.intermediates + op.intermediate_count}, node);
  }
}

TfLiteStatus Session::Load(const TfLiteModel *model, const OpResolver &resolver) {
  draft_.reset();
  setup.has_xnnpack = resolver.kernels() == OpResolver::Kernels::kXnnpack;
  if (resolver.kernels() == OpResolver::Kernels::kReference) std::strcpy(setup.backends, "ref");
  const twite_model *contents = lite_model_contents(model);
  OwnedOptions options = NewOptions();
  twite_error error;
  if (!AddOperators(contents, resolver, options.get(), &error)) return Fail(error);
  TF_LITE_ENSURE_STATUS(Start(model, options.get()));
  for (int s = 0; s < twite_model_subgraph_count(contents); s++) {
    if (s > 0) subgraphs.push_back(std::make_unique<Subgraph>(this, s));
    Describe(s, resolver);
  }
  for (int i = 0; const twite_signature *each = twite_model_signature(contents, i); i++) {
    signatures.push_back(std::make_unique<SignatureRunner>(
        this, subgraphs[each->subgraph].get(), each->key, PortsOf(each->inputs, each->input_count),
        PortsOf(each->outputs, each->output_count)));
  }
  return kTfLiteOk;
}

lite_subgraph *Session::Open(int subgraph) {
  twite_error error;
  if (!engine_) {
    OwnedOptions options = NewOptions();
    OwnedModel model = draft_->Finish(options.get(), &error);
    if ((model ? Start(model.get(), options.get()) : Fail(error)) != kTfLiteOk) return nullptr;
    draft_->HandOver(engine_.get());
  }
  lite_subgraph *graph = lite_interpreter_subgraph(engine_.get(), subgraph, &error);
  if (!graph) Fail(error);
  return graph;
}

// ---- Tensors ----

TfLiteTensor *Session::Tensor(int subgraph, int index) {
  if (static_cast<size_t>(index) >= subgraphs[subgraph]->tensors_size()) return nullptr;
  if (draft_ && (!engine_ || draft_->tensor(index)->type == kTfLiteNoType)) {
    return draft_->tensor(index);
  }
  lite_subgraph *graph = Open(subgraph);
  return graph ? lite_subgraph_tensor(graph, lite_interpreter_runner(engine_.get()), index)
               : nullptr;
}

void *Session::Data(int index, TfLiteType type) {
  TfLiteTensor *tensor = Tensor(0, index);
  if (!tensor || tensor->type != type) return nullptr;
  bool is_hidden = !tensor->data.data && tensor->bytes && engine_ && Open(0)->is_allocated;
  if (!is_hidden) return tensor->data.data;
  twite_error error;
  if (lite_interpreter_has_run(engine_.get())) {
    Fail("tensor %d (%s) was not kept: ask for it, or name it in SetOutputs, before invoking",
         index, tensor->name);
  } else if (!lite_interpreter_keep(engine_.get(), &index, 1, &error)) {
    Fail(error);
  }
  return tensor->data.data;
}

TfLiteStatus Session::Resize(int subgraph, int index, const std::vector<int> &shape,
                             bool is_strict) {
  const TfLiteTensor *input = Tensor(subgraph, index);
  if (!input) return Fail("there is no tensor %d to resize", index);
  if (is_strict && !IsOpenTo(*input, shape)) {
    return Fail("the new shape of tensor %d (%s) changes a dimension that the model fixes", index,
                input->name ? input->name : "");
  }
  twite_error error;
  if (!engine_) return draft_->Resize(index, shape, &error) ? kTfLiteOk : Fail(error);
  bool resized = lite_subgraph_resize(Open(subgraph), lite_interpreter_runner(engine_.get()), index,
                                      shape.data(), static_cast<int>(shape.size()), &error);
  if (draft_) draft_->Follow(engine_.get());
  return resized ? kTfLiteOk : Fail(error);
}

TfLiteStatus Session::Bind(int subgraph, int index, const TfLiteCustomAllocation &memory,
                           int64_t flags) {
  lite_subgraph *graph = Open(subgraph);
  return graph ? lite_interpreter_bind(engine_.get(), graph, index, &memory, flags) : kTfLiteError;
}

// ---- Running ----

TfLiteStatus Session::Allocate(int subgraph) {
  lite_subgraph *graph = Open(subgraph);
  TfLiteStatus status = graph ? lite_interpreter_allocate(engine_.get(), graph) : kTfLiteError;
  if (draft_) draft_->Follow(engine_.get());
  return status;
}

void Session::Notify(void *context, const twite_event *event) {
  auto *session = static_cast<Session *>(context);
  if (event->kind != TWITE_EVENT_STEP) return;
  const Subgraph &graph = *session->subgraphs[event->subgraph];
  if (session->profiler && graph.node_and_registration(event->step.operator_index)) {
    session->profiler->AddEvent(event->step.name, Profiler::EventType::OPERATOR_INVOKE_EVENT,
                                (event->end - event->start + 500) / 1000,
                                event->step.operator_index, event->subgraph);
  }
  if (session->is_cancelled && session->is_cancelled(session->cancellation_data)) {
    session->was_told_to_stop_ = true;
    TfLiteInterpreterCancel(session->engine_.get());
  }
}

TfLiteStatus Session::Watch(lite_subgraph *graph) {
  was_told_to_stop_ = is_cancelled && is_cancelled(cancellation_data);
  TfLiteStatus status = kTfLiteOk;
  if (!was_told_to_stop_) {
    constexpr auto kWhole = Profiler::EventType::GENERAL_RUNTIME_INSTRUMENTATION_EVENT;
    uint32_t whole = profiler ? profiler->BeginEvent("Invoke", kWhole, 0, graph->index) : 0;
    twite_runner *runner = lite_interpreter_runner(engine_.get());
    const twite_observer observer{Notify, this};
    twite_inspect_observe(runner, &observer);
    status = lite_interpreter_invoke(engine_.get(), graph);
    twite_inspect_observe(runner, nullptr);
    if (profiler) profiler->EndEvent(whole);
  }
  return was_told_to_stop_ ? Fail("the cancellation function has stopped the invocation") : status;
}

TfLiteStatus Session::Invoke(int subgraph) {
  lite_subgraph *graph = Open(subgraph);
  if (!graph) return kTfLiteError;
  TfLiteStatus status =
      profiler || is_cancelled ? Watch(graph) : lite_interpreter_invoke(engine_.get(), graph);
  if (draft_) draft_->Follow(engine_.get());
  return status;
}

TfLiteStatus Session::Reset() {
  return engine_ ? TfLiteInterpreterResetVariableTensors(engine_.get()) : kTfLiteOk;
}

TfLiteStatus Session::Cancel() {
  if (!can_cancel) return kTfLiteError;
  return engine_ ? TfLiteInterpreterCancel(engine_.get()) : kTfLiteOk;
}

// ---- Settings ----

TfLiteStatus Session::Configure(const lite_setup &next) {
  twite_error error;
  if (engine_ && !lite_interpreter_configure(engine_.get(), &next, &error)) return Fail(error);
  setup = next;
  if (draft_) draft_->Follow(engine_.get());
  return kTfLiteOk;
}

TfLiteStatus Session::Delegate(TfLiteDelegate *delegate) {
  bool is_nnapi = delegate && IsNnApiDelegate(*delegate);
  lite_setup next = setup;
  if (is_nnapi) {
    const char *device = StatefulNnApiDelegate::GetOptions(delegate).accelerator_name;
    if (device) reporter->Report("there is no NNAPI here, so the CPU stands in for '%s'", device);
  } else if (!lite_setup_add_delegate(&next, delegate)) {
    Fail("%s", delegate ? LITE_FOREIGN_DELEGATE : "the delegate is null");
    return kTfLiteDelegateError;
  }
  lite_subgraph *graph = Open(0);
  if (!graph) return kTfLiteError;
  if (Configure(next) != kTfLiteOk) return kTfLiteDelegateError;
  for (const auto &subgraph : subgraphs) {
    for (auto &node : subgraph->nodes_) {
      if (!is_nnapi && !node.first.delegate) node.first.delegate = delegate;
    }
  }
  // TensorFlow Lite allocates here too, and programs count on it. Shapes that are placeholders may
  // fail, which AllocateTensors reports if they are still there by then.
  twite_error ignored;
  lite_subgraph_allocate(graph, lite_interpreter_runner(engine_.get()), &ignored);
  if (draft_) draft_->Follow(engine_.get());
  return kTfLiteOk;
}

// ---- Editing ----

bool Session::AreTensors(const std::vector<int> &indices, bool may_be_absent) const {
  size_t count = subgraphs[0]->tensors_size();
  for (int index : indices) {
    if (static_cast<size_t>(index) < count) continue;
    if (may_be_absent && index == kTfLiteOptionalTensor) continue;
    Fail("there is no tensor %d: the graph has %zu", index, count);
    return false;
  }
  return true;
}

Draft *Session::Edit(const char *method) {
  if (!draft_) {
    Fail("%s works only on a graph that is built by hand, not on a model's", method);
    return nullptr;
  }
  if (engine_) draft_->Follow(nullptr);
  engine_.reset();
  return draft_.get();
}

TfLiteStatus Session::SetInputs(std::vector<int> inputs) {
  if (!AreTensors(inputs, false)) return kTfLiteError;
  const TfLiteIntArray *stored = draft_ ? nullptr : Open(0)->inputs;
  bool reorders = stored && std::all_of(inputs.begin(), inputs.end(), [stored](int index) {
                    return std::count(stored->data, stored->data + stored->size, index) > 0;
                  });
  if (!reorders && !Edit("SetInputs with a new input")) return kTfLiteError;
  subgraphs[0]->inputs_ = std::move(inputs);
  return kTfLiteOk;
}

TfLiteStatus Session::SetOutputs(std::vector<int> outputs) {
  if (!AreTensors(outputs, false)) return kTfLiteError;
  twite_error error;
  if (!engine_ || lite_interpreter_keep(engine_.get(), outputs.data(), outputs.size(), &error)) {
    subgraphs[0]->outputs_ = std::move(outputs);
    return kTfLiteOk;
  }
  return Fail(error);
}

// Gives one of a model's inputs the caller's buffer.
TfLiteStatus Session::Lend(TensorSpec &spec) {
  const TfLiteTensor *input = Tensor(0, spec.index);
  if (!input) return kTfLiteError;
  if (spec.type != input->type || !spec.quantization.IsSameAs(input->quantization)) {
    return Fail("the type and the quantization of input %d (%s) cannot change", spec.index,
                input->name);
  }
  size_t bytes;
  if (!spec.buffer || !lite_byte_count(spec.type, ArrayOf(spec.shape).get(), &bytes) ||
      bytes != spec.bytes) {
    return Fail("the buffer for input %d (%s) does not have the size of its shape", spec.index,
                input->name);
  }
  TF_LITE_ENSURE_STATUS(Resize(0, spec.index, spec.shape, false));
  return Bind(0, spec.index, {const_cast<char *>(spec.buffer), spec.bytes},
              kTfLiteCustomAllocationFlagsSkipAlignCheck);
}

TfLiteStatus Session::SetTensor(TensorSpec spec) {
  if (!AreTensors({spec.index}, false)) return kTfLiteError;
  // Some programs pass the tensor's own blocks back, which the tensor must go on owning.
  const TfLiteTensor *present = Tensor(0, spec.index);
  if (present) spec.quantization.CopyIfShared(present->quantization);
  const std::vector<int> &inputs = subgraphs[0]->inputs();
  if (!draft_ && spec.is_constant && std::count(inputs.begin(), inputs.end(), spec.index)) {
    return Lend(spec);
  }
  // The name may be the present tensor's, which goes with the engine.
  std::string name = spec.name ? spec.name : "";
  spec.name = name.c_str();
  Draft *draft = Edit(spec.is_constant ? "SetTensorParametersReadOnly, but for an input,"
                                       : "SetTensorParametersReadWrite");
  if (!draft) return kTfLiteError;
  twite_error error;
  return draft->SetTensor(spec, &error) ? kTfLiteOk : Fail(error);
}

}  // namespace tflite
