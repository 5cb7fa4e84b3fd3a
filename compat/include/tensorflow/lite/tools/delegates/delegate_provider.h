// Makes the delegates that flags such as --use_xnnpack=true ask for.
#ifndef TWITE_TFLITE_TOOLS_DELEGATES_DELEGATE_PROVIDER_H
#define TWITE_TFLITE_TOOLS_DELEGATES_DELEGATE_PROVIDER_H

#include <memory>
#include <string>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/tools/command_line_flags.h"
#include "tensorflow/lite/tools/tool_params.h"

namespace tflite {
namespace tools {

using TfLiteDelegatePtr = std::unique_ptr<TfLiteDelegate, void (*)(TfLiteDelegate *)>;

class DelegateProvider {
 public:
  explicit constexpr DelegateProvider(const char *name) : name_(name) {}
  std::string GetName() const { return name_; }

 private:
  const char *name_;
};

// The parameters must outlive the list and its flags.
class ProvidedDelegateList {
 public:
  struct ProvidedDelegate {
    const DelegateProvider *provider;
    TfLiteDelegatePtr delegate;  // null if its options were refused, which fails when it is applied
    int rank;
  };

  explicit ProvidedDelegateList(ToolParams *params) : params_(params) {}

  void AddAllDelegateParams() const;
  void AppendCmdlineFlags(std::vector<Flag> &flags) const;
  void RemoveCmdlineFlag(std::vector<Flag> &flags, const std::string &name) const;
  // They come in the order of their flags.
  std::vector<ProvidedDelegate> CreateAllRankedDelegates(const ToolParams &params) const;
  std::vector<ProvidedDelegate> CreateAllRankedDelegates() const {
    return CreateAllRankedDelegates(*params_);
  }

 private:
  ToolParams *params_;
};

}  // namespace tools
}  // namespace tflite

#endif
