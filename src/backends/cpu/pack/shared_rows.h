/* Rows of floats that are quantized once, for several dynamic-range layers. The tensor that holds
 * them has the floats' size. It starts with each row's quantization, and the rows follow. */
#ifndef TW_BACKENDS_CPU_PACK_SHARED_ROWS_H
#define TW_BACKENDS_CPU_PACK_SHARED_ROWS_H

#include "backends/cpu/pack/weights.h"

/* The operands that they are rounded to. */
static inline tw_operands tw_shared_rows_kind(const tw_kernels *kernels) {
  return tw_tiled_kernel(kernels, TW_I8X4) ? TW_I8X4 : TW_I16X2;
}

static inline tw_row_quantization *tw_shared_quantization(const tw_tensor *rows) {
  return rows->data;
}

/* Where row `row` starts. Rows of `channels` elements are `stride` bytes apart. */
static inline char *tw_shared_row(const tw_tensor *rows, size_t channels, size_t stride,
                                  size_t row) {
  size_t count = rows->bytes / sizeof(float) / channels;
  return (char *)rows->data + tw_aligned_size(count * sizeof(tw_row_quantization)) + row * stride;
}

/* Whether there are enough rows to repay a step, and long enough ones to leave room. */
bool tw_shared_rows_pay(const tw_convolution *shape);
bool tw_lower_shared_rows(tw_partition *partition, const tw_plan_node *node);

#endif
