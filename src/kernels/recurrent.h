/* Vector forms of the recurrent operators' loops, and products that suit as little as one vector.
 */
#ifndef TW_KERNELS_RECURRENT_H
#define TW_KERNELS_RECURRENT_H

#include "base/cell_loops.h"
#include "kernels/operands.h"

/* Vectors across a band of weights: enough sums to keep the multipliers busy on a single input. */
#define TW_BAND_VECTORS 8

/* Each of `count` inputs times one band of weights, which gives `width` sums. */
typedef struct tw_band_gemm {
  size_t count, depth, width;
  const void *input; /* `depth` units each */
  size_t input_stride;
  /* For each unit of an input in turn, a unit for each sum, padded to a whole number of vectors. */
  const void *weights;
  void *sums;
  size_t sums_stride;
} tw_band_gemm;

typedef void tw_band_kernel(const tw_band_gemm *product);

typedef struct tw_recurrent_loops {
  tw_band_kernel *add_floats;     /* adds to the sums */
  tw_band_kernel *write_i16x2_w8; /* overwrites them with int32, which wrap around */
  tw_cell_loops cell;
} tw_recurrent_loops;

#endif
