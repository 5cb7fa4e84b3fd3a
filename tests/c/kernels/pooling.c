#include "harness.h"

static const size_t sizes[TW_POOLED_TYPES] = {4, 1, 1, 2, 2};

static float read_element(tw_pooled_type type, const void *at) {
  if (type == TW_POOLED_FLOAT) return *(const float *)at;
  if (type == TW_POOLED_INT16) return *(const int16_t *)at;
  return type == TW_POOLED_INT8 ? *(const int8_t *)at : *(const uint8_t *)at;
}

/* All but the output. */
static tw_pool_windows random_windows(tw_pooled_type type, size_t most_planes, bool with_nan) {
  tw_pool_windows w = {.channels = sweep(1, 70, 64)};
  size_t pixel = w.channels * sizes[type];
  w.pixels = one_in(8) ? pick(1, 70, 1) : pick(1, 6, 56);
  w.planes = pick(1, most_planes, 1), w.rows = pick(1, 3, 3), w.columns = pick(1, 3, 3);
  w.input_pixel_stride = pixel * pick(1, 3, 2);
  w.row_stride = extent(w.pixels, w.input_pixel_stride, w.columns * pixel);
  w.plane_stride = w.rows * w.row_stride;
  size_t count = w.planes * w.plane_stride / sizes[type];
  if (type == TW_POOLED_FLOAT) {
    float *values = whole_floats(count, 5);
    for (size_t i = 0; with_nan && i < count; i++) values[i] = one_in(5) ? NAN : values[i];
    w.input = values;
    random_limits(4, &w.low, &w.high);
    return w;
  }
  int32_t span = 1 << 8 * sizes[type], lowest = type == TW_POOLED_UINT8 ? 0 : -span / 2;
  w.input = random_bytes(count * sizes[type]);
  w.low = (float)(lowest + (one_in(2) ? random_int(0, span / 2) : 0));
  w.high = (float)(lowest + span - 1 - (one_in(2) ? random_int(0, span / 4) : 0));
  return w;
}

/* For element `i` of the output. */
static float tap(const tw_pool_windows *w, tw_pooled_type type, size_t i, size_t row, size_t x) {
  size_t window = i / w->channels * w->input_pixel_stride + row * w->row_stride;
  size_t within = (x * w->channels + i % w->channels) * sizes[type];
  return read_element(type, (const char *)w->input + window + within);
}

static void check_pool(const tw_kernels *k, bool is_maximum) {
  tw_pooled_type type = (tw_pooled_type)sweep(0, TW_POOLED_TYPES - 1, TW_POOLED_INT8);
  bool on_halves = type == TW_POOLED_HALF;
  if (on_halves && (is_maximum || !k->takes_halves)) return;
  if (on_halves) type = TW_POOLED_FLOAT;
  tw_pool_windows w = random_windows(type, 2, is_maximum);
  if (is_maximum && one_in(20)) *(one_in(2) ? &w.rows : &w.columns) = 0;
  w.rounds_away = !is_maximum && sizes[type] == 1 && one_in(2);
  size_t taps = w.planes * w.rows * w.columns;
  output result = new_output(w.pixels * w.channels * sizes[type]);
  for (size_t i = 0; i < w.pixels * w.channels; i++) {
    float total = is_maximum ? -INFINITY : 0;
    for (size_t t = 0; t < taps; t++) {
      float value = tap(&w, type, i, t / w.columns, t % w.columns);
      total = is_maximum ? TW_MAX(value, total) : total + value;
    }
    if (!is_maximum)
      total =
          w.rounds_away ? (float)round((double)total / (double)taps) : total * (1 / (float)taps);
    total = TW_CLAMP(total, w.low, w.high);
    uint32_t bits = type == TW_POOLED_FLOAT ? tw_float_bits(total) : (uint32_t)lrintf(total);
    memcpy((char *)result.wanted + i * sizes[type], &bits, sizes[type]);
  }
  w.output = result.got;
  if (on_halves) {
    size_t count = w.planes * w.plane_stride / sizeof(float);
    uint16_t *halves = random_bytes(2 * count);
    for (size_t i = 0; i < count; i++) halves[i] = tw_half_from_float(((const float *)w.input)[i]);
    w.input = halves, type = TW_POOLED_HALF;
    w.input_pixel_stride /= 2, w.row_stride /= 2, w.plane_stride /= 2;
  }
  CALL((is_maximum ? k->pooling.maximum : k->pooling.average)[type](&w));
  expect_bytes(result);
}

CHECK(max_pool, (size_t)TW_POOLED_TYPES * 140) { check_pool(k, true); }
CHECK(average_pool, (size_t)TW_POOLED_TYPES * 140) { check_pool(k, false); }

CHECK(maximum_and_place, 140) {
  tw_pool_windows w = random_windows(TW_POOLED_FLOAT, 1, true);
  size_t count = w.pixels * w.channels;
  output maxima = new_output(4 * count), found = new_output(4 * count);
  tw_places places = {found.got, random_int(0, 9), random_int(3, 9)};
  for (size_t i = 0; i < count; i++) {
    float best = -INFINITY;
    size_t place = 0;
    for (size_t t = 0; t < w.rows * w.columns; t++) {
      float value = tap(&w, TW_POOLED_FLOAT, i, t % w.rows, t / w.rows);
      if (value > best) best = value, place = t % w.rows * (size_t)places.row_step + t / w.rows;
    }
    ((float *)maxima.wanted)[i] = TW_CLAMP(best, w.low, w.high);
    ((float *)found.wanted)[i] = (float)place + (float)places.first;
  }
  w.output = maxima.got;
  CALL(k->pooling.maximum_and_place(&w, &places));
  expect_bytes(maxima);
  expect_bytes(found);
}

CHECK(unpool, 140) {
  tw_unpooling u = {.channels = sweep(1, 70, 64)};
  u.pixels = pick(1, 4, 32), u.rows = pick(1, 3, 2), u.columns = pick(1, 3, 2);
  size_t count = u.pixels * u.channels, length = count * u.columns, area = u.rows * u.columns;
  float *places = random_floats(count, 0, (float)area - 0.01f);
  bool has_stray = one_in(4);
  if (has_stray) places[pick(0, count - 1, 0)] = (float[]){-0.5f, (float)area, NAN}[pick(0, 2, 0)];
  u.values = random_floats(count, -2, 2), u.places = places, u.row_stride = 4 * length;
  random_limits(2, &u.low, &u.high);
  output result = new_output(u.rows * u.row_stride), verdict = new_output(sizeof(bool));
  memset(result.wanted, 0, result.size);
  for (size_t i = 0; !has_stray && i < count; i++) {
    size_t y = (size_t)places[i] / u.columns;
    size_t x = i / u.channels * u.columns + (size_t)places[i] % u.columns;
    ((float *)result.wanted)[y * length + x * u.channels + i % u.channels] =
        TW_CLAMP(u.values[i], u.low, u.high);
  }
  u.output = result.got;
  *(bool *)verdict.wanted = !has_stray;
  CALL(*(bool *)verdict.got = k->pooling.unpool(&u));
  expect_bytes(verdict);
  if (!has_stray) expect_bytes(result);
}
