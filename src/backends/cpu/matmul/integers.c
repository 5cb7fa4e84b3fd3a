#include "backends/cpu/matmul/integers.h"

#include "ops/support/fixed_point.h"

#define WIDEST_PANEL 64
/* Bytes are widened this many units of each column at a time, and then transposed. */
#define WIDENED_UNITS ((size_t)32)
/* Fewer units, or fewer columns, are faster one by one. */
#define FEWEST_TRANSPOSED 8
/* This many pairs of a byte times 16 bits stay below 2^31. */
#define SAFE_UNITS ((size_t)128)
#define BLOCK_ROWS ((size_t)2 * TW_TILE_ROWS)

/* Elements are `size` bytes. Less the offset, their bits are their values once they are flipped. */
static inline void pack_units(size_t size, tw_lines l, size_t first_unit, size_t width,
                              uint32_t *panel) {
  const void *data = l.tensor->data;
  uint32_t flip = l.tensor->type == TWITE_INT8 ? 128 : 0,
           offset = (uint32_t)l.tensor->zero_point + flip;
  for (size_t k = 2 * first_unit; k < l.depth; k += 2) {
    bool is_whole = k + 1 < l.depth;
    ptrdiff_t at = l.origin + (ptrdiff_t)k * l.depth_stride, next = is_whole ? l.depth_stride : 0;
    uint32_t *to = panel + k / 2 * width, mask = is_whole ? UINT32_MAX : UINT16_MAX;
    for (size_t c = 0; c < l.count; c++, at += l.stride) {
      uint32_t low =
          size == 2 ? ((const uint16_t *)data)[at] : (((const uint8_t *)data)[at] ^ flip) - offset;
      uint32_t high = size == 2 ? ((const uint16_t *)data)[at + next]
                                : (((const uint8_t *)data)[at + next] ^ flip) - offset;
      to[c] = ((low & UINT16_MAX) | high << 16) & mask;
    }
  }
}

/* The first `units` of columns that each lie in a row. */
static void transpose_units(const tw_kernels *kernels, const tw_lines *l, size_t units,
                            size_t width, uint32_t *panel) {
  const tw_tensor *tensor = l->tensor;
  if (!tw_is_byte(tensor)) {
    kernels->transpose_words(l->count, units, (const int16_t *)tensor->data + l->origin,
                             2 * (size_t)l->stride, panel, 4 * width);
    return;
  }
  tw_map_constants constants = {.a_zero_point = tensor->zero_point,
                                .is_unsigned = tensor->type == TWITE_UINT8};
  uint32_t widened[WIDEST_PANEL][WIDENED_UNITS];
  for (size_t first = 0; first < units; first += WIDENED_UNITS) {
    size_t count = TW_MIN(units - first, WIDENED_UNITS);
    tw_map map = {l->count,
                  2 * count,
                  widened,
                  sizeof *widened,
                  (const char *)tensor->data + l->origin + 2 * first,
                  .a_stride = (size_t)l->stride};
    kernels->maps[TW_MAP_WIDEN](&map, &constants);
    kernels->transpose_words(l->count, count, widened, sizeof *widened, panel + first * width,
                             4 * width);
  }
}

void tw_pack_pairs(const tw_kernels *kernels, const tw_lines *columns, uint32_t *panel) {
  size_t width = (columns->count + kernels->lanes - 1) & -kernels->lanes,
         units = columns->depth / 2;
  if (columns->depth_stride == 1 && TW_MIN(units, columns->count) >= FEWEST_TRANSPOSED) {
    transpose_units(kernels, columns, units, width, panel);
  } else {
    units = 0;
  }
  if (tw_is_byte(columns->tensor)) {
    pack_units(1, *columns, units, width, panel);
  } else {
    pack_units(2, *columns, units, width, panel);
  }
}

void tw_split_rows(const tw_lines *rows, int16_t *to) {
  const tw_lines l = *rows;
  size_t length = tw_round_up(l.depth, 2);
  for (size_t y = 0; y < l.count; y++, to += 2 * length) {
    const int16_t *from = (const int16_t *)l.tensor->data + l.origin + (ptrdiff_t)y * l.stride;
    for (size_t k = 0; k < l.depth; k++) {
      int16_t x = from[(ptrdiff_t)k * l.depth_stride];
      to[k] = (int16_t)(x >> 8), to[length + k] = (int16_t)(x & 255);
    }
  }
}

void tw_multiply_split_rows(const tw_kernels *kernels, const tw_gemm *gemm,
                            tw_multiplier multiplier) {
  int32_t sums[2 * BLOCK_ROWS][WIDEST_PANEL];
  int64_t totals[BLOCK_ROWS][WIDEST_PANEL];
  size_t columns = gemm->columns,
         unit_bytes = 4 * ((columns + kernels->lanes - 1) & -kernels->lanes);
  tw_gemm piece = *gemm;
  piece.output = sums, piece.output_stride = sizeof *sums;
  for (size_t first = 0; first < gemm->rows; first += BLOCK_ROWS) {
    size_t rows = TW_MIN(gemm->rows - first, BLOCK_ROWS);
    piece.rows = 2 * rows;
    for (size_t unit = 0; unit < gemm->depth; unit += SAFE_UNITS) {
      piece.depth = TW_MIN(gemm->depth - unit, SAFE_UNITS);
      piece.input = (const char *)gemm->input + 2 * first * gemm->input_stride + 4 * unit;
      piece.weights = (const char *)gemm->weights + unit * unit_bytes;
      tw_tiled_kernel(kernels, TW_I16X2)->run(&piece);
      bool is_last = unit + SAFE_UNITS >= gemm->depth;
      for (size_t y = 0; y < rows; y++) {
        int16_t *to = (int16_t *)((char *)gemm->output + (first + y) * gemm->output_stride);
        for (size_t c = 0; c < columns; c++) {
          int64_t total =
              (unit ? totals[y][c] : 0) + 256 * (int64_t)sums[2 * y][c] + sums[2 * y + 1][c];
          if (!is_last) {
            totals[y][c] = total;
            continue;
          }
          int32_t lsbs = tw_rescale_wide(total, multiplier);
          lsbs = TW_MAX(lsbs, INT16_MIN);
          to[c] = (int16_t)TW_MIN(lsbs, INT16_MAX);
        }
      }
    }
  }
}
