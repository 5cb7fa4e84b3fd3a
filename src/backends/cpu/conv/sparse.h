/* Pointwise float layers whose weights are mostly zeros skip those.
 *
 *   for each tile of rows
 *     for each piece of the input channels, small enough to stay in L1
 *       transpose it to [channel][row]
 *       sparse microkernel, which adds to [column][row]
 *     transpose the result back
 *
 * The weights are packed as the lists of each piece in turn, and then all their entries. */
#ifndef TW_BACKENDS_CPU_SPARSE_H
#define TW_BACKENDS_CPU_SPARSE_H

#include "backends/cpu/conv/layer.h"

typedef struct tw_sparse {
  const tw_kernels *kernels;
  size_t channels, columns, piece_channels;
  const tw_sparse_list *lists;
  const tw_sparse_entry *entries;
} tw_sparse;

/* Packs a layer if skipping its zeros is expected to beat `dense_cost`, in multiply-adds of one
 * vector for each row. Otherwise `*sparse` stays NULL. Sets the error on failure. */
bool tw_plan_sparse(tw_partition *partition, const tw_layer *layer, double dense_cost,
                    const tw_sparse **sparse);

size_t tw_sparse_scratch_bytes(const tw_sparse *sparse);

/* Of `gemm`, it reads the rows, the input, the output, their strides, the bias and the limits. */
void tw_sparse_multiply(const tw_sparse *sparse, const tw_gemm *gemm, void *scratch);

#endif
