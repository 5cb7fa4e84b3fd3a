// One subgraph of an interpreter. Its nodes are the file's, whatever twite fuses when it runs them.
#ifndef TWITE_TFLITE_CORE_SUBGRAPH_H
#define TWITE_TFLITE_CORE_SUBGRAPH_H

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/lite/core/c/common.h"

namespace tflite {

class Session;

class Subgraph {
 public:
  using NodeAndRegistration = std::pair<TfLiteNode, TfLiteRegistration>;

  Subgraph(Session *session, int index) : session_(session), index_(index) {}
  Subgraph(const Subgraph &) = delete;
  Subgraph &operator=(const Subgraph &) = delete;
  ~Subgraph();

  int GetSubgraphIndex() const { return index_; }
  const std::string &GetName() const { return name_; }
  const std::vector<int> &inputs() const { return inputs_; }
  const std::vector<int> &outputs() const { return outputs_; }
  const std::vector<int> &variables() const { return variables_; }

  size_t tensors_size() const { return tensor_count_; }
  // Null for an index out of range.
  TfLiteTensor *tensor(int index);
  const TfLiteTensor *tensor(int index) const;

  size_t nodes_size() const { return plan_.size(); }
  const std::vector<int> &execution_plan() const { return plan_; }
  const std::vector<NodeAndRegistration> &nodes_and_registration() const { return nodes_; }
  // Null for an index out of range.
  const NodeAndRegistration *node_and_registration(int index) const;

  TfLiteStatus ResizeInputTensor(int index, const std::vector<int> &shape);
  // Changes only the dimensions that the model leaves open.
  TfLiteStatus ResizeInputTensorStrict(int index, const std::vector<int> &shape);
  TfLiteStatus SetCustomAllocationForTensor(int index, const TfLiteCustomAllocation &allocation,
                                            int64_t flags = kTfLiteCustomAllocationFlagsNone);
  TfLiteStatus AllocateTensors();
  TfLiteStatus Invoke();

 private:
  friend class Session;
  friend class Draft;

  // Takes over the node's builtin_data.
  void AddNode(const std::vector<int> &inputs, const std::vector<int> &outputs,
               const std::vector<int> &intermediates, NodeAndRegistration node);

  Session *session_;
  int index_;
  std::string name_;
  size_t tensor_count_ = 0;
  std::vector<int> inputs_, outputs_, variables_, plan_;
  std::vector<NodeAndRegistration> nodes_;
};

}  // namespace tflite

#endif
