/* The transforms mean something only together: they must give a 3x3 convolution of each channel. */
#include "harness.h"

typedef struct layer {
  const tw_kernels *k;
  const tw_winograd_transforms *transforms;
  bool is_float;
  size_t side, tiles, channels;
  size_t operand_size, pixel_size; /* of a point, and of an element of an image */
  const void *lines[TW_WINOGRAD_LONGEST_SIDE];
  tw_winograd_bytes bytes;
  const void *taps;
  size_t row_bytes; /* of one tap or point */
} layer;

static double operand(const layer *l, const void *row, size_t i) {
  return l->is_float ? (double)((const float *)row)[i] : ((const int16_t *)row)[i];
}

static double convolve(const layer *l, size_t y, size_t x, size_t c) {
  double sum = 0;
  for (size_t tap = 0; tap < 9; tap++) {
    const void *line = l->lines[y + tap / 3];
    size_t i = (x + tap % 3) * l->channels + c;
    double value = l->is_float
                       ? operand(l, line, i)
                       : (int8_t)(((const uint8_t *)line)[i] ^ l->bytes.flip) - l->bytes.zero_point;
    sum += value * operand(l, (const char *)l->taps + tap * l->row_bytes, c);
  }
  return sum;
}

static const char *transform_filter(const layer *l) {
  size_t row = l->row_bytes, side = l->side;
  char *halfway = random_bytes(3 * side * row), *points = random_bytes(side * side * row);
  CALL(l->transforms->filter(3 * row, l->taps, 3 * row, halfway, 3 * row));
  for (size_t y = 0; y < side; y++) {
    char *to = memcpy(points + y * side * row, halfway + y * 3 * row, 3 * row);
    l->transforms->filter(row, to, row, to, row);
  }
  return points;
}

static const char *transform_input(const layer *l, size_t elements) {
  size_t vector = 4 * l->k->lanes, pixel = l->channels * l->operand_size;
  size_t line = elements * l->operand_size, stride = line + vector;
  tw_winograd_strip strip = {l->tiles,     l->channels, l->tiles * l->row_bytes,
                             l->row_bytes, stride,      pixel};
  char *lines = random_bytes(extent(l->side + (l->is_float ? TW_WINOGRAD_ENERGY_LINES : 0), stride,
                                    line - pixel + l->row_bytes));
  char *points = random_bytes(l->side * l->side * strip.point_stride);
  CALL(l->transforms->down(l->lines, elements, l->bytes, lines, stride));
  CALL(l->transforms->across(&strip, lines, points));
  return points;
}

static void *multiply(const layer *l, const char *inputs, const char *weights, size_t padded) {
  size_t rows = l->side * l->side * l->tiles;
  void *sums = random_floats(rows * padded, -1, 1);
  for (size_t i = 0; i < rows * l->channels; i++) {
    size_t row = i / l->channels, c = i % l->channels;
    double product = operand(l, inputs + row * l->row_bytes, c) *
                     operand(l, weights + row / l->tiles * l->row_bytes, c);
    if (l->is_float) {
      ((float *)sums)[row * padded + c] = (float)product;
    } else {
      ((int32_t *)sums)[row * padded + c] = (int32_t)product;
    }
  }
  return sums;
}

static void check_output(const layer *l, void *sums, size_t padded) {
  size_t n = l->side - 2, size = l->pixel_size;
  tw_winograd_result r = {.lines = pick(1, n, n),
                          .pixels = (l->tiles - 1) * n + pick(1, n, n),
                          .scales = random_floats(padded, 0.001f, 0.01f),
                          .range = random_byte_range()};
  r.bias = l->is_float ? (void *)random_floats(padded, -1, 1) : random_ints(padded, -9999, 9999);
  random_limits(2, &r.low, &r.high);
  tw_winograd_strip strip = {l->tiles, l->channels, 4 * (l->tiles * padded), 4 * padded,
                             .pixel_stride = size * (l->channels + pick(0, 2, 0))};
  strip.line_stride = strip.pixel_stride * (r.pixels + pick(0, 2, 0));
  output result = new_output(
      extent(r.lines, strip.line_stride, extent(r.pixels, strip.pixel_stride, size * l->channels)));
  for (size_t i = 0; i < r.lines * r.pixels * l->channels; i++) {
    size_t c = i % l->channels, x = i / l->channels % r.pixels, y = i / l->channels / r.pixels;
    void *to = (char *)result.wanted + y * strip.line_stride + x * strip.pixel_stride + c * size;
    double sum = convolve(l, y, x, c);
    if (l->is_float) {
      *(float *)to = (float)TW_CLAMP(sum + ((const float *)r.bias)[c], r.low, r.high);
    } else {
      *(uint8_t *)to = to_byte((float)(sum + ((const int32_t *)r.bias)[c]) * r.scales[c], r.range);
    }
  }
  CALL(l->transforms->output(&strip, sums, &r, result.got));
  if (is_timing()) return; /* the second call found its points spoilt */
  l->is_float ? expect_floats(result, n == 2 ? 2e-6 : 3e-5, 0) : expect_bytes(result);
}

static void check_winograd(const tw_kernels *k, int size, bool is_float) {
  layer l = {k,
             is_float ? &k->winograd[size].floats : &k->winograd[size].integers,
             is_float,
             tw_winograd_outputs(size) + 2,
             .operand_size = is_float ? 4 : 2,
             .pixel_size = is_float ? 4 : 1};
  l.channels = sweep(1, 4 * k->lanes + 1, 32);
  l.tiles = sweep(1, 3, 3);
  l.row_bytes = tw_round_up(l.channels * l.operand_size, 4 * k->lanes);
  l.bytes = (tw_winograd_bytes){one_in(2) ? 128 : 0, (int8_t)random_int(-128, 127)};
  size_t elements = (l.tiles * (l.side - 2) + 2) * l.channels, taps = 9 * l.row_bytes;
  for (size_t y = 0; y < l.side; y++) {
    l.lines[y] = is_float ? random_floats(elements, -1, 1) : random_bytes(elements);
  }
  int16_t *weights = (void *)random_floats(taps / 4, -1, 1);
  for (size_t i = 0; !is_float && i < taps / 2; i++) weights[i] = (int16_t)random_int(-227, 227);
  l.taps = weights;
  const char *filter = transform_filter(&l), *inputs = transform_input(&l, elements);
  size_t padded = tw_round_up(l.channels, k->lanes);
  check_output(&l, multiply(&l, inputs, filter, padded), padded);
}

CHECK(winograd_floats_2x2, 400) { check_winograd(k, TW_WINOGRAD_2X2, true); }
CHECK(winograd_floats_4x4, 400) { check_winograd(k, TW_WINOGRAD_4X4, true); }
CHECK(winograd_integers_2x2, 400) { check_winograd(k, TW_WINOGRAD_2X2, false); }
CHECK(winograd_integers_4x4, 400) { check_winograd(k, TW_WINOGRAD_4X4, false); }

CHECK(energy, 300) {
  size_t count = sweep(1, 9 * k->lanes, 256);
  const float *values = whole_floats(count, 20),
              *weights = one_in(2) ? whole_floats(count, 4) : NULL;
  output result = new_output(sizeof(float));
  float sum = 0;
  for (size_t i = 0; i < count; i++) sum += values[i] * values[i] * (weights ? weights[i] : 1);
  *(float *)result.wanted = sum;
  CALL(*(float *)result.got = k->energy(values, weights, count));
  expect_floats(result, 0, 0);
}
