/* The parts of a matrix multiplication that only integers need. Both operands become pairs of
 * 16-bit integers, less their zero points. */
#ifndef TW_BACKENDS_CPU_MATMUL_INTEGERS_H
#define TW_BACKENDS_CPU_MATMUL_INTEGERS_H

#include "backends/cpu/partition.h"
#include "base/scaling.h"

/* Some rows of the left operand or columns of the right one. Positions count elements. */
typedef struct tw_lines {
  const tw_tensor *tensor; /* of bytes, or of 16-bit integers with no zero point */
  ptrdiff_t origin, stride;
  size_t count;
  ptrdiff_t depth_stride;
  size_t depth;
} tw_lines;

/* Packs up to a panel of columns for the tiled i16x2 microkernel. */
void tw_pack_pairs(const tw_kernels *kernels, const tw_lines *columns, uint32_t *panel);

/* Writes two rows for each one of 16-bit integers: its high bytes and its low ones, in as many
 * units as the depth needs. */
void tw_split_rows(const tw_lines *rows, int16_t *to);

/* For a GEMM of split rows, with a bias of zeros. Its output is of 16-bit integers, and has one row
 * for each two. The sums are exact, and are rescaled as `ref` does it. */
void tw_multiply_split_rows(const tw_kernels *kernels, const tw_gemm *gemm,
                            tw_multiplier multiplier);

#endif
