#include <stdlib.h>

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

static int64_t saturated_product(int64_t x, tw_multiplier multiplier) {
  x = TW_CLAMP(x * ((int64_t)1 << TW_MAX(multiplier.shift, 0)), INT32_MIN, INT32_MAX);
  return rounded_twice(x, (tw_multiplier){multiplier.mantissa, TW_MIN(multiplier.shift, 0)}, true);
}

static double sigmoid_of(int32_t a, const tw_map_constants *c) {
  const uint16_t *points = (const void *)c->table;
  double spacing = c->is_tanh ? 256 : 512;
  double x = floor(ldexp((double)a * c->multiplier.mantissa, -c->multiplier.shift) + 0.5) / spacing;
  size_t index = (size_t)fabs(x);
  double level = c->is_tanh ? 65535 : 65534;
  if (index < 255)
    level = points[index] + (fabs(x) - (double)index) * (points[index + 1] - points[index]);
  if (x < 0) level = 65536 - 1 / spacing - level;
  return c->is_tanh ? floor(level + 0.5) - 32768 : floor(level / 2 + 0.5);
}

static double function_of(tw_map_kind kind, int32_t a, const tw_map_constants *c) {
  const int16_t *ends = (const int16_t *)(const void *)c->table + (a + 32768) / 128;
  int32_t centred = a - c->a_zero_point;
  switch (kind) {
    case TW_MAP_CURVE_I16:
      return floor(ends[0] + (ends[1] - ends[0]) * ((a + 32768) % 128 / 128.0) + 0.5);
    case TW_MAP_SIGMOID_I16: return sigmoid_of(a, c);
    case TW_MAP_ROOT_I16: return truncf(sqrtf((float)TW_MAX(centred, 0) * c->a_scale) / c->b_scale);
    case TW_MAP_ABS_I16: return (double)saturated_product(abs(centred), c->a_multiplier);
    default:
      if (centred >= 0) return (double)saturated_product(centred, c->a_multiplier);
      return (double)saturated_product(centred, c->b_multiplier) * (c->is_negated ? -1 : 1);
  }
}

static tw_multiplier random_slope(void) {
  return (tw_multiplier){random_int(1 << 30, INT32_MAX),
                         one_in(4) ? random_int(-31, 31) : random_int(-4, 1)};
}

CHECK(functions_of_i16, (size_t)5 * 70) {
  tw_map_kind kind = (tw_map_kind)sweep(TW_MAP_CURVE_I16, TW_MAP_ABS_I16, TW_MAP_SIGMOID_I16);
  size_t count = sweep(1, 70, 1024), rows = pick(1, 2, 1);
  if (one_in(4)) count += 500;
  tw_map_constants c = {one_in(2) ? 0 : INT16_MIN, one_in(2) ? 9000 : INT16_MAX,
                        random_float(1e-4f, 1e-3f), .b_scale = random_float(1e-5f, 1e-3f)};
  c.a_zero_point = random_int(-99, 99), c.b_zero_point = random_int(-99, 99);
  c.is_negated = one_in(2), c.is_tanh = one_in(2);
  c.multiplier = (tw_multiplier){random_int(1 << 14, INT16_MAX),
                                 one_in(4) ? random_int(0, 31) : random_int(11, 15)};
  c.a_multiplier = random_slope(), c.b_multiplier = random_slope();
  c.table = random_bytes((size_t)2 * 513);
  const int16_t *a = random_bytes(2 * rows * count);
  output result = new_output(2 * rows * count);
  for (size_t i = 0; i < rows * count; i++) {
    double value = function_of(kind, a[i], &c) + c.b_zero_point;
    ((int16_t *)result.wanted)[i] = (int16_t)TW_CLAMP(value, c.low, c.high);
  }
  CALL(k->maps[kind](&(tw_map){rows, count, result.got, 2 * count, a, .a_stride = 2 * count}, &c));
  expect_bytes(result);
}
