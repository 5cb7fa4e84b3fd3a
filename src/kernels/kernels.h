/* The table of inner loops for one instruction-set level.
 *
 * Kernels take plain pointers, need no alignment but of packed weights, allocate nothing and touch
 * no byte outside their operands. Strides count bytes. Sizes are at least 1 unless a comment allows
 * 0. Kernels with integer inputs and outputs give the same bytes at every level. */
#ifndef TW_KERNELS_KERNELS_H
#define TW_KERNELS_KERNELS_H

#include "base/cpu.h"
#include "kernels/depthwise.h"
#include "kernels/gemm.h"
#include "kernels/gemm_i4.h"
#include "kernels/map.h"
#include "kernels/movement.h"
#include "kernels/pooling.h"
#include "kernels/recurrent.h"
#include "kernels/reduce.h"
#include "kernels/rescale.h"
#include "kernels/resize.h"
#include "kernels/softmax.h"
#include "kernels/winograd.h"

/* For TW_MAP_QUANTIZE to give a quantization's bytes as i8x4 take them, or TW_MAP_QUANTIZE_I16
 * to give them less the zero point. */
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
  size_t panel_width; /* the most columns that one call of a GEMM computes */
  /* NULL for a kind of operands that the level has no use for. */
  tw_microkernel *gemm[TW_OPERAND_KINDS];
  tw_arrangement *arrangements[TW_OPERAND_KINDS]; /* NULL if none, as always for floats and pairs */
  float unit_costs[TW_OPERAND_KINDS]; /* the time that a GEMM takes for a unit; 1 for floats */
  /* GEMMs of a single column, whose weights are not padded: the vectors run along the sum. */
  tw_microkernel *dots[TW_OPERAND_KINDS];
  tw_depthwise_kernel *depthwise[TW_OPERAND_KINDS];
  /* Where there are i8x4: the sum of each column of a panel not yet arranged, in whole vectors. */
  void (*sum_i8x4)(const void *panel, size_t units, size_t columns, int32_t *sums);
  tw_winograd_kernels winograd[TW_WINOGRAD_SIZES];
  tw_map_kernel *maps[TW_MAP_KINDS];
  /* Widens [*low, *high], which holds 0, to take in all values but NaNs. */
  void (*range)(const float *values, size_t count, float *low, float *high);
  /* Gives each row of floats its own `tw_quantization_covering`. For i8x4 the row becomes those
   * bytes, and otherwise 16-bit integers, less the zero point. */
  void (*quantize_rows)(const tw_map *map, tw_operands kind, tw_row_quantization *rows);
  void (*rescale)(const tw_rescaling *rescaling);
  tw_transpose_kernel *transpose_words;
  tw_movement_loops movement;
  tw_i4_loops gemm_i4;
  tw_pooling_loops pooling;
  tw_recurrent_loops recurrent;
  tw_reduce_loops reduce;
  tw_resize_loops resize;
  tw_softmax_loops softmax;
} tw_kernels;

/* For a level that the CPU has. */
void tw_kernels_init(tw_kernels *table, tw_isa isa);

#define TW_MOST_WIDTHS 3

/* Fills in the best table up to `isa` for each width of vector, the narrowest first, and returns
 * how many there are. */
size_t tw_kernels_by_width(tw_kernels tables[TW_MOST_WIDTHS], tw_isa isa);

/* Each family is a file in bodies/, as is map_plain. */
#define TW_KERNEL_FAMILIES(X, level) \
  X(depthwise, level) \
  X(map_float, level) \
  X(map_quantized, level) \
  X(gemm, level) \
  X(movement, level) \
  X(gemm_i4, level) \
  X(pooling, level) \
  X(recurrent, level) \
  X(reduce, level) \
  X(rescale, level) \
  X(resize, level) \
  X(softmax, level) \
  X(transpose, level) \
  X(winograd, level)

#endif
