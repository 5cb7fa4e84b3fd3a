#include "base/node_def.h"

#include "base/flexbuffer.h"

enum { VARINT, FIXED64, DELIMITED, FIXED32 = 5 };

/* Field numbers in NodeDef, in an entry of its map, and in AttrValue and its ListValue. */
enum { NODE_ATTRIBUTE = 5 };
enum { ENTRY_KEY = 1, ENTRY_VALUE };
enum { VALUE_LIST = 1, VALUE_STRING, VALUE_INTEGER, VALUE_FLOAT, VALUE_BOOL, VALUE_TYPE };

typedef struct field {
  uint64_t number, wire_type;
  uint64_t varint;
  tw_bytes bytes; /* of every wire type, without a length */
} field;

/* The `take` functions consume the front of `rest`, and return false if that is malformed. */
static bool take_bytes(tw_bytes *rest, uint64_t size, tw_bytes *taken) {
  if (size > rest->size) return false;
  *taken = (tw_bytes){rest->data, (size_t)size};
  *rest = (tw_bytes){rest->data + size, rest->size - (size_t)size};
  return true;
}

static bool take_varint(tw_bytes *rest, uint64_t *value) {
  *value = 0;
  tw_bytes byte;
  for (int shift = 0; shift < 64 && take_bytes(rest, 1, &byte); shift += 7) {
    *value |= (uint64_t)(*byte.data & 0x7f) << shift;
    if (*byte.data < 0x80) return true;
  }
  return false;
}

static bool take_field(tw_bytes *rest, field *taken) {
  uint64_t key, size;
  if (!take_varint(rest, &key)) return false;
  tw_bytes before = *rest;
  *taken = (field){.number = key >> 3, .wire_type = key & 7};
  switch (taken->wire_type) {
    case VARINT:
      return take_varint(rest, &taken->varint) &&
             take_bytes(&before, before.size - rest->size, &taken->bytes);
    case FIXED64: return take_bytes(rest, 8, &taken->bytes);
    case FIXED32: return take_bytes(rest, 4, &taken->bytes);
    case DELIMITED: return take_varint(rest, &size) && take_bytes(rest, size, &taken->bytes);
    default: return false;
  }
}

static bool read_value(tw_bytes rest, tw_attribute *value) {
  *value = (tw_attribute){.kind = TW_ATTRIBUTE_OTHER};
  for (field each; rest.size;) {
    if (!take_field(&rest, &each)) return false;
    *value = (tw_attribute){TW_ATTRIBUTE_OTHER, (int64_t)each.varint, 0, each.bytes};
    if (each.wire_type == DELIMITED && each.number == VALUE_LIST) value->kind = TW_ATTRIBUTE_LIST;
    if (each.wire_type == DELIMITED && each.number == VALUE_STRING) {
      value->kind = TW_ATTRIBUTE_STRING;
    }
    if (each.wire_type == VARINT &&
        (each.number == VALUE_INTEGER || each.number == VALUE_BOOL || each.number == VALUE_TYPE)) {
      value->kind = TW_ATTRIBUTE_INTEGER;
    }
    if (each.wire_type == FIXED32 && each.number == VALUE_FLOAT) {
      value->kind = TW_ATTRIBUTE_FLOAT;
      memcpy(&value->real, each.bytes.data, sizeof value->real);
    }
  }
  return true;
}

static bool read_entry(tw_bytes rest, const char *name, tw_attribute *attribute) {
  tw_bytes key = {0}, value = {0};
  for (field each; rest.size;) {
    if (!take_field(&rest, &each) || each.wire_type != DELIMITED) return false;
    if (each.number == ENTRY_KEY) key = each.bytes;
    if (each.number == ENTRY_VALUE) value = each.bytes;
  }
  bool matches = key.size && key.size == strlen(name) && memcmp(key.data, name, key.size) == 0;
  return !matches || read_value(value, attribute);
}

/* As Protocol Buffers specify, the last of several entries with one key counts. */
bool tw_node_def_find(tw_bytes options, const char *name, tw_attribute *attribute) {
  *attribute = (tw_attribute){.kind = TW_ATTRIBUTE_ABSENT};
  tw_flex_value stored;
  if (!tw_flex_element(options, 1, &stored) || stored.kind != TW_FLEX_STRING) return false;
  tw_bytes rest = stored.text;
  for (field each; rest.size;) {
    if (!take_field(&rest, &each)) return false;
    if (each.number != NODE_ATTRIBUTE) continue;
    if (each.wire_type != DELIMITED || !read_entry(each.bytes, name, attribute)) return false;
  }
  return true;
}

/* A list's items may be packed into fields or have one each, and their bytes are the same. */
bool tw_attribute_integers(const tw_attribute *list, int64_t *items, size_t *count) {
  *count = 0;
  tw_bytes rest = list->bytes;
  for (field each; rest.size;) {
    if (!take_field(&rest, &each) || each.number != VALUE_INTEGER) return false;
    for (uint64_t item; each.bytes.size; ++*count) {
      if (!take_varint(&each.bytes, &item)) return false;
      if (items) items[*count] = (int64_t)item;
    }
  }
  return true;
}

bool tw_attribute_floats(const tw_attribute *list, float *items, size_t *count) {
  *count = 0;
  tw_bytes rest = list->bytes;
  for (field each; rest.size; *count += each.bytes.size / sizeof *items) {
    if (!take_field(&rest, &each) || each.number != VALUE_FLOAT) return false;
    if (each.bytes.size % sizeof *items) return false;
    if (items) memcpy(items + *count, each.bytes.data, each.bytes.size);
  }
  return true;
}
