#include "harness.h"

static int64_t result_of(tw_map_kind kind, float a, float b, const tw_map_constants *c) {
  float real = kind == TW_MAP_MULTIPLY_I16 ? a * b * c->a_scale : a * c->a_scale + b * c->b_scale;
  return lrintf(TW_CLAMP(real, c->low, c->high));
}

static void check_plain(const tw_kernels *k, tw_map_kind kind) {
  const size_t size = sizeof(int16_t);
  tw_map map = {.count = sweep(1, 70, 1024)};
  map.rows = pick(1, 3, 2), map.b_is_scalar = one_in(3);
  size_t b_count = map.b_is_scalar ? 1 : map.count;
  map.a_stride = size * (map.count + pick(0, 3, 0)), map.b_stride = one_in(4) ? 0 : size * b_count;
  map.output_stride = size * (map.count + pick(0, 3, 0));
  map.a = random_bytes(extent(map.rows, map.a_stride, size * map.count));
  map.b = random_bytes(extent(map.rows, map.b_stride, size * b_count));
  tw_map_constants c = {one_in(2) ? 0 : INT16_MIN, INT16_MAX, .b_scale = random_float(-1, 1)};
  c.a_scale = random_float(-1, 1) / (kind == TW_MAP_MULTIPLY_I16 ? 8000 : 1);
  if (kind == TW_MAP_RESCALE_I16) c.a_scale *= 3, c.b_scale = 0;
  output result = new_output(extent(map.rows, map.output_stride, size * map.count));
  for (size_t r = 0; r < map.rows; r++) {
    for (size_t i = 0; i < map.count; i++) {
      const char *a = (const char *)map.a + r * map.a_stride + i * size;
      const char *b = (const char *)map.b + r * map.b_stride + (map.b_is_scalar ? 0 : i * size);
      int64_t wanted = result_of(kind, *(const int16_t *)a, *(const int16_t *)b, &c);
      memcpy((char *)result.wanted + r * map.output_stride + i * size, &wanted, size);
    }
  }
  map.output = result.got;
  CALL(k->maps[kind](&map, &c));
  expect_bytes(result);
}

CHECK(map_add_i16, 210) { check_plain(k, TW_MAP_ADD_I16); }
CHECK(map_multiply_i16, 210) { check_plain(k, TW_MAP_MULTIPLY_I16); }
CHECK(map_rescale_i16, 210) { check_plain(k, TW_MAP_RESCALE_I16); }
