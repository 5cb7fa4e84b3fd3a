#include "harness.h"

/* Everything is a small whole number, so no sum is rounded. */
static tw_narrow_panel random_panel(tw_weight_format format, size_t width) {
  size_t blocks = pick(1, 3, 1), size = TW_WIDENING_GROUP * pick(1, 3, 64);
  tw_narrow_panel panel = {blocks * size, .block_size = size};
  if (format == TW_W16) {
    panel.weights = whole_float16s(panel.depth * width, 100);
    return panel;
  }
  panel.weights = random_bytes(panel.depth * width * tw_weight_bits(format) / 8);
  panel.scales = whole_floats(blocks * width, 3);
  if (one_in(2)) panel.zero_points = whole_floats(blocks * width, 8);
  return panel;
}

static float real_weight(tw_weight_format format, const tw_narrow_panel *panel, size_t width,
                         size_t column, size_t i) {
  if (format == TW_W16)
    return tw_float_from_half(((const uint16_t *)panel->weights)[i * width + column]);
  size_t bits = tw_weight_bits(format), block = i / panel->block_size * width + column;
  uint32_t word = ((const uint32_t *)panel->weights)[i * bits / 32 * width + column];
  int sign = 1 << (bits - 1),
      stored = ((int)(word >> i * bits % 32 & (2u * sign - 1)) ^ sign) - sign;
  return ((float)stored - (panel->zero_points ? panel->zero_points[block] : 0)) *
         panel->scales[block];
}

static void check_widen(const tw_kernels *k, tw_weight_format format) {
  size_t width = k->panel_width, columns = sweep(1, width, width);
  tw_narrow_panel panel = random_panel(format, width);
  size_t groups = panel.depth / TW_WIDENING_GROUP, skipped = pick(0, groups - 1, 0);
  size_t first = TW_WIDENING_GROUP * skipped, padded = tw_round_up(columns, k->lanes);
  size_t count = TW_WIDENING_GROUP * pick(1, groups - skipped, groups);
  output result = new_output(4 * count * padded);
  for (size_t i = 0; i < count * padded; i++)
    ((float *)result.wanted)[i] =
        real_weight(format, &panel, width, i % padded, first + i / padded);
  CALL(k->widening[format].widen(&panel, first, count, columns, result.got));
  expect_floats(result, 0, 0);
}

static void check_multiply(const tw_kernels *k, tw_weight_format format) {
  size_t width = k->panel_width;
  tw_gemm p = {.columns = sweep(1, width, width), .rows = pick(1, 3, 1)};
  tw_narrow_panel panel = random_panel(format, width);
  size_t stride = panel.depth + pick(0, 2, 0), output_stride = p.columns + pick(0, 2, 0);
  const float *input = p.input = whole_floats(extent(p.rows, stride, panel.depth), 20);
  const float *bias = p.bias = whole_floats(width, 100);
  output result = new_output(4 * extent(p.rows, output_stride, p.columns));
  p.input_stride = 4 * stride, p.output_stride = 4 * output_stride, p.output = result.got;
  random_limits(5000, &p.low, &p.high);
  for (size_t r = 0; r < p.rows; r++) {
    for (size_t c = 0; c < p.columns; c++) {
      float sum = bias[c];
      for (size_t i = 0; i < panel.depth; i++)
        sum += input[r * stride + i] * real_weight(format, &panel, width, c, i);
      ((float *)result.wanted)[r * output_stride + c] = TW_CLAMP(sum, p.low, p.high);
    }
  }
  CALL(k->widening[format].multiply(&panel, &p));
  expect_floats(result, 0, 0);
}

#define FORMAT(name, format) \
  CHECK(widen_##name, 128) { check_widen(k, format); } \
  CHECK(narrow_gemm_##name, 128) { check_multiply(k, format); }

FORMAT(w16, TW_W16)
FORMAT(w8, TW_W8)
FORMAT(w4, TW_W4)
