/* The GPU delegate chooses twite's `opencl` backend, with `cpu` for the nodes that it declines.
 * Applying it gives kTfLiteDelegateError where there is no device. */
#ifndef TWITE_TFLITE_DELEGATES_GPU_DELEGATE_H
#define TWITE_TFLITE_DELEGATES_GPU_DELEGATE_H

#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

enum TfLiteGpuInferenceUsage {
  TFLITE_GPU_INFERENCE_PREFERENCE_FAST_SINGLE_ANSWER = 0,
  TFLITE_GPU_INFERENCE_PREFERENCE_SUSTAINED_SPEED = 1,
  TFLITE_GPU_INFERENCE_PREFERENCE_BALANCED = 2,
};

enum TfLiteGpuInferencePriority {
  TFLITE_GPU_INFERENCE_PRIORITY_AUTO = 0,
  TFLITE_GPU_INFERENCE_PRIORITY_MAX_PRECISION = 1,
  TFLITE_GPU_INFERENCE_PRIORITY_MIN_LATENCY = 2,
  TFLITE_GPU_INFERENCE_PRIORITY_MIN_MEMORY_USAGE = 3,
};

enum TfLiteGpuExperimentalFlags {
  TFLITE_GPU_EXPERIMENTAL_FLAGS_NONE = 0,
  TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_QUANT = 1,
  TFLITE_GPU_EXPERIMENTAL_FLAGS_CL_ONLY = 2,
  TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY = 4, /* refused */
  TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_SERIALIZATION = 8,
};

typedef struct TfLiteGpuDelegateOptionsV2 {
  /* Half precision is allowed if this is 1, or if the first priority is latency or memory. */
  int32_t is_precision_loss_allowed;
  int32_t inference_preference;
  int32_t inference_priority1;
  int32_t inference_priority2;
  int32_t inference_priority3;
  int64_t experimental_flags;
  int32_t max_delegated_partitions; /* twite decides by itself which nodes repay their copies */
  const char *serialization_dir;    /* for compiled programs, if the flags enable that */
  const char *model_token;          /* not needed, since they are kept by their contents */
} TfLiteGpuDelegateOptionsV2;

TFL_CAPI_EXPORT TfLiteGpuDelegateOptionsV2 TfLiteGpuDelegateOptionsV2Default(void);
/* `options` may be NULL. */
TFL_CAPI_EXPORT TfLiteDelegate *TfLiteGpuDelegateV2Create(
    const TfLiteGpuDelegateOptionsV2 *options);
TFL_CAPI_EXPORT void TfLiteGpuDelegateV2Delete(TfLiteDelegate *delegate);

#ifdef __cplusplus
}
#endif

#endif
