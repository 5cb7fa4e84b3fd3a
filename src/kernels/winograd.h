/* The transforms of Winograd's 3x3 convolution. A tile of n x n outputs comes from n + 2 inputs a
 * side, through as many points, each of which is an independent GEMM over the channels. Every
 * transform is a one-dimensional rule, applied down the lines and then across them.
 *
 * Floats stay floats. Bytes less their zero point become 16-bit points, as do weights, and the
 * GEMMs are 32-bit sums that may wrap. The results are exact within the limits below. */
#ifndef TW_KERNELS_WINOGRAD_H
#define TW_KERNELS_WINOGRAD_H

#include "kernels/operands.h"

enum { TW_WINOGRAD_2X2, TW_WINOGRAD_4X4, TW_WINOGRAD_SIZES };

#define TW_WINOGRAD_LONGEST_SIDE 6

/* In floats, an output's rounding error grows with all the inputs of its tile, not only with those
 * of its window. It is accepted while the tile has at most this many times the window's energy
 * (the sum of squares). An even input has 4 times, so the error may grow about elevenfold. */
#define TW_WINOGRAD_ENERGY_RATIO 512.0f
/* In floats, `down` writes this many more lines, for `screen`. */
#define TW_WINOGRAD_ENERGY_LINES 2

/* The n of a size. */
static inline size_t tw_winograd_outputs(int size) { return size == TW_WINOGRAD_2X2 ? 2 : 4; }

/* Transforming makes a weight up to 9 or 144 times as large. */
static inline int32_t tw_winograd_largest_weight(int size) {
  return INT16_MAX / (size == TW_WINOGRAD_2X2 ? 9 : 144);
}

/* Sums come out 4 or 9 * 64 times too large, modulo 2^32, and the odd factor can be undone. So a
 * sum without its bias must be below this, and no lower than its negative. */
static inline int64_t tw_winograd_sum_limit(int size) {
  return size == TW_WINOGRAD_2X2 ? 1 << 29 : 1 << 25;
}

/* What `down` makes of a byte: it is flipped, read as int8, and loses the zero point. */
typedef struct tw_winograd_bytes {
  uint8_t flip;
  int8_t zero_point;
} tw_winograd_bytes;

/* Tiles side by side, and the pixels under them. Point (y, x) of tile t is at
 * (y * (n + 2) + x) * point_stride + t * tile_stride, and takes whole vectors. */
typedef struct tw_winograd_strip {
  size_t tiles, channels;
  size_t point_stride, tile_stride;
  size_t line_stride, pixel_stride;
} tw_winograd_strip;

/* What becomes of the sums: as in a GEMM, with a bias and scales in whole vectors. */
typedef struct tw_winograd_result {
  size_t lines, pixels; /* that exist; the last tile has at least one */
  const void *bias;
  const float *scales;
  const tw_column_multipliers *multipliers;
  size_t first_multiplier;
  float low, high;
  tw_byte_range range;
} tw_winograd_result;

typedef struct tw_winograd_transforms {
  /* The first half of the input's transform, for `count` elements of each of n + 2 lines. Fewer
   * than a vector are written as a whole one. */
  void (*down)(const void *const lines[], size_t count, tw_winograd_bytes bytes, void *to,
               size_t line_stride);
  /* The second half. It reads each pixel in whole vectors. */
  void (*across)(const tw_winograd_strip *strip, const void *lines, void *points);
  /* For floats, sets `suspects[t]` unless it can prove that every window of tile t is within the
   * energy ratio. `weights` has a factor for each channel's energy, padded with zeros to a vector.
   */
  void (*screen)(const tw_winograd_strip *strip, const void *lines, const float *weights,
                 bool *suspects);
  /* The output's transform. It spoils the points, whose tiles must have no gaps between them. */
  void (*output)(const tw_winograd_strip *strip, void *points, const tw_winograd_result *result,
                 void *image);
  /* Half of the filter's transform: from 3 rows to n + 2, of whole vectors, maybe in place. */
  void (*filter)(size_t row_bytes, const void *from, size_t from_stride, void *to,
                 size_t to_stride);
} tw_winograd_transforms;

typedef struct tw_winograd_kernels {
  tw_winograd_transforms floats, integers;
} tw_winograd_kernels;

#endif
