// Arm NN's parser of TensorFlow Lite files, on twite.
#pragma once

#include <map>

#include "../armnn/INetwork.hpp"

namespace armnnTfLiteParser {

using BindingPointInfo = armnn::BindingPointInfo;

class ITfLiteParser;
using ITfLiteParserPtr = std::unique_ptr<ITfLiteParser, void (*)(ITfLiteParser *)>;

// Its queries are about the model that it read last. Networks outlive it, and need their file no
// longer.
class ITfLiteParser {
 public:
  struct TfLiteParserOptions {
    TfLiteParserOptions() {}  // lets a constant one be declared without braces
    // Lets a model parse although twite cannot run it. `Optimize` then refuses it.
    bool m_StandInLayerForUnsupported = false;
    // twite does what these two allow in any case: it infers every shape from the inputs'.
    bool m_InferAndValidate = false;
    bool m_AllowExpandedDims = false;
  };
  using MaybeOptions = armnn::Optional<TfLiteParserOptions>;

  TWITE_ARMNN_ENTRY static ITfLiteParser *CreateRaw(const MaybeOptions &options = {});
  static ITfLiteParserPtr Create(const MaybeOptions &options = {}) {
    return {CreateRaw(options), Destroy};
  }
  static void Destroy(ITfLiteParser *parser) { delete parser; }

  virtual armnn::INetworkPtr CreateNetworkFromBinaryFile(const char *path) = 0;
  virtual armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t> &content) = 0;

  virtual size_t GetSubgraphCount() const = 0;
  virtual std::vector<std::string> GetSubgraphInputTensorNames(size_t subgraph) const = 0;
  virtual std::vector<std::string> GetSubgraphOutputTensorNames(size_t subgraph) const = 0;
  virtual BindingPointInfo GetNetworkInputBindingInfo(size_t subgraph,
                                                      const std::string &name) const = 0;
  virtual BindingPointInfo GetNetworkOutputBindingInfo(size_t subgraph,
                                                       const std::string &name) const = 0;

 protected:
  virtual ~ITfLiteParser() = default;
};

}  // namespace armnnTfLiteParser
