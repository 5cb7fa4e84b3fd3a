/* With byte permutes, a whole lookup table fits in four registers. */
#include "kernels/vector.h"

INLINE void look_up(char *to, const char *from, size_t count, const __m512i table[4]) {
  __m512i x = (__m512i)vb_load_part(from, count);
  /* Each permute replaces the indices that are its own, and leaves the others. */
  __mmask64 is_high = _mm512_movepi8_mask(x);
  x = _mm512_mask2_permutex2var_epi8(table[2], x, is_high, table[3]);
  x = _mm512_mask2_permutex2var_epi8(table[0], x, _knot_mask64(is_high), table[1]);
  vb_store(to, (vb)x, 0, 4, count);
}

static void map_LOOKUP(const tw_map *block, const tw_map_constants *given) {
  const tw_map map = *block;
  __m512i table[4];
  for (size_t i = 0; i < 4; i++) table[i] = _mm512_loadu_si512(given->table + VECTOR_BYTES * i);
  for (size_t y = 0; y < map.rows; y++) {
    char *to = (char *)map.output + y * map.output_stride;
    const char *from = (const char *)map.a + y * map.a_stride;
    size_t at = 0;
    _Pragma("GCC unroll 2") for (; at + VECTOR_BYTES <= map.count; at += VECTOR_BYTES)
        look_up(to + at, from + at, VECTOR_BYTES, table);
    if (at < map.count) look_up(to + at, from + at, map.count - at, table);
  }
}

INSTALL(lookup) {
  table->maps[TW_MAP_LOOKUP] = map_LOOKUP;
  table->maps[TW_MAP_RAMPS] = NULL;
}
