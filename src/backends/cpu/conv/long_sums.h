/* Products of 16-bit activations whose sums could pass 32 bits. They are added up in pieces. */
#ifndef TW_BACKENDS_CPU_LONG_SUMS_H
#define TW_BACKENDS_CPU_LONG_SUMS_H

#include "kernels/kernels.h"

/* This many pairs of a byte times 16 bits stay below 2^31. */
#define TW_SAFE_UNITS ((size_t)255)

static inline bool tw_has_long_sums(const tw_product *product) {
  return product->gives_halves && product->taps * product->depth > TW_SAFE_UNITS;
}

/* Gives what the kernel for pairs would give for one panel, if its sums were wide enough. */
void tw_multiply_in_pieces(const tw_kernels *kernels, const tw_product *panel);

#endif
