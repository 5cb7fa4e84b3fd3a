/* The GEMM microkernels, which multiply rows of activations by one panel of packed weights.
 *
 *   for each tile of `tile_rows` rows
 *     accumulators = bias                       a row of vectors for each row of the tile
 *     for each tap                              a run of K that is contiguous in the input
 *       for each 32-bit unit of the run
 *         accumulators += broadcast(input[row][unit]) * weights[unit][all columns]
 *     epilogue: scale, add the residual, clamp, and store
 *
 * The tap offsets do the work of im2col, so the windows of a convolution are never copied out. */
#ifndef TW_KERNELS_GEMM_H
#define TW_KERNELS_GEMM_H

#include "kernels/operands.h"

/* Row counts that are multiples of this run fastest. */
#define TW_TILE_ROWS 6

/* real = scale * (stored - zero point), for activations that are quantized as they arrive. */
typedef struct tw_row_quantization {
  float scale;
  int32_t zero_point;
} tw_row_quantization;

/* The unsigned bytes that cover [low, high], which holds 0. */
static inline tw_row_quantization tw_quantization_covering(float low, float high) {
  float step = high * (1.0f / 255) - low * (1.0f / 255), scale = step > 1e-36f ? step : 1e-36f;
  float zero_point = -low * (1 / scale) + 0.5f;
  return (tw_row_quantization){scale, zero_point < 255 ? (int32_t)zero_point : 255};
}

typedef struct tw_gemm {
  size_t rows, columns;

  /* Row r starts at `row_offsets[r]` or, if that is NULL, at r * input_stride. It consists of
   * `taps` runs, which may be 0, of `depth` units each, at `tap_offsets` from its start. Values
   * that meet i16x2_w8 are within 255. */
  const void *input;
  size_t input_stride;
  const uint32_t *row_offsets;
  size_t taps, depth;
  const uint32_t *tap_offsets;
  bool has_odd_runs; /* in half precision: the last value of each run is garbage, not to be used */

  /* For each unit of a row in turn, this has a unit for each column. Here and in the arrays by
   * column below, the columns are padded to a whole number of vectors. The weights are aligned to
   * 16 bytes, and have been through the kernel's `arrange` if it has one. */
  const void *weights;
  /* The kernel prefetches these bytes, if any, for the next call. All of it must have been
   * written: each fetch from a page that is not resident walks the page tables anew. */
  const void *upcoming;
  size_t upcoming_bytes;

  void *output;
  size_t output_stride;

  /* Floats give clamp(bias + sum + residual). Integers give bytes, (bias + sum) * scale, below
   * 2^31, with an int32 bias; with `multipliers` they scale in fixed point, and with neither they
   * give bias + sum itself, wrapped. With `row_quantization` they give floats instead: clamp((sum -
   * zero point * weight sum) * row's scale * scale + bias + residual), where the zero point, less
   * TW_I8X4_OFFSET, and the weight sums count only for i8x4. */
  const void *bias;
  const float *scales;
  const tw_column_multipliers *multipliers;
  size_t first_multiplier; /* the one for column 0 */
  const int32_t *weight_sums;
  const int32_t *row_bias; /* NULL, or added to each row of i8x4 that gives integers */
  const tw_row_quantization *row_quantization;
  size_t row_quantization_stride; /* 1, or 0 if all rows share one */
  const void *residual;           /* laid out as the output, or NULL */
  float low, high;
  tw_byte_range range;
  bool gives_i16; /* for i16x2: those floats are rounded to even, and stored in 16 bits */
} tw_gemm;

typedef void tw_microkernel(const tw_gemm *gemm);

/* A type of operands can have a microkernel of each form. */
typedef enum tw_gemm_form {
  TW_GEMM_TILED, /* The vectors run across the columns. */
  TW_GEMM_DOT,   /* There is one column, which is not padded, and the vectors run along K. */
  /* There are at most one and a half vectors of columns. Each takes two lanes, for two units of K,
   * so half a vector wastes nothing and a whole one has enough accumulators to hide their latency.
   */
  TW_GEMM_PAIRED,
  TW_GEMM_FORMS
} tw_gemm_form;

/* A microkernel, with all that the packer, the driver and the cost models need to know of it. */
typedef struct tw_gemm_kernel {
  tw_microkernel *run;
  tw_operands kind;
  tw_gemm_form form;
  size_t tile_rows;       /* MR */
  size_t panel_width;     /* NR, the most columns of one call */
  size_t column_multiple; /* A panel's columns are padded to a multiple of this. */
  /* Puts a packed panel of `runs` runs of `depth` units, in place, into the order that `run` wants.
   * It is NULL where that is the plain order, as it is for tiled f32, i16x2 and i16x2_w8. */
  void (*arrange)(void *panel, size_t runs, size_t depth, size_t columns);
  /* Sums each column of a panel that is not yet arranged. Only i8x4 has and needs it. */
  void (*sum_columns)(const void *panel, size_t units, size_t columns, int32_t *sums);
  /* The time for one vector of units, where the tiled f32 kernel takes 1. */
  float unit_cost;
} tw_gemm_kernel;

#endif
