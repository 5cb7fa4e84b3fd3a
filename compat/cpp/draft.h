// A graph that is built by hand. It becomes a twite model when it is first allocated, and again
// after each later edit.
#ifndef TW_CPP_DRAFT_H
#define TW_CPP_DRAFT_H

#include <deque>
#include <string>
#include <vector>

#include "support.h"
#include "tensorflow/lite/core/subgraph.h"

namespace tflite {

// Owns a quantization's blocks, which are from malloc.
class OwnedQuantization {
 public:
  explicit OwnedQuantization(TfLiteQuantization given) : value_(given) {}
  OwnedQuantization(TfLiteQuantizationParams params, TfLiteType type);
  OwnedQuantization(const OwnedQuantization &) = delete;
  OwnedQuantization &operator=(const OwnedQuantization &) = delete;
  ~OwnedQuantization();

  const TfLiteQuantization &get() const { return value_; }
  TfLiteQuantization Release() { return std::exchange(value_, {}); }
  bool IsSameAs(const TfLiteQuantization &other) const;
  // If its blocks are those of `other`, it leaves them alone and takes copies.
  void CopyIfShared(const TfLiteQuantization &other);

 private:
  void Assign(int count, const float *scales, const TfLiteIntArray *zero_points, int axis);

  TfLiteQuantization value_{};
};

// The arguments that describe a tensor.
struct TensorSpec {
  int index;
  TfLiteType type;
  const char *name;
  const std::vector<int> &shape;
  OwnedQuantization quantization;
  bool is_variable = false, is_constant = false;
  const char *buffer = nullptr;
  size_t bytes = 0;
};

class Draft {
 public:
  explicit Draft(Subgraph *graph) : graph_(graph) {}
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  // The caller has checked every index that these take.
  TfLiteTensor *tensor(int index) { return &tensors_[static_cast<size_t>(index)]; }
  void AddTensors(int count);
  bool SetTensor(TensorSpec &spec, twite_error *error);
  bool Resize(int index, const std::vector<int> &shape, twite_error *error);
  void SetVariables(std::vector<int> variables);
  // Takes over the node's builtin_data.
  bool AddNode(const std::vector<int> &inputs, const std::vector<int> &outputs,
               Subgraph::NodeAndRegistration node, twite_error *error);

  // Also adds the graph's custom operators to the options. Null on failure.
  OwnedModel Finish(TfLiteInterpreterOptions *options, twite_error *error);
  // Gives the interpreter the strings that were written before it existed.
  void HandOver(TfLiteInterpreter *engine);
  // Updates the records that were handed out before the interpreter existed. Null says it has gone.
  void Follow(TfLiteInterpreter *engine);

 private:
  void FindPorts(std::vector<int> *inputs, std::vector<int> *outputs) const;
  const char *Keep(std::string text) { return texts_.emplace_back(std::move(text)).c_str(); }

  Subgraph *graph_;
  std::deque<TfLiteTensor> tensors_;
  std::deque<std::string> texts_;
};

}  // namespace tflite

#endif
