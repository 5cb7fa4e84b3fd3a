// What the parser makes, and the optimizer and the runtime share.
#pragma once

#include <map>
#include <mutex>

#include "armnn/INetwork.hpp"
#include "twite_inspect.h"

namespace twite::arm {

struct Release {
  void operator()(twite_model *model) const { twite_model_release(model); }
  void operator()(twite_network *network) const { twite_network_release(network); }
  void operator()(twite_runner *runner) const { twite_runner_release(runner); }
};

template <typename Handle>
using Owned = std::unique_ptr<Handle, Release>;

struct Port {
  std::string name;
  armnn::LayerBindingId id;
  armnn::TensorInfo info;
};

struct Ports {
  std::vector<Port> inputs, outputs;
};

// As in Arm NN, a binding's number has the subgraph in its lowest byte and the tensor above.
constexpr int kMostSubgraphs = 256;
inline int SubgraphOf(armnn::LayerBindingId id) { return id & (kMostSubgraphs - 1); }
inline int TensorOf(armnn::LayerBindingId id) { return id / kMostSubgraphs; }

class Model {
 public:
  Model(Owned<twite_model> handle, bool must_run);
  twite_model *handle() const { return handle_.get(); }
  // Outputs have the shapes that follow from the inputs'. Throws for a subgraph that is missing.
  const Ports &ports(size_t subgraph) const;

 private:
  Owned<twite_runner> Shaper(twite_error *error) const;
  Ports Describe(int subgraph, twite_runner *shaper) const;

  Owned<twite_model> handle_;
  mutable std::mutex mutex_;
  mutable std::map<size_t, Ports> ports_;  // found when first needed
};

struct Network final : armnn::INetwork {
  explicit Network(std::shared_ptr<const Model> parsed) : model(std::move(parsed)) {}
  armnn::Status PrintGraph() override;

  std::shared_ptr<const Model> model;
};

struct OptimizedNetwork final : armnn::IOptimizedNetwork {
  size_t GetNumInputs() const override { return model->ports(0).inputs.size(); }
  size_t GetNumOutputs() const override { return model->ports(0).outputs.size(); }
  armnn::Status PrintGraph() override;
  armnn::Status SerializeToDot(std::ostream &stream) const override;

  std::shared_ptr<const Model> model;
  Owned<twite_runner> runner;
  bool profiles = false, prints_layers = false;
};

// Arm NN's name for one of twite's backends.
const char *BackendName(const char *backend);

}  // namespace twite::arm
