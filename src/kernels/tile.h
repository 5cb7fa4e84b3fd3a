/* The part of a GEMM's result that is worked out at one time. */
#ifndef TW_KERNELS_TILE_H
#define TW_KERNELS_TILE_H

#include "kernels/vector.h"

/* Each accumulator is in a register. Floats are kept by their bits. */
typedef vi tile_accumulators[TW_TILE_ROWS][TILE_VECTORS];

/* Over row `r` and vector `v`, below the `height` and the `width` that are in scope. */
#define FOR_TILE UNROLLED for (int r = 0; r < height; r++) UNROLLED for (int v = 0; v < width; v++)

#endif
