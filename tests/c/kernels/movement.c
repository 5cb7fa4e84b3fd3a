#include "harness.h"

/* Every short size, and now and then a long one. */
static size_t row_size(void) {
  size_t size = sweep(1, 200, 48);
  return one_in(10) ? size + 1950 : size;
}

CHECK(copy_rows, 400) {
  size_t size = row_size(), rows = pick(1, 9, 256);
  size_t from_stride = pick(0, size + 3, size), to_stride = size + pick(0, 3, size);
  const char *from = random_bytes(extent(rows, from_stride, size));
  ptrdiff_t step = (ptrdiff_t)from_stride;
  if (one_in(3)) from += (rows - 1) * from_stride, step = -step;
  output result = new_output(extent(rows, to_stride, size));
  for (size_t r = 0; r < rows; r++) {
    memcpy((char *)result.wanted + r * to_stride, from + (ptrdiff_t)r * step, size);
  }
  CALL(k->movement.copy(rows, size, from, step, result.got, (ptrdiff_t)to_stride));
  expect_bytes(result);
}

/* Many short rows to a dense result, which have loops of their own. */
CHECK(copy_short_rows, (size_t)17 * 3 * 4) {
  size_t size = sweep(1, 17, 3), stride = size * sweep(0, 2, 2), rows = pick(14, 90, 256);
  const char *from = random_bytes(extent(rows, stride, size));
  output result = new_output(rows * size);
  for (size_t r = 0; r < rows; r++)
    memcpy((char *)result.wanted + r * size, from + r * stride, size);
  CALL(k->movement.copy(rows, size, from, (ptrdiff_t)stride, result.got, (ptrdiff_t)size));
  expect_bytes(result);
}

CHECK(reverse_rows, (size_t)4 * 140) {
  size_t size = (size_t)1 << sweep(0, 3, 0), count = sweep(1, 70, 3);
  if (one_in(2)) count = count % 6 + 1;
  size_t rows = pick(1, count < 17 ? 300 : 3, 4096), bytes = size * count;
  size_t from_stride = bytes + one_in(5), to_stride = bytes + one_in(5);
  const char *from = random_bytes(extent(rows, from_stride, bytes));
  ptrdiff_t step = (ptrdiff_t)from_stride;
  if (one_in(5)) from += (rows - 1) * from_stride, step = -step;
  output result = new_output(extent(rows, to_stride, bytes));
  for (size_t r = 0; r < rows; r++) {
    for (size_t i = 0; i < count; i++) {
      memcpy((char *)result.wanted + r * to_stride + i * size,
             from + (ptrdiff_t)r * step + (count - 1 - i) * size, size);
    }
  }
  CALL(k->movement.reverse(size, rows, count, from, step, result.got, (ptrdiff_t)to_stride));
  expect_bytes(result);
}

CHECK(fill_rows, 400) {
  size_t element = (size_t)1 << pick(0, 4, 2), size = tw_round_up(row_size(), element);
  size_t rows = pick(1, 9, 256), stride = size + pick(0, 3, size);
  char *pattern = random_bytes(TW_FILL_BYTES);
  for (size_t i = element; i < TW_FILL_BYTES; i++) pattern[i] = pattern[i - element];
  output result = new_output(extent(rows, stride, size));
  for (size_t i = 0; i < rows * size; i++) {
    ((char *)result.wanted)[i / size * stride + i % size] = pattern[i % element];
  }
  CALL(k->movement.fill(rows, size, pattern, 0, result.got, (ptrdiff_t)stride));
  expect_bytes(result);
}

CHECK(gather_rows, 400) {
  size_t size = row_size(), rows = pick(1, 25, 256), *offsets = random_bytes(rows * sizeof(size_t));
  const char *from = random_bytes(3 * size);
  output result = new_output(rows * size);
  for (size_t r = 0; r < rows; r++) {
    offsets[r] = size * (size_t)random_int(0, 2);
    memcpy((char *)result.wanted + r * size, from + offsets[r], size);
  }
  CALL(k->movement.gather(rows, size, from, offsets, result.got));
  expect_bytes(result);
}

static void check_matrix(const tw_kernels *k, size_t size, size_t rows, size_t columns) {
  size_t from_stride = size * columns + one_in(4), to_stride = size * rows + one_in(4);
  const char *from = random_bytes(extent(rows, from_stride, size * columns));
  output result = new_output(extent(columns, to_stride, size * rows));
  for (size_t r = 0; r < rows; r++) {
    for (size_t c = 0; c < columns; c++) {
      char *to = (char *)result.wanted + c * to_stride + size * r;
      memcpy(to, from + r * from_stride + size * c, size);
    }
  }
  CALL(k->movement.transpose(size, rows, columns, from, from_stride, result.got, to_stride));
  expect_bytes(result);
}

CHECK(transpose, 400) {
  size_t size = (size_t[]){1, 2, 3, 4, 8}[sweep(0, 4, 0)], rows = pick(1, 90, 128);
  check_matrix(k, size, rows, pick(1, 40, 128));
}

CHECK(transpose_few_channels, (size_t)3 * 5 * 2 * 8) {
  size_t size = (size_t)1 << sweep(0, 2, 0), channels = sweep(1, 5, 3);
  size_t to_pixels = sweep(0, 1, 1), pixels = pick(1, one_in(4) ? 1100 : 70, 4096);
  check_matrix(k, size, to_pixels ? channels : pixels, to_pixels ? pixels : channels);
}

static int32_t truncated(float value, double low, double high) {
  return (int32_t)(isnan(value) ? high : TW_CLAMP(value, low, high));
}

CHECK(cast, (size_t)TW_CAST_KINDS * 70) {
  tw_cast_kind kind = (tw_cast_kind)sweep(0, TW_CAST_KINDS - 1, TW_CAST_FLOAT_TO_BYTE);
  size_t count = sweep(1, 70, 1024), rows = pick(1, 2, 1), total = rows * count;
  bool widens = kind == TW_CAST_HALF_TO_FLOAT || kind == TW_CAST_BFLOAT_TO_FLOAT;
  bool narrows = kind == TW_CAST_FLOAT_TO_HALF || kind == TW_CAST_FLOAT_TO_BFLOAT;
  size_t from_size = kind == TW_CAST_BOOL_TO_FLOAT ? 1 : widens ? 2 : 4;
  size_t to_size = kind == TW_CAST_FLOAT_TO_BYTE ? 1 : narrows ? 2 : 4;
  void *from = one_in(2) ? random_bytes(total * from_size) : random_floats(total, -300, 300);
  tw_map_constants limits = {.low = one_in(2) ? INT8_MIN : 0};
  limits.high = limits.low + 255;
  output result = new_output(total * to_size);
  for (size_t i = 0; i < total; i++) {
    if (kind == TW_CAST_BOOL_TO_FLOAT) {
      if (one_in(2)) ((uint8_t *)from)[i] = 0;
      ((float *)result.wanted)[i] = ((uint8_t *)from)[i] != 0;
    } else if (kind == TW_CAST_HALF_TO_FLOAT) {
      uint16_t *half = (uint16_t *)from + i;
      if ((*half & 0x7fff) > 0x7c00) *half |= 0x200; /* Some hardware quiets a signalling NaN. */
      ((float *)result.wanted)[i] = tw_float_from_half(*half);
    } else if (kind == TW_CAST_FLOAT_TO_HALF) {
      ((uint16_t *)result.wanted)[i] = tw_half_from_float(((float *)from)[i]);
    } else if (kind == TW_CAST_BFLOAT_TO_FLOAT) {
      ((uint32_t *)result.wanted)[i] = (uint32_t)((uint16_t *)from)[i] << 16;
    } else if (kind == TW_CAST_FLOAT_TO_BFLOAT) {
      ((uint16_t *)result.wanted)[i] = tw_bfloat_from_float(((float *)from)[i]);
    } else if (kind == TW_CAST_INT32_TO_FLOAT) {
      ((float *)result.wanted)[i] = (float)((int32_t *)from)[i];
    } else if (kind == TW_CAST_FLOAT_TO_INT32) {
      ((int32_t *)result.wanted)[i] = truncated(((float *)from)[i], INT32_MIN, INT32_MAX);
    } else {
      ((uint8_t *)result.wanted)[i] =
          (uint8_t)truncated(((float *)from)[i], limits.low, limits.high);
    }
  }
  tw_map map = {rows, count, result.got, count * to_size, from, count * from_size, .b = NULL};
  CALL(k->movement.casts[kind](&map, &limits));
  expect_bytes(result);
}

CHECK(select, (size_t)4 * 140) {
  size_t size = (size_t)1 << sweep(0, 3, 2), count = sweep(1, 140, 1024), rows = pick(1, 3, 1);
  size_t row_bytes = count * size;
  uint8_t *conditions = random_bytes(rows * count);
  tw_choice choices[2];
  for (int i = 0; i < 2; i++) {
    bool is_scalar = one_in(3);
    size_t stride = is_scalar ? size : row_bytes;
    choices[i] = (tw_choice){random_bytes(rows * stride), stride, is_scalar};
  }
  output result = new_output(rows * row_bytes);
  for (size_t i = 0; i < rows * count; i++) {
    if (one_in(2)) conditions[i] = 0;
    const tw_choice *chosen = &choices[!conditions[i]];
    memcpy((char *)result.wanted + i * size,
           (const char *)chosen->data + (chosen->is_scalar ? i / count : i) * size, size);
  }
  tw_selection s = {rows,       count, size,       result.got, row_bytes,
                    conditions, count, choices[0], choices[1]};
  CALL(k->movement.select(&s));
  expect_bytes(result);
}

CHECK(dequantize_spans, (size_t)2 * 140) {
  bool has_nibbles = sweep(0, 1, 1);
  size_t bytes = sweep(1, 70, 512), length = has_nibbles ? 2 * bytes : bytes, count = pick(1, 3, 1);
  output result = new_output(count * length * sizeof(float));
  tw_quantized_span spans[3];
  int range = has_nibbles ? 16 : 256;
  for (size_t s = 0; s < count; s++) {
    const uint8_t *values = random_bytes(bytes);
    spans[s] = (tw_quantized_span){values, random_float(0, 2), (float)random_int(-9, 9), one_in(2)};
    for (size_t i = 0; i < length; i++) {
      int value = has_nibbles ? values[i / 2] >> i % 2 * 4 & 15 : values[i];
      if (!spans[s].is_unsigned && value >= range / 2) value -= range;
      ((float *)result.wanted)[s * length + i] =
          ((float)value - spans[s].zero_point) * spans[s].scale;
    }
  }
  CALL(k->movement.dequantize(spans, count, length, has_nibbles, result.got));
  expect_bytes(result);
}
