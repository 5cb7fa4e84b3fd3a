#include "harness.h"

static double element(const tw_reduce *r, bool is_byte, size_t i) {
  if (!is_byte) return ((const float *)r->input)[i];
  const uint8_t *bytes = r->input;
  return (r->is_unsigned ? bytes[i] : (int8_t)bytes[i]) - r->zero_point;
}

/* Few distinct values, so that there are ties, and now and then some that are not finite. */
static float *awkward_floats(size_t count) {
  float *values = whole_floats(count, 20);
  for (size_t i = one_in(3) ? 1 + count / 16 : 0; i > 0; i--) {
    values[random_int(0, (int32_t)count - 1)] = i % 3 == 1 ? NAN : i % 3 ? INFINITY : -INFINITY;
  }
  return values;
}

static void check_reduction(const tw_kernels *k, tw_reduce_kind kind, bool is_down) {
  bool is_byte = kind >= TW_SUM_BYTES, sums = kind == TW_SUM_FLOATS || kind == TW_SUM_BYTES;
  size_t count = sweep(1, 150, 256), rows = pick(1, 140, 49);
  if (!is_down && one_in(8)) count *= 41;
  tw_reduce r = {rows, count, .scale = 0.25f, .is_unsigned = one_in(2)};
  r.more_matrices = is_down && one_in(3) ? 2 : 0;
  size_t matrices = 1 + r.more_matrices, elements = matrices * rows * count;
  r.input = is_byte ? random_bytes(elements) : awkward_floats(elements);
  r.is_minimum = !sums && one_in(2);
  r.zero_point = random_int(-128, 127) + (r.is_unsigned ? 128 : 0);
  size_t places = is_down ? matrices * count : rows;
  output result = new_output(places * sizeof(float));
  for (size_t place = 0; place < places; place++) {
    double total = 0;
    for (size_t i = 0; i < elements / places; i++) {
      size_t at = is_down ? (place / count * rows + i) * count + place % count : place * count + i;
      double x = element(&r, is_byte, at);
      bool wins = i == 0 || isnan(x) || (r.is_minimum ? x < total : x > total);
      total = sums ? total + x : wins ? x : total;
    }
    ((float *)result.wanted)[place] = (float)total * r.scale;
  }
  r.output = result.got;
  r.on_halves = !is_byte && k->takes_halves && one_in(2);
  if (r.on_halves) {
    uint16_t *halves = random_bytes(2 * elements);
    for (size_t i = 0; i < elements; i++)
      halves[i] = tw_half_from_float(((const float *)r.input)[i]);
    r.input = halves;
  }
  CALL((is_down ? k->reduce.down : k->reduce.along)[kind](&r));
  expect_floats(result, 0, 0);
}

CHECK(sum_floats_along, 300) { check_reduction(k, TW_SUM_FLOATS, false); }
CHECK(sum_floats_down, 150) { check_reduction(k, TW_SUM_FLOATS, true); }
CHECK(sum_bytes_along, 150) { check_reduction(k, TW_SUM_BYTES, false); }
CHECK(sum_bytes_down, 150) { check_reduction(k, TW_SUM_BYTES, true); }
CHECK(extreme_floats_along, 300) { check_reduction(k, TW_EXTREME_FLOATS, false); }
CHECK(extreme_floats_down, 150) { check_reduction(k, TW_EXTREME_FLOATS, true); }
CHECK(extreme_bytes_along, 150) { check_reduction(k, TW_EXTREME_BYTES, false); }
CHECK(extreme_bytes_down, 150) { check_reduction(k, TW_EXTREME_BYTES, true); }

/* Long rows of one sign, of which one element is the extreme or a NaN of either sign. */
CHECK(extreme_halves_along, 64) {
  if (!k->takes_halves) return;
  tw_reduce r = {1, pick(128, 600, 512), .scale = 1, .is_minimum = sweep(0, 1, 0),
                 .on_halves = true};
  float sign = sweep(0, 1, 0) ? -1 : 1, odd = (float[]){99, -99, NAN, -NAN}[sweep(0, 3, 0)];
  float extreme = r.is_minimum ? INFINITY : -INFINITY;
  uint16_t *halves = random_bytes(2 * r.count);
  size_t place = one_in(3) ? r.count : pick(0, r.count - 1, 0);
  for (size_t i = 0; i < r.count; i++) {
    float x = i == place ? odd : sign * (float)random_int(1, 2000) / 32;
    halves[i] = tw_half_from_float(x);
    if (isnan(x) || (r.is_minimum ? x < extreme : x > extreme)) extreme = x;
  }
  output result = new_output(sizeof(float));
  *(float *)result.wanted = extreme;
  r.input = halves, r.output = result.got;
  CALL(k->reduce.along[TW_EXTREME_FLOATS](&r));
  expect_floats(result, 0, 0);
}

CHECK(running_sums, 150) {
  size_t count = sweep(1, 150, 1024), rows = pick(1, 3, 1);
  const float *input = awkward_floats(rows * count);
  output result = new_output(rows * count * sizeof(float));
  float *wanted = result.wanted;
  for (size_t i = 0; i < rows * count; i++) wanted[i] = input[i] + (i % count ? wanted[i - 1] : 0);
  CALL(k->reduce.running_sums(rows, count, input, result.got));
  expect_floats(result, 0, 0);
}

CHECK(squares_down, 150) {
  size_t count = sweep(1, 150, 64), rows = pick(1, 140, 128);
  const float *input = whole_floats(rows * count, 20), *centres = whole_floats(count, 20);
  output result = new_output(count * sizeof(float));
  float *wanted = memset(result.wanted, 0, result.size);
  for (size_t i = 0; i < rows * count; i++) {
    wanted[i % count] += 2 * powf(input[i] - centres[i % count], 2);
  }
  tw_reduce r = {rows, count, input, result.got, .scale = 2, .centres = centres};
  CALL(k->reduce.squares_down(&r));
  expect_floats(result, 0, 0);
}

static void check_search(const tw_kernels *k, bool is_byte) {
  size_t extent = sweep(1, 50, 21), inner = one_in(2) ? pick(2, 40, 2) : 1;
  size_t outer = pick(1, 4, 1000), count = outer * extent * inner;
  tw_reduce values = {.input = is_byte ? random_bytes(count) : awkward_floats(count)};
  values.is_unsigned = one_in(2);
  tw_search s = {outer, extent, inner, values.input, .is_unsigned = values.is_unsigned};
  s.is_minimum = one_in(2);
  s.is_wide = one_in(2);
  size_t size = s.is_wide ? 8 : 4;
  output result = new_output(outer * inner * size);
  for (size_t place = 0; place < outer * inner; place++) {
    uint64_t winner = 0;
    double best = NAN;
    for (size_t i = 0; i < extent; i++) {
      double x = element(&values, is_byte, (place / inner * extent + i) * inner + place % inner);
      if (isnan(best) ? !isnan(x) : s.is_minimum ? x < best : x > best) best = x, winner = i;
    }
    memcpy((char *)result.wanted + place * size, &winner, size);
  }
  s.output = result.got;
  CALL((is_byte ? k->reduce.search_bytes : k->reduce.search_floats)(&s));
  expect_bytes(result);
}

CHECK(search_floats, 400) { check_search(k, false); }
CHECK(search_bytes, 400) { check_search(k, true); }

static void check_normalization(const tw_kernels *k, bool by_row) {
  size_t count = sweep(1, 100, 384), rows = pick(1, 20, 16);
  tw_normalize n = {rows, count, random_floats(rows * count, -1, 5), .epsilon = 0.1f,
                    .variance_scale = 1};
  n.centres = random_floats(count, -2, 2);
  n.gains = random_floats(count, -2, 2);
  n.biases = random_floats(count, -2, 2);
  n.is_centred = !one_in(2);
  random_limits(3, &n.low, &n.high);
  output result = new_output(rows * count * sizeof(float));
  for (size_t y = 0; y < rows; y++) {
    const float *row = n.input + y * count;
    double mean = 0, variance = n.epsilon;
    for (size_t i = 0; i < count && n.is_centred; i++) mean += row[i] / (double)count;
    for (size_t i = 0; i < count; i++) variance += pow(row[i] - mean, 2) / (double)count;
    for (size_t i = 0; i < count; i++) {
      double x = by_row ? (row[i] - mean) / sqrt(variance) : row[i] - n.centres[i];
      x = x * n.gains[i] + n.biases[i];
      ((float *)result.wanted)[y * count + i] = (float)TW_CLAMP(x, n.low, n.high);
    }
  }
  n.output = result.got;
  CALL((by_row ? k->reduce.normalize_rows : k->reduce.normalize_columns)(&n));
  expect_floats(result, 1e-5, 0);
}

CHECK(normalize_rows, 200) { check_normalization(k, true); }
CHECK(normalize_columns, 100) { check_normalization(k, false); }
