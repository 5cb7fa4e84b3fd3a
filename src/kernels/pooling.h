/* Windows over pixels whose channels are contiguous. */
#ifndef TW_KERNELS_POOLING_H
#define TW_KERNELS_POOLING_H

#include "kernels/operands.h"

typedef enum tw_pooled_type {
  TW_POOLED_FLOAT,
  TW_POOLED_INT8,
  TW_POOLED_UINT8,
  TW_POOLED_INT16,
  TW_POOLED_HALF, /* An average of up to TW_MOST_HALF_TAPS of these gives floats, where the table
                     `takes_halves`. */
  TW_POOLED_TYPES
} tw_pooled_type;

#define TW_MOST_TAPS_AWAY 4096
#define TW_MOST_HALF_TAPS 256

/* `pixels` consecutive output pixels, whose windows have one shape and lie `input_pixel_stride`
 * apart, which is at least a pixel. */
typedef struct tw_pool_windows {
  size_t pixels, channels;
  const void *input;
  size_t input_pixel_stride;
  size_t planes, rows, columns; /* a maximum allows 0 */
  size_t plane_stride, row_stride;
  void *output;
  float low, high;  /* of the result; for integers, values of their type */
  bool rounds_away; /* for an average of up to TW_MOST_TAPS_AWAY bytes: ties go away from zero */
} tw_pool_windows;

typedef void tw_pooling_kernel(const tw_pool_windows *windows);

/* How the places of a window of floats are numbered: `first`, and `row_step` more in each row. All
 * are below 2^24. */
typedef struct tw_places {
  float *output; /* laid out as the windows' output is */
  int32_t first, row_step;
} tw_places;

/* `pixels` consecutive input pixels, each of which becomes `rows` by `columns` output pixels. */
typedef struct tw_unpooling {
  size_t pixels, channels;
  const float *values, *places;
  size_t rows, columns; /* whose product is below 2^24 */
  void *output;
  size_t row_stride;
  float low, high;
} tw_unpooling;

typedef struct tw_pooling_loops {
  /* Passes over NaN. */
  tw_pooling_kernel *maximum[TW_POOLED_TYPES];
  /* Sums of integers must fit 32 bits. They are multiplied by the inverse of the window's size in
   * float, and rounded to even. */
  tw_pooling_kernel *average[TW_POOLED_TYPES];
  /* Also finds the place of the first maximum, going column by column. There is one plane. */
  void (*maximum_and_place)(const tw_pool_windows *windows, const tw_places *places);
  /* Puts each clamped value at its place, counted row by row, among zeros. Returns whether all
   * places were inside their windows. */
  bool (*unpool)(const tw_unpooling *unpooling);
} tw_pooling_loops;

#endif
