/* The types of element that the plain kernels take as they are stored. */
#ifndef TW_KERNELS_ELEMENTS_H
#define TW_KERNELS_ELEMENTS_H

#include <stddef.h>

typedef enum tw_element {
  TW_ELEMENT_BOOL, /* Any byte but 0 is true, and results are 0 or 1. */
  TW_ELEMENT_INT8,
  TW_ELEMENT_UINT8,
  TW_ELEMENT_INT16,
  TW_ELEMENT_UINT16,
  TW_ELEMENT_INT32,
  TW_ELEMENT_UINT32,
  TW_ELEMENT_INT64,
  TW_ELEMENT_FLOAT32,
  TW_ELEMENT_FLOAT64,
  TW_ELEMENTS
} tw_element;

static inline size_t tw_element_size(tw_element element) {
  static const unsigned char sizes[TW_ELEMENTS] = {1, 1, 1, 2, 2, 4, 4, 8, 4, 8};
  return sizes[element];
}

#endif
