/* Bounds-checked FlatBuffer reading. A read that would leave the buffer marks it as damaged and
 * gives an absent table, an empty vector or the default, so callers check once, afterwards. */
#ifndef TW_BASE_FLATBUFFER_H
#define TW_BASE_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tw_flatbuffer {
  const uint8_t *bytes;
  size_t size;
  enum { TW_FB_INTACT, TW_FB_MALFORMED, TW_FB_PAST_END } damage;
} tw_flatbuffer;

/* An absent table has `at` 0, and all its fields are absent. */
typedef struct tw_fb_table {
  tw_flatbuffer *buffer;
  size_t at;
  size_t vtable;
  size_t slot_count;
} tw_fb_table;

/* `items` is NULL for an absent vector, and may be misaligned. */
typedef struct tw_fb_vector {
  tw_flatbuffer *buffer;
  const uint8_t *items;
  size_t count;
} tw_fb_vector;

tw_fb_table tw_fb_root(tw_flatbuffer *buffer);

/* A slot is a field's position in its schema table, where a union takes two. */
int64_t tw_fb_signed(tw_fb_table table, int slot, size_t size, int64_t fallback);
uint64_t tw_fb_unsigned(tw_fb_table table, int slot, size_t size);
float tw_fb_float(tw_fb_table table, int slot, float fallback);
tw_fb_table tw_fb_child(tw_fb_table table, int slot);
tw_fb_vector tw_fb_items(tw_fb_table table, int slot, size_t item_size);
/* Returns a terminated string, or NULL if the field is absent. */
const char *tw_fb_string(tw_fb_table table, int slot);

/* These return a vector of tables, and its entry `i`, which must be below the count. */
static inline tw_fb_vector tw_fb_tables(tw_fb_table table, int slot) {
  return tw_fb_items(table, slot, sizeof(uint32_t));
}
tw_fb_table tw_fb_table_at(tw_fb_vector vector, size_t i);

#endif
