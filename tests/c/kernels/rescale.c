#include "harness.h"

/* A `tw_multiplier` for each column of a layer, and then some. */
static tw_column_multipliers random_multipliers(size_t count, bool is_ordinary) {
  int32_t *mantissas = random_ints(count, 1 << 30, INT32_MAX);
  int32_t *shifts = random_ints(count, one_in(4) ? -31 : -10, is_ordinary ? -1 : 3);
  for (size_t c = 0; c < count; c++) {
    if (one_in(4)) mantissas[c] = (int32_t[]){0, 1 << 30, INT32_MAX}[random_int(0, 2)];
  }
  return (tw_column_multipliers){mantissas, shifts, random_ints(count, is_ordinary ? 0 : -1, 0),
                                 is_ordinary};
}

static void check_rescale(const tw_kernels *k, bool is_ordinary) {
  tw_rescaling r = {.columns = sweep(1, 3 * k->lanes, 64), .range = random_byte_range()};
  r.rows = sweep(1, 10, 48), r.first_column = pick(0, 3, 0);
  r.sums_stride = 4 * (r.columns + pick(0, 2, 0)), r.output_stride = r.columns + pick(0, 2, 0);
  tw_column_multipliers all =
      random_multipliers(r.first_column + r.columns + k->lanes, is_ordinary);
  int32_t *sums = random_bytes(extent(r.rows, r.sums_stride, 4 * r.columns));
  output result = new_output(extent(r.rows, r.output_stride, r.columns));
  for (size_t i = 0; i < r.rows * r.columns; i++) {
    size_t row = i / r.columns, column = i % r.columns, c = r.first_column + column;
    int32_t *sum = &sums[row * r.sums_stride / 4 + column];
    /* Mostly such that the result is in range. */
    if (all.shifts[c] > 0 || !one_in(8)) *sum >>= TW_MAX(23 + all.shifts[c], 0);
    tw_multiplier multiplier = {all.mantissas[c], all.shifts[c]};
    ((uint8_t *)result.wanted)[row * r.output_stride + column] =
        to_byte((float)rounded_twice(*sum, multiplier, all.away[c]), r.range);
  }
  r.sums = sums, r.output = result.got, r.multipliers = &all;
  CALL(k->rescale(&r));
  expect_bytes(result);
}

CHECK(rescale_ordinary, 480) { check_rescale(k, true); }
CHECK(rescale_general, 480) { check_rescale(k, false); }
