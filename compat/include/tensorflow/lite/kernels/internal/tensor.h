// A tensor's data and shape. A null tensor has neither.
#ifndef TWITE_TFLITE_KERNELS_INTERNAL_TENSOR_H
#define TWITE_TFLITE_KERNELS_INTERNAL_TENSOR_H

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/kernels/internal/types.h"
#include "tensorflow/lite/string_util.h"

namespace tflite {

template <class T>
T *GetTensorData(TfLiteTensor *tensor) {
  return tensor ? static_cast<T *>(tensor->data.data) : nullptr;
}

template <class T>
const T *GetTensorData(const TfLiteTensor *tensor) {
  return tensor ? static_cast<const T *>(tensor->data.data) : nullptr;
}

inline RuntimeShape GetTensorShape(const TfLiteTensor *tensor) {
  return tensor ? RuntimeShape(tensor->dims->size, tensor->dims->data) : RuntimeShape();
}

}  // namespace tflite

#endif
