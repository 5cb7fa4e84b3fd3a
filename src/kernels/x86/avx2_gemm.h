/* One row times weights that are stored as bytes, which is most of the work of many small models.
 * Widening a byte across lanes is slow, so it goes into the high half of 16 bits within its lane,
 * and the sums are scaled back before they can overflow. */
#ifndef TW_KERNELS_X86_AVX2_GEMM_H
#define TW_KERNELS_X86_AVX2_GEMM_H

#include "kernels/tile.h"

#define HAS_OWN_LOOP(kind, height, width) ((kind) == TW_I16X2_W8 && (height) == 1 && (width) == 2)

/* Of activations within 255, times weights times 256, this many units stay below 2^31. */
#define SCALED_UNITS ((size_t)128)

/* The first sum has columns 0 to 3 and 8 to 11, and the second the others. */
INLINE void add_scaled_unit(const char *row, const char *weights, vi scaled[2]) {
  __m256i bytes = (__m256i)vi_load(weights), zeros = _mm256_setzero_si256();
  vi unit = vi_broadcast(row);
  scaled[0] = multiply_add(TW_I16X2, scaled[0], unit, (vi)_mm256_unpacklo_epi8(zeros, bytes));
  scaled[1] = multiply_add(TW_I16X2, scaled[1], unit, (vi)_mm256_unpackhi_epi8(zeros, bytes));
}

INLINE void own_loop(const tw_gemm *p, const char *const *rows, tw_operands kind, int height,
                     int width, tile_accumulators acc) {
  const char *weights = p->weights;
  for (size_t tap = 0; tap < p->taps; tap++) {
    const char *row = rows[0] + p->tap_offsets[tap];
    for (size_t left = p->depth, count; left > 0; left -= count) {
      count = TW_MIN(left, SCALED_UNITS);
      vi scaled[2] = {vi_splat(0), vi_splat(0)};
      ROLLED for (size_t i = count / 4; i > 0; i--) {
        UNROLLED for (int k = 0; k < 4; k++, row += 4, weights += VECTOR_BYTES)
            add_scaled_unit(row, weights, scaled);
      }
      ROLLED for (size_t i = count % 4; i > 0; i--, row += 4, weights += VECTOR_BYTES)
          add_scaled_unit(row, weights, scaled);
      __m256i first = (__m256i)(scaled[0] >> 8), second = (__m256i)(scaled[1] >> 8);
      acc[0][0] = vi_add(acc[0][0], (vi)_mm256_permute2x128_si256(first, second, 0x20));
      acc[0][1] = vi_add(acc[0][1], (vi)_mm256_permute2x128_si256(first, second, 0x31));
    }
  }
  (void)kind, (void)height, (void)width;
}

#endif
