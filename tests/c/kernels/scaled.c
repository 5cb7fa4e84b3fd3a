#include "harness.h"

/* Raises `*worst` to the largest rounding error in a run of pairs, and returns their energy. */
static double check_rounding(const float *wanted, size_t wanted_stride, const int16_t *got,
                             size_t got_stride, size_t length, float scale, float *worst) {
  double energy = 0;
  for (size_t i = 0; i < (length + 1) / 2 * 2; i++) {
    size_t at = i / 2 * got_stride + i % 2;
    double value = got[at];
    double exact = i < length ? (double)wanted[i * wanted_stride] / scale : 0;
    if (!(fabs(value - exact) <= *worst)) *worst = (float)fabs(value - exact);
    energy += value * value;
  }
  return energy;
}

/* Fails unless `value` is within `tolerance` of `wanted`. */
static void expect_near(double value, double wanted, double tolerance) {
  float both[] = {(float)value, (float)wanted};
  expect_floats((output){&both[0], &both[1], sizeof *both}, tolerance, 0);
}

CHECK(scaled_rows, 700) {
  tw_scaled_rows p = {.length = sweep(1, 4 * k->lanes + 3, 96), .rows = pick(1, 18, 48)};
  bool in_place = one_in(4);
  p.taps = in_place ? 1 : pick(0, 3, 1);
  size_t run = p.length + pick(0, 2, 0), run_bytes = (p.length + 1) / 2 * 4;
  p.tap_offsets = (const uint32_t[]){0, (uint32_t)(4 * run), (uint32_t)(8 * run)};
  size_t row_size = extent(TW_MAX(p.taps, 1), run, p.length), stride = row_size + pick(0, 2, 0);
  size_t count = extent(p.rows, stride, row_size);
  float *input = random_floats(count, -1, 1);
  for (size_t r = 0; r < p.rows; r++) {
    float size = ldexpf(1, random_int(-30, 30));
    for (size_t i = 0; i < row_size; i++) input[r * stride + i] *= size;
  }
  bool is_broken = p.taps && one_in(4);
  if (is_broken) input[random_int(0, (int32_t)p.length - 1)] = one_in(2) ? NAN : -INFINITY;
  p.input = input, p.input_stride = 4 * stride;
  if (!in_place && one_in(2)) {
    uint32_t *offsets = random_bytes(4 * p.rows);
    for (size_t r = 0; r < p.rows; r++) offsets[r] = (uint32_t)(4 * r * stride);
    p.row_offsets = offsets, p.input_stride = 0;
  }
  p.output_stride = in_place ? 4 * stride : p.taps * run_bytes + 4 * pick(0, 2, 0);
  p.output =
      random_bytes(in_place ? 4 * count : extent(p.rows, p.output_stride, p.taps * run_bytes));
  if (in_place) p.input = memcpy(p.output, input, 4 * count);
  p.scales = random_bytes(p.rows * sizeof *p.scales);
  CALL(k->scaling.rows(&p));

  if (is_broken) expect_near(isfinite(p.scales[0].scale), false, 0);
  for (size_t r = is_broken; r < p.rows && p.taps; r++) {
    double energy = 0;
    float worst = 0;
    for (size_t tap = 0; tap < p.taps; tap++) {
      const void *got = (const char *)p.output + r * p.output_stride + tap * run_bytes;
      energy += check_rounding(input + r * stride + tap * run, 1, got, 2, p.length,
                               p.scales[r].scale, &worst);
    }
    expect_near(worst, 0, 0.51);
    expect_near(sqrt(energy), TW_SCALED_ROW_NORM, 8);
  }
}

CHECK(scaled_panel, 100) {
  size_t length = sweep(1, 20, 96), runs = pick(1, 3, 1);
  size_t columns = k->lanes * pick(1, k->panel_width / k->lanes, 2), units = (length + 1) / 2;
  float size = ldexpf(1, random_int(-30, 30));
  const float *panel = random_floats(runs * length * columns, -size, size);
  int16_t *scaled = random_bytes(4 * runs * units * columns);
  float *scales = random_bytes(4 * columns);
  CALL(k->scaling.panel(panel, runs, length, columns, scaled, scales));
  for (size_t c = 0; c < columns; c++) {
    double energy = 0, largest = 0;
    float worst = 0;
    for (size_t run = 0; run < runs; run++) {
      energy += check_rounding(panel + run * length * columns + c, columns,
                               scaled + 2 * (run * units * columns + c), 2 * columns, length,
                               scales[c], &worst);
    }
    for (size_t i = 0; i < runs * length; i++)
      largest = TW_MAX(largest, fabsf(panel[i * columns + c]) / scales[c]);
    expect_near(worst, 0, 0.51);
    /* One of the two limits is reached, and neither is passed. */
    expect_near(TW_MAX(sqrt(energy) / TW_SCALED_COLUMN_NORM, largest / INT16_MAX), 1, 2e-4);
  }
}
