// The state behind an Interpreter, which its subgraphs and signature runners share. The work is
// done by an interpreter of the C library, here called the engine.
#ifndef TW_CPP_SESSION_H
#define TW_CPP_SESSION_H

#include <atomic>

#include "draft.h"
#include "tensorflow/lite/interpreter.h"

namespace tflite {

class Session {
 public:
  // It starts as an empty draft.
  explicit Session(ErrorReporter *given);
  ~Session();

  // Replaces the draft with a model's graph.
  TfLiteStatus Load(const TfLiteModel *model, const OpResolver &resolver);

  // Each reports, and gives kTfLiteError.
  __attribute__((format(printf, 2, 3))) TfLiteStatus Fail(const char *format, ...) const;
  TfLiteStatus Fail(const twite_error &error) const { return Fail("%s", error.message); }

  TfLiteTensor *Tensor(int subgraph, int index);
  // Makes an intermediate tensor readable if that is still possible, and otherwise says how to.
  void *Data(int index, TfLiteType type);
  TfLiteStatus Resize(int subgraph, int index, const std::vector<int> &shape, bool is_strict);
  TfLiteStatus Bind(int subgraph, int index, const TfLiteCustomAllocation &memory, int64_t flags);
  TfLiteStatus Allocate(int subgraph);
  TfLiteStatus Invoke(int subgraph);
  TfLiteStatus Reset();
  TfLiteStatus Cancel();

  // A failure changes nothing.
  TfLiteStatus Configure(const lite_setup &next);
  TfLiteStatus Delegate(TfLiteDelegate *delegate);

  TfLiteStatus SetInputs(std::vector<int> inputs);
  TfLiteStatus SetOutputs(std::vector<int> outputs);
  TfLiteStatus SetTensor(TensorSpec spec);
  // Discards what was made from the draft. For a model's graph it gives null, after a report.
  Draft *Edit(const char *method);
  // Reports the first that is out of range.
  bool AreTensors(const std::vector<int> &indices, bool may_be_absent) const;

  ErrorReporter *reporter;
  lite_setup setup{};
  std::vector<std::unique_ptr<Subgraph>> subgraphs;
  std::vector<std::unique_ptr<SignatureRunner>> signatures;
  std::unique_ptr<SignatureRunner> unnamed_signature;  // for a main subgraph that has none
  Profiler *profiler = nullptr;
  bool (*is_cancelled)(void *) = nullptr;
  void *cancellation_data = nullptr;
  std::atomic<bool> can_cancel{false};

 private:
  OwnedOptions NewOptions();
  TfLiteStatus Start(const TfLiteModel *model, const TfLiteInterpreterOptions *options);
  void Describe(int index, const OpResolver &resolver);
  // Starts the engine for a draft. Null after a report.
  lite_subgraph *Open(int subgraph);
  TfLiteStatus Lend(TensorSpec &spec);
  TfLiteStatus Watch(lite_subgraph *graph);
  static void Notify(void *context, const twite_event *event);

  std::unique_ptr<Draft> draft_;  // null for a model's graph
  std::unique_ptr<TfLiteInterpreter, Releases<TfLiteInterpreterDelete>> engine_;
  bool was_told_to_stop_ = false;
};

}  // namespace tflite

#endif
