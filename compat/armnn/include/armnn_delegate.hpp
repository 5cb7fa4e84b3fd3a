// Arm NN's delegate, for twite's tflite::Interpreter, where it chooses among twite's backends.
#ifndef TWITE_ARMNN_ARMNN_DELEGATE_HPP
#define TWITE_ARMNN_ARMNN_DELEGATE_HPP

#include "DelegateOptions.hpp"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/version.h"

namespace armnnDelegate {

// Arm NN's own default is CpuRef, which here would only make the model slower.
inline DelegateOptions TfLiteArmnnDelegateOptionsDefault() { return {}; }

// Options that are wrong make it fail when it is applied.
inline TfLiteDelegate *TfLiteArmnnDelegateCreate(const DelegateOptions &options) {
  const DelegateOptions::Pairs pairs = options.ToPairs();
  TfLiteExternalDelegateOptions external = TfLiteExternalDelegateOptionsDefault("libarmnnDelegate");
  for (const auto &pair : pairs) {
    TfLiteStatus status =
        TfLiteExternalDelegateOptionsInsert(&external, pair.first.c_str(), pair.second.c_str());
    if (status != kTfLiteOk) return nullptr;
  }
  return TfLiteExternalDelegateCreate(&external);
}

inline void TfLiteArmnnDelegateDelete(TfLiteDelegate *delegate) {
  TfLiteExternalDelegateDelete(delegate);
}

}  // namespace armnnDelegate

namespace armnnOpaqueDelegate {

inline armnnDelegate::DelegateOptions TfLiteArmnnDelegateOptionsDefault() { return {}; }

inline TfLiteOpaqueDelegate *TfLiteArmnnOpaqueDelegateCreate(
    const armnnDelegate::DelegateOptions &options) {
  return armnnDelegate::TfLiteArmnnDelegateCreate(options);
}

inline void TfLiteArmnnOpaqueDelegateDelete(TfLiteOpaqueDelegate *delegate) {
  armnnDelegate::TfLiteArmnnDelegateDelete(delegate);
}

}  // namespace armnnOpaqueDelegate

#endif
