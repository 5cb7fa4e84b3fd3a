/* NEON with the dot products of bytes and the half-precision arithmetic of Armv8.2. */
#ifndef TW_KERNELS_ARM_DOTPROD_H
#define TW_KERNELS_ARM_DOTPROD_H

#define HAS_I8X4 1
/* Floats have a loop of their own here, since the other is scheduled for the Cortex-A53. */
#define GEMM_KINDS (KIND(F32) | KIND(I8X4) | KIND(F16X2))
#define DEPTHWISE_KINDS (KIND(I8X4) | KIND(F16X2))

#include "kernels/arm/neon.h"

#endif
