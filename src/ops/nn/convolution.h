/* The one description to which every convolution, and FULLY_CONNECTED, is reduced. */
#ifndef TW_OPS_CONVOLUTION_H
#define TW_OPS_CONVOLUTION_H

#include "ops/support/window.h"

/* What `prepare` leaves at the start of the call's state. Input and output are dense, in the order
 * batch, depth, height, width, channel. A fully connected layer is one batch of 1x1 filters, with
 * its rows along the width. */
typedef struct tw_convolution {
  const tw_tensor *input, *filter;
  const tw_tensor *bias; /* one value for each output channel, or NULL */
  size_t batches;
  tw_axis axes[TW_WINDOW_AXES];
  /* Each group of output channels reads its own group of input channels. A depthwise convolution
   * has as many groups as input channels. */
  size_t input_channels, output_channels, groups;
  /* The weight for output channel o, tap t (row-major over the axes) and input channel i of its
   * group is element o * output_stride + t * tap_stride + i * input_stride of the filter. An
   * integer filter has one scale and zero point, or one for each output channel, or blocks. */
  size_t output_stride, tap_stride, input_stride;
  bool transposed;
  int32_t activation; /* a clamp */
} tw_convolution;

/* Whether it is one of those operators, whose input 1 is its filter. */
bool tw_node_has_filter(const tw_node *node);

#endif
