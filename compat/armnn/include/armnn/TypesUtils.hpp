#pragma once

#include <algorithm>
#include <cmath>

#include "Tensor.hpp"

namespace armnn {

constexpr const char *GetStatusAsCString(Status status) {
  return status == Status::Success ? "Status::Success" : "Status::Failure";
}

constexpr const char *GetDataTypeName(DataType type) {
  const char *const names[] = {"Float16", "Float32", "QAsymmU8", "Signed32", "Boolean",
                               "QSymm16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64"};
  return static_cast<unsigned>(type) < 10 ? names[static_cast<unsigned>(type)] : "Unknown";
}

constexpr const char *GetDataLayoutName(DataLayout layout) {
  const char *const names[] = {"Unknown", "NCHW", "NHWC", "NDHWC", "NCDHW"};
  return names[static_cast<unsigned>(layout) < 5 ? static_cast<unsigned>(layout) : 0];
}

inline Compute ParseComputeDevice(const char *name) {
  for (Compute device : {Compute::CpuRef, Compute::CpuAcc, Compute::GpuAcc}) {
    if (std::strcmp(name, GetComputeDeviceAsCString(device)) == 0) return device;
  }
  return Compute::Undefined;
}

inline std::ostream &operator<<(std::ostream &stream, Status status) {
  return stream << GetStatusAsCString(status);
}

inline std::ostream &operator<<(std::ostream &stream, const TensorShape &shape) {
  stream << '[';
  for (unsigned i = 0; i < shape.GetNumDimensions(); i++) stream << (i ? "," : "") << shape[i];
  return stream << ']';
}

template <typename T>
constexpr bool IsQuantizedType() {
  return std::is_integral<T>::value;
}

// Halves round away from zero, and the result saturates.
template <typename Stored>
Stored Quantize(float value, float scale, int32_t offset) {
  static_assert(std::is_integral<Stored>::value && sizeof(Stored) <= 4, "not a quantized type");
  double steps = static_cast<double>(std::round(value / scale)) + offset;
  if (std::isnan(steps) || std::fpclassify(scale) == FP_ZERO) {
    throw InvalidArgumentException("Quantize needs a number, and a scale that is not 0");
  }
  using Limits = std::numeric_limits<Stored>;
  return static_cast<Stored>(
      std::min<double>(std::max<double>(steps, Limits::min()), Limits::max()));
}

template <typename Stored>
float Dequantize(Stored value, float scale, int32_t offset) {
  static_assert(std::is_integral<Stored>::value, "not a quantized type");
  return static_cast<float>(static_cast<int64_t>(value) - offset) * scale;
}

}  // namespace armnn
