/* The three transforms mean something only together: they must give a 3x3 convolution. */
#include "harness.h"

static bool exists(const tw_winograd_tile *tile, size_t y, size_t x) {
  return tile->lines >> y & tile->pixels >> x & 1;
}

/* In floats from the image's start. */
static size_t place(const tw_winograd_tile *tile, size_t y, size_t x) {
  return ((size_t)tile->origin + y * tile->line_stride + x * tile->pixel_stride) / 4;
}

/* Makes a tile over an image of just the pixels that exist, and returns that image's size. */
static size_t make_tile(tw_winograd_tile *tile, size_t side, bool may_start_outside) {
  size_t first[2] = {0, 0}, count[2] = {side, side};
  for (int axis = 0; axis < 2; axis++) {
    if (!one_in(3)) continue;
    if (may_start_outside) first[axis] = pick(0, side - 1, 0);
    count[axis] = pick(1, side - first[axis], 0);
  }
  tile->lines = ((1u << count[0]) - 1) << first[0];
  tile->pixels = ((1u << count[1]) - 1) << first[1];
  tile->pixel_stride = 4 * (tile->channels + pick(0, 2, 0));
  tile->line_stride = tile->pixel_stride * (count[1] + pick(0, 2, 0));
  tile->origin = -(ptrdiff_t)(first[0] * tile->line_stride + first[1] * tile->pixel_stride);
  return extent(count[0], tile->line_stride,
                extent(count[1], tile->pixel_stride, 4 * tile->channels));
}

static void check_winograd(const tw_kernels *k, int size, size_t side) {
  const tw_winograd_kernels *transforms = &k->winograd[size];
  size_t channels = sweep(1, 2 * k->lanes + 1, 128), padded = tw_round_up(channels, k->lanes);
  size_t tap_step = padded + pick(0, 3, 0), point_step = padded + pick(0, 3, 0);
  size_t point_bytes = 4 * extent(side * side, point_step, padded);
  tw_winograd_tile in = {.channels = channels, .point_stride = 4 * point_step}, out = in;
  const float *image = random_floats(make_tile(&in, side, true) / 4, -1, 1);
  const float *taps = random_floats(extent(9, tap_step, padded), -1, 1);
  const float *bias = random_floats(padded, -1, 1);
  output result = new_output(make_tile(&out, side - 2, false));
  float low, high;
  random_limits(2, &low, &high);

  for (size_t i = 0; i < (side - 2) * (side - 2) * channels; i++) {
    size_t c = i % channels, x = i / channels % (side - 2), y = i / channels / (side - 2);
    if (!exists(&out, y, x)) continue;
    double sum = bias[c];
    for (size_t tap = 0; tap < 9; tap++) {
      if (!exists(&in, y + tap / 3, x + tap % 3)) continue;
      sum += (double)image[place(&in, y + tap / 3, x + tap % 3) + c] * taps[tap * tap_step + c];
    }
    ((float *)result.wanted)[place(&out, y, x) + c] = (float)TW_CLAMP(sum, low, high);
  }

  output filter = new_output(point_bytes), points = new_output(point_bytes);
  CALL(transforms->filter(padded, taps, 4 * tap_step, filter.got, 4 * point_step));
  CALL(transforms->input(&in, image, points.got));
  for (size_t at = 0; at < point_bytes / 4; at++) {
    if (at % point_step >= padded) continue;
    ((float *)filter.wanted)[at] = ((float *)filter.got)[at];
    ((float *)points.wanted)[at] = ((float *)points.got)[at] *= ((float *)filter.got)[at];
  }
  CALL(transforms->output(&out, points.got, bias, low, high, result.got));
  expect_bytes(filter), expect_bytes(points); /* for the gaps between points */
  expect_floats(result, side == 4 ? 2e-6 : 3e-5, 0);
}

CHECK(winograd_2x2, 500) { check_winograd(k, TW_WINOGRAD_2X2, 4); }
CHECK(winograd_4x4, 500) { check_winograd(k, TW_WINOGRAD_4X4, 6); }
