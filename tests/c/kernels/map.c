#include <float.h>

#include "harness.h"

/* Of every size, with ties for rounding, and now and then one of the values that break formulas. */
static float any_float(void) {
  static const float edges[] = {0,     1,      3,       88,      89,       104,
                                1e10f, 1e-30f, FLT_MIN, FLT_MAX, INFINITY, NAN};
  if (is_timing()) return random_float(0.1f, 4);
  float sign = random_int(0, 1) ? -1 : 1;
  switch (random_int(0, 7)) {
    case 0: return sign * edges[random_int(0, TW_COUNT(edges) - 1)];
    case 1: return sign * ldexpf(random_float(1, 2), random_int(-40, 40));
    case 2: return random_float(-110, 110);
    case 3: return (float)random_int(-600, 600) / 4;
    default: return random_float(-7, 7);
  }
}

static double clamp(double x, const tw_map_constants *c) { return TW_CLAMP(x, c->low, c->high); }

static double float_result(tw_map_kind kind, double a, double b, const tw_map_constants *c) {
  switch (kind) {
    case TW_MAP_CLAMP: return clamp(a, c);
    case TW_MAP_LEAKY_RELU: return a < 0 ? a * c->a_scale : a;
    case TW_MAP_HARD_SWISH: return a * TW_CLAMP(a + 3, 0, 6) / 6;
    case TW_MAP_LOGISTIC: return 1 / (1 + exp(-a));
    case TW_MAP_SILU: return a / (1 + exp(-a));
    case TW_MAP_TANH: return tanh(a);
    case TW_MAP_GELU: return a == -INFINITY ? 0 : a / 2 * erfc(-a * M_SQRT1_2);
    case TW_MAP_GELU_TANH: return a / 2 * (1 + tanh(sqrt(M_2_PI) * (a + 0.044715 * a * a * a)));
    case TW_MAP_ELU: return a < 0 ? expm1(a) : a;
    case TW_MAP_EXP: return exp(a);
    case TW_MAP_LOG: return log(a);
    case TW_MAP_SQRT: return sqrt(a);
    case TW_MAP_RSQRT: return 1 / sqrt(a);
    case TW_MAP_ABS: return fabs(a);
    case TW_MAP_NEGATE: return -a;
    case TW_MAP_SQUARE: return a * a;
    case TW_MAP_POWER: return pow(a, c->exponent);
    case TW_MAP_SINE: return c->a_scale == 0 ? sin(a) : cos(a);
    case TW_MAP_FLOOR: return c->a_scale > 0 ? floor(a) : ceil(a);
    case TW_MAP_ROUND: return nearbyint(a);
    case TW_MAP_ADD: return clamp(a + b, c);
    case TW_MAP_SUBTRACT: return clamp(a - b, c);
    case TW_MAP_SUBTRACT_FROM: return clamp(b - a, c);
    case TW_MAP_MULTIPLY: return clamp(a * b, c);
    case TW_MAP_DIVIDE: return clamp(a / b, c);
    case TW_MAP_DIVIDE_INTO: return clamp(b / a, c);
    case TW_MAP_MAXIMUM: return clamp(isnan(a) || a > b ? a : b, c);
    case TW_MAP_MINIMUM: return clamp(isnan(a) || a < b ? a : b, c);
    case TW_MAP_SQUARED_DIFFERENCE: return clamp((double)(float)(a - b) * (float)(a - b), c);
    case TW_MAP_PRELU: return clamp(a < 0 ? a * b : a, c);
    default: return (float)a * c->a_scale; /* dequantizing */
  }
}

static int64_t weighed(int64_t x, tw_addend addend) {
  return (x * ((int64_t)addend.whole * (1 << addend.bits) + addend.fraction) + addend.nudge) >>
         addend.bits;
}

static int64_t fixed_result(tw_map_kind kind, int64_t a, int64_t b, const tw_map_constants *c) {
  if (kind == TW_MAP_PRELU_FIXED && a >= 0) return rounded_twice(a, c->a_multiplier, true);
  int64_t x = kind == TW_MAP_ADD_FIXED ? weighed(a, c->a_addend) + weighed(b, c->b_addend) : a * b;
  if (kind == TW_MAP_SQUARED_DIFFERENCE_FIXED) {
    x = rounded_twice(128 * a, c->a_multiplier, true) -
        rounded_twice(128 * b, c->b_multiplier, true);
    x *= x;
  }
  return rounded_twice(x, c->multiplier, true);
}

/* `a` and `b` have lost their zero points, except as indices and bits. */
static int32_t integer_result(tw_map_kind kind, float a, float b, const tw_map_constants *c) {
  switch (kind) {
    case TW_MAP_ADD_BYTES: return to_byte(a * c->a_scale + b * c->b_scale, c->range);
    case TW_MAP_MULTIPLY_BYTES: return to_byte(a * b * c->a_scale, c->range);
    case TW_MAP_PRELU_BYTES: return to_byte(a < 0 ? a * b * c->b_scale : a * c->a_scale, c->range);
    case TW_MAP_LOOKUP: return c->table[(uint8_t)((int32_t)a + c->a_zero_point)];
    case TW_MAP_FLIP: return ((int32_t)a + c->a_zero_point) ^ c->range.flip;
    case TW_MAP_ADD_FIXED:
    case TW_MAP_MULTIPLY_FIXED:
    case TW_MAP_PRELU_FIXED:
    case TW_MAP_SQUARED_DIFFERENCE_FIXED:
      return to_byte((float)fixed_result(kind, (int64_t)a, (int64_t)b, c), c->range);
    case TW_MAP_WIDEN: return (int32_t)a;
    case TW_MAP_QUANTIZE: return to_byte(a * c->a_scale, c->range);
    default: return (int32_t)(isnan(a) ? c->low : nearbyint(clamp(a * c->a_scale, c)));
  }
}

/* Elements of four bytes are floats. */
static float element_at(const char *at, size_t size, int32_t zero_point, bool is_unsigned) {
  if (size == 4) return *(const float *)at;
  int32_t stored = size == 2 ? *(const int16_t *)at : is_unsigned ? (uint8_t)*at : (int8_t)*at;
  return (float)(stored - zero_point);
}

static void *make_input(size_t bytes, size_t size) {
  float *values = random_bytes(bytes);
  for (size_t i = 0; size == 4 && i < bytes / 4; i++) values[i] = any_float();
  return values;
}

static tw_multiplier random_multiplier(int32_t typical_shift, int32_t largest_shift) {
  int32_t shift = one_in(4) ? random_int(-30, largest_shift) : typical_shift;
  return (tw_multiplier){one_in(2) ? 1 << 30 : random_int(1 << 30, INT32_MAX), shift};
}

static tw_addend random_addend(void) {
  int32_t bits = random_int(11, 21), most = (1 << bits) - 1;
  tw_addend addend = {random_int(-(1 << 19), (1 << 19) - 1), .bits = bits};
  addend.fraction = random_int(0, most), addend.nudge = random_int(0, most);
  return addend;
}

static tw_map_constants make_constants(tw_map_kind kind) {
  tw_map_constants c = {.is_unsigned = one_in(2)};
  random_limits(10, &c.low, &c.high);
  if (kind == TW_MAP_QUANTIZE_I16) c.low = one_in(2) ? -32768 : -100, c.high = 32767;
  c.a_zero_point = random_int(-128, 127) + 128 * c.is_unsigned;
  c.b_zero_point = random_int(-128, 127) + 128 * c.is_unsigned;
  /* Scales of few bits make ties, and sums that are the same in any order. */
  bool coarse = kind == TW_MAP_ADD_BYTES || one_in(2);
  c.a_scale = coarse ? (float)random_int(1, 64) / 32 : random_float(0.01f, 2);
  c.b_scale = coarse ? (float)random_int(-64, 64) / 32 : random_float(-2, 2);
  if (kind == TW_MAP_MULTIPLY_BYTES) c.a_scale /= 64;
  if (kind == TW_MAP_PRELU_BYTES) c.b_scale /= 64;
  if (kind == TW_MAP_SINE) c.a_scale = one_in(2) ? 0 : 0.5f;
  if (kind == TW_MAP_FLOOR) c.a_scale = one_in(2) ? 1 : -1;
  c.exponent = (uint8_t)pick(1, 8, 3);
  c.range = random_byte_range();
  c.table = random_bytes(256);
  c.multiplier = kind == TW_MAP_ADD_FIXED ? random_multiplier(-19, -1) : random_multiplier(-6, 13);
  c.a_multiplier = random_multiplier(0, 13);
  c.a_addend = random_addend(), c.b_addend = random_addend();
  if (kind == TW_MAP_SQUARED_DIFFERENCE_FIXED) {
    tw_multiplier half = {1 << 30, 0}, lesser = random_multiplier(-1, -1);
    c.a_multiplier = one_in(2) ? half : lesser;
    c.b_multiplier = c.a_multiplier.shift < 0 || one_in(4) ? half : lesser;
    c.multiplier = random_multiplier(-20, -1);
  }
  return c;
}

static size_t random_stride(size_t count, size_t size) {
  return one_in(4) ? 0 : size * (count + pick(0, 3, 0));
}

/* `from` and `to` are the sizes of elements. */
static void check_map(const tw_kernels *k, tw_map_kind kind, size_t from, size_t to,
                      double absolute, double relative) {
  tw_map map = {0};
  map.count = sweep(1, 9 * k->lanes, 1024);
  bool is_fixed = kind >= TW_MAP_ADD_FIXED && kind <= TW_MAP_SQUARED_DIFFERENCE_FIXED;
  if (is_fixed && one_in(4)) map.count += pick(200, 600, 0); /* beyond one batch */
  map.rows = pick(1, 3, 2);
  tw_map_constants c = make_constants(kind);
  map.output_stride = to * (map.count + pick(0, 3, 0));
  output result = new_output(extent(map.rows, map.output_stride, to * map.count));
  map.output = result.got;
  bool in_place = from == to && one_in(3);
  map.a_stride = in_place ? map.output_stride : random_stride(map.count, from);
  map.a = make_input(extent(map.rows, map.a_stride, from * map.count), from);
  if (in_place) {
    memcpy(result.wanted, map.a, result.size);
    map.a = memcpy(result.got, map.a, result.size);
  }
  if ((kind >= TW_MAP_ADD && kind <= TW_MAP_PRELU_BYTES) || is_fixed) {
    map.b_is_scalar = one_in(3);
    size_t count = map.b_is_scalar ? 1 : map.count;
    map.b_stride = random_stride(count, from);
    size_t bytes = extent(map.rows, map.b_stride, from * count);
    map.b = kind == TW_MAP_PRELU ? random_floats(bytes / 4, -2, 2) : make_input(bytes, from);
  }

  for (size_t r = 0; r < map.rows; r++) {
    for (size_t i = 0; i < map.count; i++) {
      const char *at = (const char *)map.a + r * map.a_stride + i * from;
      float a = element_at(at, from, c.a_zero_point, c.is_unsigned), b = 0;
      if (map.b) {
        at = (const char *)map.b + r * map.b_stride + (map.b_is_scalar ? 0 : i * from);
        b = element_at(at, from, c.b_zero_point, c.is_unsigned);
      }
      char *wanted = (char *)result.wanted + r * map.output_stride + i * to;
      if (to == 4) {
        *(float *)wanted = (float)float_result(kind, a, b, &c);
      } else {
        memcpy(wanted, &(int32_t){integer_result(kind, a, b, &c)}, to);
      }
    }
  }
  CALL(k->maps[kind](&map, &c));
  to == 4 ? expect_floats(result, absolute, relative) : expect_bytes(result);
}

#define EXACT(name, kind, from, to) \
  CHECK(map_##name, 288) { check_map(k, TW_MAP_##kind, from, to, 0, 0); }
#define CLOSE(name, kind, absolute, relative) \
  CHECK(map_##name, 288) { check_map(k, TW_MAP_##kind, 4, 4, absolute, relative); }

EXACT(clamp, CLAMP, 4, 4)
EXACT(leaky_relu, LEAKY_RELU, 4, 4)
CLOSE(hard_swish, HARD_SWISH, 3e-7, 3e-7)
CLOSE(logistic, LOGISTIC, 1e-9, 1e-6)
CLOSE(silu, SILU, 1e-8, 1e-6)
CLOSE(tanh, TANH, 1e-37, 1e-6)
CLOSE(gelu, GELU, 3e-7, 1e-6)
CLOSE(gelu_tanh, GELU_TANH, 1e-8, 1e-6)
CLOSE(elu, ELU, 1e-37, 1e-6)
CLOSE(exp, EXP, 1e-37, 1e-6)
CLOSE(log, LOG, 0, 1e-6)
EXACT(sqrt, SQRT, 4, 4)
CLOSE(rsqrt, RSQRT, 0, 3e-7)
EXACT(abs, ABS, 4, 4)
EXACT(negate, NEGATE, 4, 4)
EXACT(square, SQUARE, 4, 4)
CLOSE(power, POWER, 1e-37, 1e-6)
CLOSE(sine, SINE, 3e-7, 0)
EXACT(floor, FLOOR, 4, 4)
EXACT(round, ROUND, 4, 4)
EXACT(add, ADD, 4, 4)
EXACT(subtract, SUBTRACT, 4, 4)
EXACT(subtract_from, SUBTRACT_FROM, 4, 4)
CLOSE(multiply, MULTIPLY, 2e-38, 0)
CLOSE(divide, DIVIDE, 2e-38, 0)
CLOSE(divide_into, DIVIDE_INTO, 2e-38, 0)
EXACT(maximum, MAXIMUM, 4, 4)
EXACT(minimum, MINIMUM, 4, 4)
EXACT(squared_difference, SQUARED_DIFFERENCE, 4, 4)
EXACT(prelu, PRELU, 4, 4)
EXACT(add_bytes, ADD_BYTES, 1, 1)
EXACT(multiply_bytes, MULTIPLY_BYTES, 1, 1)
EXACT(prelu_bytes, PRELU_BYTES, 1, 1)
EXACT(add_fixed, ADD_FIXED, 1, 1)
EXACT(multiply_fixed, MULTIPLY_FIXED, 1, 1)
EXACT(prelu_fixed, PRELU_FIXED, 1, 1)
EXACT(squared_difference_fixed, SQUARED_DIFFERENCE_FIXED, 1, 1)
EXACT(lookup, LOOKUP, 1, 1)
EXACT(flip, FLIP, 1, 1)
EXACT(widen, WIDEN, 1, 2)
EXACT(dequantize, DEQUANTIZE, 1, 4)
EXACT(quantize, QUANTIZE, 4, 1)
EXACT(dequantize_i16, DEQUANTIZE_I16, 2, 4)
EXACT(quantize_i16, QUANTIZE_I16, 4, 2)

CHECK(map_ramps, 200) {
  if (!k->maps[TW_MAP_RAMPS]) return;
  tw_ramps ramps = {.is_bent = one_in(2), .shift = (uint8_t)pick(2, 7, 7)};
  ramps.input_flip = one_in(2) ? 0x80 : 0, ramps.output_flip = one_in(2) ? 0x80 : 0;
  for (int i = 0; i < 2; i++) {
    ramps.lines[i] =
        (tw_ramp){(uint16_t)random_int(0, INT16_MAX), (int16_t)random_int(-20000, 9000),
                  (uint8_t)random_int(0, UINT8_MAX)};
  }
  size_t count = sweep(1, 9 * k->lanes, 2048);
  const uint8_t *bytes = random_bytes(count);
  output result = new_output(count);
  for (size_t i = 0; i < count; i++) {
    int32_t highest = 0;
    for (const tw_ramp *line = ramps.lines; line <= ramps.lines + ramps.is_bent; line++) {
      int32_t y = (256 * (bytes[i] ^ ramps.input_flip) + line->low) * line->slope / 65536;
      highest = TW_MAX(highest, y + line->offset);
    }
    ((uint8_t *)result.wanted)[i] =
        (uint8_t)(TW_MIN(highest >> ramps.shift, 255) ^ ramps.output_flip);
  }
  CALL(k->maps[TW_MAP_RAMPS](&(tw_map){1, count, result.got, .a = bytes},
                             &(tw_map_constants){.ramps = &ramps}));
  expect_bytes(result);
}

CHECK(sine_of_ordinary_angles, 100) {
  size_t count = 200;
  float reach = one_in(2) ? 10 : 1e4f, *angles = random_floats(count, -reach, reach);
  tw_map_constants c = make_constants(TW_MAP_SINE);
  output result = new_output(4 * count);
  for (size_t i = 0; i < count; i++)
    ((float *)result.wanted)[i] = (float)float_result(TW_MAP_SINE, angles[i], 0, &c);
  CALL(k->maps[TW_MAP_SINE](&(tw_map){1, count, result.got, .a = angles}, &c));
  expect_floats(result, 3e-7, 0);
}

CHECK(map_to_float16, 100) {
  if (!k->maps[TW_MAP_TO_FLOAT16]) return;
  size_t count = sweep(1, 5 * k->lanes, 2048);
  float reach = one_in(2) ? 1e-3f : 7e4f, *values = random_floats(count, -reach, reach);
  output result = new_output(2 * count);
  for (size_t i = 0; i < count; i++) ((uint16_t *)result.wanted)[i] = tw_half_from_float(values[i]);
  CALL(k->maps[TW_MAP_TO_FLOAT16](&(tw_map){1, count, result.got, .a = values}, NULL));
  expect_bytes(result);
}

CHECK(range, 400) {
  size_t count = sweep(1, 5 * k->lanes, 2048);
  float *values = one_in(2) ? make_input(4 * count, 4) : random_floats(count, -9, 9);
  if (one_in(2)) values[random_int(0, (int32_t)count - 1)] = NAN;
  output result = new_output(2 * sizeof(float));
  float *got = result.got, *wanted = result.wanted;
  got[0] = wanted[0] = one_in(2) ? 0 : random_float(-10, 0);
  got[1] = wanted[1] = one_in(2) ? 0 : random_float(0, 10);
  for (size_t i = 0; i < count; i++) {
    wanted[0] = fminf(wanted[0], values[i]), wanted[1] = fmaxf(wanted[1], values[i]);
  }
  CALL(k->range(values, count, &got[0], &got[1]));
  expect_floats(result, 0, 0);
}

/* The quantization is the kernel's choice, but it must be as fine as the row and zero allow. */
static void check_quantize_rows(const tw_kernels *k, tw_operands kind) {
  if (!tw_tiled_kernel(k, kind)) return;
  size_t size = kind == TW_I8X4 ? 1 : 2;
  tw_map map = {0};
  map.count = sweep(1, 9 * k->lanes, 256);
  map.rows = pick(1, 3, 8);
  map.a_stride = 4 * (map.count + pick(0, 3, 0));
  map.output_stride = size * (map.count + pick(0, 3, 0));
  float least = random_float(-9, 3);
  map.a = random_floats(extent(map.rows, map.a_stride / 4, map.count), least, least + 6);
  output result = new_output(extent(map.rows, map.output_stride, size * map.count));
  map.output = result.got;
  tw_row_quantization *rows = random_bytes(map.rows * sizeof *rows);
  CALL(k->quantize_rows(&map, kind, rows));

  output steps = new_output(map.rows * sizeof(float));
  for (size_t r = 0; r < map.rows; r++) {
    const float *values = (const float *)map.a + r * map.a_stride / 4;
    char *wanted = (char *)result.wanted + r * map.output_stride;
    float low = 0, high = 0, zero_point = (float)rows[r].zero_point;
    for (size_t i = 0; i < map.count; i++) {
      low = fminf(low, values[i]), high = fmaxf(high, values[i]);
      float stored = nearbyintf(values[i] * (1 / rows[r].scale)) + zero_point;
      stored = TW_CLAMP(stored, 0, 255) - (kind == TW_I8X4 ? TW_I8X4_OFFSET : zero_point);
      memcpy(wanted + i * size, &(int32_t){(int32_t)stored}, size);
    }
    ((float *)steps.got)[r] = rows[r].scale, ((float *)steps.wanted)[r] = (high - low) / 255;
  }
  expect_floats(steps, 0, 1e-6);
  expect_bytes(result);
}

CHECK(quantize_rows_to_i16x2, 288) { check_quantize_rows(k, TW_I16X2); }
CHECK(quantize_rows_to_i8x4, 288) { check_quantize_rows(k, TW_I8X4); }
