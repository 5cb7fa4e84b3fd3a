#pragma once

#include <initializer_list>
#include <limits>

#include "Optional.hpp"
#include "Types.hpp"

namespace armnn {

// Every extent is known: twite works out all shapes when it parses a model.
class TensorShape {
 public:
  TensorShape() = default;
  explicit TensorShape(unsigned rank) : rank_(rank) {
    Require(rank > 0 && rank <= MaxNumOfTensorDimensions, "A shape has 1 to 5 dimensions");
  }
  TensorShape(unsigned rank, const unsigned *extents) : TensorShape(rank) {
    Require(extents != nullptr, "The extents of a shape are null");
    for (unsigned i = 0; i < rank; i++) extents_[i] = extents[i];
  }
  TensorShape(std::initializer_list<unsigned> extents)
      : TensorShape(static_cast<unsigned>(extents.size()), extents.begin()) {}
  explicit TensorShape(Dimensionality kind) : extents_{{1}}, rank_(1), kind_(kind) {
    Require(kind == Dimensionality::Scalar, "A shape that is not a scalar's needs its extents");
  }

  unsigned operator[](unsigned axis) const { return extents_[Checked(axis)]; }
  unsigned &operator[](unsigned axis) { return extents_[Checked(axis)]; }
  bool operator==(const TensorShape &other) const {
    return rank_ == other.rank_ && kind_ == other.kind_ && extents_ == other.extents_;
  }
  bool operator!=(const TensorShape &other) const { return !(*this == other); }

  Dimensionality GetDimensionality() const { return kind_; }
  bool GetDimensionSpecificity(unsigned axis) const { return Checked(axis) == axis; }
  bool AreAllDimensionsSpecified() const { return true; }
  unsigned GetNumDimensions() const { return rank_; }
  unsigned GetNumElements() const { return Count(1); }

 private:
  friend class TensorInfo;

  static void Require(bool holds, const char *message) {
    if (!holds) throw InvalidArgumentException(message);
  }
  unsigned Checked(unsigned axis) const {
    Require(axis < rank_, "The shape has no such dimension");
    return axis;
  }
  // Programs size their buffers by this, so it must not wrap around.
  unsigned Count(unsigned each) const {
    double count = rank_ ? each : 0;
    for (unsigned i = 0; i < rank_; i++) count *= extents_[i];
    Require(count <= std::numeric_limits<unsigned>::max(), "The tensor's size exceeds 32 bits");
    return static_cast<unsigned>(count);
  }

  std::array<unsigned, MaxNumOfTensorDimensions> extents_{};
  unsigned rank_ = 0;
  Dimensionality kind_ = Dimensionality::Specified;
};

class TensorInfo {
 public:
  TensorInfo() = default;
  TensorInfo(const TensorShape &shape, DataType type, float scale = 1, int32_t offset = 0,
             bool is_constant = false)
      : shape_(shape), type_(type), scales_{scale}, offset_(offset), is_constant_(is_constant) {}
  TensorInfo(const TensorShape &shape, DataType type, std::vector<float> scales, unsigned axis,
             bool is_constant = false)
      : shape_(shape),
        type_(type),
        scales_(std::move(scales)),
        axis_(axis),
        is_constant_(is_constant) {}
  TensorInfo(unsigned rank, const unsigned *extents, DataType type, float scale = 1,
             int32_t offset = 0, bool is_constant = false)
      : TensorInfo({rank, extents}, type, scale, offset, is_constant) {}
  TensorInfo(unsigned rank, const unsigned *extents, DataType type, std::vector<float> scales,
             unsigned axis, bool is_constant = false)
      : TensorInfo({rank, extents}, type, std::move(scales), axis, is_constant) {}

  bool operator==(const TensorInfo &other) const {
    return shape_ == other.shape_ && type_ == other.type_ && scales_ == other.scales_ &&
           offset_ == other.offset_ && axis_ == other.axis_ && is_constant_ == other.is_constant_;
  }
  bool operator!=(const TensorInfo &other) const { return !(*this == other); }
  bool IsTypeSpaceMatch(const TensorInfo &other) const {
    if (!IsQuantized() || HasMultipleQuantizationScales()) return type_ == other.type_;
    return type_ == other.type_ && scales_ == other.scales_ && offset_ == other.offset_;
  }

  const TensorShape &GetShape() const { return shape_; }
  TensorShape &GetShape() { return shape_; }
  void SetShape(const TensorShape &shape) { shape_ = shape; }
  unsigned GetNumDimensions() const { return shape_.GetNumDimensions(); }
  unsigned GetNumElements() const { return shape_.GetNumElements(); }
  unsigned GetNumBytes() const { return shape_.Count(GetDataTypeSize(type_)); }
  DataType GetDataType() const { return type_; }
  void SetDataType(DataType type) { type_ = type; }
  bool IsConstant() const { return is_constant_; }
  void SetConstant(bool is_constant = true) { is_constant_ = is_constant; }

  bool IsQuantized() const { return IsQuantizedType(type_); }
  bool HasMultipleQuantizationScales() const { return scales_.size() > 1; }
  bool HasPerAxisQuantization() const { return scales_.size() > 1 || axis_.has_value(); }
  float GetQuantizationScale() const {
    if (scales_.size() > 1) throw RuntimeException("The tensor has a scale for each channel");
    return scales_.empty() ? 1 : scales_[0];
  }
  void SetQuantizationScale(float scale) { scales_.assign(1, scale); }
  std::vector<float> GetQuantizationScales() const { return scales_; }
  void SetQuantizationScales(std::vector<float> scales) { scales_ = std::move(scales); }
  int32_t GetQuantizationOffset() const { return offset_; }
  void SetQuantizationOffset(int32_t offset) { offset_ = offset; }
  Optional<unsigned> GetQuantizationDim() const { return axis_; }
  void SetQuantizationDim(const Optional<unsigned> &axis) { axis_ = axis; }

 private:
  TensorShape shape_;
  DataType type_ = DataType::Float32;
  std::vector<float> scales_;
  int32_t offset_ = 0;
  Optional<unsigned> axis_;
  bool is_constant_ = false;
};

// A description, and memory that stays the caller's.
template <typename Pointer>
class BaseTensor {
 public:
  BaseTensor() = default;
  BaseTensor(TensorInfo info, Pointer memory) : info_(std::move(info)), memory_(memory) {}

  Pointer GetMemoryArea() const { return memory_; }
  const TensorInfo &GetInfo() const { return info_; }
  TensorInfo &GetInfo() { return info_; }
  const TensorShape &GetShape() const { return info_.GetShape(); }
  TensorShape &GetShape() { return info_.GetShape(); }
  DataType GetDataType() const { return info_.GetDataType(); }
  unsigned GetNumDimensions() const { return info_.GetNumDimensions(); }
  unsigned GetNumElements() const { return info_.GetNumElements(); }
  unsigned GetNumBytes() const { return info_.GetNumBytes(); }

 private:
  TensorInfo info_;
  Pointer memory_ = nullptr;
};

class Tensor : public BaseTensor<void *> {
 public:
  using BaseTensor::BaseTensor;
};

// Its description need not be marked constant, since programs for older releases do not do that.
class ConstTensor : public BaseTensor<const void *> {
 public:
  using BaseTensor::BaseTensor;
  ConstTensor() = default;
  ConstTensor(const Tensor &tensor) : BaseTensor(tensor.GetInfo(), tensor.GetMemoryArea()) {}
  template <typename List, typename Element = typename List::value_type>
  ConstTensor(const TensorInfo &info, const List &values) : BaseTensor(info, values.data()) {
    ConditionalThrow<InvalidArgumentException>(values.size() * sizeof(Element) == GetNumBytes(),
                                               "The container's size is not the tensor's");
  }
};

using BindingPointInfo = std::pair<LayerBindingId, TensorInfo>;
using InputTensors = std::vector<std::pair<LayerBindingId, ConstTensor>>;
using OutputTensors = std::vector<std::pair<LayerBindingId, Tensor>>;

}  // namespace armnn
