// The names and the registrations of builtin operators, and the resolver that hands them out.
#include <iterator>

#include "support.h"
#include "tensorflow/lite/kernels/builtin_op_kernels.h"

namespace tflite {
namespace {

TfLiteStatus RefuseCall(TfLiteContext *context, TfLiteNode *) {
  TF_LITE_KERNEL_LOG(context, "a builtin kernel of twite runs only as a node of a graph");
  return kTfLiteError;
}

constexpr TfLiteRegistration OwnKernel(int code, const char *custom_name = nullptr) {
  TfLiteRegistration registration{};
  registration.prepare = registration.invoke = RefuseCall;
  registration.builtin_code = code;
  registration.custom_name = custom_name;
  registration.version = 1;
  return registration;
}

const char *const kNames[] = {
#define TWITE_BUILTIN(code, name) #name,
#include "tensorflow/lite/schema/builtin_operators.inc"  // NOLINT(readability-duplicate-include)
#undef TWITE_BUILTIN
    nullptr};

// Callers get pointers that are not const, and some set a version through them.
TfLiteRegistration builtin_kernels[] = {
#define TWITE_BUILTIN(code, name) OwnKernel(code),
#include "tensorflow/lite/schema/builtin_operators.inc"  // NOLINT(readability-duplicate-include)
#undef TWITE_BUILTIN
};

bool IsKnown(BuiltinOperator code) {
  return static_cast<size_t>(code) < std::size(builtin_kernels);
}

}  // namespace

bool IsOwnKernel(const TfLiteRegistration &registration) {
  return registration.invoke == RefuseCall && registration.prepare == RefuseCall;
}

const char *EnumNameBuiltinOperator(BuiltinOperator code) {
  return IsKnown(code) ? kNames[code] : "";
}

const char *const *EnumNamesBuiltinOperator() { return kNames; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TWITE_BUILTIN(code, name) \
  TfLiteRegistration *ops::builtin::Register_##name() { return &builtin_kernels[code]; }
// NOLINTEND(bugprone-macro-parentheses)
#include "tensorflow/lite/schema/builtin_operators.inc"  // NOLINT(readability-duplicate-include)
#undef TWITE_BUILTIN

TfLiteRegistration *ops::custom::Register_AUDIO_SPECTROGRAM() {
  static TfLiteRegistration kernel = OwnKernel(BuiltinOperator_CUSTOM, "AudioSpectrogram");
  return &kernel;
}

TfLiteRegistration *ops::custom::Register_DETECTION_POSTPROCESS() {
  static TfLiteRegistration kernel =
      OwnKernel(BuiltinOperator_CUSTOM, "TFLite_Detection_PostProcess");
  return &kernel;
}

TfLiteRegistration *ops::custom::Register_MFCC() {
  static TfLiteRegistration kernel = OwnKernel(BuiltinOperator_CUSTOM, "Mfcc");
  return &kernel;
}

const TfLiteRegistration *MutableOpResolver::FindOp(BuiltinOperator code, int version) const {
  if (auto added = builtins_.find({code, version}); added != builtins_.end()) return &added->second;
  if (has_every_builtin_ && IsKnown(code) && code != BuiltinOperator_CUSTOM) {
    return &builtin_kernels[code];
  }
  for (const OpResolver *other : chained_) {
    if (const TfLiteRegistration *found = other->FindOp(code, version)) return found;
  }
  return nullptr;
}

const TfLiteRegistration *MutableOpResolver::FindOp(const char *name, int version) const {
  if (!name) return nullptr;
  if (auto added = customs_.find({name, version}); added != customs_.end()) return &added->second;
  for (const OpResolver *other : chained_) {
    if (const TfLiteRegistration *found = other->FindOp(name, version)) return found;
  }
  return nullptr;
}

void MutableOpResolver::AddBuiltin(BuiltinOperator code, const TfLiteRegistration *registration,
                                   int version) {
  if (!registration) return;
  TfLiteRegistration &added = builtins_[{code, version}] = *registration;
  // One of twite's kernels keeps its code, so that using it for another operator is noticed.
  if (!IsOwnKernel(added)) added.builtin_code = code;
  added.version = version;
}

void MutableOpResolver::AddBuiltin(BuiltinOperator code, const TfLiteRegistration *registration,
                                   int min_version, int max_version) {
  for (int64_t version = min_version; version <= max_version; version++) {
    AddBuiltin(code, registration, static_cast<int>(version));
  }
}

void MutableOpResolver::AddCustom(const char *name, const TfLiteRegistration *registration,
                                  int version) {
  if (!name || !registration) return;
  TfLiteRegistration &added = customs_[{name, version}] = *registration;
  added.version = version;
  if (IsOwnKernel(added)) return;
  added.builtin_code = BuiltinOperator_CUSTOM;
  added.custom_name = names_.emplace_back(std::make_shared<std::string>(name))->c_str();
}

void MutableOpResolver::AddCustom(const char *name, const TfLiteRegistration *registration,
                                  int min_version, int max_version) {
  for (int64_t version = min_version; version <= max_version; version++) {
    AddCustom(name, registration, static_cast<int>(version));
  }
}

void MutableOpResolver::AddAll(const MutableOpResolver &other) {
  if (&other == this) return;
  for (const auto &[key, registration] : other.builtins_) builtins_[key] = registration;
  for (const auto &[key, registration] : other.customs_) customs_[key] = registration;
  names_.insert(names_.end(), other.names_.begin(), other.names_.end());
  chained_.insert(chained_.begin(), other.chained_.begin(), other.chained_.end());
  has_every_builtin_ |= other.has_every_builtin_;
}

void MutableOpResolver::ChainOpResolver(const OpResolver *other) { chained_.push_back(other); }

void MutableOpResolver::AddEveryBuiltin(Kernels kernels) {
  has_every_builtin_ = true;
  kernels_ = kernels;
}

}  // namespace tflite
