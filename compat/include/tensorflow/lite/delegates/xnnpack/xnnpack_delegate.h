/* The calls with which programs ask for XNNPACK. twite runs the model itself, and takes the
 * thread count and the rounding from them. */
#ifndef TWITE_TFLITE_XNNPACK_DELEGATE_H
#define TWITE_TFLITE_XNNPACK_DELEGATE_H

#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 0x01
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 0x02
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 0x04
#define TFLITE_XNNPACK_DELEGATE_FLAG_DYNAMIC_FULLY_CONNECTED 0x08
#define TFLITE_XNNPACK_DELEGATE_FLAG_VARIABLE_OPERATORS 0x10
#define TFLITE_XNNPACK_DELEGATE_FLAG_TRANSIENT_INDIRECTION_BUFFER 0x20
#define TFLITE_XNNPACK_DELEGATE_FLAG_ENABLE_LATEST_OPERATORS 0x40
#define TFLITE_XNNPACK_DELEGATE_FLAG_ENABLE_SUBGRAPH_RESHAPING 0x80

struct TfLiteXNNPackDelegateWeightsCache;

/* Its size differs between releases, and it is returned by value. This is the layout of 2.17. */
typedef struct TfLiteXNNPackDelegateOptions {
  int32_t num_threads; /* below 1, the interpreter's own count stands */
  uint32_t flags;
  struct TfLiteXNNPackDelegateWeightsCache *weights_cache;
  bool handle_variable_ops;
  bool experimental_adaptive_avx_optimization;
  const char *experimental_weight_cache_file_path;
} TfLiteXNNPackDelegateOptions;

TFL_CAPI_EXPORT TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
/* `options` may be NULL. libtensorflowlite_c reads `num_threads` alone; the C++ library also takes
 * FORCE_FP16, as leave to use half precision. */
TFL_CAPI_EXPORT TfLiteDelegate *TfLiteXNNPackDelegateCreate(
    const TfLiteXNNPackDelegateOptions *options);
TFL_CAPI_EXPORT void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate);

/* What was read, and the defaults for the rest. */
TFL_CAPI_EXPORT const TfLiteXNNPackDelegateOptions *TfLiteXNNPackDelegateGetOptions(
    TfLiteDelegate *delegate);
TFL_CAPI_EXPORT int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate *delegate);
/* NULL, since the workers are the interpreter's. */
TFL_CAPI_EXPORT void *TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate *delegate);

/* Interpreters of one `TfLiteModel` share their weights unasked, so a cache holds nothing. */
TFL_CAPI_EXPORT struct TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreate(
    void);
TFL_CAPI_EXPORT struct TfLiteXNNPackDelegateWeightsCache *
TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t size);
TFL_CAPI_EXPORT bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(
    struct TfLiteXNNPackDelegateWeightsCache *cache);
TFL_CAPI_EXPORT bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(
    struct TfLiteXNNPackDelegateWeightsCache *cache);
TFL_CAPI_EXPORT void TfLiteXNNPackDelegateWeightsCacheDelete(
    struct TfLiteXNNPackDelegateWeightsCache *cache);

#ifdef __cplusplus
}
#endif

#endif
