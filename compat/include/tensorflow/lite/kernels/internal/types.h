// Shapes and parameters for the loops of custom operators.
#ifndef TWITE_TFLITE_KERNELS_INTERNAL_TYPES_H
#define TWITE_TFLITE_KERNELS_INTERNAL_TYPES_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "tensorflow/lite/kernels/internal/compatibility.h"

namespace tflite {

class RuntimeShape {
 public:
  RuntimeShape() = default;
  explicit RuntimeShape(int rank, int32_t extent = 0) : dims_(static_cast<size_t>(rank), extent) {}
  RuntimeShape(int rank, const int32_t *dims) : dims_(dims, dims + rank) {}
  RuntimeShape(std::initializer_list<int> dims) : dims_(dims.begin(), dims.end()) {}

  // Puts ones in front, up to `rank`.
  static RuntimeShape ExtendedShape(int rank, RuntimeShape shape) {
    TFLITE_CHECK_GE(rank, shape.DimensionsCount());
    shape.dims_.insert(shape.dims_.begin(), static_cast<size_t>(rank) - shape.dims_.size(), 1);
    return shape;
  }

  int32_t DimensionsCount() const { return static_cast<int32_t>(dims_.size()); }
  int32_t Dims(int axis) const { return DimsData()[axis]; }
  int32_t *DimsData() { return dims_.data(); }
  const int32_t *DimsData() const { return dims_.data(); }
  int FlatSize() const {
    int count = 1;
    for (int32_t extent : dims_) count *= extent;
    return count;
  }

  void SetDim(int axis, int32_t extent) { DimsData()[axis] = extent; }
  void Resize(int rank) { dims_.resize(static_cast<size_t>(rank)); }
  void ReplaceWith(int rank, const int32_t *dims) { dims_.assign(dims, dims + rank); }

  bool operator==(const RuntimeShape &other) const { return dims_ == other.dims_; }
  bool operator!=(const RuntimeShape &other) const { return dims_ != other.dims_; }

 private:
  std::vector<int32_t> dims_;
};

// The position of an element of a four-dimensional tensor.
inline int Offset(const RuntimeShape &shape, int batch, int y, int x, int channel) {
  return ((batch * shape.Dims(1) + y) * shape.Dims(2) + x) * shape.Dims(3) + channel;
}

// Each gives a size that its shapes must agree on.
inline int MatchingDim(const RuntimeShape &a, int a_axis, const RuntimeShape &b, int b_axis) {
  TFLITE_DCHECK_EQ(a.Dims(a_axis), b.Dims(b_axis));
  return std::min(a.Dims(a_axis), b.Dims(b_axis));
}

inline int MatchingFlatSize(const RuntimeShape &shape) { return shape.FlatSize(); }
template <class... Shapes>
int MatchingFlatSize(const RuntimeShape &a, const RuntimeShape &b, const Shapes &...rest) {
  TFLITE_DCHECK(a == b);
  return std::min(a.FlatSize(), MatchingFlatSize(b, rest...));
}

template <class T>
T ActivationFunctionWithMinMax(T value, T low, T high) {
  return std::min(std::max(value, low), high);
}

enum class FusedActivationFunctionType : uint8_t { kNone, kRelu6, kRelu1, kRelu };
enum class PaddingType : uint8_t { kNone, kSame, kValid };

struct PaddingValues {
  int16_t width, height, width_offset, height_offset;
};

struct ConvParams {
  PaddingType padding_type;
  PaddingValues padding_values;
  int16_t stride_width, stride_height, dilation_width_factor, dilation_height_factor;
  int32_t input_offset, weights_offset, output_offset, output_multiplier;
  int output_shift;
  int32_t quantized_activation_min, quantized_activation_max;
  float float_activation_min, float_activation_max;
};

struct PoolParams {
  FusedActivationFunctionType activation;
  PaddingType padding_type;
  PaddingValues padding_values;
  int stride_height, stride_width, filter_height, filter_width;
  int32_t quantized_activation_min, quantized_activation_max;
  float float_activation_min, float_activation_max;
};

}  // namespace tflite

#endif
