/* The FlatBuffer and FlexBuffer readers stay within their bytes. */
#include "base/flatbuffer.h"
#include "base/flexbuffer.h"
#include "support.h"

enum { NUMBER, TEXT, ABSENT, BEYOND };

static const uint8_t table_bytes[] = {
    16,   0,    0,    0,                                /* where the root table is */
    10,   0,    12,   0,    4,   0,   8, 0, 0, 0, 0, 0, /* its vtable, and padding */
    12,   0,    0,    0,                                /* the table: back to the vtable */
    0xfe, 0xff, 0xff, 0xff,                             /* NUMBER */
    4,    0,    0,    0,                                /* on to TEXT */
    2,    0,    0,    0,    'h', 'i', 0,
};

/* Reads every field, with the byte at `at` replaced if there is one. Gives the damage. */
static int read_table(size_t size, size_t at, uint8_t value) {
  uint8_t *bytes = duplicate(table_bytes, size);
  if (at < size) bytes[at] = value;
  tw_flatbuffer buffer = {bytes, size, TW_FB_INTACT};
  tw_fb_table root = tw_fb_root(&buffer);
  tw_fb_signed(root, NUMBER, 4, 0);
  const char *text = tw_fb_string(root, TEXT);
  if (text) assert_true(text + strlen(text) < (const char *)bytes + size);
  free(bytes);
  return (int)buffer.damage;
}

TEST(fields_and_defaults_are_read) {
  tw_flatbuffer buffer = {table_bytes, sizeof table_bytes, TW_FB_INTACT};
  tw_fb_table root = tw_fb_root(&buffer);
  assert_true(tw_fb_signed(root, NUMBER, 4, 7) == -2);
  assert_int_equal(tw_fb_unsigned(root, NUMBER, 2), 0xfffe);
  assert_string_equal(tw_fb_string(root, TEXT), "hi");
  assert_int_equal(tw_fb_signed(root, ABSENT, 4, 7), 7);
  assert_int_equal(tw_fb_signed(tw_fb_child(root, BEYOND), NUMBER, 4, 7), 7);
  assert_null(tw_fb_items(root, BEYOND, 1).items);
  assert_int_equal(buffer.damage, TW_FB_INTACT);
  assert_null(tw_fb_items(root, TEXT, 4).items);
  assert_int_equal(buffer.damage, TW_FB_PAST_END);
}

TEST(a_damaged_table_is_noticed) {
  size_t whole = sizeof table_bytes;
  for (size_t size = 0; size < whole; size++) {
    assert_int_equal(read_table(size, whole, 0), TW_FB_PAST_END);
  }
  assert_int_equal(read_table(whole, 16, 17), TW_FB_MALFORMED); /* a vtable before the start */
  assert_int_equal(read_table(whole, 4, 9), TW_FB_MALFORMED);   /* one of odd size */
  assert_int_equal(read_table(whole, whole - 1, '!'), TW_FB_MALFORMED);
  for (size_t at = 0; at < whole; at++) {
    for (int value = 0; value < 256; value++) read_table(whole, at, (uint8_t)value);
  }
}

static tw_flex_value find(tw_bytes map, const char *key) {
  tw_flex_value value;
  assert_true(tw_flex_find(map, key, &value));
  return value;
}

TEST(map_entries_are_found) {
  tw_bytes map;
  uint8_t *bytes = read_file(MODELS "map.flexbuffer", &map.size);
  map.data = bytes;
  assert_true(find(map, "count").number == -300);
  assert_true(find(map, "flag").number == 1);
  assert_true(find(map, "ratio").number == 0.5);
  assert_int_equal(find(map, "name").text.size, 5);
  assert_memory_equal(find(map, "name").text.data, "twite", 5);
  assert_int_equal(find(map, "list").kind, TW_FLEX_OTHER);
  assert_int_equal(find(map, "nam").kind, TW_FLEX_ABSENT);
  free(bytes);
}

static void search_map(const uint8_t *source, size_t size) {
  static const char *const keys[] = {"count", "name", "ratio", "absent"};
  uint8_t *bytes = duplicate(source, size);
  for (int i = 0; i < 4; i++) {
    tw_flex_value value;
    if (!tw_flex_find((tw_bytes){bytes, size}, keys[i], &value) || !value.text.data) continue;
    assert_true(value.text.data >= bytes && value.text.data + value.text.size <= bytes + size);
  }
  free(bytes);
}

TEST(a_damaged_map_stays_in_bounds) {
  size_t size;
  uint8_t *bytes = read_file(MODELS "map.flexbuffer", &size);
  for (size_t at = 0; at < size; at++) {
    search_map(bytes, at);
    search_map(bytes + at, size - at);
    for (int turn = 0; turn < 256; turn++, bytes[at]++) search_map(bytes, size);
  }
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fields_and_defaults_are_read),
      cmocka_unit_test(a_damaged_table_is_noticed),
      cmocka_unit_test(map_entries_are_found),
      cmocka_unit_test(a_damaged_map_stays_in_bounds),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
