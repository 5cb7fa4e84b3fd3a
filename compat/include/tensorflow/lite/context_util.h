#ifndef TWITE_TFLITE_CONTEXT_UTIL_H
#define TWITE_TFLITE_CONTEXT_UTIL_H

#include <cstddef>

#include "tensorflow/lite/core/c/common.h"

namespace tflite {

// Lets a range-based `for` walk an array.
class TfLiteIntArrayView {
 public:
  using const_iterator = const int *;

  explicit TfLiteIntArrayView(const TfLiteIntArray *array) : array_(array) {}
  const_iterator begin() const { return array_->data; }
  const_iterator end() const { return begin() + size(); }
  size_t size() const { return static_cast<size_t>(array_->size); }
  int operator[](size_t position) const { return begin()[position]; }

 private:
  const TfLiteIntArray *array_;
};

}  // namespace tflite

#endif
