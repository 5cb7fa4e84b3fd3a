#include <stdlib.h>

#include "harness.h"

/* Returns those floats, rounded to float16, and leaves them rounded too. */
static uint16_t *rounded_to_halves(float *values, size_t count) {
  uint16_t *halves = random_bytes(count * sizeof *halves);
  for (size_t i = 0; i < count; i++) {
    halves[i] = tw_half_from_float(one_in(40) ? NAN : values[i]);
    values[i] = tw_float_from_half(halves[i]);
  }
  return halves;
}

/* These have formulas of their own for float16. */
static const tw_map_kind functions[] = {TW_MAP_TANH, TW_MAP_EXP, TW_MAP_LOG, TW_MAP_RSQRT,
                                        TW_MAP_SINE};

static double function_of(tw_map_kind kind, double x, bool is_cosine) {
  switch (kind) {
    case TW_MAP_TANH: return tanh(x);
    case TW_MAP_EXP: return exp(x);
    case TW_MAP_LOG: return log(x);
    case TW_MAP_RSQRT: return 1 / sqrt(x);
    default: return is_cosine ? cos(x) : sin(x);
  }
}

/* Every float16 goes in. A result must be what some value within 1.1e-4 of the true one rounds to.
 */
CHECK(functions_of_all_halves, TW_COUNT(functions) + 1) {
  if (!k->takes_halves) return;
  size_t which = sweep(0, TW_COUNT(functions), 0), count = (size_t)UINT16_MAX + 1;
  bool is_cosine = which == TW_COUNT(functions);
  tw_map_kind kind = is_cosine ? TW_MAP_SINE : functions[which];
  uint16_t *all = random_bytes(2 * count);
  for (size_t i = 0; i < count; i++) all[i] = (uint16_t)i;
  output result = new_output(2 * count);
  tw_map_constants c = {-INFINITY, INFINITY, is_cosine ? 0.5f : 0, .on_halves = true};
  CALL(k->maps[kind](&(tw_map){1, count, result.got, .a = all}, &c));
  for (size_t i = 0; i < count; i++) {
    double wanted = function_of(kind, tw_float_from_half(all[i]), is_cosine);
    uint16_t got = ((uint16_t *)result.got)[i];
    float value = tw_float_from_half(got),
          low = tw_float_from_half(tw_half_from_float((float)(wanted * (1 - 1.1e-4))));
    float high = tw_float_from_half(tw_half_from_float((float)(wanted * (1 + 1.1e-4))));
    bool is_right = isnan(wanted) ? isnan(value) : value == low || value == high;
    ((uint16_t *)result.wanted)[i] = is_right ? got : tw_half_from_float((float)wanted);
  }
  expect_bytes(result);
}

CHECK(compare_halves, 360) {
  static const tw_operation operations[] = {TW_IS_EQUAL, TW_IS_LESS, TW_IS_AT_MOST};
  static const float edges[] = {0, 1e-9f, 6e-8f, 1, 1.0001f, 0.9999f, 65504, 65510, 1e5f, INFINITY};
  tw_map_constants c = {.element = TW_ELEMENT_INT16,
                        .operation = (uint8_t)operations[sweep(0, 2, 1)],
                        .on_halves = true};
  c.is_swapped = one_in(2), c.is_negated = one_in(2), c.b_is_float = one_in(2);
  size_t count = pick(1, 150, 1024);
  bool b_is_scalar = c.b_is_float || one_in(3);
  float *values = random_floats(2 * count, 0, 0), *a = values, *b = values + count;
  for (size_t i = 0; i < 2 * count; i++)
    values[i] = edges[random_int(0, TW_COUNT(edges) - 1)] * (one_in(2) ? -1.0f : 1);
  const void *first = rounded_to_halves(a, count),
             *second = c.b_is_float ? (void *)b : rounded_to_halves(b, b_is_scalar ? 1 : count);
  output result = new_output(count);
  for (size_t i = 0; i < count; i++) {
    float other = b[b_is_scalar ? 0 : i], x = c.is_swapped ? other : a[i],
          y = c.is_swapped ? a[i] : other;
    bool holds = c.operation == TW_IS_EQUAL ? x == y : c.operation == TW_IS_LESS ? x < y : x <= y;
    ((uint8_t *)result.wanted)[i] = holds != c.is_negated;
  }
  tw_map map = {1, count, result.got, .a = first, .b = second, .b_is_scalar = b_is_scalar};
  CALL(k->maps[TW_MAP_PLAIN](&map, &c));
  expect_bytes(result);
}

static bool has_own_formula(tw_map_kind kind) {
  for (size_t i = 0; i < TW_COUNT(functions); i++) {
    if (functions[i] == kind) return true;
  }
  return false;
}

/* A kernel on float16 gives the bits that it does between casts, or with a formula of its own their
 * neighbours. map.c checks it on floats. */
CHECK(map_on_halves, (size_t)(TW_MAP_PRELU + 1) * 12) {
  if (!k->takes_halves) return;
  tw_map_kind kind = (tw_map_kind)sweep(0, TW_MAP_PRELU, TW_MAP_ADD);
  size_t count = pick(1, 150, 1024), rows = pick(1, 3, 1), total = rows * count;
  bool b_is_scalar = one_in(3);
  size_t b_count = b_is_scalar ? 1 : count;
  tw_map_constants c = {.a_scale = kind == TW_MAP_SINE ? 0.5f : -1, .exponent = 3};
  random_limits(3, &c.low, &c.high);
  float *a = random_floats(total, -9, 9), *b = random_floats(rows * b_count, -9, 9);
  const void *half_a = rounded_to_halves(a, total), *half_b = rounded_to_halves(b, rows * b_count);
  float *wide = random_floats(total, 0, 1);
  k->maps[kind](&(tw_map){rows, count, wide, 4 * count, a, 4 * count, b, 4 * b_count, b_is_scalar},
                &c);
  output result = new_output(2 * total);
  for (size_t i = 0; i < total; i++) ((uint16_t *)result.wanted)[i] = tw_half_from_float(wide[i]);

  c.on_halves = true, c.b_is_float = one_in(2);
  tw_map map = {rows,      count,  result.got,  2 * count,  half_a,
                2 * count, half_b, 2 * b_count, b_is_scalar};
  if (c.b_is_float) map.b = b, map.b_stride = sizeof(float) * b_count;
  CALL(k->maps[kind](&map, &c));
  for (size_t i = 0; i < total; i++) {
    uint16_t *got = (uint16_t *)result.got + i, *wanted = (uint16_t *)result.wanted + i;
    bool is_near = has_own_formula(kind) && abs(*got - *wanted) == 1;
    if (isnan(wide[i]) ? isnan(tw_float_from_half(*got)) : is_near) *wanted = *got;
  }
  expect_bytes(result);
}
