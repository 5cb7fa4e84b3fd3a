/* When float layers use the scaled int16 operands of kernels/scaled.h, and how their weights are
 * packed: as the panels of i16x2, followed by the scale of each column. */
#ifndef TW_BACKENDS_CPU_SCALED_H
#define TW_BACKENDS_CPU_SCALED_H

#include "backends/cpu/pack/weights.h"

/* The cost of one row of a float GEMM, in multiply-adds of one vector. */
typedef struct tw_row_cost {
  tw_operands kind;
  double cost;
} tw_row_cost;

/* Chooses f32 or, where that is allowed and faster, scaled i16x2, for constant weights and a sum
 * of `runs` runs of `length` values. */
tw_row_cost tw_float_gemm_cost(const tw_partition *partition, double runs, size_t length,
                               size_t columns);

/* As `tw_pack_layer`, for the tiled i16x2 microkernel. */
bool tw_pack_scaled(tw_partition *partition, const tw_kernels *kernels,
                    const tw_gemm_kernel *kernel, const tw_tensor *weights,
                    const tw_weight_matrix *matrix, bool is_transient, tw_panels *panels);

#endif
