/* The transforms of Winograd's 3x3 convolution. A tile of n x n outputs comes from n + 2 inputs a
 * side, through as many points, each of which is an independent product over the channels. */
#ifndef TW_KERNELS_WINOGRAD_H
#define TW_KERNELS_WINOGRAD_H

#include "kernels/operands.h"

enum { TW_WINOGRAD_2X2, TW_WINOGRAD_4X4, TW_WINOGRAD_SIZES };

/* One tile in an image of floats. Its pixel (y, x) is at `origin` + y * line_stride +
 * x * pixel_stride from the image, and exists if bit y of `lines` and bit x of `pixels` are set. */
typedef struct tw_winograd_tile {
  ptrdiff_t origin;
  size_t line_stride, pixel_stride;
  unsigned lines, pixels;
  size_t channels;
  size_t point_stride;
} tw_winograd_tile;

typedef struct tw_winograd_kernels {
  /* Pixels that do not exist are zeros. Points are written in whole vectors. */
  void (*input)(const tw_winograd_tile *tile, const void *image, void *points);
  /* Adds the bias and clamps. Points and the bias are read in whole vectors. */
  void (*output)(const tw_winograd_tile *tile, const void *points, const float *bias, float low,
                 float high, void *image);
  /* From nine taps to the points, for `count` filters, a whole number of vectors. */
  void (*filter)(size_t count, const void *taps, size_t tap_stride, void *points,
                 size_t point_stride);
} tw_winograd_kernels;

#endif
