#ifndef TWITE_TFLITE_INTERPRETER_BUILDER_H
#define TWITE_TFLITE_INTERPRETER_BUILDER_H

#include <memory>
#include <vector>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/model_builder.h"

namespace tflite {

// The model and the resolver must last until the builder has been called.
class InterpreterBuilder {
 public:
  InterpreterBuilder(const FlatBufferModel &model, const OpResolver &resolver,
                     const InterpreterOptions *options = nullptr);
  InterpreterBuilder(const Model *model, const OpResolver &resolver,
                     ErrorReporter *reporter = nullptr,
                     const InterpreterOptions *options = nullptr);

  TfLiteStatus SetNumThreads(int threads);
  void AddDelegate(TfLiteDelegate *delegate) { delegates_.push_back(delegate); }

  // A failure leaves `interpreter` null. The report lists every operator that cannot run.
  TfLiteStatus operator()(std::unique_ptr<Interpreter> *interpreter);
  TfLiteStatus operator()(std::unique_ptr<Interpreter> *interpreter, int threads);

 private:
  const Model *model_;
  const OpResolver *resolver_;
  ErrorReporter *reporter_;
  InterpreterOptions options_;
  std::vector<TfLiteDelegate *> delegates_;
  int threads_ = -1;
};

}  // namespace tflite

#endif
