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

/* A kernel on float16 gives the bits that it does between casts. map.c checks it on floats. */
CHECK(map_on_halves, (size_t)(TW_MAP_PRELU + 1) * 12) {
  if (!k->maps_halves) return;
  tw_map_kind kind = (tw_map_kind)sweep(0, TW_MAP_PRELU, TW_MAP_ADD);
  size_t count = pick(1, 70, 1024), rows = pick(1, 3, 1), total = rows * count;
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

  c.on_halves = true, c.b_is_float = b_is_scalar && one_in(2);
  tw_map map = {rows,      count,  result.got,  2 * count,  half_a,
                2 * count, half_b, 2 * b_count, b_is_scalar};
  if (c.b_is_float) map.b = b, map.b_stride = sizeof(float);
  CALL(k->maps[kind](&map, &c));
  /* The sign of a NaN depends on the order of an instruction's operands. */
  for (size_t i = 0; i < total; i++) {
    uint16_t *got = (uint16_t *)result.got + i, *wanted = (uint16_t *)result.wanted + i;
    if (isnan(wide[i])) *got |= 0x8000, *wanted |= 0x8000;
  }
  expect_bytes(result);
}
