/* The microkernel for float weights that are mostly zeros. Its vectors run across the rows, so the
 * activations are transposed, and every column has a list of its own.
 *
 *   for each column
 *     for each of its entries: accumulators += weight * input[entry's channel][all rows]
 *     clamp and store */
#ifndef TW_KERNELS_SPARSE_H
#define TW_KERNELS_SPARSE_H

#include "kernels/operands.h"

/* A tile has this many vectors of rows, and each channel of the input and output as many floats. */
#define TW_SPARSE_VECTORS 4

typedef struct tw_sparse_entry {
  uint32_t offset; /* of its channel in the input, in bytes */
  float weight;
} tw_sparse_entry;

typedef struct tw_sparse_list {
  uint32_t column, length;
} tw_sparse_list;

typedef struct tw_sparse_gemm {
  size_t vectors; /* How many of the tile's vectors are in use. */
  size_t columns;
  /* There is a list for each column, and their entries follow one another. If they are sorted by
   * length, the processor can predict where each ends. */
  const tw_sparse_list *lists;
  const tw_sparse_entry *entries;
  const float *input;
  const float *bias; /* If it is NULL, the sums add to the output. */
  float *output;
  float low, high;
} tw_sparse_gemm;

/* Returns the entry after the last. */
typedef const tw_sparse_entry *tw_sparse_kernel(const tw_sparse_gemm *gemm);

#endif
