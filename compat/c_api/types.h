#ifndef TW_C_API_TYPES_H
#define TW_C_API_TYPES_H

#include "tensorflow/lite/c/common.h"
#include "twite.h"

TfLiteType lite_type(twite_type type);
/* Bits in an element, or 0 for a type that has no fixed size. */
size_t lite_type_bits(TfLiteType type);
/* These fail for a negative extent, and for a size that overflows. */
bool lite_element_count(const TfLiteIntArray *shape, size_t *count);
bool lite_byte_count(TfLiteType type, const TfLiteIntArray *shape, size_t *bytes);

#endif
