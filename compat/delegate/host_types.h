/* LiteRT's numbers for types, which differ from the file's. */
#ifndef TW_DELEGATE_HOST_TYPES_H
#define TW_DELEGATE_HOST_TYPES_H

#include "tensorflow/lite/c/common.h"
#include "twite.h"

/* LiteRT's types are in the same order as twite's, except for float16 and an extra "no type" at 0.
 */
static inline TfLiteType type_to_host(twite_type type) {
  if (type == TWITE_FLOAT16) return kTfLiteFloat16;
  return (TfLiteType)(type > TWITE_FLOAT16 && type <= TWITE_INT8 ? type : type + 1);
}

/* Returns false for a type that twite does not know. */
static inline bool type_from_host(int given, twite_type *type) {
  for (twite_type each = TWITE_FLOAT32; each <= TWITE_FLOAT8_E5M2; each++) {
    if ((int)type_to_host(each) != given) continue;
    *type = each;
    return true;
  }
  return false;
}

#endif
