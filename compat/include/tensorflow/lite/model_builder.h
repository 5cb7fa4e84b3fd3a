// A validated model. Its interpreters share their packed weights, and may outlive it.
#ifndef TWITE_TFLITE_MODEL_BUILDER_H
#define TWITE_TFLITE_MODEL_BUILDER_H

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "tensorflow/lite/core/api/error_reporter.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/mutable_op_resolver.h"
#include "tensorflow/lite/schema/schema_generated.h"
#include "tensorflow/lite/string_type.h"
#include "tensorflow/lite/version.h"

namespace tflite {

// The bytes of a model's file.
class Allocation {
 public:
  Allocation(const void *base, size_t bytes) : base_(base), bytes_(bytes) {}
  const void *base() const { return base_; }
  size_t bytes() const { return bytes_; }
  bool valid() const { return base_ != nullptr; }

 private:
  const void *base_;
  size_t bytes_;
};

// A check of the caller's own, which follows twite's.
class TfLiteVerifier {
 public:
  virtual ~TfLiteVerifier() = default;
  virtual bool Verify(const char *data, int length, ErrorReporter *reporter) = 0;
};

// Every way of building one validates it, and gives null after a report if that fails. A null
// reporter stands for the default one. A buffer is not copied, and must outlive the interpreters.
class FlatBufferModel {
 public:
  using Ptr = std::unique_ptr<FlatBufferModel>;

  static Ptr BuildFromFile(const char *path, ErrorReporter *reporter = nullptr);
  static Ptr BuildFromBuffer(const char *buffer, size_t size, ErrorReporter *reporter = nullptr);
  static Ptr VerifyAndBuildFromFile(const char *path, TfLiteVerifier *verifier = nullptr,
                                    ErrorReporter *reporter = nullptr);
  static Ptr VerifyAndBuildFromBuffer(const char *buffer, size_t size,
                                      TfLiteVerifier *verifier = nullptr,
                                      ErrorReporter *reporter = nullptr);
  ~FlatBufferModel();

  bool initialized() const { return true; }
  bool CheckModelIdentifier() const { return true; }
  const Model *GetModel() const;
  const Model *operator->() const { return GetModel(); }
  ErrorReporter *error_reporter() const { return reporter_; }
  const Allocation *allocation() const;
  std::map<std::string, std::string> ReadAllMetadata() const;
  // As the converter recorded it, or empty.
  std::string GetMinimumRuntime() const;

  struct File;

 private:
  FlatBufferModel(std::unique_ptr<File> file, ErrorReporter *reporter);
  static Ptr Verify(std::unique_ptr<File> file, TfLiteVerifier *verifier, ErrorReporter *reporter);

  std::unique_ptr<File> file_;
  ErrorReporter *reporter_;
};

}  // namespace tflite

#endif
