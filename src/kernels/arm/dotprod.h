/* NEON with the dot products of bytes and the half-precision arithmetic of Armv8.2. */
#ifndef TW_KERNELS_ARM_DOTPROD_H
#define TW_KERNELS_ARM_DOTPROD_H

#define HAS_QUADS 1
#define PRODUCT_KINDS (KIND(QUADS) | KIND(FLOAT16S))
#define DEPTHWISE_KINDS (KIND(QUADS) | KIND(FLOAT16S))

#include "kernels/arm/neon.h"

#endif
