/* AVX2 with the integer dot products of AVX-VNNI. */
#ifndef TW_KERNELS_X86_AVXVNNI_H
#define TW_KERNELS_X86_AVXVNNI_H

#define HAS_QUADS 1
#define PRODUCT_KINDS (KIND(PAIRS) | KIND(QUADS))
#define DEPTHWISE_KINDS KIND(QUADS)

#include "kernels/x86/avx2.h"

#endif
