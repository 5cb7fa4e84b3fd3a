/* The geometry of a window that slides over an image or a volume, for convolutions and pools. */
#ifndef TW_OPS_WINDOW_H
#define TW_OPS_WINDOW_H

#include "ops/op.h"

/* Numbered as in the file. */
enum { TW_PADDING_SAME, TW_PADDING_VALID };

enum { TW_DEPTH, TW_HEIGHT, TW_WIDTH, TW_WINDOW_AXES };

/* Tap t of output position o reads input position o * stride + t * dilation - padding, if that is
 * inside the input. For a transposed convolution, input and output swap places in that rule. The
 * filter, stride and dilation are positive, and the span of the dilated filter fits 31 bits. */
typedef struct tw_axis {
  int32_t input, output;
  int32_t filter, stride, dilation;
  int32_t padding;
} tw_axis;

/* The axis that an image lacks. */
#define TW_UNIT_AXIS ((tw_axis){1, 1, 1, 1, 1, 0})

/* Checks the other four fields of `axis`, and from them sets `output` and `padding`. */
bool tw_axis_slide(tw_call *call, int32_t padding_mode, tw_axis *axis);

static inline int64_t tw_axis_position(const tw_axis *axis, int64_t at, int64_t tap) {
  return at * axis->stride + tap * axis->dilation - axis->padding;
}

/* The state that `prepare` leaves for every average, L2 and max pool, 2D or 3D, at its start. */
typedef struct tw_pooling {
  size_t batches, channels;
  tw_axis axes[TW_WINDOW_AXES];
} tw_pooling;

#endif
