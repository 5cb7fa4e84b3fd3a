/* Bounds-checked reading of the FlexBuffers that hold custom operators' options. */
#ifndef TW_BASE_FLEXBUFFER_H
#define TW_BASE_FLEXBUFFER_H

#include "base/memory.h"

typedef struct tw_flex_value {
  enum { TW_FLEX_ABSENT, TW_FLEX_NUMBER, TW_FLEX_STRING, TW_FLEX_INTEGERS, TW_FLEX_OTHER } kind;
  double number; /* integers and bools too */
  tw_bytes text; /* or the items of a typed vector of integers */
  size_t width;  /* of each item */
  bool is_signed;
} tw_flex_value;

/* Looks `key` up in the map at the root. Returns false if the bytes are not a well-formed map. */
bool tw_flex_find(tw_bytes buffer, const char *key, tw_flex_value *value);

/* Gives element `i` of the untyped vector at the root. Returns false if there is none. */
bool tw_flex_element(tw_bytes buffer, size_t i, tw_flex_value *value);

/* Returns item `i` of a vector of integers, which has `text.size / width` of them. */
double tw_flex_item(const tw_flex_value *vector, size_t i);

#endif
