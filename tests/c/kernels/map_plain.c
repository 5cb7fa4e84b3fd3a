#include "harness.h"

static double value_at(tw_map_kind kind, const char *at, size_t size, bool is_unsigned) {
  if (kind == TW_MAP_COMPARE_FLOATS) return *(const float *)at;
  if (size == 1) return is_unsigned ? (uint8_t)*at : (int8_t)*at;
  return size == 2 ? *(const int16_t *)at : *(const int32_t *)at;
}

static int64_t result_of(tw_map_kind kind, double a, double b, const tw_map_constants *c) {
  float sum = (float)a * c->a_scale + (float)b * c->b_scale,
        product = (float)a * (float)b * c->a_scale;
  switch (kind) {
    case TW_MAP_MAXIMUM_BYTES:
    case TW_MAP_MAXIMUM_WORDS: return (int64_t)fmax(a, b);
    case TW_MAP_MINIMUM_BYTES:
    case TW_MAP_MINIMUM_WORDS: return (int64_t)fmin(a, b);
    case TW_MAP_RESCALE_I16:
    case TW_MAP_ADD_I16: return lrintf(TW_CLAMP(sum, c->low, c->high));
    case TW_MAP_MULTIPLY_I16: return lrintf(TW_CLAMP(product, c->low, c->high));
    case TW_MAP_ADD_WORDS: return (int64_t)(a + b);
    case TW_MAP_SUBTRACT_WORDS: return (int64_t)(a - b);
    case TW_MAP_SUBTRACT_FROM_WORDS: return (int64_t)(b - a);
    case TW_MAP_MULTIPLY_WORDS: return (int64_t)a * (int64_t)b;
    default:
      return !!(c->outcomes & (a < b    ? TW_BELOW
                               : a > b  ? TW_ABOVE
                               : a == b ? TW_SAME
                                        : TW_UNORDERED));
  }
}

/* Comparisons get few different values, so that some are equal. */
static void *make_operand(tw_map_kind kind, size_t bytes) {
  if (kind == TW_MAP_COMPARE_WORDS && one_in(2)) return random_ints(bytes / 4, -2, 2);
  if (kind != TW_MAP_COMPARE_FLOATS) return random_bytes(bytes);
  float *values = whole_floats(bytes / 4, 2);
  for (size_t i = 0; i < bytes / 4; i++) values[i] = one_in(8) ? NAN : values[i];
  return values;
}

/* `from` and `to` are the sizes of elements. */
static void check_plain(const tw_kernels *k, tw_map_kind kind, size_t from, size_t to) {
  tw_map map = {.count = sweep(1, 70, 1024)};
  map.rows = pick(1, 3, 2), map.b_is_scalar = one_in(3);
  size_t b_count = map.b_is_scalar ? 1 : map.count;
  map.a_stride = from * (map.count + pick(0, 3, 0)), map.b_stride = one_in(4) ? 0 : from * b_count;
  map.output_stride = to * (map.count + pick(0, 3, 0));
  map.a = make_operand(kind, extent(map.rows, map.a_stride, from * map.count));
  map.b = make_operand(kind, extent(map.rows, map.b_stride, from * b_count));
  tw_map_constants c = {one_in(2) ? 0 : INT16_MIN, INT16_MAX, .is_unsigned = one_in(2)};
  c.a_scale = random_float(-1, 1) / (kind == TW_MAP_MULTIPLY_I16 ? 8000 : 1);
  c.b_scale = random_float(-1, 1), c.outcomes = (uint8_t)random_int(0, 15);
  if (kind == TW_MAP_RESCALE_I16) c.a_scale *= 3, c.b_scale = 0;
  output result = new_output(extent(map.rows, map.output_stride, to * map.count));
  for (size_t r = 0; r < map.rows; r++) {
    for (size_t i = 0; i < map.count; i++) {
      const char *a = (const char *)map.a + r * map.a_stride + i * from;
      const char *b = (const char *)map.b + r * map.b_stride + (map.b_is_scalar ? 0 : i * from);
      int64_t wanted = result_of(kind, value_at(kind, a, from, c.is_unsigned),
                                 value_at(kind, b, from, c.is_unsigned), &c);
      memcpy((char *)result.wanted + r * map.output_stride + i * to, &wanted, to);
    }
  }
  map.output = result.got;
  CALL(k->maps[kind](&map, &c));
  expect_bytes(result);
}

#define PLAIN(name, kind, from, to) \
  CHECK(map_##name, 210) { check_plain(k, TW_MAP_##kind, from, to); }

PLAIN(compare_floats, COMPARE_FLOATS, 4, 1)
PLAIN(compare_words, COMPARE_WORDS, 4, 1)
PLAIN(compare_bytes, COMPARE_BYTES, 1, 1)
PLAIN(maximum_bytes, MAXIMUM_BYTES, 1, 1)
PLAIN(minimum_bytes, MINIMUM_BYTES, 1, 1)
PLAIN(add_i16, ADD_I16, 2, 2)
PLAIN(multiply_i16, MULTIPLY_I16, 2, 2)
PLAIN(rescale_i16, RESCALE_I16, 2, 2)
PLAIN(add_words, ADD_WORDS, 4, 4)
PLAIN(subtract_words, SUBTRACT_WORDS, 4, 4)
PLAIN(subtract_from_words, SUBTRACT_FROM_WORDS, 4, 4)
PLAIN(multiply_words, MULTIPLY_WORDS, 4, 4)
PLAIN(maximum_words, MAXIMUM_WORDS, 4, 4)
PLAIN(minimum_words, MINIMUM_WORDS, 4, 4)
