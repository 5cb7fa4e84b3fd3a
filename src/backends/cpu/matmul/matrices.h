/* The operands and the result of a BATCH_MATMUL, seen through the TRANSPOSEs and RESHAPEs around
 * it.
 *
 * A GEMM's inputs need not all be ready when the first call that it absorbs comes up. Such calls
 * are therefore put off: they are taken with no step, and the GEMM finds them again as the
 * writers of tensors that no step has written. */
#ifndef TW_BACKENDS_CPU_MATRICES_H
#define TW_BACKENDS_CPU_MATRICES_H

#include "backends/cpu/pack/weights.h"

/* A stack of matrices in the elements of `tensor`. Strides count elements. */
typedef struct tw_matrices {
  tw_tensor *tensor;
  tw_shape shape;
  size_t strides[TWITE_MAX_RANK];
} tw_matrices;

static inline size_t tw_rows(const tw_matrices *m) {
  return (size_t)m->shape.dims[m->shape.rank - 2];
}
static inline size_t tw_columns(const tw_matrices *m) {
  return (size_t)m->shape.dims[m->shape.rank - 1];
}
static inline size_t tw_row_stride(const tw_matrices *m) { return m->strides[m->shape.rank - 2]; }
static inline size_t tw_column_stride(const tw_matrices *m) {
  return m->strides[m->shape.rank - 1];
}

/* The element at which a row of one of the matrices starts. */
size_t tw_row_start(const tw_matrices *m, size_t matrix, size_t row);

/* A tensor as it broadcasts to `shape`, which has rank 2 or more. */
tw_matrices tw_broadcast_matrices(tw_tensor *tensor, const tw_shape *shape);

/* Whether a BATCH_MATMUL with this right operand is a fully connected layer, which absorbs nothing.
 */
bool tw_is_one_constant_matrix(const tw_node *gemm, const tw_tensor *right);
/* And has few enough rows to run as one. */
bool tw_has_one_constant_matrix(const tw_call *gemm);

/* Puts off a TRANSPOSE, and the calls between it and a GEMM, if that can absorb them. */
void tw_put_off_transpose(tw_partition *partition, const tw_call *call);

/* The call that was put off and would have written `tensor` for `reader`, or NULL. */
const tw_call *tw_put_off_writer(const tw_partition *partition, const tw_call *reader,
                                 const tw_tensor *tensor);

/* An operand, with a matrix for each of the result's and with its adjoint option applied. One of
 * its last two strides is 1: the last, for a left operand of bytes. */
tw_matrices tw_operand_matrices(const tw_partition *partition, const tw_call *gemm, int input);

/* Where to write the current call's result, taking the calls that only rearrange it. The last
 * stride is 1. */
tw_matrices tw_take_result_matrices(tw_partition *partition, tw_tensor *result);

/* Packs `count` columns of a right operand. */
void tw_pack_columns(const tw_kernels *kernels, const tw_matrices *right, tw_operands kind,
                     size_t matrix, size_t first, size_t count, void *packed);

/* Points a GEMM at `GEMM->rows` rows of a left operand of floats. Unless the last stride is
 * 1, they are copied to `scratch`. */
void tw_read_float_rows(const tw_kernels *kernels, const tw_matrices *left, size_t matrix,
                        size_t first, void *scratch, tw_gemm *gemm);

/* A GEMM with one tap, no limits and no bias, and the rest still to fill in. Sets the error and
 * leaves the bias NULL on failure. */
tw_gemm tw_plain_gemm(tw_partition *partition, size_t depth);

#endif
