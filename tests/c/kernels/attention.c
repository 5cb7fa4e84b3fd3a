#include "harness.h"

/* `right` has consecutive rows, or with `is_inner` consecutive columns. */
static void check_product(const tw_kernels *k, bool is_inner) {
  size_t rows = sweep(1, 13, 96), columns = pick(1, 140, 64), depth = pick(1, 70, 64);
  bool is_turned = !is_inner && one_in(2);
  tw_strided_gemm g = {rows,
                       columns,
                       depth,
                       whole_floats(rows * depth, 9),
                       is_turned ? 1 : (ptrdiff_t)depth,
                       is_turned ? (ptrdiff_t)rows : 1,
                       whole_floats(depth * columns, 9),
                       (ptrdiff_t)(is_inner ? depth : columns),
                       .output_stride = columns,
                       .accumulates = one_in(2)};
  if (!is_inner && one_in(2)) g.carry = whole_floats(columns, 3);
  output result = new_output(rows * columns * sizeof(float));
  float *wanted = result.wanted;
  g.output = memcpy(result.got, whole_floats(rows * columns, 99), result.size);
  for (size_t r = 0; r < rows; r++) {
    for (size_t c = 0; c < columns; c++) {
      float sum = g.accumulates ? g.output[r * columns + c] * (g.carry ? g.carry[c] : 1) : 0;
      for (size_t d = 0; d < depth; d++) {
        sum += g.left[r * (size_t)g.left_row_stride + d * (size_t)g.left_depth_stride] *
               g.right[is_inner ? c * depth + d : d * columns + c];
      }
      wanted[r * columns + c] = sum;
    }
  }
  CALL((is_inner ? k->attention.inner_products : k->attention.outer_products)(&g));
  expect_floats(result, 0, 0);
}

CHECK(attention_outer_products, 130) { check_product(k, false); }
CHECK(attention_inner_products, 130) { check_product(k, true); }

static int16_t *random_pairs(size_t count) {
  int16_t *pairs = random_bytes(4 * count);
  for (size_t i = 0; i < 2 * count; i++) pairs[i] /= 16;
  return pairs;
}

CHECK(attention_outer_products_i16, 130) {
  size_t rows = sweep(1, 13, 96), columns = k->lanes * pick(1, 9, 4), depth = pick(1, 48, 32);
  const int16_t *left = random_pairs(rows * depth), *right = random_pairs(depth * columns);
  output result = new_output(rows * columns * sizeof(float));
  tw_strided_gemm g = {rows,
                       columns,
                       depth,
                       (const float *)left,
                       1,
                       (ptrdiff_t)rows,
                       (const float *)right,
                       (ptrdiff_t)columns,
                       result.got,
                       columns,
                       .row_scales = random_floats(rows, 0.5f, 2),
                       random_floats(columns, 0.5f, 2)};
  for (size_t i = 0; i < rows * columns; i++) {
    size_t r = i / columns, c = i % columns;
    double sum = 0;
    for (size_t d = 0; d < 2 * depth; d++) {
      size_t pair = d / 2;
      sum += left[2 * (pair * rows + r) + d % 2] * right[2 * (pair * columns + c) + d % 2];
    }
    ((float *)result.wanted)[i] = (float)(sum * g.row_scales[r] * g.column_scales[c]);
  }
  CALL(k->attention.outer_products_i16(&g));
  expect_floats(result, 0, 1e-6);
}

static float paired(const void *pairs, size_t columns, size_t row, size_t column) {
  int16_t value;
  memcpy(&value, (const char *)pairs + 4 * (row / 2 * columns + column) + 2 * (row % 2), 2);
  return value;
}

CHECK(attention_narrow_columns, 140) {
  size_t columns = sweep(1, 70, 96), rows = pick(1, 40, 64), even_rows = rows + rows % 2;
  float size = one_in(4) ? 1e25f : one_in(4) ? 1e-25f : 1;
  tw_narrowing n = {rows,
                    columns,
                    random_floats(rows * columns, -size, size),
                    (ptrdiff_t)columns,
                    30000,
                    random_bytes(2 * even_rows * columns),
                    columns,
                    random_floats(columns, 0, 1)};
  CALL(k->attention.narrow_columns(&n));
  output integers = new_output(4 * even_rows * columns), scales = new_output(4 * columns);
  for (size_t c = 0; c < columns; c++) {
    double squares = 0;
    for (size_t r = 0; r < rows; r++) squares += pow(n.input[r * columns + c], 2);
    double scale = sqrt(squares) / n.norm;
    ((float *)scales.wanted)[c] = (float)scale, ((float *)scales.got)[c] = n.scales[c];
    for (size_t r = 0, i = c; r < even_rows; r++, i += columns) {
      ((float *)integers.wanted)[i] = r < rows ? (float)(n.input[i] / scale) : 0;
      ((float *)integers.got)[i] = paired(n.output, columns, r, c);
    }
  }
  expect_floats(scales, 0, 1e-6);
  expect_floats(integers, 0.52, 0);
}

/* The weights, and after them a row each of peaks, totals and carries. */
static void check_softmax(const tw_kernels *k, bool in_pairs) {
  size_t rows = sweep(1, 40, 96), columns = k->lanes * pick(1, 3, 4), count = rows * columns;
  output result = new_output(4 * (count + 3 * columns));
  float *got = result.got, *wanted = result.wanted;
  memcpy(got, random_floats(count + 2 * columns, 1, 9), 4 * (count + 2 * columns));
  if (one_in(2)) got[random_int(0, (int32_t)(count + columns) - 1)] = -INFINITY;
  tw_online_softmax s = {rows,
                         columns,
                         got,
                         random_float(0.1f, 2),
                         got + count,
                         got + count + columns,
                         got + count + 2 * columns,
                         random_floats(columns, 0, 1)};
  for (size_t c = 0; c < columns; c++) {
    double peak = s.peaks[c], total = 0;
    for (size_t i = c; i < count; i += columns) peak = fmax(peak, got[i]);
    for (size_t i = c; i < count; i += columns)
      total += wanted[i] = (float)exp(s.beta * (got[i] - peak));
    double carry = exp(s.beta * (s.peaks[c] - peak));
    wanted[count + c] = (float)peak;
    wanted[count + columns + c] = (float)(s.totals[c] * carry + total);
    wanted[count + 2 * columns + c] = (float)carry;
  }
  CALL((in_pairs ? k->attention.weigh_i16 : k->attention.weigh)(&s));
  const void *pairs = memcpy(random_bytes(4 * count), got, 4 * count);
  for (size_t c = 0; in_pairs && c < columns; c++) {
    for (size_t i = c; i < count; i += columns) {
      got[i] = paired(pairs, columns, i / columns, c) * s.scales[c];
    }
  }
  expect_floats(result, in_pairs ? 0.51 / TW_I16_WEIGHT_LIMIT : 0, in_pairs ? 2e-5 : 5e-6);
}

CHECK(attention_weigh, 80) { check_softmax(k, false); }
CHECK(attention_weigh_i16, 80) { check_softmax(k, true); }

CHECK(attention_survey, 300) {
  size_t count = sweep(1, 150, 1024), edge = pick(0, count, 500);
  bool is_additive = one_in(2), seen = one_in(2);
  float *mask = random_floats(count, 0, 0);
  uint8_t *conditions = random_bytes(count);
  output result = new_output(tw_divide_up(count, TW_MASK_GRANULE));
  uint8_t *wanted = memset(result.wanted, 0, result.size);
  for (size_t i = 0; i < count; i++) {
    bool is_seen = (i < edge) != one_in(100), is_biased = is_additive && one_in(100);
    mask[i] = is_seen ? (float)is_biased : one_in(2) ? -1e30f : -INFINITY;
    conditions[i] = is_seen == seen ? conditions[i] | 1 << random_int(0, 7) : 0;
    wanted[i / TW_MASK_GRANULE] |=
        (is_seen ? TW_SOME_KEY_IS_SEEN : 0) | (!is_seen || is_biased ? TW_SOME_SCORE_CHANGES : 0);
  }
  if (is_additive) {
    CALL(k->attention.survey_floats(mask, count, -1e20f, result.got));
  } else {
    CALL(k->attention.survey_conditions(conditions, count, seen, result.got));
  }
  expect_bytes(result);
}
