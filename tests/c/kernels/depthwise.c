#include "harness.h"

static int32_t weight_of(tw_operands kind, const void *unit, size_t row) {
  if (kind == TW_F32) return (int32_t)((const float *)unit)[0];
  if (kind == TW_F16X2) return (int32_t)tw_float_from_half(*(const uint16_t *)unit);
  return kind == TW_I8X4 ? ((const int8_t *)unit)[row] : ((const int16_t *)unit)[row];
}

static int32_t input_of(const tw_depthwise *d, tw_operands kind, size_t row, ptrdiff_t pixel,
                        size_t channel) {
  if (pixel < 0 || pixel >= (ptrdiff_t)d->input_width) return tw_activation_byte(kind, d->padding);
  const uint8_t *at = (const uint8_t *)d->lines[row] + (size_t)pixel * d->input_pixel_stride;
  if (kind == TW_I16) return ((const int16_t *)at)[channel];
  if (kind == TW_F32) return (int32_t)((const float *)at)[channel];
  if (kind == TW_F16X2) return (int32_t)tw_float_from_half(((const uint16_t *)at)[channel]);
  return tw_activation_byte(kind, at[channel] ^ d->flip);
}

/* `weights` is the channel's lane of its first vector, and `at` its place in the other arrays. */
static void work_out_channel(const tw_depthwise *d, tw_operands kind, size_t lanes, size_t channel,
                             size_t at, const int32_t *weights, uint8_t *wanted) {
  size_t unit_rows = tw_depthwise_unit_rows(kind);
  for (size_t x = 0; x < d->output_width; x++, wanted += d->output_pixel_stride) {
    int32_t sum = 0;
    for (size_t row = 0; row < d->units * unit_rows; row++) {
      for (size_t t = 0; t < d->filter_width; t++) {
        ptrdiff_t pixel = d->first_pixel + (ptrdiff_t)(x * d->stride + t * d->dilation);
        const int32_t *unit = weights + (row / unit_rows * d->filter_width + t) * lanes;
        sum += input_of(d, kind, row, pixel, channel) * weight_of(kind, unit, row % unit_rows);
      }
    }
    if (tw_operands_are_real(kind)) {
      float value = (float)sum + ((const float *)d->bias)[channel];
      ((float *)wanted)[channel] = TW_CLAMP(value, d->low, d->high);
    } else if (kind == TW_I16) {
      float value = (float)sum * d->scales[channel] + ((const float *)d->bias)[channel];
      ((int16_t *)wanted)[channel] = (int16_t)nearbyintf(TW_CLAMP(value, d->low, d->high));
    } else if (!d->scales) {
      sum += ((const int32_t *)d->bias)[at];
      wanted[channel] = requantized_byte(sum, d->multipliers, at, d->range);
    } else {
      sum += ((const int32_t *)d->bias)[at];
      wanted[channel] = to_byte((float)sum * d->scales[at], d->range);
    }
  }
}

static void work_out_line(const tw_depthwise *d, tw_operands kind, size_t lanes,
                          const int32_t *weights, uint8_t *wanted) {
  for (size_t c = 0; c < d->channels; c++) {
    size_t vector = c / lanes, lane = c - TW_MIN(vector * lanes, d->channels - lanes);
    const int32_t *own = weights + vector * d->units * d->filter_width * lanes + lane;
    work_out_channel(d, kind, lanes, c, c, own, wanted);
  }
}

/* Where the last vector overlaps the one before, both hold the same weights. */
static const int32_t *make_weights(const tw_depthwise *d, tw_operands kind, size_t lanes) {
  size_t taps = d->units * d->filter_width, vectors = tw_divide_up(d->channels, lanes);
  size_t count = vectors * taps * lanes, overlap = vectors * lanes - d->channels;
  uint8_t *units = kind == TW_F32 ? (void *)whole_floats(count, 20) : random_bytes(4 * count);
  for (size_t i = 0; kind == TW_I16X2 && i < 2 * count; i++) ((int16_t *)units)[i] %= 256;
  for (size_t i = 0; i < count; i++) {
    if (kind == TW_I16) ((uint32_t *)units)[i] = (uint16_t)random_int(-128, 127);
    if (kind == TW_I8_WIDENED) ((uint32_t *)units)[i] = (uint16_t)random_int(-255, 255);
    if (kind == TW_F16X2) ((uint32_t *)units)[i] = tw_half_from_float((float)random_int(-9, 9));
  }
  for (size_t i = 0; kind == TW_I8X4 && i < count; i++) units[4 * i + 3] = 0;
  for (size_t tap = 0; overlap && tap < taps; tap++) {
    uint8_t *last = units + 4 * ((vectors - 1) * taps + tap) * lanes;
    memcpy(last, last - 4 * (taps * lanes - (lanes - overlap)), 4 * overlap);
  }
  return (const int32_t *)units;
}

static void check_depthwise(const tw_kernels *k, tw_operands kind) {
  if (!k->depthwise[kind]) return;
  size_t element = tw_depthwise_input_size(kind), lanes = k->lanes;
  bool in_fixed_point = element == 1 && one_in(3);
  size_t output_element = kind == TW_F16X2 ? 4 : element;
  size_t unit_rows = tw_depthwise_unit_rows(kind);
  tw_depthwise d = {0};
  tw_column_multipliers multipliers;
  d.filter_width = sweep(1, 8, 3);
  d.stride = sweep(1, 3, 1);
  d.output_width = sweep(1, 26, 56);
  d.dilation = one_in(5) ? pick(2, 4, 1) : 1;
  d.channels = pick(lanes, TW_MAX(2 * lanes, 20) + 1, 96);
  d.units = pick(1, 3, tw_divide_up(3, unit_rows));
  d.first_pixel = 2 - (ptrdiff_t)pick(0, one_in(8) ? 40 : 6, 3);
  ptrdiff_t reach =
      (ptrdiff_t)((d.output_width - 1) * d.stride + (d.filter_width - 1) * d.dilation);
  ptrdiff_t width = d.first_pixel + reach + 2 - (ptrdiff_t)pick(0, one_in(8) ? 40 : 4, 2);
  d.input_width = (size_t)TW_MAX(width, 1);
  d.input_pixel_stride = element * (d.channels + pick(0, 2, 0));
  d.output_pixel_stride = output_element * (d.channels + pick(0, 2, 0));

  const void **lines = random_bytes(d.units * unit_rows * sizeof *lines);
  size_t line_size = extent(d.input_width, d.input_pixel_stride, element * d.channels);
  for (size_t i = 0; i < d.units * unit_rows; i++) {
    lines[i] = kind == TW_F32     ? (void *)whole_floats(line_size / 4, 20)
               : kind == TW_F16X2 ? whole_float16s(line_size / 2, 9)
                                  : random_bytes(line_size);
  }
  d.lines = lines;
  const int32_t *weights = d.weights = make_weights(&d, kind, lanes);
  if (tw_operands_are_real(kind)) {
    d.bias = whole_floats(d.channels, 100);
    random_limits(500, &d.low, &d.high);
  } else if (kind == TW_I16) {
    d.bias = random_floats(d.channels, -1000, 1000);
    d.scales = random_floats(d.channels, 2e-4f, 4e-3f);
    d.low = one_in(2) ? 0 : INT16_MIN, d.high = INT16_MAX;
  } else {
    d.bias = random_ints(d.channels, -10000, 10000);
    if (!in_fixed_point) d.scales = random_floats(d.channels, 2e-4f, 4e-3f);
    multipliers = random_multipliers(d.channels), d.multipliers = &multipliers;
    d.range = random_byte_range();
    d.flip = one_in(2) || (kind == TW_I8X4 && TW_I8X4_OFFSET != 0) ? 0 : 0x80;
    d.padding = (uint8_t)random_int(0, 255);
  }
  output result =
      new_output(extent(d.output_width, d.output_pixel_stride, output_element * d.channels));
  d.output = result.got;

  work_out_line(&d, kind, lanes, weights, result.wanted);
  CALL(k->depthwise[kind](&d));
  tw_operands_are_real(kind) ? expect_floats(result, 0, 0) : expect_bytes(result);
}

CHECK(depthwise_floats, 624) { check_depthwise(k, TW_F32); }
CHECK(depthwise_float16s, 624) { check_depthwise(k, TW_F16X2); }
CHECK(depthwise_widened, 624) { check_depthwise(k, TW_I8_WIDENED); }
CHECK(depthwise_singles, 624) { check_depthwise(k, TW_I16); }
CHECK(depthwise_i16x2, 624) { check_depthwise(k, TW_I16X2); }
CHECK(depthwise_i8x4, 624) { check_depthwise(k, TW_I8X4); }

CHECK(depthwise_pair, 300) {
  if (!k->depthwise_pair) return;
  size_t lanes = k->lanes;
  tw_depthwise d = {.units = 3, .filter_width = 3, .stride = 1, .dilation = 1};
  d.output_width = sweep(1, 10, 56), d.channels = pick(lanes, 3 * lanes, 96);
  d.first_pixel = 2 - (ptrdiff_t)pick(0, 8, 3);
  ptrdiff_t end = d.first_pixel + (ptrdiff_t)d.output_width + 3 - (ptrdiff_t)pick(0, 6, 2);
  d.input_width = (size_t)TW_MAX(end, 1);
  d.input_pixel_stride = 4 * (d.channels + pick(0, 2, 0));
  d.output_pixel_stride = 4 * (d.channels + pick(0, 2, 0));
  const void *lines[4];
  for (size_t i = 0; i < 4; i++)
    lines[i] = whole_floats(extent(d.input_width, d.input_pixel_stride / 4, d.channels), 20);
  const int32_t *weights = d.weights = make_weights(&d, TW_F32, lanes);
  d.bias = whole_floats(d.channels, 100);
  random_limits(500, &d.low, &d.high);
  output result = new_output(extent(2 * d.output_width, d.output_pixel_stride, 4 * d.channels));
  for (size_t line = 0; line < 2; line++) {
    d.lines = lines + line;
    work_out_line(&d, TW_F32, lanes, weights,
                  (uint8_t *)result.wanted + line * d.output_width * d.output_pixel_stride);
  }
  d.lines = lines, d.output = result.got;
  CALL(k->depthwise_pair(&d));
  expect_floats(result, 0, 0);
}

CHECK(depthwise_wide, 400) {
  if (!k->depthwise_wide) return;
  size_t lanes = k->lanes, size = 3 + 2 * sweep(0, 1, 0), first = one_in(2) ? pick(1, 9, 0) : 0;
  tw_depthwise d = {.units = tw_divide_up(size, 3), .filter_width = size, .dilation = 1};
  d.stride = sweep(1, 2, 1), d.output_width = sweep(1, 10, 56);
  d.channels = first + pick(4 * lanes, 9 * lanes, 128);
  d.first_pixel = 2 - (ptrdiff_t)pick(0, 8, 3);
  ptrdiff_t end = d.first_pixel + (ptrdiff_t)((d.output_width - 1) * d.stride + size);
  end -= (ptrdiff_t)pick(0, 6, 2) - 1;
  d.input_width = (size_t)TW_MAX(end, 1);
  d.input_pixel_stride = d.channels + pick(0, 2, 0);
  d.output_pixel_stride = d.channels + pick(0, 2, 0);
  const void *lines[6];
  for (size_t i = 0; i < 6; i++)
    lines[i] = random_bytes(extent(d.input_width, d.input_pixel_stride, d.channels));
  size_t positions = tw_round_up(d.channels - first, 4 * lanes), taps = d.units * size;
  int32_t *weights = random_bytes(4 * positions * taps);
  for (size_t i = 0; i < positions * taps; i++)
    weights[i] &= i / lanes % taps < size ? 0xffffff : 0xffff;
  tw_column_multipliers multipliers = random_multipliers(positions);
  d.lines = lines, d.weights = weights, d.multipliers = &multipliers;
  d.bias = random_ints(positions, -10000, 10000);
  if (!one_in(3)) d.scales = random_floats(positions, 2e-4f, 4e-3f);
  d.range = random_byte_range();
  d.flip = one_in(2) || TW_I8X4_OFFSET != 0 ? 0 : 0x80;
  d.padding = one_in(2) ? 0 : (uint8_t)random_int(1, 255);
  output result = new_output(extent(d.output_width, d.output_pixel_stride, d.channels));
  d.output = result.got;
  /* Where the last load overlaps the one before, its results are the ones that stay. */
  for (size_t at = 0; at < positions; at++) {
    work_out_channel(&d, TW_I8X4, lanes, tw_wide_depthwise_channel(lanes, first, d.channels, at),
                     at, weights + at / lanes * taps * lanes + at % lanes, result.wanted);
  }
  CALL(k->depthwise_wide(&d, first));
  expect_bytes(result);
}
