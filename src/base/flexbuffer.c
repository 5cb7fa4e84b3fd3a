#include "base/flexbuffer.h"

#include "base/numeric.h"

/* A type byte is one of these, shifted left by 2, plus the log of the width of what it points to.
 */
enum { NONE, INT, UINT, FLOAT, STRING = 5, FAR_INT, FAR_UINT, FAR_FLOAT, MAP, BOOL = 26 };
enum { VECTOR = 10, INTS, UINTS };

typedef struct reader {
  tw_bytes buffer;
  bool damaged;
} reader;

static bool holds(reader *from, size_t at, uint64_t size) {
  if (at > from->buffer.size || size > from->buffer.size - at) from->damaged = true;
  return !from->damaged;
}

static uint64_t read_unsigned(reader *from, size_t at, uint64_t width) {
  uint64_t value = 0;
  if (width != 1 && width != 2 && width != 4 && width != 8) from->damaged = true;
  if (holds(from, at, width)) memcpy(&value, from->buffer.data + at, (size_t)width);
  return value;
}

/* Offsets point backwards. One that points too far wraps around, to a place that is not held. */
static size_t follow(reader *from, size_t at, size_t width) {
  uint64_t offset = read_unsigned(from, at, width);
  if (offset > at) from->damaged = true;
  return at - (size_t)offset;
}

static double read_number(reader *from, size_t at, size_t width, unsigned type) {
  uint64_t bits = read_unsigned(from, at, width);
  if (from->damaged) return 0;
  uint64_t sign = (uint64_t)1 << (8 * width - 1);
  if (type == INT) return (double)(int64_t)((bits ^ sign) - sign);
  if (type != FLOAT) return (double)bits;
  double wide;
  memcpy(&wide, &bits, sizeof wide);
  return width == sizeof wide ? wide : tw_float_from_bits((uint32_t)bits);
}

static tw_flex_value read_value(reader *from, size_t at, size_t width, unsigned type_byte) {
  unsigned type = type_byte >> 2;
  size_t far_width = (size_t)1 << (type_byte & 3);
  tw_flex_value value = {.kind = TW_FLEX_NUMBER};
  if (type == INT || type == UINT || type == FLOAT || type == BOOL) {
    value.number = read_number(from, at, width, type);
  } else if (type >= FAR_INT && type <= FAR_FLOAT) {
    value.number = read_number(from, follow(from, at, width), far_width, type - FAR_INT + INT);
  } else if (type == STRING || type == INTS || type == UINTS) {
    size_t start = follow(from, at, width);
    uint64_t size = read_unsigned(from, start - far_width, far_width);
    value.kind = type == STRING ? TW_FLEX_STRING : TW_FLEX_INTEGERS;
    value.width = type == STRING ? 1 : far_width;
    value.is_signed = type == INTS;
    if (holds(from, start, size) && holds(from, start, size * value.width)) {
      value.text = (tw_bytes){from->buffer.data + start, (size_t)size * value.width};
    }
  } else {
    value.kind = type == NONE ? TW_FLEX_ABSENT : TW_FLEX_OTHER;
  }
  return value;
}

double tw_flex_item(const tw_flex_value *vector, size_t i) {
  reader from = {vector->text, false};
  return read_number(&from, i * vector->width, vector->width, vector->is_signed ? INT : UINT);
}

/* The values of a map or a vector, which are followed by a type byte for each. */
typedef struct values {
  size_t at, width, count;
} values;

static bool read_root(reader *from, unsigned type, values *root) {
  size_t size = from->buffer.size, root_width = (size_t)read_unsigned(from, size - 1, 1);
  unsigned root_type = (unsigned)read_unsigned(from, size - 2, 1);
  if (root_type >> 2 != type) return false;
  size_t width = (size_t)1 << (root_type & 3), at = follow(from, size - 2 - root_width, root_width);
  uint64_t count = read_unsigned(from, at - width, width);
  *root = (values){at, width, (size_t)count};
  return holds(from, 0, count) && holds(from, at, count * (width + 1));
}

static tw_flex_value value_at(reader *from, const values *all, size_t i) {
  unsigned type_byte = from->buffer.data[all->at + all->count * all->width + i];
  return read_value(from, all->at + i * all->width, all->width, type_byte);
}

bool tw_flex_element(tw_bytes buffer, size_t i, tw_flex_value *value) {
  reader from = {buffer, false};
  values root;
  if (!read_root(&from, VECTOR, &root) || i >= root.count) return false;
  *value = value_at(&from, &root, i);
  return !from.damaged;
}

bool tw_flex_find(tw_bytes buffer, const char *key, tw_flex_value *value) {
  reader from = {buffer, false};
  *value = (tw_flex_value){.kind = TW_FLEX_ABSENT};
  values root;
  if (!read_root(&from, MAP, &root)) return false;
  size_t key_size = strlen(key) + 1, keys = follow(&from, root.at - 3 * root.width, root.width);
  size_t key_width = (size_t)read_unsigned(&from, root.at - 2 * root.width, root.width);
  for (size_t i = 0; i < root.count && !from.damaged; i++) {
    size_t name = follow(&from, keys + i * key_width, key_width);
    if (!holds(&from, name, 1) || buffer.size - name < key_size) continue;
    if (memcmp(buffer.data + name, key, key_size) != 0) continue;
    *value = value_at(&from, &root, i);
    break;
  }
  return !from.damaged;
}
