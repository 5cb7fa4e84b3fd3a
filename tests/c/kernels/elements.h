/* Operands of any type of element, for the checks of the plain kernels. */
#ifndef TW_TESTS_KERNELS_ELEMENTS_H
#define TW_TESTS_KERNELS_ELEMENTS_H

#include "harness.h"

static inline int64_t integer_at(tw_element element, const void *data, size_t i) {
  switch (element) {
    case TW_ELEMENT_BOOL: return ((const uint8_t *)data)[i] != 0;
    case TW_ELEMENT_INT8: return ((const int8_t *)data)[i];
    case TW_ELEMENT_UINT8: return ((const uint8_t *)data)[i];
    case TW_ELEMENT_INT16: return ((const int16_t *)data)[i];
    case TW_ELEMENT_UINT16: return ((const uint16_t *)data)[i];
    case TW_ELEMENT_INT32: return ((const int32_t *)data)[i];
    case TW_ELEMENT_UINT32: return ((const uint32_t *)data)[i];
    default: return ((const int64_t *)data)[i];
  }
}

static inline double real_at(tw_element element, const void *data, size_t i) {
  return element == TW_ELEMENT_FLOAT32 ? ((const float *)data)[i] : ((const double *)data)[i];
}

/* Saturates, with NaN as the highest value. */
static inline int64_t truncated_to(tw_element element, double value) {
  bool is_unsigned =
      element == TW_ELEMENT_UINT8 || element == TW_ELEMENT_UINT16 || element == TW_ELEMENT_UINT32;
  int bits = 8 * (int)tw_element_size(element) - !is_unsigned;
  int64_t high = INT64_MAX >> (63 - bits), low = is_unsigned ? 0 : -high - 1;
  if (isnan(value) || value >= ldexp(1, bits)) return high;
  return value <= (double)low ? low : (int64_t)value;
}

/* Many are small, so that some are equal or zero. Reals also lie around each type's limits. */
static inline void *random_elements(tw_element element, size_t count) {
  size_t size = tw_element_size(element);
  char *data = random_bytes(count * size);
  for (size_t i = 0; i < count; i++) {
    int64_t small = random_int(-2, 2);
    double real = ldexp(one_in(2) ? (double)small : random_float(-1, 1), random_int(0, 66));
    if (one_in(20)) real = small ? (double)small * INFINITY : NAN;
    if (element == TW_ELEMENT_FLOAT32) {
      ((float *)data)[i] = (float)real;
    } else if (element == TW_ELEMENT_FLOAT64) {
      ((double *)data)[i] = real;
    } else if (one_in(2)) {
      memcpy(data + i * size, &small, size);
    }
  }
  return data;
}

#endif
