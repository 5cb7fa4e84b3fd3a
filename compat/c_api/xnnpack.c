/* The XNNPACK delegate, which here is a request for threads and for its rounding. */
#include <stdlib.h>

#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

typedef struct thread_request {
  TfLiteDelegate delegate; /* first, so that it leads back here */
  TfLiteXNNPackDelegateOptions options;
} thread_request;

struct TfLiteXNNPackDelegateWeightsCache {
  char unused;
};

/* Its address tells this library's delegates from others. */
static TfLiteStatus claim_nothing(TfLiteContext *context, TfLiteDelegate *delegate) {
  (void)context;
  (void)delegate;
  return kTfLiteOk;
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void) {
  static const TfLiteXNNPackDelegateOptions defaults = {.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 |
                                                                 TFLITE_XNNPACK_DELEGATE_FLAG_QU8};
  return defaults;
}

TfLiteDelegate *TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions *options) {
  thread_request *request = calloc(1, sizeof *request);
  if (!request) return NULL;
  request->delegate.Prepare = claim_nothing;
  request->options = TfLiteXNNPackDelegateOptionsDefault();
  /* The caller's struct may be any release's, and they agree only on the first field. */
  if (options) request->options.num_threads = *(const int32_t *)(const void *)options;
  return &request->delegate;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate *delegate) {
  if (TfLiteXNNPackDelegateGetOptions(delegate)) free(delegate);
}

const TfLiteXNNPackDelegateOptions *TfLiteXNNPackDelegateGetOptions(TfLiteDelegate *delegate) {
  bool is_own = delegate && delegate->Prepare == claim_nothing;
  return is_own ? &((thread_request *)delegate)->options : NULL;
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
