#pragma once

// Programs count on getting these standard headers from Arm NN's.
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iterator>
#include <unordered_map>

#include "BackendId.hpp"
#include "Exceptions.hpp"

namespace armnn {

constexpr unsigned MaxNumOfTensorDimensions = 5;

using LayerBindingId = int;
using NetworkId = int;
using ImportedInputId = unsigned;
using ImportedOutputId = unsigned;

enum class Status { Success, Failure };

enum class DataType {
  Float16,
  Float32,
  QAsymmU8,
  Signed32,
  Boolean,
  QSymmS16,
  QSymmS8,
  QAsymmS8,
  BFloat16,
  Signed64,
  // The names in Arm NN 19.
  QuantisedAsymm8 = QAsymmU8,
  QuantisedSymm16 = QSymmS16,
};

enum class DataLayout { NCHW = 1, NHWC, NDHWC, NCDHW };
enum class Dimensionality { NotSpecified, Specified, Scalar };
enum class ShapeInferenceMethod { ValidateOnly, InferAndValidate };
enum class ProfilingDetailsMethod { Undefined, DetailsWithEvents, DetailsOnly };
enum class MemorySource { Undefined = 0, Malloc = 1, DmaBuf = 2, DmaBufProtected = 4, Gralloc = 8 };

class IDeviceSpec {
 public:
  virtual const BackendIdSet &GetSupportedBackends() const = 0;

 protected:
  virtual ~IDeviceSpec() = default;
};

constexpr unsigned GetDataTypeSize(DataType type) {
  switch (type) {
    case DataType::Signed64: return 8;
    case DataType::Float32:
    case DataType::Signed32: return 4;
    case DataType::Float16:
    case DataType::BFloat16:
    case DataType::QSymmS16: return 2;
    default: return 1;
  }
}

constexpr bool IsQuantized8BitType(DataType type) {
  return type == DataType::QAsymmU8 || type == DataType::QAsymmS8 || type == DataType::QSymmS8;
}

constexpr bool IsQuantizedType(DataType type) {
  return IsQuantized8BitType(type) || type == DataType::QSymmS16;
}

}  // namespace armnn
