/* Arithmetic and comparisons of elements as they are stored. */
#include "kernels/fixed_vector.h"
#include "kernels/plain_loops.h"

#define HALF_INFINITY 0x7c00

typedef void row_loop(const tw_map_constants *c, size_t count, const void *a, const void *b,
                      void *to);

/* An expression in `x` and `y`, which are elements of type `from`. */
#define EACH(from, to_type, expression) \
  INDEPENDENT for (size_t i = 0; i < count; i++) { \
    stored_##from x = ((const stored_##from *)a)[i], y = ((const stored_##from *)b)[i]; \
    ((stored_##to_type *)to)[i] = (stored_##to_type)(expression); \
    (void)y; \
  } \
  break

#define OPEN(type) \
  static void loop_##type(const tw_map_constants *c, size_t count, const void *a, const void *b, \
                          void *to)

/* These depend on the sign of the type. */
#define ORDERED(type, bits) \
  case TW_IS_LESS: EACH(type, BOOL, (x < y) ^ negation); \
  case TW_PLAIN_MAXIMUM: EACH(type, type, x > y ? x : y); \
  case TW_PLAIN_MINIMUM: EACH(type, type, x < y ? x : y); \
  case TW_PLAIN_RIGHT_SHIFT: EACH(type, type, x >> (y < 1 ? 0 : y < (bits) ? (int)y : (bits)-1))

/* The quotient of two 32-bit integers is never so near a whole number that a double rounds it to
 * that. Only the lowest integer over -1 does not fit, and multiplying wraps as it should. */
INLINE int32_t narrow_quotient(int32_t x, int32_t y) {
  int32_t quotient = (int32_t)((double)x / (y == -1 ? 1 : y));
  return (int32_t)((uint32_t)quotient * (y == -1 ? UINT32_MAX : 1));
}

INLINE int64_t wide_quotient(int64_t x, int64_t y) {
  return y == -1 ? (int64_t) - (uint64_t)x : x / y;
}

/* `floored` gives the quotient that is rounded down, or else its remainder. */
#define DIVISION(width, type) \
  INLINE type width##_floored(type x, type y, bool gives_rest) { \
    type quotient = width##_quotient(x, y); \
    type rest = (type)((u##type)x - (u##type)quotient * (u##type)y); \
    type is_high = -(type)((rest != 0) & ((rest ^ y) < 0)); \
    return gives_rest ? rest + (y & is_high) : quotient + is_high; \
  }
DIVISION(narrow, int32_t)
DIVISION(wide, int64_t)

/* All elements take as many turns as the largest exponent needs, so that they go together. */
#define POWERS(type, word) \
  static void powers_##type(size_t count, const stored_##type *a, const stored_##type *b, \
                            stored_##type *to) { \
    for (size_t at = 0; at < count; at += CHUNK) { \
      size_t part = TW_MIN(count - at, CHUNK); \
      word bases[CHUNK], results[CHUNK], bits = 0; \
      for (size_t i = 0; i < part; i++) { \
        bases[i] = (word)a[at + i], results[i] = b[at + i] & 1 ? bases[i] : 1; \
        bits |= (word)b[at + i]; \
      } \
      for (int bit = 1; (bits >>= 1) != 0; bit++) { \
        for (size_t i = 0; i < part; i++) { \
          bases[i] *= bases[i]; \
          results[i] *= (word)b[at + i] >> bit & 1 ? bases[i] : 1; \
        } \
      } \
      for (size_t i = 0; i < part; i++) to[at + i] = (stored_##type)results[i]; \
    } \
  }

/* `word` is unsigned, and at least as wide as an int. */
#define SIGNED(type, bits, word, width) \
  POWERS(type, word) \
  OPEN(type) { \
    uint8_t negation = c->is_negated; \
    switch (c->operation) { \
      ORDERED(type, bits); \
      case TW_IS_EQUAL: EACH(type, BOOL, (x == y) ^ negation); \
      case TW_PLAIN_AND: EACH(type, type, x &y); \
      case TW_PLAIN_OR: EACH(type, type, x | y); \
      case TW_PLAIN_XOR: EACH(type, type, x ^ y); \
      case TW_PLAIN_ADD: EACH(type, type, (word)x + (word)y); \
      case TW_PLAIN_SUBTRACT: EACH(type, type, (word)x - (word)y); \
      case TW_PLAIN_MULTIPLY: EACH(type, type, (word)x *(word)y); \
      case TW_PLAIN_SQUARED_DIFFERENCE: \
          EACH(type, type, ((word)x - (word)y) * ((word)x - (word)y)); \
      case TW_PLAIN_LEFT_SHIFT: \
        EACH(type, type, (word)y < (bits) ? (word)x << ((word)y % (bits)) : 0); \
      case TW_PLAIN_NEGATE: EACH(type, type, -(word)x); \
      case TW_PLAIN_ABS: EACH(type, type, x < 0 ? -(word)x : (word)x); \
      case TW_PLAIN_SIGN: EACH(type, type, (x > 0) - (x < 0)); \
      case TW_PLAIN_DIVIDE: EACH(type, type, width##_quotient(x, y)); \
      case TW_PLAIN_FLOOR_DIVIDE: EACH(type, type, width##_floored(x, y, false)); \
      case TW_PLAIN_FLOOR_MODULO: EACH(type, type, width##_floored(x, y, true)); \
      default: powers_##type(count, a, b, to); \
    } \
  }

SIGNED(INT8, 8, uint32_t, narrow)
SIGNED(INT16, 16, uint32_t, narrow)
SIGNED(INT32, 32, uint32_t, narrow)
SIGNED(INT64, 64, uint64_t, wide)

#define UNSIGNED(bits) \
  OPEN(UINT##bits) { \
    uint8_t negation = c->is_negated; \
    switch (c->operation) { \
      ORDERED(UINT##bits, bits); \
      default: loop_INT##bits(c, count, a, b, to); \
    } \
  }

UNSIGNED(8)
UNSIGNED(16)
UNSIGNED(32)

OPEN(BOOL) {
  uint8_t negation = c->is_negated;
  switch (c->operation) {
    case TW_IS_EQUAL: EACH(BOOL, BOOL, (x == 0) ^ (y != 0) ^ negation);
    case TW_IS_LESS: EACH(BOOL, BOOL, ((x == 0) & (y != 0)) ^ negation);
    case TW_PLAIN_AND: EACH(BOOL, BOOL, (x < y ? x : y) != 0);
    default: EACH(BOOL, BOOL, (x | y) != 0);
  }
}

INLINE float real_modulo(float x, float y) {
  float rest = fmodf(x, y);
  return ((rest != 0) & ((rest < 0) != (y < 0))) ? rest + y : rest;
}

OPEN(FLOAT32) {
  uint8_t negation = c->is_negated;
  switch (c->operation) {
    case TW_IS_EQUAL: EACH(FLOAT32, BOOL, (x == y) ^ negation);
    case TW_IS_LESS: EACH(FLOAT32, BOOL, (x < y) ^ negation);
    case TW_IS_AT_MOST: EACH(FLOAT32, BOOL, (x <= y) ^ negation);
    case TW_PLAIN_SIGN: EACH(FLOAT32, FLOAT32, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);
    case TW_PLAIN_FLOOR_DIVIDE: EACH(FLOAT32, FLOAT32, floor((double)x / y));
    case TW_PLAIN_FLOOR_MODULO: EACH(FLOAT32, FLOAT32, real_modulo(x, y));
    default: EACH(FLOAT32, FLOAT32, powf(x, y));
  }
}

/* Float16 values are in the order of their signed magnitudes. */
INLINE int16_t magnitude(int16_t half) { return (int16_t)(half & INT16_MAX); }
INLINE int16_t rank(int16_t half) { return (int16_t)(half < 0 ? -magnitude(half) : half); }

/* A slack of 1 turns "less" into "at most". */
INLINE uint8_t compare_halves(int16_t x, int16_t y, int16_t slack, bool is_equality) {
  int16_t larger = TW_MAX(magnitude(x), magnitude(y));
  uint8_t holds = is_equality ? rank(x) == rank(y) : rank(x) < (int16_t)(rank(y) + slack);
  return larger > HALF_INFINITY ? 0 : holds;
}

OPEN(FLOAT16) {
  uint8_t negation = c->is_negated;
  int16_t slack = (int16_t)(c->operation == TW_IS_AT_MOST);
  switch (c->operation) {
    case TW_IS_EQUAL: EACH(INT16, BOOL, compare_halves(x, y, 0, true) ^ negation);
    default: EACH(INT16, BOOL, compare_halves(x, y, slack, false) ^ negation);
  }
}

/* The float16 that compares with all others as a float does. */
static uint16_t threshold_of(const tw_map_constants *c, float x) {
  uint16_t half = tw_half_from_float(x);
  float nearest = tw_float_from_half(half);
  if (nearest == x || isnan(x)) return half;
  if (c->operation == TW_IS_EQUAL) return HALF_INFINITY + 1;
  bool goes_up = (c->operation == TW_IS_LESS) != c->is_swapped;
  int moved = rank((int16_t)half) + (goes_up ? nearest < x : -(nearest > x));
  return (uint16_t)(moved < 0 ? 0x8000 - moved : moved);
}

static bool gives_bools(tw_operation operation) {
  return operation == TW_IS_EQUAL || operation == TW_IS_LESS || operation == TW_IS_AT_MOST;
}

/* A scalar is laid out as a row, so that each operation needs one loop. */
static void map_rows(const tw_map *map, const tw_map_constants *c, row_loop *loop) {
  size_t size = tw_element_size(c->element), output_size = gives_bools(c->operation) ? 1 : size;
  uint64_t copies[CHUNK];
  size_t most = map->b_is_scalar ? sizeof copies >> __builtin_ctzl(size) : map->count;
  for (size_t y = 0; y < map->rows; y++) {
    char *to = (char *)map->output + y * map->output_stride;
    const char *a = (const char *)map->a + y * map->a_stride;
    const char *b = map->b ? (const char *)map->b + y * map->b_stride : a;
    if (map->b_is_scalar) {
      uint64_t unit =
          c->b_is_float ? threshold_of(c, *(const stored_FLOAT32 *)b) : load_few(b, size);
      for (size_t bits = 8 * size; bits < 64; bits *= 2) unit |= unit << bits;
      size_t words = tw_divide_up(TW_MIN(map->count, most) * size, sizeof unit);
      for (size_t i = 0; i < words; i++) copies[i] = unit;
      b = (const char *)copies;
    }
    for (size_t at = 0; at < map->count; at += most, a += most * size) {
      loop(c, TW_MIN(map->count - at, most), c->is_swapped ? b : a, c->is_swapped ? a : b,
           to + at * output_size);
    }
  }
}

/* Where `b` is one short row throughout, it is laid out many times over, to fill the vectors. */
static void map_short_rows(const tw_map *map, const tw_map_constants *c, row_loop *loop) {
  size_t repeats = TW_MIN(CHUNK / map->count, map->rows);
  uint64_t copies[CHUNK];
  for (size_t i = 0; i < repeats; i++) {
    memcpy((char *)copies + i * map->a_stride, map->b, map->a_stride);
  }
  for (size_t y = 0; y < map->rows; y += repeats) {
    const void *a = (const char *)map->a + y * map->a_stride;
    loop(c, TW_MIN(map->rows - y, repeats) * map->count, c->is_swapped ? copies : a,
         c->is_swapped ? a : copies, (char *)map->output + y * map->output_stride);
  }
}

/* The bits of the one exponent say which products to take, from the highest down. */
static void raise_rows(const tw_map *map, const tw_map_constants *c, row_loop *loop) {
  const tw_map_constants product = {.operation = TW_PLAIN_MULTIPLY};
  size_t size = tw_element_size(c->element);
  uint64_t exponent = load_few(map->b, size), powers[CHUNK];
  for (size_t y = 0, most = sizeof powers / size; y < map->rows; y++) {
    for (size_t at = 0; at < map->count; at += most) {
      const void *bases = (const char *)map->a + y * map->a_stride + at * size, *power = bases;
      void *to = (char *)map->output + y * map->output_stride + at * size;
      size_t count = TW_MIN(map->count - at, most);
      for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; bit--, power = powers) {
        bool is_set = exponent >> bit & 1;
        loop(&product, count, power, power, bit || is_set ? powers : to);
        if (is_set) loop(&product, count, powers, bases, bit ? powers : to);
      }
    }
  }
}

static bool has_one_exponent(const tw_map *map, const tw_map_constants *c) {
  return c->operation == TW_PLAIN_POWER && c->element != TW_ELEMENT_FLOAT32 && !c->is_swapped &&
         map->b && map->b_is_scalar && (map->rows == 1 || map->b_stride == 0) &&
         load_few(map->b, tw_element_size(c->element)) > 1;
}

static void map_PLAIN(const tw_map *map, const tw_map_constants *c) {
  static row_loop *const loops[] = {loop_BOOL,  loop_INT8,   loop_UINT8, loop_INT16,  loop_UINT16,
                                    loop_INT32, loop_UINT32, loop_INT64, loop_FLOAT32};
  size_t row_bytes = map->count * tw_element_size(c->element);
  bool is_dense = map->a_stride == row_bytes &&
                  map->output_stride == (gives_bools(c->operation) ? map->count : row_bytes);
  bool repeats = map->b && !map->b_is_scalar && map->b_stride == 0 && map->count < 32;
  row_loop *loop = c->on_halves ? loop_FLOAT16 : loops[c->element];
  if (has_one_exponent(map, c)) {
    raise_rows(map, c, loop);
  } else {
    (repeats && is_dense && map->rows > 1 ? map_short_rows : map_rows)(map, c, loop);
  }
}

/* ---- Fixed point ---- */

/* Gives (x - zero_point) * gain * multiplier for each element. `to` has room for whole vectors. */
static void rescale(tw_element element, size_t count, const void *a, int32_t zero_point,
                    int32_t gain, tw_multiplier multiplier, int32_t *to) {
  const void *b = a;
  switch (element) {
    case TW_ELEMENT_INT8: EACH(INT8, INT32, x);
    case TW_ELEMENT_UINT8: EACH(UINT8, INT32, x);
    default: EACH(INT16, INT32, x);
  }
  for (size_t i = count; i % LANES; i++) to[i] = 0;
  for (size_t at = 0; at < count; at += LANES) {
    vi_store(to + at, vi_rescale((vi_load(to + at) - zero_point) * gain, multiplier));
  }
}

static void map_COMPARE_SCALED(const tw_map *map, const tw_map_constants *c) {
  size_t size = tw_element_size(c->element);
  int32_t x[CHUNK], y[CHUNK];
  for (size_t row = 0; row < map->rows; row++) {
    const char *a = (const char *)map->a + row * map->a_stride;
    const char *b = (const char *)map->b + row * map->b_stride;
    for (size_t at = 0; at < map->count; at += CHUNK) {
      size_t count = TW_MIN(map->count - at, CHUNK);
      rescale(c->element, count, a + at * size, c->a_zero_point, 256, c->a_multiplier, x);
      if (!map->b_is_scalar) {
        rescale(c->element, count, b + at * size, c->b_zero_point, 256, c->b_multiplier, y);
      } else if (at == 0) {
        rescale(c->element, 1, b, c->b_zero_point, 256, c->b_multiplier, y);
        for (size_t i = 1; i < count; i++) y[i] = y[0];
      }
      loop_INT32(c, count, c->is_swapped ? y : x, c->is_swapped ? x : y,
                 (char *)map->output + row * map->output_stride + at);
    }
  }
}

static void store_saturated(tw_element element, size_t count, const int32_t *a, int32_t zero_point,
                            void *to) {
  const void *b = a;
  int32_t high = element == TW_ELEMENT_INT16 ? INT16_MAX : INT8_MAX;
  int32_t lift = (element == TW_ELEMENT_UINT8 ? 128 : 0) - zero_point, low = ~high + lift;
  high += lift;
  switch (element) {
    case TW_ELEMENT_INT32: memcpy(to, a, count * sizeof *a); break;
    case TW_ELEMENT_INT16: EACH(INT32, INT16, TW_MAX(TW_MIN(x, high), low) + zero_point);
    default: EACH(INT32, UINT8, TW_MAX(TW_MIN(x, high), low) + zero_point);
  }
}

static void map_REQUANTIZE(const tw_map *map, const tw_map_constants *c) {
  size_t from_size = tw_element_size(c->element), to_size = tw_element_size(c->cast_to);
  int32_t values[CHUNK];
  for (size_t row = 0; row < map->rows; row++) {
    for (size_t at = 0; at < map->count; at += CHUNK) {
      size_t count = TW_MIN(map->count - at, CHUNK);
      rescale(c->element, count, (const char *)map->a + row * map->a_stride + at * from_size,
              c->a_zero_point, 1, c->multiplier, values);
      store_saturated(c->cast_to, count, values, c->b_zero_point,
                      (char *)map->output + row * map->output_stride + at * to_size);
    }
  }
}

INSTALL(plain_arithmetic) {
  if (!TW_KEEPS(PLAIN_MAPS)) return;
  table->maps[TW_MAP_PLAIN] = map_PLAIN;
  table->maps[TW_MAP_COMPARE_SCALED] = map_COMPARE_SCALED;
  table->maps[TW_MAP_REQUANTIZE] = map_REQUANTIZE;
}
