/* NEON with the products of small byte matrices of Armv8.6. */
#ifndef TW_KERNELS_ARM_I8MM_H
#define TW_KERNELS_ARM_I8MM_H

#define HAS_I8X4 1
#define HAS_MATRICES 1
#define GEMM_KINDS KIND(I8X4)

#include "kernels/arm/neon.h"

#endif
