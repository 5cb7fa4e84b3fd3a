/* Bounds-checked reading of a Flex operator's attributes. Its custom options are a FlexBuffer
 * vector of two strings: TensorFlow's name for it, and a NodeDef in the wire format of Protocol
 * Buffers. */
#ifndef TW_BASE_NODE_DEF_H
#define TW_BASE_NODE_DEF_H

#include "base/memory.h"

typedef struct tw_attribute {
  enum {
    TW_ATTRIBUTE_ABSENT,
    TW_ATTRIBUTE_INTEGER, /* also a bool or a type */
    TW_ATTRIBUTE_FLOAT,
    TW_ATTRIBUTE_STRING,
    TW_ATTRIBUTE_LIST,
    TW_ATTRIBUTE_OTHER,
  } kind;
  int64_t integer;
  float real;
  tw_bytes bytes; /* a string's text, or a list's encoding */
} tw_attribute;

/* Looks an attribute up. Returns false if the options are malformed. */
bool tw_node_def_find(tw_bytes options, const char *name, tw_attribute *attribute);

/* These count the integers or the floats of a list, and store them unless `items` is NULL. They
 * return false if the list is malformed or holds items of another kind. */
bool tw_attribute_integers(const tw_attribute *list, int64_t *items, size_t *count);
bool tw_attribute_floats(const tw_attribute *list, float *items, size_t *count);

#endif
