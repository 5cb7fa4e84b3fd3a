// Reads a model, and describes its inputs and outputs in Arm NN's terms.
#include <sys/stat.h>

#include <cerrno>

#include "armnn/Logging.hpp"
#include "armnnTfLiteParser/ITfLiteParser.hpp"
#include "model.hpp"
#include "text.hpp"

namespace twite::arm {
namespace {

using armnn::DataType;
using armnn::ParseException;

std::string Quoted(const twite_tensor *tensor) {
  return "'" + Printable(twite_tensor_name(tensor)) + "'";
}

DataType TypeOf(const twite_tensor *tensor) {
  switch (twite_tensor_type(tensor)) {
    case TWITE_FLOAT32: return DataType::Float32;
    case TWITE_FLOAT16: return DataType::Float16;
    case TWITE_BFLOAT16: return DataType::BFloat16;
    case TWITE_UINT8: return DataType::QAsymmU8;
    case TWITE_INT8:
      return twite_tensor_quantization(tensor)->count == 1 ? DataType::QAsymmS8 : DataType::QSymmS8;
    case TWITE_INT16: return DataType::QSymmS16;
    case TWITE_INT32: return DataType::Signed32;
    case TWITE_INT64: return DataType::Signed64;
    case TWITE_BOOL: return DataType::Boolean;
    default:
      throw ParseException("Tensor " + Quoted(tensor) + " is " +
                           twite_type_name(twite_tensor_type(tensor)) +
                           ", for which Arm NN's interface has no type; use twite.h");
  }
}

Port PortOf(int subgraph, const twite_tensor *tensor, bool is_input) {
  auto rank = static_cast<unsigned>(twite_tensor_rank(tensor));
  int index = twite_tensor_index(tensor);
  if (rank > armnn::MaxNumOfTensorDimensions || twite_tensor_bytes(tensor) > UINT32_MAX ||
      index > TensorOf(INT32_MAX)) {
    throw ParseException("Tensor " + Quoted(tensor) + " exceeds the 5 dimensions, 4 GiB or 2^23 " +
                         "tensors that Arm NN's interface can describe; use twite.h");
  }
  armnn::TensorShape shape{1};  // as Arm NN describes a scalar
  if (rank) shape = {rank, reinterpret_cast<const unsigned *>(twite_tensor_shape(tensor))};
  armnn::TensorInfo info(shape, TypeOf(tensor), 1.0F, 0, is_input);
  const twite_quantization &quantization = *twite_tensor_quantization(tensor);
  if (quantization.count) {
    info.SetQuantizationScales({quantization.scales, quantization.scales + quantization.count});
    info.SetQuantizationOffset(quantization.zero_points[0]);
  }
  if (quantization.count > 1) info.SetQuantizationDim(static_cast<unsigned>(quantization.axis));
  return {twite_tensor_name(tensor), index * kMostSubgraphs + subgraph, info};
}

armnn::BindingPointInfo Find(const std::vector<Port> &ports, const std::string &name,
                             const std::string &kind) {
  const Port *found = nullptr;
  for (const Port &port : ports) {
    if (port.name != name) continue;
    if (found && found->id != port.id) {
      throw ParseException("Several " + kind + "s are named '" + Printable(name) +
                           "', so the name cannot choose one; use twite.h");
    }
    found = &port;
  }
  if (found) return {found->id, found->info};
  std::string message = "There is no " + kind + " '" + Printable(name) + "'; choose from";
  for (const Port &port : ports) message.append(" '").append(Printable(port.name)).append("'");
  throw ParseException(message);
}

std::vector<std::string> Names(const std::vector<Port> &ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port &port : ports) names.push_back(port.name);
  return names;
}

class Parser final : public armnnTfLiteParser::ITfLiteParser {
 public:
  explicit Parser(const TfLiteParserOptions &options) : options_(options) {}

  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char *path) override {
    model_.reset();
    if (!path) throw armnn::InvalidArgumentException("The path of the model is null");
    twite_error error;
    Owned<twite_model> handle(twite_model_from_file(path, &error));
    if (handle || error.status != TWITE_IO_ERROR) return Adopt(std::move(handle), error);
    if (struct stat status; stat(path, &status) != 0 && errno == ENOENT) {
      throw armnn::FileNotFoundException(Reason(error));
    }
    throw armnn::InvalidArgumentException(Reason(error));
  }

  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t> &content) override {
    model_.reset();
    twite_error error;
    twite_model *handle =
        twite_model_from_memory(content.data(), content.size(), TWITE_COPY, &error);
    return Adopt(Owned<twite_model>(handle), error);
  }

  size_t GetSubgraphCount() const override {
    return static_cast<size_t>(twite_model_subgraph_count(model().handle()));
  }
  std::vector<std::string> GetSubgraphInputTensorNames(size_t subgraph) const override {
    return Names(model().ports(subgraph).inputs);
  }
  std::vector<std::string> GetSubgraphOutputTensorNames(size_t subgraph) const override {
    return Names(model().ports(subgraph).outputs);
  }
  armnn::BindingPointInfo GetNetworkInputBindingInfo(size_t subgraph,
                                                     const std::string &name) const override {
    return Find(model().ports(subgraph).inputs, name, "input");
  }
  armnn::BindingPointInfo GetNetworkOutputBindingInfo(size_t subgraph,
                                                      const std::string &name) const override {
    return Find(model().ports(subgraph).outputs, name, "output");
  }

 private:
  armnn::INetworkPtr Adopt(Owned<twite_model> handle, const twite_error &error) {
    if (!handle) throw ParseException(Reason(error));
    model_ = std::make_shared<Model>(std::move(handle), !options_.m_StandInLayerForUnsupported);
    return {new Network(model_), armnn::INetwork::Destroy};
  }

  const Model &model() const {
    if (!model_) throw ParseException("The parser has read no model");
    return *model_;
  }

  TfLiteParserOptions options_;
  std::shared_ptr<const Model> model_;
};

}  // namespace

Model::Model(Owned<twite_model> handle, bool must_run) : handle_(std::move(handle)) {
  twite_error error;
  Owned<twite_runner> shaper = Shaper(&error);
  if (!shaper && must_run) throw ParseException(Reason(error));
  ports_[0] = Describe(0, shaper.get());
}

// A runner that only works out shapes. `ref` does that without rewriting or packing anything.
Owned<twite_runner> Model::Shaper(twite_error *error) const {
  twite_options options{};
  options.size = sizeof options;
  options.backends = "ref";
  Owned<twite_network> network(twite_network_create(handle(), &options, error));
  return Owned<twite_runner>(network ? twite_runner_create(network.get(), &options, error)
                                     : nullptr);
}

// A subgraph that cannot be planned keeps the file's shapes. Running it will say what is wrong.
Ports Model::Describe(int subgraph, twite_runner *shaper) const {
  bool is_planned = twite_runner_select(shaper, subgraph, nullptr) == TWITE_OK &&
                    twite_runner_prepare(shaper, nullptr) == TWITE_OK;
  Ports ports;
  for (int i = 0; i < twite_model_input_count(handle(), subgraph); i++) {
    ports.inputs.push_back(PortOf(subgraph, twite_model_input(handle(), subgraph, i), true));
  }
  for (int i = 0; i < twite_model_output_count(handle(), subgraph); i++) {
    const twite_tensor *stored = twite_model_output(handle(), subgraph, i);
    ports.outputs.push_back(
        PortOf(subgraph, is_planned ? twite_runner_output(shaper, i) : stored, false));
  }
  return ports;
}

const Ports &Model::ports(size_t subgraph) const {
  std::lock_guard<std::mutex> lock(mutex_);
  if (auto known = ports_.find(subgraph); known != ports_.end()) return known->second;
  auto count = static_cast<size_t>(twite_model_subgraph_count(handle()));
  if (subgraph >= count || subgraph >= kMostSubgraphs) {
    throw ParseException("Subgraph " + std::to_string(subgraph) +
                         " has no bindings: the model has " + std::to_string(count) +
                         ", of which bindings can name 256");
  }
  Ports described = Describe(static_cast<int>(subgraph), Shaper(nullptr).get());
  return ports_[subgraph] = std::move(described);
}

armnn::Status Network::PrintGraph() {
  for (int i = 0; i < twite_model_operator_count(model->handle(), 0); i++) {
    ARMNN_LOG(info) << LayerName(twite_model_operator_name(model->handle(), 0, i), 0, i);
  }
  return armnn::Status::Success;
}

}  // namespace twite::arm

armnnTfLiteParser::ITfLiteParser *armnnTfLiteParser::ITfLiteParser::CreateRaw(
    const MaybeOptions &options) {
  return new twite::arm::Parser(options ? options.value() : TfLiteParserOptions());
}
