#pragma once

#include "../armnn/Tensor.hpp"

namespace armnnUtils {

// Which axis of a shape is which.
class DataLayoutIndexed {
 public:
  DataLayoutIndexed(armnn::DataLayout layout) : layout_(layout) {}

  armnn::DataLayout GetDataLayout() const { return layout_; }
  unsigned GetDepthIndex() const { return HasChannelsFirst() ? 2 : 1; }
  unsigned GetHeightIndex() const { return GetDepthIndex() + (HasDepth() ? 1 : 0); }
  unsigned GetWidthIndex() const { return GetHeightIndex() + 1; }
  unsigned GetChannelsIndex() const { return HasChannelsFirst() ? 1 : GetWidthIndex() + 1; }

  // The place of an element in a tensor of four dimensions.
  unsigned GetIndex(const armnn::TensorShape &shape, unsigned batch, unsigned channel, unsigned y,
                    unsigned x) const {
    if (HasChannelsFirst()) return ((batch * shape[1] + channel) * shape[2] + y) * shape[3] + x;
    return ((batch * shape[1] + y) * shape[2] + x) * shape[3] + channel;
  }

  friend bool operator==(DataLayoutIndexed a, DataLayoutIndexed b) {
    return a.layout_ == b.layout_;
  }

 private:
  bool HasDepth() const { return layout_ >= armnn::DataLayout::NDHWC; }
  bool HasChannelsFirst() const {
    return layout_ == armnn::DataLayout::NCHW || layout_ == armnn::DataLayout::NCDHW;
  }

  armnn::DataLayout layout_;
};

}  // namespace armnnUtils
