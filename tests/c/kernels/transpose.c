#include "harness.h"

CHECK(transpose_words, 665) {
  size_t rows = sweep(1, 35, 64), columns = sweep(1, 19, 64);
  size_t from_stride = 4 * columns + pick(0, 5, 0), to_stride = 4 * rows + pick(0, 5, 0);
  const char *from = random_bytes(extent(rows, from_stride, 4 * columns));
  output result = new_output(extent(columns, to_stride, 4 * rows));
  for (size_t r = 0; r < rows; r++) {
    for (size_t c = 0; c < columns; c++) {
      memcpy((char *)result.wanted + c * to_stride + 4 * r, from + r * from_stride + 4 * c, 4);
    }
  }
  CALL(k->transpose_words(rows, columns, from, from_stride, result.got, to_stride));
  expect_bytes(result);
}
