/* Scaled int16 operands, with which the i16x2 microkernel multiplies floats under `allow_fp16`.
 *
 * Each row of activations and each column of weights is scaled to a fixed Euclidean norm, and then
 * rounded. By the Cauchy-Schwarz inequality no sum passes the product of the two norms, which is
 * below 2^31. A row or column that is not finite, or that has a value beyond about 10^19, gets a
 * scale that is not finite, so its results are NaNs. */
#ifndef TW_KERNELS_SCALED_H
#define TW_KERNELS_SCALED_H

#include "kernels/gemm.h"

/* Rounding adds at most half the root of the number of terms to a norm, which these leave room for.
 * The relative error of a sum is about 1e-5 times that root. */
#define TW_MOST_SCALED_TERMS ((size_t)16384)
#define TW_SCALED_ROW_NORM 32640.0f
#define TW_SCALED_COLUMN_NORM 65280.0f

/* Rows of floats, described as those of a `tw_gemm` are, except that a run has `length` values. */
typedef struct tw_scaled_rows {
  size_t rows;
  const void *input;
  size_t input_stride;
  const uint32_t *row_offsets;
  size_t taps, length;
  const uint32_t *tap_offsets;

  /* A row's runs follow one another, each padded with a zero to whole units. With one run and no
   * offsets, the output may be the input. */
  void *output;
  size_t output_stride;
  tw_row_quantization *scales;
} tw_scaled_rows;

typedef struct tw_scaling_loops {
  void (*rows)(const tw_scaled_rows *rows);
  /* Turns an f32 panel of `runs` runs of `length` values into an i16x2 panel, and gives the scale
   * of each column. The columns are whole vectors. */
  void (*panel)(const float *from, size_t runs, size_t length, size_t columns, void *to,
                float *scales);
} tw_scaling_loops;

#endif
