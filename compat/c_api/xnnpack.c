/* The XNNPACK delegate, which here is a request for threads and for its rounding. */
#include <stdlib.h>

#include "setup.h"

struct TfLiteXNNPackDelegateWeightsCache {
  char unused;
};

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void) {
  static const TfLiteXNNPackDelegateOptions defaults = {.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 |
                                                                 TFLITE_XNNPACK_DELEGATE_FLAG_QU8};
  return defaults;
}

TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options) {
  lite_request *request = lite_request_create();
  if (!request) return NULL;
  request->is_xnnpack = true;
  request->xnnpack = TfLiteXNNPackDelegateOptionsDefault();
#ifdef LITE_CALLERS_HAVE_THESE_HEADERS
  if (options) request->xnnpack = *options;
#else
  /* The caller's struct may be any release's, and they agree only on the first field. */
  if (options) request->xnnpack.num_threads = *(const int32_t *)(const void *)options;
#endif
  request->wanted.delegate_threads = request->xnnpack.num_threads;
  request->wanted.delegate_allows_fp16 =
      request->xnnpack.flags & TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16;
  return &request->delegate;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate) { free(lite_request_of(delegate)); }

const TfLiteXNNPackDelegateOptions *TfLiteXNNPackDelegateGetOptions(TfLiteDelegate *delegate) {
  const lite_request *request = lite_request_of(delegate);
  return request && request->is_xnnpack ? &request->xnnpack : NULL;
}

int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate *delegate) {
  const TfLiteXNNPackDelegateOptions *options = TfLiteXNNPackDelegateGetOptions(delegate);
  return options ? (int)options->flags : 0;
}

void *TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate *delegate) {
  (void)delegate;
  return NULL;
}

struct TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreate(void) {
  return malloc(sizeof(struct TfLiteXNNPackDelegateWeightsCache));
}

struct TfLiteXNNPackDelegateWeightsCache *TfLiteXNNPackDelegateWeightsCacheCreateWithSize(
    size_t size) {
  (void)size;
  return TfLiteXNNPackDelegateWeightsCacheCreate();
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(
    struct TfLiteXNNPackDelegateWeightsCache *cache) {
  return cache != NULL;
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(
    struct TfLiteXNNPackDelegateWeightsCache *cache) {
  return cache != NULL;
}

void TfLiteXNNPackDelegateWeightsCacheDelete(struct TfLiteXNNPackDelegateWeightsCache *cache) {
  free(cache);
}
