/* The kernels for one output line of a depthwise convolution with as many outputs as inputs.
 *
 *   for each span of 8 outputs
 *     for each vector of channels
 *       for each unit of filter rows
 *         for each input pixel under the span       which is loaded once
 *           accumulators[x] += pixel * weight       for every output x that it is a tap of
 *       epilogue: scale, clamp, and store */
#ifndef TW_KERNELS_DEPTHWISE_H
#define TW_KERNELS_DEPTHWISE_H

#include "kernels/operands.h"

/* A unit spans this many consecutive filter rows. */
static inline size_t tw_depthwise_unit_rows(tw_operands kind) {
  return kind == TW_I8X4 ? 3 : kind == TW_I16X2 ? 2 : 1;
}

/* Outputs have the same size, except that float16 inputs give float32. */
static inline size_t tw_depthwise_input_size(tw_operands kind) {
  return kind == TW_F32 ? 4 : kind == TW_I16 || kind == TW_F16X2 ? 2 : 1;
}

typedef struct tw_depthwise {
  /* The channels fill at least one vector. They are computed a vector at a time, and if they do not
   * divide evenly, the last vector starts early. */
  size_t channels;

  /* One input line for each filter row, padded with any line to `units` whole units. Tap t of
   * output x reads pixel first_pixel + x * stride + t * dilation, or padding if that is not in the
   * line. */
  const void *const *lines;
  const void *padding_line; /* holds only padding, so a kernel may pass over it; or NULL */
  size_t units, filter_width, stride, dilation;
  ptrdiff_t first_pixel;
  size_t input_width, input_pixel_stride;

  /* For each vector of channels, unit of rows and filter column, a vector of units. */
  const void *weights;

  void *output;
  size_t output_width, output_pixel_stride;

  /* These run by channel, and are used as in a GEMM. TW_I16 gives clamp(sum * scale + bias),
   * rounded to even, with a float bias. */
  const void *bias;
  const float *scales;
  const tw_column_multipliers *multipliers; /* for bytes without `scales` */
  float low, high;
  tw_byte_range range;
  /* Byte inputs have their bits flipped by `flip`, and are then as `tw_activation_byte` reads them.
   * `padding` is one of those. Where i8x4 are signed, they take no flip. */
  uint8_t flip, padding;
} tw_depthwise;

typedef void tw_depthwise_kernel(const tw_depthwise *line);

/* The pair kernel takes floats with an undilated 3x3 filter and a stride of 1. It reads four input
 * lines for two output lines, of which the second follows the first without a gap. */
typedef tw_depthwise_kernel tw_depthwise_pair_kernel;

/* The wide kernel takes i8x4 with an undilated 3x3 or 5x5 filter and a stride of 1 or 2. It loads a
 * whole vector of bytes, which is four vectors of channels, at a time, and shuffles only within
 * groups of 16 bytes. It computes the channels from `first_channel`, and the last load may start
 * early. Its weights and its arrays by channel are in the order below. */
typedef void tw_wide_depthwise_kernel(const tw_depthwise *line, size_t first_channel);

static inline size_t tw_wide_depthwise_channel(size_t lanes, size_t first_channel, size_t channels,
                                               size_t position) {
  size_t within = position & (4 * lanes - 1), start = first_channel + position - within;
  if (start > channels - 4 * lanes) start = channels - 4 * lanes;
  size_t lane = within & (lanes - 1), vector = within / lanes;
  return start + lane / 4 * 16 + vector * 4 + lane % 4;
}

#endif
