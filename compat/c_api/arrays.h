#ifndef TW_C_API_ARRAYS_H
#define TW_C_API_ARRAYS_H

#include "tensorflow/lite/c/common.h"

/* Returns NULL for a negative size, or for lack of memory. */
TfLiteIntArray *lite_int_array(int size, const int *values);
/* Stays in place if its size does. A failure changes nothing. */
bool lite_int_array_assign(TfLiteIntArray **array, int size, const int *values);

/* -1 for a null array, and for a position out of range. */
static inline int lite_int_array_at(const TfLiteIntArray *array, int position) {
  return array && position >= 0 && position < array->size ? array->data[position] : -1;
}

#endif
