/* The cache sizes that the `cpu` backend blocks its work for, and the choice among kernels.
 *
 * The sizes suit a core with 32 to 48 KiB of L1 and at least 512 KiB of L2. They are not read from
 * the machine, so a model gets the same plan on every CPU that has the same instruction set. */
#ifndef TW_BACKENDS_CPU_TUNING_H
#define TW_BACKENDS_CPU_TUNING_H

#include "backends/cpu/partition.h"

#define TW_KIB(count) ((size_t)(count) << 10)

/* ---- L1 ---- */

/* This many bytes of results are computed before an epilogue passes over them. */
#define TW_EPILOGUE_BYTES TW_KIB(16)
/* While the weights stay in L2, a GEMM's block of inputs and outputs has this size. */
#define TW_GEMM_L1_BLOCK_BYTES TW_KIB(40)
/* This many bytes wait between the two halves of a Winograd transform. */
#define TW_WINOGRAD_STRIP_BYTES TW_KIB(16)
/* Byte weights up to this count are packed as i16x2. More stay bytes, as i16x2_w8. */
#define TW_MOST_WIDE_WEIGHTS TW_KIB(10)
/* A depthwise layer takes so few channels at a time that the lines under its filter have this size.
 */
#define TW_DEPTHWISE_WINDOW_BYTES TW_KIB(20)
/* The sparse microkernel reads its transposed input at random, so a piece has at most this size. */
#define TW_SPARSE_PIECE_BYTES TW_KIB(24)

/* ---- L2 ---- */

/* Weights up to these sizes stay in L2. Larger ones are streamed once for each block. */
#define TW_GEMM_RESIDENT_BYTES TW_KIB(192)
#define TW_WINOGRAD_RESIDENT_BYTES TW_KIB(256)
/* While the weights stream, a GEMM's block of inputs has this size. */
#define TW_GEMM_L2_BLOCK_BYTES TW_KIB(256)
/* The 4-bit GEMM keeps this many bytes of quantized rows in cache while the panels pass. */
#define TW_GEMM_I4_BLOCK_BYTES TW_KIB(384)
/* The points of a block of Winograd tiles, before and after the GEMMs, have this size. */
#define TW_WINOGRAD_BLOCK_BYTES TW_KIB(384)
/* This is enough of the next weights to start on, and does not evict the current ones. */
#define TW_MOST_PREFETCHED_BYTES TW_KIB(320)
/* At most this much of a panel of narrow weights is widened into scratch memory at a time. */
#define TW_MOST_WIDENED_BYTES TW_KIB(256)
/* A smaller tensor stays in L2 anyway, so the layers around it do not run in bands. */
#define TW_SMALLEST_BANDED_BYTES TW_KIB(128)
/* Fully connected layers have larger weights, so their results must be well past L2. */
#define TW_SMALLEST_BANDED_MATRIX_BYTES TW_KIB(2048)
/* Each band reads all the weights again. These bound one layer's, and all that a chain keeps. */
#define TW_MOST_BAND_WEIGHT_BYTES TW_KIB(128)
#define TW_BAND_CHAIN_BYTES TW_KIB(896)

/* ---- Rows ---- */

/* These bound the rows of a GEMM's block, and the tiles of Winograd's. */
#define TW_FEWEST_BLOCK_ROWS ((size_t)8 * TW_TILE_ROWS)
#define TW_MOST_BLOCK_ROWS ((size_t)192 * TW_TILE_ROWS)
#define TW_MOST_BLOCK_TILES ((size_t)8 * TW_TILE_ROWS)
/* With this many rows in a block, widening a panel of i16x2_w8 once beats doing so in each tile. */
#define TW_FEWEST_WIDENING_ROWS ((size_t)36)
/* Its blocks have at least this many rows, so that the widening costs under 1%. */
#define TW_FEWEST_W8_BLOCK_ROWS ((size_t)32 * TW_TILE_ROWS)
/* Up to this many rows of floats widen narrow weights in registers, each for itself. */
#define TW_MOST_NARROW_ROWS 2

/* ---- Kernels ---- */

/* Points the partition at its network's kernel tables. Sets the error on failure. */
bool tw_find_kernels(tw_partition *partition);

/* Returns the narrowest table that has `kind` and whose vectors hold all the columns, or else the
 * best table. The narrowest of all is left out on x86, where it lacks FMA. Narrow vectors are as
 * fast as wide ones that are half empty, or faster. */
const tw_kernels *tw_kernels_for_columns(const tw_partition *partition, tw_operands kind,
                                         size_t columns);

#endif
