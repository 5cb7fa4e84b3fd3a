// Reads and writes the single block that holds a string tensor's elements.
#ifndef TWITE_TFLITE_STRING_UTIL_H
#define TWITE_TFLITE_STRING_UTIL_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/string_type.h"

namespace tflite {

// There is no terminator.
struct StringRef {
  const char *str;
  size_t len;
};

// Collects strings, of at most `max_length` bytes together.
class DynamicBuffer {
 public:
  explicit DynamicBuffer(size_t max_length = INT32_MAX) : max_length_(max_length) {}

  TfLiteStatus AddString(const char *bytes, size_t size);
  TfLiteStatus AddString(const StringRef &string) { return AddString(string.str, string.len); }
  TfLiteStatus AddJoinedString(const std::vector<StringRef> &parts, StringRef separator);
  TfLiteStatus AddJoinedString(const std::vector<StringRef> &parts, char separator) {
    return AddJoinedString(parts, StringRef{&separator, 1});
  }

  // Gives a block for the caller to free, and its size. -1 if that cannot be had.
  int WriteToBuffer(char **block) const;
  // Takes over `shape`; null keeps the tensor's. Without memory, the tensor is left without data.
  void WriteToTensor(TfLiteTensor *tensor, TfLiteIntArray *shape) const;
  void WriteToTensorAsVector(TfLiteTensor *tensor) const;

 private:
  std::string bytes_;
  std::vector<size_t> ends_;
  size_t max_length_;
};

// These check the block against the tensor's size. A string out of range is empty.
int GetStringCount(const TfLiteTensor *tensor);
StringRef GetString(const TfLiteTensor *tensor, int index);
// These trust it.
int GetStringCount(const void *block);
StringRef GetString(const void *block, int index);

}  // namespace tflite

#endif
