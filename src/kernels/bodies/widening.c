/* The kernels for weights that stay narrow in memory. kernels/widening.h has their contract.
 *
 *   for each row
 *     for each block of weights that share their scales
 *       for each word: sums += broadcast(row[k]) * widened(word, k), for each weight k in it
 *       totals += sums * scales */
#include "kernels/vector.h"

#define PANEL_WIDTH ((size_t)TILE_VECTORS * LANES)
#define FOR_PANEL UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++)

/* A float16 counts as a word of its own. */
INLINE int weights_in_word(tw_weight_format format) {
  return format == TW_W16 ? 1 : 32 / (int)tw_weight_bits(format);
}

INLINE size_t bytes_before(tw_weight_format format, size_t k) {
  return k * (PANEL_WIDTH * tw_weight_bits(format) / 8);
}

/* An integer is widened by making it, with its sign bit flipped, the lowest bits of 2^23. Taking
 * this origin from that float leaves the integer less its zero point. */
INLINE vf origin_of(tw_weight_format format, const tw_narrow_panel *panel, size_t at) {
  vf origin = vf_splat(0x1p23f + (float)(1 << (tw_weight_bits(format) - 1)));
  return panel->zero_points ? origin + vf_load(panel->zero_points + at) : origin;
}

/* Gives weight `i` of vector `v` of a row of words, without its scale. */
INLINE vf widened(tw_weight_format format, const char *words, size_t v, int i, vf origin) {
  if (format == TW_W16) return vf_load_float16(words + v * VECTOR_BYTES / 2);
  const uint32_t bits = (uint32_t)tw_weight_bits(format);
  vu field = (vu)vi_load(words + v * VECTOR_BYTES) >> (uint32_t)i * bits & ((1u << bits) - 1);
  return (vf)(field ^ (0x4b000000u | 1u << (bits - 1))) - origin;
}

INLINE void widen(tw_weight_format format, const tw_narrow_panel *given, size_t first, size_t count,
                  size_t columns, float *to) {
  const tw_narrow_panel panel = *given;
  const int step = weights_in_word(format);
  size_t vectors = tw_divide_up(columns, LANES), end = first + count;
  for (size_t k = first; k < end;) {
    size_t block = format == TW_W16 ? 0 : k / panel.block_size;
    size_t block_end = format == TW_W16 ? end : TW_MIN((block + 1) * panel.block_size, end);
    ROLLED for (; k < block_end; k += (size_t)step, to += (size_t)step * vectors * LANES) {
      const char *words = (const char *)panel.weights + bytes_before(format, k);
      ROLLED for (size_t v = 0; v < vectors; v++) {
        if (format == TW_W16) {
          vf_store(to + v * LANES, widened(format, words, v, 0, vf_splat(0)));
          continue;
        }
        size_t at = block * PANEL_WIDTH + v * LANES;
        vf origin = origin_of(format, &panel, at), scale = vf_load(panel.scales + at);
        vi word = vi_load(words + v * VECTOR_BYTES);
        UNROLLED for (int i = 0; i < step; i++) {
          vf weights = widened(format, (const char *)&word, 0, i, origin);
          vf_store(to + ((size_t)i * vectors + v) * LANES, weights * scale);
        }
      }
    }
  }
}

INLINE void sum_block(tw_weight_format format, const char *words, const float *row, size_t count,
                      const vf *origins, vf *sums) {
  const int step = weights_in_word(format);
  const size_t step_bytes = bytes_before(format, (size_t)step);
  FOR_PANEL sums[v] = vf_splat(0);
  ROLLED for (const float *end = row + count; row != end; row += step, words += step_bytes) {
    prefetch_in_streams(words, step_bytes);
    UNROLLED for (int i = 0; i < step; i++) {
      vf x = (vf)vi_broadcast(row + i);
      FOR_PANEL sums[v] = vf_fma(x, widened(format, words, v, i, origins[v]), sums[v]);
    }
  }
}

INLINE void multiply(tw_weight_format format, const tw_narrow_panel *panel, const tw_gemm *p) {
  size_t size = format == TW_W16 ? panel->depth : panel->block_size;
  for (size_t r = 0; r < p->rows; r++) {
    const float *row = (const void *)((const char *)p->input + r * p->input_stride);
    vf totals[TILE_VECTORS], origins[TILE_VECTORS] = {0}, sums[TILE_VECTORS];
    FOR_PANEL totals[v] = vf_load((const float *)p->bias + v * LANES);
    for (size_t k = 0, at = 0; k < panel->depth; k += size, at += PANEL_WIDTH) {
      if (format != TW_W16) FOR_PANEL origins[v] = origin_of(format, panel, at + v * LANES);
      sum_block(format, (const char *)panel->weights + bytes_before(format, k), row + k, size,
                origins, sums);
      FOR_PANEL totals[v] +=
          format == TW_W16 ? sums[v] : sums[v] * vf_load(panel->scales + at + v * LANES);
    }
    char *to = (char *)p->output + r * p->output_stride;
    FOR_PANEL {
      vf result = vf_clamp(totals[v], vf_splat(p->low), vf_splat(p->high));
      if (v * LANES < p->columns)
        vf_store_part(to + v * VECTOR_BYTES, result, TW_MIN(p->columns - v * LANES, LANES));
    }
  }
}

#define DEFINE(format) \
  static void widen_##format(const tw_narrow_panel *panel, size_t first, size_t count, \
                             size_t columns, float *to) { \
    widen(TW_##format, panel, first, count, columns, to); \
  } \
  static void multiply_##format(const tw_narrow_panel *panel, const tw_gemm *gemm) { \
    multiply(TW_##format, panel, gemm); \
  }
#define ENTER(format) \
  table->widening[TW_##format] = (tw_widening_loops){widen_##format, multiply_##format};
#define ALL_FORMATS(X) X(W16) X(W8) X(W4)

ALL_FORMATS(DEFINE)
INSTALL(widening) {
  if (!TW_KEEPS_WIDENING) return;
  ALL_FORMATS(ENTER)
}
