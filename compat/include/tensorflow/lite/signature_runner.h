// A named entry point of a model. It belongs to its interpreter.
#ifndef TWITE_TFLITE_SIGNATURE_RUNNER_H
#define TWITE_TFLITE_SIGNATURE_RUNNER_H

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tensorflow/lite/core/subgraph.h"

namespace tflite {

class SignatureRunner {
 public:
  using Ports = std::map<std::string, uint32_t>;

  SignatureRunner(Session *session, Subgraph *subgraph, std::string key, Ports inputs,
                  Ports outputs);
  SignatureRunner(const SignatureRunner &) = delete;
  SignatureRunner &operator=(const SignatureRunner &) = delete;

  const std::string &signature_key() const { return key_; }
  size_t input_size() const { return input_names_.size(); }
  size_t output_size() const { return output_names_.size(); }
  // Each list is sorted by name.
  const std::vector<const char *> &input_names() const { return input_names_; }
  const std::vector<const char *> &output_names() const { return output_names_; }

  // Null, after a report, for a wrong name.
  TfLiteTensor *input_tensor(const char *name);
  const TfLiteTensor *output_tensor(const char *name) const;

  TfLiteStatus ResizeInputTensor(const char *name, const std::vector<int> &shape);
  TfLiteStatus ResizeInputTensorStrict(const char *name, const std::vector<int> &shape);
  TfLiteStatus SetCustomAllocationForInputTensor(const char *name,
                                                 const TfLiteCustomAllocation &allocation,
                                                 int64_t flags = kTfLiteCustomAllocationFlagsNone);
  TfLiteStatus SetCustomAllocationForOutputTensor(const char *name,
                                                  const TfLiteCustomAllocation &allocation,
                                                  int64_t flags = kTfLiteCustomAllocationFlagsNone);
  TfLiteStatus AllocateTensors() { return subgraph_->AllocateTensors(); }
  TfLiteStatus Invoke() { return subgraph_->Invoke(); }
  TfLiteStatus Cancel();

 private:
  friend class Interpreter;

  // The tensor's index, or -1 after a report.
  int Find(const Ports &ports, const char *name) const;

  Session *session_;
  Subgraph *subgraph_;
  std::string key_;
  Ports inputs_, outputs_;
  std::vector<const char *> input_names_, output_names_;
};

}  // namespace tflite

#endif
