/* The loops of cells are held to the operators' plain ones. */
#include "ops/recurrent/recurrent.h"

#include "harness.h"

#define PLAIN tw_plain_cell_loops
#define FAST k->recurrent.cell

static tw_band_gemm random_band(const tw_kernels *k, size_t unit_bytes) {
  tw_band_gemm p = {.width = pick(1, TW_BAND_VECTORS * k->lanes, TW_BAND_VECTORS * k->lanes)};
  p.count = sweep(1, 9, 1), p.depth = sweep(1, 7, 64);
  p.input_stride = 4 * p.depth + unit_bytes * pick(0, 2, 0);
  p.sums_stride = 4 * (p.width + pick(0, 2, 0));
  return p;
}

CHECK(band_floats, (size_t)9 * 7 * 8) {
  tw_band_gemm p = random_band(k, 4);
  size_t padded = tw_round_up(p.width, k->lanes),
         size = extent(p.count, p.sums_stride, 4 * p.width);
  const float *input = p.input = whole_floats(extent(p.count, p.input_stride / 4, p.depth), 50);
  const float *weights = p.weights = whole_floats(p.depth * padded, 50);
  output result = new_output(size);
  float *wanted = memcpy(result.wanted, whole_floats(size / 4, 50), size);
  p.sums = memcpy(result.got, wanted, size);
  for (size_t v = 0; v < p.count; v++, input += p.input_stride / 4, wanted += p.sums_stride / 4) {
    for (size_t i = 0; i < p.depth * p.width; i++) {
      wanted[i % p.width] += input[i / p.width] * weights[i / p.width * padded + i % p.width];
    }
  }
  CALL(k->recurrent.add_floats(&p));
  expect_floats(result, 0, 0);
}

CHECK(band_i16x2_w8, (size_t)9 * 7 * 8) {
  tw_band_gemm p = random_band(k, 2);
  size_t padded = tw_round_up(p.width, k->lanes);
  const int16_t *input = p.input = random_bytes(extent(p.count, p.input_stride, 4 * p.depth));
  const int8_t *weights = p.weights = random_bytes(2 * p.depth * padded);
  output result = new_output(extent(p.count, p.sums_stride, 4 * p.width));
  p.sums = result.got;
  for (size_t v = 0; v < p.count; v++, input += p.input_stride / 2) {
    for (size_t s = 0; s < p.width; s++) {
      int32_t sum = 0;
      for (size_t i = 0; i < 2 * p.depth; i++)
        sum += input[i] * weights[2 * (i / 2 * padded + s) + i % 2];
      ((int32_t *)result.wanted)[v * p.sums_stride / 4 + s] = sum;
    }
  }
  CALL(k->recurrent.write_i16x2_w8(&p));
  expect_bytes(result);
}

static size_t any_count(void) { return sweep(1, 70, 256); }

static output float_output(size_t count) {
  output result = new_output(4 * count);
  memcpy(result.got, memcpy(result.wanted, random_floats(count, -3, 3), 4 * count), 4 * count);
  return result;
}

/* Now and then with a value that is not finite. */
static float *wild_floats(size_t count) {
  const float extremes[] = {NAN, INFINITY, -INFINITY, 200, -200};
  float *values = random_floats(count, -9, 9);
  if (one_in(3)) values[pick(0, count - 1, 0)] = extremes[pick(0, TW_COUNT(extremes) - 1, 0)];
  return values;
}

CHECK(cell_encode, 280) {
  size_t count = any_count();
  const float *values = one_in(2) ? whole_floats(count, 300) : wild_floats(count);
  tw_dynamic_scaling scaling = {1, one_in(2) ? 0.5f : random_float(0, 20),
                                (float)random_int(-128, 127)};
  output result = new_output(2 * count);
  PLAIN.encode(values, count, scaling, result.wanted);
  CALL(FAST.encode(values, count, scaling, result.got));
  expect_bytes(result);
}

CHECK(cell_centre, 70) {
  size_t count = any_count();
  const int8_t *values = random_bytes(count);
  int32_t zero_point = random_int(-128, 128);
  output result = new_output(2 * count);
  PLAIN.centre(values, count, zero_point, result.wanted);
  CALL(FAST.centre(values, count, zero_point, result.got));
  expect_bytes(result);
}

CHECK(cell_add_scaled, 70) {
  size_t count = any_count();
  const int32_t *products = random_bytes(4 * count);
  output result = float_output(count);
  PLAIN.add_scaled(products, count, 1e-9f, result.wanted);
  CALL(FAST.add_scaled(products, count, 1e-9f, result.got));
  expect_bytes(result);
}

CHECK(cell_tanh_float, 70) {
  size_t count = any_count();
  output result = float_output(count);
  PLAIN.tanh_float(result.wanted, count);
  CALL(FAST.tanh_float(result.got, count));
  expect_floats(result, 1e-6, 0);
}

CHECK(cell_normalize_float, 70) {
  size_t count = any_count();
  const float *gains = random_floats(count, -2, 2), *biases = random_floats(count, -2, 2);
  output result = float_output(count);
  PLAIN.normalize_float(result.wanted, count, gains, biases);
  CALL(FAST.normalize_float(result.got, count, gains, biases));
  expect_floats(result, 1e-5, 0);
}

CHECK(cell_update_float, 280) {
  size_t count = any_count();
  tw_float_gates gates = {.keep = wild_floats(count), .needs_tanh = !one_in(3)};
  gates.admit = one_in(3) ? NULL : wild_floats(count);
  gates.update = gates.needs_tanh ? wild_floats(count) : random_floats(count, -3, 3);
  gates.limit = one_in(2) ? 1 : INFINITY;
  output result = float_output(count);
  PLAIN.update_float(&gates, count, result.wanted);
  CALL(FAST.update_float(&gates, count, result.got));
  expect_floats(result, 4e-6, 0);
}

CHECK(cell_emit_float, 280) {
  size_t count = any_count();
  bool needs_tanh = !one_in(3);
  const float *gate = wild_floats(count),
              *values = needs_tanh ? wild_floats(count) : random_floats(count, -3, 3);
  output result = new_output(4 * count);
  PLAIN.emit_float(gate, values, needs_tanh, count, result.wanted);
  CALL(FAST.emit_float(gate, values, needs_tanh, count, result.got));
  expect_floats(result, 2e-6, 0);
}

/* A power of two makes ties common. */
static tw_multiplier random_multiplier(void) {
  int32_t mantissa = one_in(3) ? 1 << 30 : random_int(1 << 30, INT32_MAX);
  return (tw_multiplier){one_in(20) ? 0 : mantissa,
                         one_in(3) ? random_int(-31, 31) : random_int(-20, 0)};
}

static tw_gate_term random_term(size_t count) {
  int32_t reach = 1 << random_int(4, 29);
  const int32_t *sums = one_in(4) ? random_bytes(4 * count) : random_ints(count, -reach, reach);
  return (tw_gate_term){sums, one_in(2) ? NULL : random_ints(count, -reach, reach),
                        random_multiplier()};
}

CHECK(cell_sum_to_int16, 1400) {
  size_t count = any_count();
  tw_gate_term first = random_term(count), other = random_term(count),
               *second = one_in(3) ? NULL : &other;
  output result = new_output(2 * count);
  PLAIN.sum_to_int16(&first, second, count, result.wanted);
  CALL(FAST.sum_to_int16(&first, second, count, result.got));
  expect_bytes(result);
}

CHECK(cell_term_to_int8, 1400) {
  size_t count = any_count();
  tw_gate_term term = random_term(count);
  tw_int8_range range = {random_int(-128, 127), random_int(-128, -1), random_int(1, 127)};
  output result = new_output(count);
  PLAIN.term_to_int8(&term, count, range, result.wanted);
  CALL(FAST.term_to_int8(&term, count, range, result.got));
  expect_bytes(result);
}

/* Every 16-bit value, and then a few more. */
static int16_t *all_i16(size_t *count) {
  *count = is_timing() ? 256 : 65536 + pick(0, 33, 0);
  int16_t *values = random_bytes(2 * *count);
  for (size_t i = 0; i < *count; i++) values[i] = (int16_t)i;
  return values;
}

CHECK(cell_logistic_int16, 8) {
  size_t count;
  const int16_t *values = all_i16(&count);
  output result = new_output(2 * count);
  PLAIN.logistic_int16(values, count, result.wanted);
  CALL(FAST.logistic_int16(values, count, result.got));
  expect_bytes(result);
}

CHECK(cell_tanh_int16, 14) {
  int bits = (int)sweep(0, 6, 3);
  size_t count;
  const int16_t *values = all_i16(&count);
  output result = new_output(2 * count);
  PLAIN.tanh_int16(values, count, bits, result.wanted);
  CALL(FAST.tanh_int16(values, count, bits, result.got));
  expect_bytes(result);
}

static int16_t *random_gate(size_t count) {
  int16_t *gate = random_bytes(2 * count);
  for (size_t i = 0; i < count; i++) gate[i] &= INT16_MAX;
  return gate;
}

CHECK(cell_update_int16, 490) {
  size_t count = any_count();
  int32_t limit = one_in(2) ? random_int(1, INT16_MAX) : INT16_MAX;
  tw_int16_gates gates = {one_in(3) ? NULL : random_gate(count),
                          random_gate(count),
                          random_bytes(2 * count),
                          (int)sweep(0, 6, 4),
                          -limit,
                          limit};
  output result = new_output(2 * count);
  memcpy(result.got, memcpy(result.wanted, random_bytes(2 * count), 2 * count), 2 * count);
  PLAIN.update_int16(&gates, count, result.wanted);
  CALL(FAST.update_int16(&gates, count, result.got));
  expect_bytes(result);
}

CHECK(cell_emit_int8, 700) {
  size_t count = any_count();
  const int16_t *gate = random_gate(count), *values = random_bytes(2 * count);
  tw_multiplier multiplier = {random_multiplier().mantissa, random_int(-26, -18)};
  int32_t zero_point = random_int(-128, 128);
  output result = new_output(count);
  PLAIN.emit_int8(gate, values, count, multiplier, zero_point, result.wanted);
  CALL(FAST.emit_int8(gate, values, count, multiplier, zero_point, result.got));
  expect_bytes(result);
}

CHECK(cell_dot_floats, 210) {
  size_t length = any_count(), rows = sweep(1, 3, 64);
  const float *a = whole_floats(rows * length, 50), *b = whole_floats(rows * length, 50);
  output result = float_output(rows);
  PLAIN.dot_floats(a, b, rows, length, result.wanted);
  CALL(FAST.dot_floats(a, b, rows, length, result.got));
  expect_floats(result, 0, 0);
}

CHECK(cell_dot_scaled, 210) {
  size_t length = any_count(), rows = sweep(1, 3, 64);
  const int8_t *a = random_bytes(rows * length);
  const float *b = whole_floats(rows * length, 50);
  output result = float_output(rows);
  PLAIN.dot_scaled(a, 0.3f, b, rows, length, result.wanted);
  CALL(FAST.dot_scaled(a, 0.3f, b, rows, length, result.got));
  expect_floats(result, 0, 0);
}

CHECK(cell_dot_int16, 210) {
  size_t length = any_count(), rows = sweep(1, 3, 64);
  const int16_t *a = random_bytes(2 * rows * length), *b = random_bytes(2 * rows * length);
  output result = new_output(4 * rows);
  PLAIN.dot_int16(a, b, rows, length, result.wanted);
  CALL(FAST.dot_int16(a, b, rows, length, result.got));
  expect_bytes(result);
}
