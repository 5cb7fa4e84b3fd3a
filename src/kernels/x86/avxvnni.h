/* AVX2 with the integer dot products of AVX-VNNI. */
#ifndef TW_KERNELS_X86_AVXVNNI_H
#define TW_KERNELS_X86_AVXVNNI_H

#define HAS_I8X4 1
#define GEMM_KINDS (KIND(I16X2) | KIND(I8X4))
#define DEPTHWISE_KINDS KIND(I8X4)

#include "kernels/x86/avx2.h"

#endif
