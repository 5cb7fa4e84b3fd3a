/* The three loops mean something only together: they must give the GEMM of the real numbers. */
#include "harness.h"

/* Scales are 1, 2 or 4 and everything else is whole, so no sum is rounded. */
static tw_i4_matrix random_matrix(size_t padded_columns) {
  tw_i4_matrix m = {pick(1, 3, 16), TW_I4_GROUP * pick(1, 3, 2), pick(0, 1, 1),
                    .totals = random_bytes(4 * padded_columns)};
  size_t count = m.blocks * padded_columns;
  m.words = random_bytes(count * m.block_size / 2);
  m.scales = random_bytes(count * (m.has_half_scales ? 2 : 4));
  m.shifts = one_in(3) ? whole_floats(count, 8) : NULL;
  for (size_t i = 0; i < count; i++) {
    if (m.has_half_scales) {
      ((uint16_t *)m.scales)[i] = (uint16_t)(random_int(15, 17) << 10);
    } else {
      ((float *)m.scales)[i] = (float)(1 << random_int(0, 2));
    }
  }
  return m;
}

static double real_weight(const tw_i4_matrix *m, size_t width, size_t column, size_t i) {
  size_t down = column / width * m->blocks * m->block_size + i;
  size_t block = down / m->block_size * width + column % width;
  int stored = (int)((m->words[down / 8 * width + column % width] >> i % 8 * 4 & 15) ^ 8) - 8;
  double scale = m->has_half_scales ? tw_float_from_half(((uint16_t *)m->scales)[block])
                                    : ((float *)m->scales)[block];
  return stored * scale - (m->shifts ? m->shifts[block] : 0);
}

CHECK(gemm_i4, 300) {
  size_t width = k->panel_width, rows = sweep(1, 25, 24), columns = pick(1, 2 * width + 1, 64);
  size_t panels = tw_divide_up(columns, width), padded = tw_round_up(columns, k->lanes);
  tw_gemm_i4 p = {random_matrix(panels * width), rows, width * pick(0, panels - 1, 0),
                  .end_column = columns};
  size_t row_bytes = tw_i4_row_bytes(&p.matrix), depth = p.matrix.blocks * p.matrix.block_size;
  p.input_stride = row_bytes + pick(0, 5, 0);
  p.output_stride = 4 * (columns + pick(0, 2, 0));
  p.column_scales = random_floats(padded, 1e-4f, 2e-4f);
  p.bias = random_floats(padded, -1, 1);
  random_limits(2, &p.low, &p.high);
  int8_t *input = random_bytes(extent(rows, p.input_stride, row_bytes));
  output result = new_output(extent(rows, p.output_stride, 4 * columns));
  p.input = input, p.output = result.got;
  if (pick(0, 3, 1)) p.unpacked = random_bytes(tw_i4_unpacked_bytes(&p.matrix, width));

  for (size_t r = 0; r < rows; r++) {
    int8_t *row = input + r * p.input_stride;
    tw_row_quantization own = {random_float(0.5f, 1), random_int(-128, 127)};
    memcpy(row + row_bytes - sizeof own, &own, sizeof own);
    k->gemm_i4.sum_blocks(&p.matrix, row);
    for (size_t c = p.first_column; c < columns; c++) {
      double sum = 0;
      for (size_t i = 0; i < depth; i++)
        sum += (row[i] - own.zero_point) * real_weight(&p.matrix, width, c, i);
      sum = sum * own.scale * p.column_scales[c] + p.bias[c];
      ((float *)result.wanted)[r * p.output_stride / 4 + c] = (float)TW_CLAMP(sum, p.low, p.high);
    }
  }
  for (size_t panel = 0; panel < panels; panel++) k->gemm_i4.arrange(&p.matrix, panel);
  CALL(k->gemm_i4.multiply(&p));
  expect_floats(result, 1e-6, 1e-6);
}
