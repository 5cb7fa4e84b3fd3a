/* The table of kernels for one instruction set.
 *
 * Kernels take plain pointers, need no alignment but of packed weights, allocate nothing and touch
 * no byte outside their operands. Strides count bytes. Sizes are at least 1 unless a comment allows
 * 0. Kernels with integer inputs and outputs give the same bytes on every instruction set. */
#ifndef TW_KERNELS_KERNELS_H
#define TW_KERNELS_KERNELS_H

#include "base/cpu.h"
#include "kernels/attention.h"
#include "kernels/depthwise.h"
#include "kernels/gemm.h"
#include "kernels/gemm_i4.h"
#include "kernels/map.h"
#include "kernels/movement.h"
#include "kernels/pooling.h"
#include "kernels/recurrent.h"
#include "kernels/reduce.h"
#include "kernels/resize.h"
#include "kernels/scaled.h"
#include "kernels/softmax.h"
#include "kernels/sparse.h"
#include "kernels/totals.h"
#include "kernels/widening.h"
#include "kernels/winograd.h"

/* With these constants, TW_MAP_QUANTIZE gives bytes as i8x4 takes them, and TW_MAP_QUANTIZE_I16
 * gives them less the zero point. */
static inline tw_map_constants tw_quantizing_constants(tw_row_quantization to) {
  return (tw_map_constants){
      (float)-to.zero_point, (float)(255 - to.zero_point), 1 / to.scale,
      .range = {(int8_t)(to.zero_point - 128), INT8_MIN, INT8_MAX, 0x80 ^ TW_I8X4_OFFSET}};
}

/* Writes element (r, c) of `from` as element (c, r) of `to`. */
typedef void tw_transpose_kernel(size_t rows, size_t columns, const void *from, size_t from_stride,
                                 void *to, size_t to_stride);

typedef struct tw_kernels {
  size_t lanes;       /* 32-bit elements in a vector */
  size_t panel_width; /* of the tiled microkernels */
  /* An entry of these two is NULL if the instruction set has no use for it. */
  const tw_gemm_kernel *gemm[TW_OPERAND_KINDS][TW_GEMM_FORMS];
  tw_depthwise_kernel *depthwise[TW_OPERAND_KINDS];
  tw_wide_depthwise_kernel *depthwise_wide; /* or NULL */
  tw_depthwise_pair_kernel *depthwise_pair; /* or NULL */
  tw_winograd_kernels winograd[TW_WINOGRAD_SIZES];
  tw_map_kernel *maps[TW_MAP_KINDS];
  /* Whether float maps, reductions and average pools can read float16. */
  bool takes_halves;
  /* Widens [*low, *high], which holds 0, to take in all values but NaNs. */
  void (*range)(const float *values, size_t count, float *low, float *high);
  /* Gives each row of floats its own `tw_quantization_covering`. For i8x4 the row becomes those
   * bytes, and otherwise 16-bit integers, less the zero point. */
  void (*quantize_rows)(const tw_map *map, tw_operands kind, tw_row_quantization *rows);
  /* Sums the squares of the values, each times its weight unless `weights` is NULL. */
  float (*energy)(const float *values, const float *weights, size_t count);
  tw_transpose_kernel *transpose_words;
  tw_totals_kernel *add_to_totals;
  tw_attention_loops attention;
  tw_movement_loops movement;
  tw_i4_loops gemm_i4;
  tw_pooling_loops pooling;
  tw_recurrent_loops recurrent;
  tw_reduce_loops reduce;
  tw_resize_loops resize;
  tw_scaling_loops scaling;
  tw_softmax_loops softmax;
  tw_sparse_kernel *sparse_gemm;
  tw_widening_loops widening[TW_WEIGHT_FORMATS];
} tw_kernels;

/* The general microkernel for a type of operands, or NULL. */
static inline const tw_gemm_kernel *tw_tiled_kernel(const tw_kernels *kernels, tw_operands kind) {
  return kernels->gemm[kind][TW_GEMM_TILED];
}

/* The CPU must have the instruction set. */
void tw_kernels_init(tw_kernels *table, tw_isa isa);

#define TW_MOST_WIDTHS 3

/* Fills in the best table up to `isa` for each width of vector, the narrowest first, and returns
 * how many there are. */
size_t tw_kernels_by_width(tw_kernels tables[TW_MOST_WIDTHS], tw_isa isa);

/* Each family is a file in bodies/, as are the plain ones in kernels.c. */
#define TW_KERNEL_FAMILIES(X, isa) \
  X(attention, isa) \
  X(conversions, isa) \
  X(depthwise, isa) \
  X(depthwise_pair, isa) \
  X(depthwise_wide, isa) \
  X(map_float, isa) \
  X(map_quantized, isa) \
  X(gemm, isa) \
  X(movement, isa) \
  X(gemm_i4, isa) \
  X(pooling, isa) \
  X(recurrent, isa) \
  X(reduce, isa) \
  X(map_fixed, isa) \
  X(resize, isa) \
  X(scaled, isa) \
  X(search, isa) \
  X(softmax, isa) \
  X(sparse, isa) \
  X(transpose, isa) \
  X(widening, isa) \
  X(winograd, isa)

#endif
