#include "backends/cpu/conv/split_k.h"

#include <string.h>

#include "base/memory.h"

#define BLOCK_ROWS ((size_t)2 * TW_TILE_ROWS)
#define WIDEST_PANEL 64
/* Loops over this many columns become vectors. Arrays by column are padded by as many. */
#define GROUP 4

/* The totals are exact, so results do not depend on where the pieces are cut. */
typedef double block_totals[BLOCK_ROWS][WIDEST_PANEL];

static void add_row(const int32_t *sums, size_t columns, double *totals) {
  for (size_t at = 0; at < columns; at += GROUP) {
    for (size_t c = 0; c < GROUP; c++) totals[at + c] += sums[at + c];
  }
}

static void scale_row(const tw_gemm *panel, const double *totals, float *restrict lsbs) {
  const float *scales = panel->scales, *bias = panel->bias;
  for (size_t at = 0; at < panel->columns; at += GROUP) {
    for (size_t c = 0; c < GROUP; c++)
      lsbs[at + c] = (float)totals[at + c] * scales[at + c] + bias[at + c];
  }
}

/* A piece is several whole runs, or part of one. `block` has the rows and all their runs. */
static void add_pieces(const tw_gemm_kernel *kernel, const tw_gemm *block, block_totals totals) {
  static const int32_t no_bias[WIDEST_PANEL];
  _Alignas(TW_ALIGNMENT) int32_t sums[BLOCK_ROWS][WIDEST_PANEL];
  tw_gemm piece = *block;
  piece.output = sums, piece.output_stride = sizeof *sums;
  piece.bias = no_bias, piece.scales = NULL, piece.row_quantization = NULL;
  piece.upcoming_bytes = 0;
  for (size_t r = 0; r < block->rows; r++)
    memset(&sums[r][(block->columns - 1) / GROUP * GROUP], 0, GROUP * sizeof **sums);
  size_t unit_bytes = 4 * tw_round_up(block->columns, kernel->column_multiple);
  for (size_t tap = 0; tap < block->taps; tap += piece.taps) {
    piece.taps = TW_CLAMP(TW_SAFE_UNITS / block->depth, 1, block->taps - tap);
    piece.tap_offsets = block->tap_offsets + tap;
    for (size_t unit = 0; unit < block->depth; unit += piece.depth) {
      piece.depth = TW_MIN(block->depth - unit, TW_SAFE_UNITS);
      piece.input = (const char *)block->input + 4 * unit;
      piece.weights = (const char *)block->weights + (tap * block->depth + unit) * unit_bytes;
      kernel->run(&piece);
      for (size_t r = 0; r < block->rows; r++) add_row(sums[r], block->columns, totals[r]);
    }
  }
}

void tw_gemm_split_k(const tw_kernels *kernels, const tw_gemm_kernel *kernel,
                     const tw_gemm *panel) {
  const tw_map_constants limits = {panel->low, panel->high, .a_scale = 1};
  tw_gemm block = *panel;
  for (size_t first = 0; first < panel->rows; first += block.rows) {
    block.rows = TW_MIN(panel->rows - first, BLOCK_ROWS);
    if (panel->row_offsets) {
      block.row_offsets = panel->row_offsets + first;
    } else {
      block.input = (const char *)panel->input + first * panel->input_stride;
    }
    block_totals totals;
    memset(totals, 0, block.rows * sizeof *totals);
    add_pieces(kernel, &block, totals);
    float lsbs[BLOCK_ROWS][WIDEST_PANEL];
    for (size_t r = 0; r < block.rows; r++) scale_row(panel, totals[r], lsbs[r]);
    char *output = (char *)panel->output + first * panel->output_stride;
    tw_map map = {block.rows,           panel->columns, output,
                  panel->output_stride, .a = lsbs,      sizeof *lsbs};
    kernels->maps[TW_MAP_QUANTIZE_I16](&map, &limits);
  }
}
