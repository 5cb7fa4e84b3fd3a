/* Products on SSE, where a broadcast takes a load and a shuffle, and the loop is bound by its
 * count of instructions. Two units can be broadcast by a load alone, so the even columns work on
 * one unit while the odd ones work on the next, and at the end of a run they wrap around. */
#ifndef TW_KERNELS_X86_SSE41_GEMM_H
#define TW_KERNELS_X86_SSE41_GEMM_H

#define HAS_OWN_LOOP(kind, height, width) ((height) > 1)

/* Bytes are blended before they are widened. */
INLINE void stagger_w8_columns(const char *even, const char *odd, int width, vi *columns) {
  __m128i bytes = width == 2 ? _mm_blend_epi16((__m128i)vi_load(even), *(const __m128i *)odd, 0xaa)
                             : _mm_blend_epi16((__m128i)load_up_to(8, even, 8),
                                               (__m128i)load_up_to(8, odd, 8), 0xaa);
  vi low, high = (vi)bytes;
  __asm__ volatile("pmovsxbw %1, %0\n\tpunpckhbw %1, %1\n\tpsraw $8, %1" : "=&x"(low), "+x"(high));
  columns[0] = low, columns[1] = high;
}

/* The empty assembly keeps the loads apart, as few registers are free for them. */
INLINE void stagger_columns(tw_operands kind, const char *even, const char *odd, int width,
                            vi *columns) {
  if (kind == TW_I16X2_W8) {
    stagger_w8_columns(even, odd, width, columns);
    return;
  }
  UNROLLED for (int v = 0; v < width; v++) {
    vi column = vi_load(even + v * VECTOR_BYTES);
    column = kind == TW_I16X2
                 ? (vi)_mm_blend_epi16((__m128i)column, ((const __m128i *)odd)[v], 0xcc)
                 : (vi)_mm_blend_ps((vf)column, ((const __m128 *)odd)[v], 0xa);
    __asm__ volatile("" : "+x"(column));
    columns[v] = column;
  }
}

INLINE void add_row(tw_operands kind, vi units, const vi *columns, int width, vi *acc) {
  UNROLLED for (int v = 0; v < width; v++) acc[v] = multiply_add(kind, acc[v], units, columns[v]);
}

INLINE void own_loop(const tw_gemm *p, const char *const *rows, tw_operands kind, int height,
                     int width, tile_accumulators acc) {
  const size_t step = (size_t)width * VECTOR_BYTES / (kind == TW_I16X2_W8 ? 2 : 1);
  const char *weights = p->weights;
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    const char *first_weights = weights;
    size_t at = *tap, last_unit = at + 4 * (p->depth - 1);
    vi columns[TILE_VECTORS];
    ROLLED for (; at != last_unit; at += 4, weights += step) {
      OPAQUE(weights); /* no register is free to carry those that this unit shares with the next */
      stagger_columns(kind, weights, weights + step, width, columns);
      UNROLLED for (int r = 0; r < height; r++) {
        double pair;
        memcpy(&pair, rows[r] + at, sizeof pair);
        add_row(kind, (vi)_mm_set1_pd(pair), columns, width, acc[r]);
      }
      /* Or gcc moves the last products into the registers of the weights. */
      UNROLLED for (int v = 0; v < width; v++) __asm__ volatile("" : : "x"(columns[v]));
    }
    stagger_columns(kind, weights, first_weights, width, columns);
    weights += step;
    UNROLLED for (int r = 0; r < height; r++) {
      vi ends = (vi)APPLY(unpacklo_epi32, load_up_to(4, rows[r] + at, 4),
                          load_up_to(4, rows[r] + *tap, 4));
      add_row(kind, (vi)APPLY(unpacklo_epi64, ends, ends), columns, width, acc[r]);
    }
  }
}

#endif
