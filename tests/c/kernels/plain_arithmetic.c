#include "elements.h"

static bool is_comparison(tw_operation operation) {
  return operation == TW_IS_EQUAL || operation == TW_IS_LESS || operation == TW_IS_AT_MOST;
}

static bool has_operation(tw_element element, tw_operation operation) {
  switch (element) {
    case TW_ELEMENT_BOOL: return operation <= TW_PLAIN_OR;
    case TW_ELEMENT_UINT8:
    case TW_ELEMENT_UINT16:
    case TW_ELEMENT_UINT32: return operation <= TW_PLAIN_RIGHT_SHIFT;
    case TW_ELEMENT_FLOAT32: return operation <= TW_IS_LESS || operation >= TW_PLAIN_SIGN;
    default: return operation != TW_IS_AT_MOST;
  }
}

static uint64_t power_of(uint64_t base, uint64_t exponent) {
  return exponent ? (exponent % 2 ? base : 1) * power_of(base * base, exponent / 2) : 1;
}

static uint64_t integer_result(tw_operation operation, int64_t x, int64_t y, int bits) {
  uint64_t a = (uint64_t)x, b = (uint64_t)y;
  uint64_t quotient = y == -1 ? -a : y ? (uint64_t)(x / y) : 0;
  uint64_t floored = quotient - (quotient * b != a && (x < 0) != (y < 0));
  switch (operation) {
    case TW_IS_EQUAL: return x == y;
    case TW_IS_LESS: return x < y;
    case TW_PLAIN_AND: return a & b;
    case TW_PLAIN_OR: return a | b;
    case TW_PLAIN_XOR: return a ^ b;
    case TW_PLAIN_ADD: return a + b;
    case TW_PLAIN_SUBTRACT: return a - b;
    case TW_PLAIN_MULTIPLY: return a * b;
    case TW_PLAIN_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case TW_PLAIN_MAXIMUM: return x > y ? a : b;
    case TW_PLAIN_MINIMUM: return x < y ? a : b;
    case TW_PLAIN_RIGHT_SHIFT: return (uint64_t)(x >> TW_CLAMP(y, 0, bits - 1));
    case TW_PLAIN_LEFT_SHIFT: return y >= 0 && y < bits ? a << y : 0;
    case TW_PLAIN_NEGATE: return -a;
    case TW_PLAIN_ABS: return x < 0 ? -a : a;
    case TW_PLAIN_DIVIDE: return quotient;
    case TW_PLAIN_SIGN: return x < 0 ? UINT64_MAX : x > 0;
    case TW_PLAIN_FLOOR_DIVIDE: return floored;
    case TW_PLAIN_FLOOR_MODULO: return a - floored * b;
    default: return power_of(a, b);
  }
}

static double real_result(tw_operation operation, double x, double y) {
  double rest = fmod(x, y);
  switch (operation) {
    case TW_IS_EQUAL: return x == y;
    case TW_IS_LESS: return x < y;
    case TW_IS_AT_MOST: return x <= y;
    case TW_PLAIN_SIGN: return isnan(x) ? x : (x > 0) - (x < 0);
    case TW_PLAIN_FLOOR_DIVIDE: return floor(x / y);
    case TW_PLAIN_FLOOR_MODULO: return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    default: return powf((float)x, (float)y);
  }
}

/* No integer divisor is 0, and no such exponent is negative. */
static void *make_operand(const tw_map_constants *c, size_t count, bool is_second) {
  char *data = random_elements(c->element, count);
  size_t size = tw_element_size(c->element);
  for (size_t i = 0; is_second && c->element != TW_ELEMENT_FLOAT32 && i < count; i++) {
    if (c->operation == TW_PLAIN_POWER) {
      data[(i + 1) * size - 1] &= INT8_MAX;
    } else if (c->operation >= TW_PLAIN_DIVIDE && integer_at(c->element, data, i) == 0) {
      data[i * size] = 3;
    }
  }
  return data;
}

/* Rows with gaps between them. A row of `b` may be repeated, or be a scalar. */
static tw_map random_block(const tw_map_constants *c, size_t output_size, output *result) {
  size_t size = tw_element_size(c->element), count = pick(1, one_in(30) ? 2200 : 80, 1024);
  tw_map map = {pick(1, 3, 2), count, .b_is_scalar = one_in(3)};
  size_t b_count = map.b_is_scalar ? 1 : count;
  map.a_stride = size * (count + pick(0, 3, 0)), map.b_stride = one_in(4) ? 0 : size * b_count;
  map.output_stride = output_size * (count + pick(0, 3, 0));
  if (count < 32 && one_in(3)) {
    map.rows = pick(2, 100, 2), map.a_stride = size * count,
    map.output_stride = output_size * count;
    map.b_stride = 0;
  }
  map.a = make_operand(c, extent(map.rows, map.a_stride / size, count), c->is_swapped);
  map.b = make_operand(c, extent(map.rows, map.b_stride / size, b_count), !c->is_swapped);
  *result = new_output(extent(map.rows, map.output_stride, output_size * count));
  map.output = result->got;
  return map;
}

/* Where the operands and the result of one element of the block are. */
typedef struct place {
  const char *a, *b;
  char *wanted;
} place;

static place place_of(const tw_map *map, size_t number, size_t size, size_t output_size,
                      output result) {
  size_t y = number / map->count, i = number % map->count;
  return (place){(const char *)map->a + y * map->a_stride + i * size,
                 (const char *)map->b + y * map->b_stride + (map->b_is_scalar ? 0 : i * size),
                 (char *)result.wanted + y * map->output_stride + i * output_size};
}

CHECK(map_plain, (size_t)TW_OPERATIONS *TW_ELEMENT_FLOAT64 * 4) {
  tw_map_constants c = {.operation = (uint8_t)sweep(0, TW_OPERATIONS - 1, TW_PLAIN_ADD)};
  c.element = (uint8_t)sweep(0, TW_ELEMENT_FLOAT32, TW_ELEMENT_INT32);
  if (!has_operation(c.element, c.operation)) c.operation = TW_IS_LESS;
  c.is_swapped = one_in(2), c.is_negated = is_comparison(c.operation) && one_in(2);
  size_t size = tw_element_size(c.element), to = is_comparison(c.operation) ? 1 : size;
  bool gives_floats = c.element == TW_ELEMENT_FLOAT32 && to == size;
  output result;
  tw_map map = random_block(&c, to, &result);
  for (size_t i = 0; i < map.rows * map.count; i++) {
    place p = place_of(&map, i, size, to, result);
    const char *x = c.is_swapped ? p.b : p.a, *y = c.is_swapped ? p.a : p.b;
    if (c.element == TW_ELEMENT_FLOAT32) {
      float real = (float)real_result(c.operation, *(const float *)x, *(const float *)y);
      if (gives_floats) memcpy(p.wanted, &real, sizeof real);
      if (!gives_floats) *p.wanted = (char)((real != 0) != c.is_negated);
      continue;
    }
    uint64_t whole = integer_result(c.operation, integer_at(c.element, x, 0),
                                    integer_at(c.element, y, 0), 8 * (int)size);
    whole ^= c.is_negated;
    memcpy(p.wanted, &whole, to);
  }
  CALL(k->maps[TW_MAP_PLAIN](&map, &c));
  if (gives_floats) {
    expect_floats(result, 0, 0);
  } else {
    expect_bytes(result);
  }
}

CHECK(one_exponent, (size_t)4 * 20) {
  const tw_element elements[] = {TW_ELEMENT_INT8, TW_ELEMENT_INT16, TW_ELEMENT_INT32,
                                 TW_ELEMENT_INT64};
  tw_map_constants c = {.element = (uint8_t)elements[sweep(0, 3, 2)], .operation = TW_PLAIN_POWER};
  size_t exponent = sweep(0, 19, 3), size = tw_element_size(c.element), count = pick(1, 2100, 1024),
         rows = pick(1, 2, 1);
  const void *bases = random_bytes(rows * count * size);
  output result = new_output(rows * count * size);
  for (size_t i = 0; i < rows * count; i++) {
    uint64_t power = 1;
    for (size_t n = 0; n < exponent; n++) power *= (uint64_t)integer_at(c.element, bases, i);
    memcpy((char *)result.wanted + i * size, &power, size);
  }
  if (one_in(2)) bases = memcpy(result.got, bases, result.size);
  const void *b = memcpy(random_bytes(size), &(uint64_t){exponent}, size);
  tw_map map = {rows, count, result.got, count * size, bases, count * size, b, 0, true};
  CALL(k->maps[TW_MAP_PLAIN](&map, &c));
  expect_bytes(result);
}

static tw_multiplier random_multiplier(void) {
  return (tw_multiplier){random_int(1 << 30, INT32_MAX),
                         one_in(4) ? random_int(-31, 31) : random_int(-9, 1)};
}

/* The left shift saturates. */
static int64_t rescaled(int64_t x, tw_multiplier multiplier) {
  int64_t shifted = x * ((int64_t)1 << TW_MAX(multiplier.shift, 0));
  multiplier.shift = TW_MIN(multiplier.shift, 0);
  return rounded_twice(TW_CLAMP(shifted, INT32_MIN, INT32_MAX), multiplier, true);
}

CHECK(map_compare_scaled, 120) {
  tw_map_constants c = {.element = (uint8_t)sweep(TW_ELEMENT_INT8, TW_ELEMENT_INT16, 1)};
  c.operation = one_in(2) ? TW_IS_EQUAL : TW_IS_LESS;
  c.is_swapped = one_in(2), c.is_negated = one_in(2);
  c.a_zero_point = random_int(0, 2), c.b_zero_point = random_int(0, 2);
  c.a_multiplier = random_multiplier(), c.b_multiplier = random_multiplier();
  output result;
  tw_map map = random_block(&c, 1, &result);
  for (size_t i = 0; i < map.rows * map.count; i++) {
    place p = place_of(&map, i, tw_element_size(c.element), 1, result);
    int64_t a = rescaled(256 * (integer_at(c.element, p.a, 0) - c.a_zero_point), c.a_multiplier);
    int64_t b = rescaled(256 * (integer_at(c.element, p.b, 0) - c.b_zero_point), c.b_multiplier);
    *p.wanted = (char)((c.operation == TW_IS_EQUAL ? a == b
                        : c.is_swapped             ? b < a
                                                   : a < b) != c.is_negated);
  }
  CALL(k->maps[TW_MAP_COMPARE_SCALED](&map, &c));
  expect_bytes(result);
}

CHECK(map_requantize, 240) {
  tw_map_constants c = {.element = (uint8_t)sweep(TW_ELEMENT_INT8, TW_ELEMENT_INT16, 1)};
  c.cast_to = (uint8_t)sweep(TW_ELEMENT_INT8, TW_ELEMENT_UINT16, TW_ELEMENT_INT16);
  c.a_zero_point = random_int(0, 127), c.b_zero_point = random_int(0, 127);
  if (c.cast_to == TW_ELEMENT_UINT16) c.cast_to = TW_ELEMENT_INT32, c.b_zero_point = 0;
  c.multiplier = random_multiplier();
  size_t to = tw_element_size(c.cast_to);
  output result;
  tw_map map = random_block(&c, to, &result);
  for (size_t i = 0; i < map.rows * map.count; i++) {
    place p = place_of(&map, i, tw_element_size(c.element), to, result);
    int64_t value = rescaled(integer_at(c.element, p.a, 0) - c.a_zero_point, c.multiplier);
    value = truncated_to(c.cast_to, (double)(value + c.b_zero_point));
    memcpy(p.wanted, &value, to);
  }
  CALL(k->maps[TW_MAP_REQUANTIZE](&map, &c));
  expect_bytes(result);
}
