#include "elements.h"

CHECK(map_cast, (size_t)TW_ELEMENTS *TW_ELEMENTS * 3) {
  tw_map_constants c = {.element = (uint8_t)sweep(0, TW_ELEMENTS - 1, TW_ELEMENT_INT64)};
  c.cast_to = (uint8_t)sweep(0, TW_ELEMENTS - 1, TW_ELEMENT_INT32);
  size_t count = pick(1, 150, 1024), rows = pick(1, 2, 1), total = rows * count;
  size_t from = tw_element_size(c.element), to = tw_element_size(c.cast_to);
  const void *input = random_elements(c.element, total);
  output result = new_output(total * to);
  for (size_t i = 0; i < total; i++) {
    char *wanted = (char *)result.wanted + i * to;
    bool is_real = c.element >= TW_ELEMENT_FLOAT32;
    double real = is_real ? real_at(c.element, input, i) : 0;
    int64_t whole = is_real ? truncated_to(c.cast_to, real) : integer_at(c.element, input, i);
    if (c.cast_to == TW_ELEMENT_FLOAT32) {
      *(float *)wanted = is_real ? (float)real : (float)whole;
    } else if (c.cast_to == TW_ELEMENT_FLOAT64) {
      *(double *)wanted = is_real ? real : (double)whole;
    } else if (c.cast_to == TW_ELEMENT_BOOL) {
      *wanted = (char)(is_real ? real != 0 : whole != 0);
    } else {
      memcpy(wanted, &whole, to);
    }
  }
  tw_map map = {rows, count, result.got, count * to, input, count * from, .b = NULL};
  CALL(k->maps[TW_MAP_CAST](&map, &c));
  expect_bytes(result);
}
