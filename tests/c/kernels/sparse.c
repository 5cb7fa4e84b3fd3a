#include "harness.h"

CHECK(sparse_gemm, 200) {
  size_t tile = TW_SPARSE_VECTORS * k->lanes, channels = pick(1, 12, 96), most = pick(0, 7, 48);
  tw_sparse_gemm p = {sweep(1, TW_SPARSE_VECTORS, TW_SPARSE_VECTORS), .columns = pick(1, 9, 96)};
  tw_sparse_list *lists = random_bytes(p.columns * sizeof *lists);
  size_t total = 0;
  for (size_t i = 0; i < p.columns; total += lists[i++].length)
    lists[i] =
        (tw_sparse_list){(uint32_t)(p.columns - 1 - i), (uint32_t)random_int(0, (int32_t)most)};
  tw_sparse_entry *entries = random_bytes(total * sizeof *entries);
  for (size_t i = 0; i < total; i++) {
    size_t channel = (size_t)random_int(0, (int32_t)channels - 1);
    entries[i] = (tw_sparse_entry){(uint32_t)(4 * tile * channel), (float)random_int(-9, 9)};
  }
  size_t rows = p.vectors * k->lanes, count = extent(p.columns, tile, rows);
  p.lists = lists, p.entries = entries;
  p.input = whole_floats(extent(channels, tile, rows), 20);
  if (!one_in(2)) p.bias = whole_floats(p.columns, 100);
  random_limits(300, &p.low, &p.high);
  output result = new_output(4 * count);
  float *wanted = memcpy(result.wanted, whole_floats(count, 100), result.size);
  p.output = memcpy(result.got, wanted, result.size);
  for (const tw_sparse_list *list = lists; list < lists + p.columns; entries += list++->length) {
    size_t c = list->column;
    for (size_t r = 0; r < rows; r++) {
      float sum = p.bias ? p.bias[c] : wanted[c * tile + r];
      for (size_t i = 0; i < list->length; i++)
        sum += entries[i].weight * p.input[entries[i].offset / 4 + r];
      wanted[c * tile + r] = TW_CLAMP(sum, p.low, p.high);
    }
  }
  CALL(k->sparse_gemm(&p));
  expect_floats(result, 0, 0);
}
