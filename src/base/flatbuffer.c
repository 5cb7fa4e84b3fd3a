#include "base/flatbuffer.h"

#include <string.h>

#include "base/numeric.h"

static bool holds(tw_flatbuffer *buffer, size_t at, size_t size) {
  if (at <= buffer->size && size <= buffer->size - at) return true;
  if (!buffer->damage) buffer->damage = TW_FB_PAST_END;
  return false;
}

static bool is_sound(tw_flatbuffer *buffer, bool condition) {
  if (!condition && !buffer->damage) buffer->damage = TW_FB_MALFORMED;
  return condition;
}

static uint64_t read_unsigned(tw_flatbuffer *buffer, size_t at, size_t size) {
  uint64_t value = 0;
  if (holds(buffer, at, size)) memcpy(&value, buffer->bytes + at, size);
  return value;
}

/* Returns where the offset stored at `at` leads, or 0. */
static size_t follow(tw_flatbuffer *buffer, size_t at) {
  size_t offset = (size_t)read_unsigned(buffer, at, 4), target = tw_size_add(at, offset);
  return is_sound(buffer, offset != 0) && holds(buffer, target, 4) ? target : 0;
}

static tw_fb_table table_at(tw_flatbuffer *buffer, size_t at) {
  tw_fb_table absent = {buffer, 0, 0, 0};
  if (!at) return absent;
  int64_t vtable = (int64_t)at - (int32_t)read_unsigned(buffer, at, 4);
  if (!is_sound(buffer, vtable >= 0 && (uint64_t)vtable <= SIZE_MAX)) return absent;
  size_t size = (size_t)read_unsigned(buffer, (size_t)vtable, 2);
  if (!is_sound(buffer, size >= 4 && size % 2 == 0)) return absent;
  if (!holds(buffer, (size_t)vtable, size)) return absent;
  return (tw_fb_table){buffer, at, (size_t)vtable, size / 2 - 2};
}

/* Returns where a field lies, or 0 if it is absent. */
static size_t field_at(tw_fb_table table, int slot) {
  if ((size_t)slot >= table.slot_count) return 0;
  size_t offset = (size_t)read_unsigned(table.buffer, table.vtable + 4 + 2 * (size_t)slot, 2);
  return offset ? tw_size_add(table.at, offset) : 0;
}

static size_t follow_field(tw_fb_table table, int slot) {
  size_t at = field_at(table, slot);
  return at ? follow(table.buffer, at) : 0;
}

tw_fb_table tw_fb_root(tw_flatbuffer *buffer) { return table_at(buffer, follow(buffer, 0)); }

uint64_t tw_fb_unsigned(tw_fb_table table, int slot, size_t size) {
  size_t at = field_at(table, slot);
  return at ? read_unsigned(table.buffer, at, size) : 0;
}

int64_t tw_fb_signed(tw_fb_table table, int slot, size_t size, int64_t fallback) {
  size_t at = field_at(table, slot);
  if (!at) return fallback;
  uint64_t sign = (uint64_t)1 << (8 * size - 1);
  return (int64_t)((read_unsigned(table.buffer, at, size) ^ sign) - sign);
}

float tw_fb_float(tw_fb_table table, int slot, float fallback) {
  size_t at = field_at(table, slot);
  return at ? tw_float_from_bits((uint32_t)read_unsigned(table.buffer, at, 4)) : fallback;
}

tw_fb_table tw_fb_child(tw_fb_table table, int slot) {
  return table_at(table.buffer, follow_field(table, slot));
}

tw_fb_vector tw_fb_items(tw_fb_table table, int slot, size_t item_size) {
  tw_fb_vector absent = {table.buffer, NULL, 0};
  size_t at = follow_field(table, slot);
  if (!at) return absent;
  size_t count = (size_t)read_unsigned(table.buffer, at, 4);
  if (!is_sound(table.buffer, count <= INT32_MAX)) return absent;
  if (!holds(table.buffer, at + 4, tw_size_multiply(count, item_size))) return absent;
  return (tw_fb_vector){table.buffer, table.buffer->bytes + at + 4, count};
}

const char *tw_fb_string(tw_fb_table table, int slot) {
  tw_fb_vector text = tw_fb_items(table, slot, 1);
  if (!text.items) return NULL;
  size_t end = (size_t)(text.items - table.buffer->bytes) + text.count;
  bool terminated = holds(table.buffer, end, 1) && is_sound(table.buffer, !text.items[text.count]);
  return terminated ? (const char *)text.items : NULL;
}

tw_fb_table tw_fb_table_at(tw_fb_vector vector, size_t i) {
  size_t at = (size_t)(vector.items - vector.buffer->bytes) + 4 * i;
  return table_at(vector.buffer, follow(vector.buffer, at));
}
