/* GEMMs of 16-bit activations, whose accumulators could pass 32 bits, are split along K.
 *
 *   for each block of rows
 *     for each piece of K that is safe: microkernel, and add its accumulators to totals in double
 *     scale, round and store the totals */
#ifndef TW_BACKENDS_CPU_SPLIT_K_H
#define TW_BACKENDS_CPU_SPLIT_K_H

#include "kernels/kernels.h"

/* This many pairs of a byte times 16 bits stay below 2^31. */
#define TW_SAFE_UNITS ((size_t)255)

static inline bool tw_needs_split_k(const tw_gemm *gemm) {
  return gemm->gives_i16 && gemm->taps * gemm->depth > TW_SAFE_UNITS;
}

/* Gives what the i16x2 kernel would give for one panel, if its accumulators were wide enough. */
void tw_gemm_split_k(const tw_kernels *kernels, const tw_gemm_kernel *kernel, const tw_gemm *panel);

#endif
