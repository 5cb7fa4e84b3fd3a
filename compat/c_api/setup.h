/* How an interpreter runs its model, and the delegates, each of which is a request to change that.
 */
#ifndef TW_C_API_SETUP_H
#define TW_C_API_SETUP_H

#include "report.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

/* All zeros are the defaults. It points to nothing, so it can be copied. */
typedef struct lite_setup {
  int32_t threads, delegate_threads;
  bool has_xnnpack; /* whether quantized results round as XNNPACK's do */
  bool allow_fp16, delegate_allows_fp16;
  bool keep_all;
  bool needs_device; /* whether it is an error if the first backend is missing */
  /* Whether inputs and outputs keep their addresses when the setup changes. Outputs are then
   * copied after each run. */
  bool pins_data;
  char backends[32], isa[32], cache_directory[4096]; /* each is empty for the default */
  char refusal[512];                                 /* why a delegate cannot be applied */
} lite_setup;

typedef struct lite_request {
  TfLiteDelegate delegate; /* first, so that it leads back here */
  lite_setup wanted;
  bool is_xnnpack;
  TfLiteXNNPackDelegateOptions xnnpack;
} lite_request;

#define LITE_FOREIGN_DELEGATE \
  "twite hosts no delegate but its own XNNPACK, GPU and external ones, and the last only for " \
  "libtwite_delegate and Arm NN's"

/* NULL for lack of memory. */
lite_request *lite_request_create(void);
/* NULL for a delegate that twite has not made. */
lite_request *lite_request_of(TfLiteDelegate *delegate);
/* False for a delegate that twite has not made. The first to name a thread count decides it. */
bool lite_setup_add_delegate(lite_setup *setup, TfLiteDelegate *delegate);

/* The result points into `setup`. */
twite_options lite_setup_options(const lite_setup *setup);
/* Whether one network serves both. */
bool lite_setup_shares_network(const lite_setup *a, const lite_setup *b);

#endif
