/* `TfLiteTensor` records. Their shape, quantization and dynamic data are separate blocks from
 * malloc, because clients free and replace them. */
#ifndef TW_C_API_TENSOR_H
#define TW_C_API_TENSOR_H

#include "report.h"
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

/* Fills in all but the data. Even after a failure, the record is to be released. */
bool lite_tensor_describe(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error);
void lite_tensor_release(TfLiteTensor *tensor);

/* Takes the source's present shape and, unless it holds strings, its size. */
bool lite_tensor_follow(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error);

/* Returns whether its data is a block that `TfLiteTensorRealloc` manages. */
static inline bool lite_tensor_is_dynamic(const TfLiteTensor *tensor) {
  return tensor->allocation_type == kTfLiteDynamic ||
         tensor->allocation_type == kTfLitePersistentRo;
}

static inline bool lite_tensor_is_in_arena(const TfLiteTensor *tensor) {
  return tensor->allocation_type == kTfLiteArenaRw ||
         tensor->allocation_type == kTfLiteArenaRwPersistent;
}

/* Memory for a tensor that is not dynamic, which `allocation` keeps track of. It starts as zeros,
 * and moves only to grow. NULL for lack of memory. */
void *lite_tensor_storage(TfLiteTensor *tensor);

#endif
