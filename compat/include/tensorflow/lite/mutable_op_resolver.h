// A resolver gives an interpreter its custom operators. The builtin ones are always twite's, so a
// model runs whether or not they have been added, and another kernel for one of them is an error.
#ifndef TWITE_TFLITE_MUTABLE_OP_RESOLVER_H
#define TWITE_TFLITE_MUTABLE_OP_RESOLVER_H

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/lite/core/api/error_reporter.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite {

class OpResolver {
 public:
  // Which of TensorFlow Lite's sets of kernels quantized results follow.
  enum class Kernels { kBuiltin, kXnnpack, kReference };

  virtual ~OpResolver() = default;
  // Null if there is none.
  virtual const TfLiteRegistration *FindOp(BuiltinOperator code, int version) const = 0;
  virtual const TfLiteRegistration *FindOp(const char *name, int version) const = 0;
  virtual Kernels kernels() const { return Kernels::kBuiltin; }
};

// It copies each registration. A later one replaces an earlier one for the same version.
class MutableOpResolver : public OpResolver {
 public:
  const TfLiteRegistration *FindOp(BuiltinOperator code, int version) const override;
  const TfLiteRegistration *FindOp(const char *name, int version) const override;
  Kernels kernels() const override { return kernels_; }

  void AddBuiltin(BuiltinOperator code, const TfLiteRegistration *registration, int version = 1);
  void AddBuiltin(BuiltinOperator code, const TfLiteRegistration *registration, int min_version,
                  int max_version);
  void AddCustom(const char *name, const TfLiteRegistration *registration, int version = 1);
  void AddCustom(const char *name, const TfLiteRegistration *registration, int min_version,
                 int max_version);
  void AddAll(const MutableOpResolver &other);

 protected:
  // The other is asked for what this one lacks, and must outlive it.
  void ChainOpResolver(const OpResolver *other);
  // Makes it find every builtin operator, at every version.
  void AddEveryBuiltin(Kernels kernels);

 private:
  std::map<std::pair<int, int>, TfLiteRegistration> builtins_;
  std::map<std::pair<std::string, int>, TfLiteRegistration> customs_;
  std::vector<std::shared_ptr<std::string>> names_;  // copies of the resolver point into them too
  std::vector<const OpResolver *> chained_;
  Kernels kernels_ = Kernels::kBuiltin;
  bool has_every_builtin_ = false;
};

}  // namespace tflite

#endif
