#include "kernels/vector.h"

#if LANES > 4
#define SIDE 8

/* The loads exchange the halves, which leaves two 4x4 transposes in each pair of registers. */
INLINE void transpose_square(const char *from, size_t from_stride, char *to, size_t to_stride) {
  UNROLLED for (size_t half = 0; half < 2; half++, from += 16, to += 4 * to_stride) {
    __m256 rows[4];
    UNROLLED for (size_t r = 0; r < 4; r++) {
      rows[r] = _mm256_set_m128(_mm_loadu_ps((const void *)(from + (r + 4) * from_stride)),
                                _mm_loadu_ps((const void *)(from + r * from_stride)));
    }
    __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]),
           low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]),
           high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    _mm256_storeu_ps((void *)to, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps((void *)(to + to_stride), _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps((void *)(to + 2 * to_stride), _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps((void *)(to + 3 * to_stride), _mm256_shuffle_ps(high01, high23, 0xee));
  }
}
#else
#define SIDE 4

INLINE void transpose_square(const char *from, size_t from_stride, char *to, size_t to_stride) {
  group rows[SIDE], pairs[SIDE];
  UNROLLED for (size_t r = 0; r < SIDE; r++) rows[r] = (group)vi_load(from + r * from_stride);
  UNROLLED for (size_t i = 0; i < SIDE; i++) pairs[i] =
      group_zip(4, rows[i & 2], rows[i | 1], i % 2);
  UNROLLED for (size_t c = 0; c < SIDE; c++) {
    vi_store(to + c * to_stride, (vi)group_zip(8, pairs[c / 2], pairs[c / 2 + 2], c % 2));
  }
}
#endif

#if LANES == 16
/* Turns 16 rows of 4 columns into 4 whole vectors. The loads again do half of the work. */
INLINE void transpose_strip(const char *from, size_t from_stride, char *to, size_t to_stride) {
  __m512 rows[4];
  UNROLLED for (size_t r = 0; r < 4; r++, from += from_stride) {
    OPAQUE(from);
    rows[r] = _mm512_castps128_ps512(_mm_loadu_ps((const void *)from));
    rows[r] = _mm512_insertf32x4(rows[r], _mm_loadu_ps((const void *)(from + 4 * from_stride)), 1);
    rows[r] = _mm512_insertf32x4(rows[r], _mm_loadu_ps((const void *)(from + 8 * from_stride)), 2);
    rows[r] = _mm512_insertf32x4(rows[r], _mm_loadu_ps((const void *)(from + 12 * from_stride)), 3);
  }
  __m512 low01 = _mm512_unpacklo_ps(rows[0], rows[1]), low23 = _mm512_unpacklo_ps(rows[2], rows[3]);
  __m512 high01 = _mm512_unpackhi_ps(rows[0], rows[1]),
         high23 = _mm512_unpackhi_ps(rows[2], rows[3]);
  vf_store(to, _mm512_shuffle_ps(low01, low23, 0x44));
  vf_store(to + to_stride, _mm512_shuffle_ps(low01, low23, 0xee));
  vf_store(to + 2 * to_stride, _mm512_shuffle_ps(high01, high23, 0x44));
  vf_store(to + 3 * to_stride, _mm512_shuffle_ps(high01, high23, 0xee));
}

static void transpose_in_strips(size_t rows, size_t columns, const char *from, size_t from_stride,
                                char *to, size_t to_stride) {
  for (size_t row = 0; row < rows; row += LANES) {
    size_t r = TW_MIN(row, rows - LANES);
    ROLLED for (size_t column = 0; column < columns; column += 4) {
      size_t c = TW_MIN(column, columns - 4);
      transpose_strip(from + r * from_stride + 4 * c, from_stride, to + c * to_stride + 4 * r,
                      to_stride);
    }
  }
}
#endif

/* Two squares of rows at a time fill whole cache lines of the output. Squares at the edges start
 * early, and overlap the ones before. */
static void transpose_words(size_t rows, size_t columns, const void *from, size_t from_stride,
                            void *to, size_t to_stride) {
  const char *source = from;
  char *target = to;
#if LANES == 16
  /* Sixteen rows that are whole pages apart would evict each other from L1. */
  if (rows >= LANES && columns >= 4 && from_stride % 4096 != 0) {
    transpose_in_strips(rows, columns, source, from_stride, target, to_stride);
    return;
  }
#endif
  if (rows < SIDE || columns < SIDE) {
    for (size_t r = 0; r < rows; r++) {
      for (size_t c = 0; c < columns; c++) {
        memcpy(target + c * to_stride + 4 * r, source + r * from_stride + 4 * c, 4);
      }
    }
    return;
  }
  for (size_t band = 0; band < rows; band += 16) {
    for (size_t column = 0; column < columns; column += SIDE) {
      for (size_t row = band; row < TW_MIN(band + 16, rows); row += SIDE) {
        size_t r = TW_MIN(row, rows - SIDE), c = TW_MIN(column, columns - SIDE);
        transpose_square(source + r * from_stride + 4 * c, from_stride,
                         target + c * to_stride + 4 * r, to_stride);
      }
    }
  }
}

INSTALL(transpose) { table->transpose_words = transpose_words; }
