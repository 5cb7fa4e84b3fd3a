/* Element-wise kernels on stored values: comparisons, extremes of bytes, and 16- and 32-bit
 * arithmetic. */
#include "kernels/vector.h"

/* Elements at a time: a vector of bytes. */
#define GROUP VECTOR_BYTES

/* For whole groups. `b` stays in place if its step is 0. */
typedef void group_loop(const tw_map_constants *constants, size_t groups, char *to, const char *a,
                        const char *b, size_t b_step);

/* A scalar, and the part of a group that ends a row, are copied into whole groups. */
__attribute__((noinline)) static void map_groups(const tw_map *map, const tw_map_constants *c,
                                                 size_t input_size, size_t output_size,
                                                 group_loop *loop) {
  size_t groups = map->count / GROUP, whole = groups * GROUP, rest = map->count - whole;
  char last_a[4 * GROUP] = {0}, last_b[4 * GROUP] = {0}, last_results[4 * GROUP];
  for (size_t y = 0; y < map->rows; y++) {
    char *to = (char *)map->output + y * map->output_stride;
    const char *a = (const char *)map->a + y * map->a_stride;
    const char *b = (const char *)map->b + y * map->b_stride;
    if (map->b_is_scalar) {
      uint32_t unit = (uint32_t)load_few(b, input_size);
      unit *= input_size == 1 ? 0x01010101 : input_size == 2 ? 0x10001 : 1;
      UNROLLED for (size_t i = 0; i < 4; i++)
          vi_store(last_b + i * VECTOR_BYTES, vi_splat((int32_t)unit));
    }
    loop(c, groups, to, a, map->b_is_scalar ? last_b : b,
         map->b_is_scalar ? 0 : GROUP * input_size);
    if (rest == 0) continue;
    memcpy(last_a, a + whole * input_size, rest * input_size);
    if (!map->b_is_scalar) memcpy(last_b, b + whole * input_size, rest * input_size);
    loop(c, 1, last_results, last_a, last_b, 0);
    memcpy(to + whole * output_size, last_results, rest * output_size);
  }
}

/* From the masks of three comparisons. A pair that meets none is unordered. */
INLINE vi verdict(int32_t outcomes, vi below, vi same, vi above) {
  int32_t unordered = -!!(outcomes & TW_UNORDERED);
  return ((below & (-!!(outcomes & TW_BELOW) ^ unordered)) |
          (same & (-!!(outcomes & TW_SAME) ^ unordered)) |
          (above & (-!!(outcomes & TW_ABOVE) ^ unordered))) ^
         unordered;
}

/* For one vector of each operand. */
INLINE vi combined(tw_map_kind kind, const tw_map_constants *c, vi a, vi b) {
  typedef int8_t bytes __attribute__((vector_size(4 * LANES)));
  vi flip = vi_splat(c->is_unsigned ? (int32_t)0x80808080 : 0);
  bytes x = (bytes)(a ^ flip), y = (bytes)(b ^ flip);
  switch (kind) {
    case TW_MAP_COMPARE_FLOATS:
      return verdict(c->outcomes, (vf)a<(vf)b, (vf)a == (vf)b, (vf)a>(vf) b);
    case TW_MAP_COMPARE_WORDS: return verdict(c->outcomes, a<b, a == b, a> b);
    case TW_MAP_COMPARE_BYTES:
      return verdict(c->outcomes, (vi)(x < y), (vi)(x == y), (vi)(x > y)) & 0x01010101;
    case TW_MAP_MAXIMUM_BYTES: return vi_max_int8(a ^ flip, b ^ flip) ^ flip;
    case TW_MAP_MINIMUM_BYTES: return vi_max_int8(a ^ ~flip, b ^ ~flip) ^ ~flip;
    case TW_MAP_ADD_WORDS: return vi_add(a, b);
    case TW_MAP_SUBTRACT_WORDS: return (vi)((vu)a - (vu)b);
    case TW_MAP_SUBTRACT_FROM_WORDS: return (vi)((vu)b - (vu)a);
    case TW_MAP_MULTIPLY_WORDS: return (vi)((vu)a * (vu)b);
    case TW_MAP_MAXIMUM_WORDS: return (vi)vf_select(a > b, (vf)a, (vf)b);
    default: return (vi)vf_select(a < b, (vf)a, (vf)b);
  }
}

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

INLINE void loop(tw_map_kind kind, size_t input_size, size_t output_size, tw_map_constants c,
                 size_t groups, char *to, const char *a, const char *b, size_t b_step) {
  vector_range masks = vector_range_of((tw_byte_range){0, INT8_MIN, INT8_MAX, 0});
  ROLLED for (; groups > 0;
              groups--, to += GROUP * output_size, a += GROUP * input_size, b += b_step) {
    vi results[4];
    UNROLLED for (size_t i = 0; i < input_size; i++) {
      vi x = vi_load(a + i * VECTOR_BYTES), y = vi_load(b + i * VECTOR_BYTES);
      results[i] = input_size == 2 ? combined_i16(kind, &c, x, y) : combined(kind, &c, x, y);
    }
    if (output_size < input_size) results[0] = (vi)(vb_narrow(results, &masks) & 1);
    UNROLLED for (size_t i = 0; i < output_size; i++) vi_store(to + i * VECTOR_BYTES, results[i]);
  }
}

/* With the sizes of their inputs' and their outputs' elements. */
/* clang-format off */
#define PLAIN_MAPS(X) \
  X(COMPARE_FLOATS, 4, 1) X(COMPARE_WORDS, 4, 1) X(COMPARE_BYTES, 1, 1) \
  X(MAXIMUM_BYTES, 1, 1) X(MINIMUM_BYTES, 1, 1) X(ADD_I16, 2, 2) X(MULTIPLY_I16, 2, 2) \
  X(ADD_WORDS, 4, 4) X(SUBTRACT_WORDS, 4, 4) X(SUBTRACT_FROM_WORDS, 4, 4) X(MULTIPLY_WORDS, 4, 4) \
  X(MAXIMUM_WORDS, 4, 4) X(MINIMUM_WORDS, 4, 4)
/* clang-format on */

#define DEFINE(kind, from, to) \
  static void loop_##kind(const tw_map_constants *c, size_t groups, char *results, const char *a, \
                          const char *b, size_t b_step) { \
    loop(TW_MAP_##kind, from, to, *c, groups, results, a, b, b_step); \
  } \
  static void map_##kind(const tw_map *map, const tw_map_constants *c) { \
    map_groups(map, c, from, to, loop_##kind); \
  }
PLAIN_MAPS(DEFINE)

static void map_RESCALE_I16(const tw_map *map, const tw_map_constants *c) {
  tw_map twice = *map;
  twice.b = map->a, twice.b_stride = map->a_stride, twice.b_is_scalar = false;
  map_ADD_I16(&twice, c);
}

INSTALL(map_plain) {
  if (!TW_KEEPS(MAPS)) return;
  table->maps[TW_MAP_RESCALE_I16] = map_RESCALE_I16;
#define ENTER(kind, from, to) table->maps[TW_MAP_##kind] = map_##kind;
  PLAIN_MAPS(ENTER)
}
