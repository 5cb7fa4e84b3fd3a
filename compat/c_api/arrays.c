#include "arrays.h"

#include <stdlib.h>
#include <string.h>

size_t TfLiteIntArrayGetSizeInBytes(int size) {
  return sizeof(TfLiteIntArray) + (size_t)size * sizeof(int);
}

TfLiteIntArray *TfLiteIntArrayCreate(int size) {
  _Static_assert(sizeof(TfLiteIntArray) == sizeof(int), "the size counts as one more element");
  void *block = size < 0 ? NULL : calloc((size_t)size + 1, sizeof(int));
  TfLiteIntArray *array = block;
  if (array) array->size = size;
  return array;
}

TfLiteIntArray *lite_int_array(int size, const int *values) {
  TfLiteIntArray *array = TfLiteIntArrayCreate(size);
  for (int i = 0; array && i < size; i++) array->data[i] = values[i];
  return array;
}

bool lite_int_array_assign(TfLiteIntArray **array, int size, const int *values) {
  if (*array && (*array)->size == size) {
    for (int i = 0; i < size; i++) (*array)->data[i] = values[i];
    return true;
  }
  TfLiteIntArray *replacement = lite_int_array(size, values);
  if (!replacement) return false;
  free(*array);
  *array = replacement;
  return true;
}

TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array) {
  return array ? lite_int_array(array->size, array->data) : NULL;
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray *array, int size, const int *values) {
  if (!array || array->size != size) return !array && size == 0;
  return size == 0 || memcmp(array->data, values, (size_t)size * sizeof(int)) == 0;
}

int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b) {
  return a && b ? TfLiteIntArrayEqualsArray(a, b->size, b->data) : a == b;
}

void TfLiteIntArrayFree(TfLiteIntArray *array) { free(array); }
