/* Arithmetic of quantized 16-bit integers. */
#include "kernels/vector.h"

/* The even and the odd elements are scaled apart, each in the lanes that they share. */
INLINE vi combined_i16(tw_map_kind kind, const tw_map_constants *c, vi a, vi b) {
  vu results[2];
  UNROLLED for (int i = 0; i < 2; i++) {
    vf x = vf_from_int((vi)((vu)a << 16 * (1 - i)) >> 16),
       y = vf_from_int((vi)((vu)b << 16 * (1 - i)) >> 16);
    vf real = kind == TW_MAP_ADD_I16 ? x * c->a_scale + y * c->b_scale : x * y * c->a_scale;
    results[i] = (vu)vi_round(vf_clamp(real, vf_splat(c->low), vf_splat(c->high)));
  }
  return (vi)((results[0] & UINT16_MAX) | results[1] << 16);
}

INLINE void map_vector(tw_map_kind kind, const tw_map_constants *c, char *to, const char *a,
                       const char *b, const vi *scalar, size_t at, size_t bytes) {
  vi y = scalar ? *scalar : (vi)vb_load_part(b + at, bytes);
  vb_store(to + at, (vb)combined_i16(kind, c, (vi)vb_load_part(a + at, bytes), y), 0, 4, bytes);
}

INLINE void map_rows(tw_map_kind kind, tw_map map, tw_map_constants c) {
  size_t bytes = 2 * map.count;
  for (size_t y = 0; y < map.rows; y++) {
    char *to = (char *)map.output + y * map.output_stride;
    const char *a = (const char *)map.a + y * map.a_stride;
    const char *b = (const char *)map.b + y * map.b_stride;
    vi value = vi_splat((int32_t)((uint32_t)load_few(b, 2) * 0x10001));
    const vi *scalar = map.b_is_scalar ? &value : NULL;
    size_t at = 0;
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
      map_vector(kind, &c, to, a, b, scalar, at, VECTOR_BYTES);
    }
    if (at < bytes) map_vector(kind, &c, to, a, b, scalar, at, bytes - at);
  }
}

static void map_ADD_I16(const tw_map *map, const tw_map_constants *c) {
  map_rows(TW_MAP_ADD_I16, *map, *c);
}

static void map_MULTIPLY_I16(const tw_map *map, const tw_map_constants *c) {
  map_rows(TW_MAP_MULTIPLY_I16, *map, *c);
}

static void map_RESCALE_I16(const tw_map *map, const tw_map_constants *c) {
  tw_map twice = *map;
  twice.b = map->a, twice.b_stride = map->a_stride, twice.b_is_scalar = false;
  map_ADD_I16(&twice, c);
}

INSTALL(map_plain) {
  if (!TW_KEEPS(MAPS)) return;
  table->maps[TW_MAP_RESCALE_I16] = map_RESCALE_I16;
  table->maps[TW_MAP_ADD_I16] = map_ADD_I16;
  table->maps[TW_MAP_MULTIPLY_I16] = map_MULTIPLY_I16;
}
