/* What this build keeps. All of these are 1 unless cmake/selection.cmake has left something out.
 *
 * They are tested in plain conditions, so every build compiles all code, and the linker then drops
 * what cannot be reached. A family of kernels and the planner that would call it test the same
 * name, so whatever is left out of the `cpu` backend runs on `ref`. */
#ifndef TW_BASE_SELECTION_H
#define TW_BASE_SELECTION_H

#if defined(TW_IS_PARTIAL)
#include "selection.inc"
#define TW_KEEPS(name) TW_SELECTED_##name
#else
#define TW_KEEPS(name) 1
#endif

/* The names are those of the operators, FLOATS, BYTES, INT16 and INT4 for the types of operands,
 * CPU and OPENCL for the backends, and these groups, which selection.cmake defines:
 *
 *   CONVOLUTIONS    anything that runs as a GEMM
 *   EXPANSIONS      operators that become builtins when a model is imported
 *   FLEX            all Flex operators
 *   MAPS            element-wise operators
 *   PLAIN_MAPS      those that compare, or that take integers as they are stored
 *   TOTALS          reductions of integers beyond bytes, products, and segments
 *   GATHERS, MAX_POOLS, POOLS, RECURRENCES, REDUCTIONS, RESIZES, REVERSALS, SOFTMAXES, UPDATES
 *   SHUFFLES        operators that put elements in another order
 *   SPARSE_TENSORS  constants that the file stores in a sparse form
 *   SPECIAL_KERNELS those that only speed up some shapes or options, which small builds do without
 *   WIDE_DEPTHWISE  depthwise filters beyond 3x3, which otherwise take a slower loop
 *   WINOGRAD        3x3 convolutions of stride 1 */

#define TW_KEEPS_CONVERSIONS \
  (TW_KEEPS(FLOATS) || TW_KEEPS(INT16) || TW_KEEPS(MAPS) || TW_KEEPS(REDUCTIONS) || \
   TW_KEEPS(RESIZES))
#define TW_KEEPS_FLOAT_MAPS (TW_KEEPS(FLOATS) && TW_KEEPS(MAPS))
#define TW_KEEPS_FUSED_ATTENTION (TW_KEEPS(FLOATS) && TW_KEEPS(BATCH_MATMUL) && TW_KEEPS(SOFTMAX))
#define TW_KEEPS_GEMM_I4 (TW_KEEPS(FLOATS) && TW_KEEPS(INT4))
#define TW_KEEPS_NORMS (TW_KEEPS(FLOATS) && TW_KEEPS(REDUCTIONS))
#define TW_KEEPS_SPARSE (TW_KEEPS(FLOATS) && TW_KEEPS(DENSIFY))
#define TW_KEEPS_WIDENING (TW_KEEPS(FLOATS) && TW_KEEPS(DEQUANTIZE) && TW_KEEPS(FULLY_CONNECTED))

/* How an error about something that was left out ends. */
#define TW_LEFT_OUT "was left out of this build of twite; add the model to TWITE_MODELS"

#endif
