/* Arithmetic and functions of quantized 16-bit integers. */
#include "kernels/fixed_vector.h"

/* A function looks up the points for this many elements, and then interpolates them all. */
#define CHUNK ((size_t)256)
#define LAST_SIGMOID_POINT 255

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

/* ---- Functions ---- */

INLINE int sigmoid_bits(const tw_map_constants *c) { return c->is_tanh ? 8 : 9; }

INLINE vi sigmoid_position(const tw_map_constants *c, vi a) {
  int32_t half = (int32_t)(((uint32_t)1 << c->multiplier.shift) / 2);
  return (a * c->multiplier.mantissa + half) >> c->multiplier.shift;
}

INLINE vi magnitude_of(vi x) { return (x ^ x >> 31) - (x >> 31); }

/* Of the first of the two points that an element lies between. */
INLINE vi index_of(tw_map_kind kind, const tw_map_constants *c, vi a) {
  if (kind == TW_MAP_CURVE_I16) return (a - INT16_MIN) >> 7;
  vi index = magnitude_of(sigmoid_position(c, a)) >> sigmoid_bits(c);
  return vi_clamp(index, vi_splat(0), vi_splat(LAST_SIGMOID_POINT - 1));
}

INLINE vi sigmoid_between(const tw_map_constants *c, vi a, vi points) {
  int bits = sigmoid_bits(c);
  vi x = sigmoid_position(c, a), distance = magnitude_of(x);
  vi first = points & UINT16_MAX, second = (vi)((vu)points >> 16);
  vi value = (first << bits) + (distance & ((1 << bits) - 1)) * (second - first);
  value = vi_select(distance >> bits < LAST_SIGMOID_POINT, value,
                    vi_splat(c->is_tanh ? 0xffff << 8 : 0x7fff << 10));
  value ^= x >> 31 & ((1 << (16 + bits)) - 1);
  return c->is_tanh ? ((value + 128) >> 8) - 32768 : (value + 512) >> 10;
}

INLINE vi function_of(tw_map_kind kind, const tw_map_constants *c, vi a, vi points) {
  if (kind == TW_MAP_CURVE_I16) {
    vi fraction = a & 127;
    return vi_dot_i16x2(vi_splat(64), points, (128 - fraction) | fraction << 16) >> 7;
  }
  if (kind == TW_MAP_SIGMOID_I16) return sigmoid_between(c, a, points);
  a -= c->a_zero_point;
  if (kind == TW_MAP_ROOT_I16) {
    vf lsbs = vf_sqrt(vf_from_int(a & (a > 0)) * c->a_scale) / c->b_scale;
    return __builtin_convertvector(vf_min(lsbs, vf_splat(0x1p20f)), vi);
  }
  if (kind == TW_MAP_ABS_I16) return vi_rescale(magnitude_of(a), c->a_multiplier);
  vi below = vi_rescale(a, c->b_multiplier);
  return vi_select(a < 0, c->is_negated ? -below : below, vi_rescale(a, c->a_multiplier));
}

INLINE void map_chunk(tw_map_kind kind, const tw_map_constants *c, const int16_t *from,
                      size_t count, int16_t *to) {
  bool has_table = kind == TW_MAP_CURVE_I16 || kind == TW_MAP_SIGMOID_I16;
  uint32_t points[CHUNK];
  for (size_t at = 0; has_table && at < count; at += LANES) {
    vi_store(points + at, index_of(kind, c, vi_load_i16(from + at, LANES)));
  }
  for (size_t at = 0; has_table && at < count; at += 4) {
    UNROLLED for (size_t i = at; i < at + 4; i++)
        memcpy(&points[i], c->table + (size_t)2 * points[i], 4);
  }
  vi low = vi_splat((int32_t)c->low - c->b_zero_point),
     high = vi_splat((int32_t)c->high - c->b_zero_point);
  for (size_t at = 0; at < count; at += LANES) {
    vi lsbs =
        function_of(kind, c, vi_load_i16(from + at, LANES), has_table ? vi_load(points + at) : low);
    vi_store_i16(to + at, vi_clamp(lsbs, low, high) + c->b_zero_point, LANES);
  }
}

/* The end of a row passes through a whole vector on the stack. */
INLINE void map_function(tw_map_kind kind, tw_map map, tw_map_constants c) {
  for (size_t y = 0; y < map.rows; y++) {
    const int16_t *from = (const void *)((const char *)map.a + y * map.a_stride);
    int16_t *to = (void *)((char *)map.output + y * map.output_stride);
    for (size_t at = 0, count; at < map.count; at += count) {
      int16_t rest[LANES] = {0};
      size_t left = map.count - at;
      count = left < LANES ? LANES : TW_MIN(left - left % LANES, CHUNK);
      if (left < LANES) memcpy(rest, from + at, 2 * left);
      map_chunk(kind, &c, left < LANES ? rest : from + at, count, left < LANES ? rest : to + at);
      if (left < LANES) memcpy(to + at, rest, 2 * left);
    }
  }
}

#define FUNCTIONS(X) X(CURVE_I16) X(SIGMOID_I16) X(ROOT_I16) X(SLOPES_I16) X(ABS_I16)
#define DEFINE(kind) \
  static void map_##kind(const tw_map *map, const tw_map_constants *c) { \
    map_function(TW_MAP_##kind, *map, *c); \
  }
FUNCTIONS(DEFINE)

INSTALL(map_plain) {
  if (!TW_KEEPS(MAPS)) return;
  table->maps[TW_MAP_RESCALE_I16] = map_RESCALE_I16;
  table->maps[TW_MAP_ADD_I16] = map_ADD_I16;
  table->maps[TW_MAP_MULTIPLY_I16] = map_MULTIPLY_I16;
  if (!TW_KEEPS(INT16)) return;
#define ENTER(kind) table->maps[TW_MAP_##kind] = map_##kind;
  FUNCTIONS(ENTER)
}
