/* What a kernel needs for each output channel besides its weights. */
#ifndef TW_BACKENDS_CPU_COLUMNS_H
#define TW_BACKENDS_CPU_COLUMNS_H

#include "backends/cpu/conv/layer.h"

/* Each array has room for a whole vector after the last channel. */
typedef struct tw_column_terms {
  void *bias; /* int32 for a layer in bytes, and else float */
  float *scales;
  const tw_column_multipliers *multipliers; /* in fixed point, instead of the scales */
} tw_column_terms;

/* Works them out for `count` channels from `first`. If the kernel's inputs are `offset` too high,
 * `weight_sums` lets the bias make up for it; otherwise it is NULL. Sets the error on failure. */
bool tw_columns_of(tw_partition *partition, const tw_layer *layer, size_t first, size_t count,
                   const int32_t *weight_sums, int32_t offset, tw_column_terms *columns);

/* Computes columns [first, end) of a GEMM whose other fields are those for column 0, a panel at
 * a time. `first` starts a panel. With `prefetch`, each panel fetches the next, and the last one
 * the GEMM's `upcoming`. Given `widened`, which has room for a panel of i16x2, each panel of
 * i16x2_w8 is first widened there. */
void tw_multiply_columns(const tw_kernels *kernels, const tw_gemm_kernel *kernel,
                         const tw_gemm *whole, size_t first, size_t end, bool prefetch,
                         void *widened);

#endif
