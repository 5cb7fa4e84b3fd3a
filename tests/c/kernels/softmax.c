#include "harness.h"

CHECK(softmax_floats, 400) {
  size_t count = one_in(8) ? 2 : sweep(1, 100, 128), rows = pick(1, 20, 48);
  float *input = random_floats(rows * count, -8, 8);
  if (one_in(3)) input[random_int(0, (int32_t)(rows * count) - 1)] = one_in(2) ? NAN : -INFINITY;
  output result = new_output(rows * count * sizeof(float));
  tw_softmax s = {rows, count, input, result.got, .beta = random_float(0.1f, 2)};
  for (size_t first = 0; first < rows * count; first += count) {
    double sum = 0;
    for (size_t i = first; i < first + count; i++) sum += exp((double)input[i] * s.beta);
    for (size_t i = first; i < first + count; i++) {
      ((float *)result.wanted)[i] = (float)(exp((double)input[i] * s.beta) / sum);
    }
  }
  CALL(k->softmax.floats(&s));
  expect_floats(result, 0, 1e-5);
}

static void check_bytes(const tw_kernels *k, size_t count, float lsbs) {
  size_t rows = pick(1, 4, 1);
  const uint8_t *input = random_bytes(rows * count);
  output result = new_output(rows * count);
  tw_softmax s = {rows, count, input, result.got, .lsbs = lsbs, .range = random_byte_range()};
  s.weights = (const uint32_t *)random_ints(256, 1, 1 << 24);
  int flip = s.range.flip ^ 0x80;
  for (size_t first = 0; first < rows * count; first += count) {
    int peak = 0;
    int64_t sum = 0;
    for (size_t i = first; i < first + count; i++) peak = TW_MAX(peak, input[i] ^ flip);
    for (size_t i = first; i < first + count; i++) sum += s.weights[peak - (input[i] ^ flip)];
    for (size_t i = first; i < first + count; i++) {
      float weight = (float)s.weights[peak - (input[i] ^ flip)];
      ((uint8_t *)result.wanted)[i] = to_byte(weight * (s.lsbs / (float)sum), s.range);
    }
  }
  CALL(k->softmax.bytes(&s));
  expect_bytes(result);
}

CHECK(softmax_bytes, 300) { check_bytes(k, sweep(1, 150, 1001), 256); }

/* Around multiples of the weights that the kernel keeps, with lsbs that tell small shares apart.
 */
CHECK(softmax_long_bytes, 60) {
  check_bytes(k, 2048 * pick(1, 3, 2) + pick(0, 4, 2) - 2 + 50 * pick(0, 1, 0), 2e5f);
}

CHECK(softmax_logarithms, 140) {
  tw_softmax s = {.count = sweep(1, 70, 1024), .rows = pick(1, 3, 8)};
  const float *values = s.input = random_floats(s.rows * s.count, -20, 20);
  output result = new_output(4 * s.rows * s.count);
  for (size_t start = 0; start < s.rows * s.count; start += s.count) {
    double sum = 0;
    for (size_t i = start; i < start + s.count; i++) sum += exp((double)values[i]);
    for (size_t i = start; i < start + s.count; i++)
      ((float *)result.wanted)[i] = (float)(values[i] - log(sum));
  }
  s.output = result.got;
  CALL(k->softmax.logarithms(&s));
  expect_floats(result, 2e-6, 2e-7);
}

/* A result within a thousandth of a tie may round either way. */
CHECK(softmax_byte_logarithms, 200) {
  tw_softmax s = {.count = sweep(1, 200, 1024), .rows = pick(1, 40, 8), .lsbs = 16};
  s.beta = random_float(0.01f, 0.2f), s.reach = one_in(2) ? 255 : random_int(0, 255);
  s.range = (tw_byte_range){INT8_MAX, INT8_MIN, INT8_MAX, one_in(2) ? 0x80 : 0};
  int32_t *weights = random_ints(256, 0, 1 << 19), flip = s.range.flip ^ 0x80;
  weights[0] = 1 << 19, s.weights = (const uint32_t *)weights;
  const uint8_t *input = s.input = random_bytes(s.rows * s.count);
  output result = new_output(s.rows * s.count);
  s.output = result.got;
  CALL(k->softmax.byte_logarithms(&s));
  for (size_t first = 0; first < result.size; first += s.count) {
    int peak = 0;
    double sum = 0;
    for (size_t i = first; i < first + s.count; i++) peak = TW_MAX(peak, input[i] ^ flip);
    for (size_t i = first; i < first + s.count; i++) sum += weights[peak - (input[i] ^ flip)];
    for (size_t i = first; i < first + s.count; i++) {
      int distance = peak - (input[i] ^ flip);
      double lsbs =
          distance > s.reach ? -999 : -16 * (distance * (double)s.beta + log(sum / weights[0]));
      uint8_t got = ((uint8_t *)result.got)[i], above = to_byte((float)(lsbs + 1e-3), s.range);
      ((uint8_t *)result.wanted)[i] = got == above ? got : to_byte((float)(lsbs - 1e-3), s.range);
    }
  }
  expect_bytes(result);
}
