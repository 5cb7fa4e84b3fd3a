/* Reads the directory of a zip archive, which is what a .task file is.
 *
 * A record at the end points to the directory, and each entry of that to a local header, which the
 * member's bytes follow. A number that does not fit 32 bits is all ones, and is repeated in a Zip64
 * record. The members of a stored archive inside another are listed too, as "outer/inner". */
#include <stdio.h>
#include <string.h>

#include "model/bundle/bundle.h"

/* These are the offsets of each record's fields, and its size. */
enum { END_COUNT = 10, END_DIRECTORY = 16, END_SIZE = 22 };
enum { LOCATOR_END = 8, LOCATOR_SIZE = 20 };
enum { END64_COUNT = 32, END64_DIRECTORY = 48, END64_SIZE = 56 };
enum {
  ENTRY_FLAGS = 8,
  ENTRY_METHOD = 10,
  ENTRY_STORED = 20,
  ENTRY_UNPACKED = 24,
  ENTRY_NAME = 28,
  ENTRY_EXTRA = 30,
  ENTRY_COMMENT = 32,
  ENTRY_LOCAL = 42,
  ENTRY_SIZE = 46,
};
enum { LOCAL_NAME = 26, LOCAL_EXTRA = 28, LOCAL_SIZE = 30 };

#define ENCRYPTED_FLAG 1
#define ZIP64_TAG 1
#define LONGEST_COMMENT 0xffff
#define MOST_PADDING 64
#define DEEPEST 3

static bool has_record(tw_bytes zip, uint64_t at, const char *magic, size_t size) {
  return tw_has_range(zip, at, size) && memcmp(zip.data + at, magic, 4) == 0;
}

/* MediaPipe's writer aligns the first member by putting zeros before its header. */
bool tw_is_zip(tw_bytes bytes) {
  size_t at = 0;
  while (at < TW_MIN(bytes.size, MOST_PADDING) && !bytes.data[at]) at++;
  return has_record(bytes, at, "PK\3\4", 4);
}

static bool find_directory(tw_bytes zip, uint64_t *at, uint64_t *count) {
  if (zip.size < END_SIZE) return false;
  size_t end = zip.size - END_SIZE, first = end - TW_MIN(end, LONGEST_COMMENT);
  while (!has_record(zip, end, "PK\5\6", END_SIZE)) {
    if (end-- == first) return false;
  }
  *count = tw_number_at(zip, end + END_COUNT, 2);
  *at = tw_number_at(zip, end + END_DIRECTORY, 4);
  if (end < LOCATOR_SIZE || !has_record(zip, end - LOCATOR_SIZE, "PK\6\7", LOCATOR_SIZE)) {
    return true;
  }
  uint64_t end64 = tw_number_at(zip, end - LOCATOR_SIZE + LOCATOR_END, 8);
  if (!has_record(zip, end64, "PK\6\6", END64_SIZE)) return false;
  *count = tw_number_at(zip, end64 + END64_COUNT, 8);
  *at = tw_number_at(zip, end64 + END64_DIRECTORY, 8);
  return true;
}

/* Returns the Zip64 field among an entry's extra ones, or no bytes. */
static tw_bytes find_zip64(tw_bytes extra) {
  for (size_t at = 0; tw_has_range(extra, at, 4);) {
    size_t size = (size_t)tw_number_at(extra, at + 2, 2);
    if (!tw_has_range(extra, at + 4, size)) break;
    if (tw_number_at(extra, at, 2) == ZIP64_TAG) return (tw_bytes){extra.data + at + 4, size};
    at += 4 + size;
  }
  return (tw_bytes){0};
}

/* Reads a field of an entry, or takes the next Zip64 number in its place. */
static uint64_t wide_field(tw_bytes entry, size_t field, tw_bytes *zip64) {
  uint64_t value = tw_number_at(entry, field, 4);
  if (value != UINT32_MAX || zip64->size < 8) return value;
  value = tw_number_at(*zip64, 0, 8);
  *zip64 = (tw_bytes){zip64->data + 8, zip64->size - 8};
  return value;
}

/* Reads the entry at `*at`, and moves that to the next. */
static bool read_entry(tw_bytes zip, uint64_t *at, tw_bytes *name, tw_part *part) {
  if (!has_record(zip, *at, "PK\1\2", ENTRY_SIZE)) return false;
  tw_bytes entry = {zip.data + *at, ENTRY_SIZE};
  size_t name_size = (size_t)tw_number_at(entry, ENTRY_NAME, 2);
  size_t extra_size = (size_t)tw_number_at(entry, ENTRY_EXTRA, 2);
  if (!tw_has_range(zip, *at + ENTRY_SIZE, name_size + extra_size)) return false;
  *name = (tw_bytes){entry.data + ENTRY_SIZE, name_size};
  *at += ENTRY_SIZE + name_size + extra_size + tw_number_at(entry, ENTRY_COMMENT, 2);

  tw_bytes zip64 = find_zip64((tw_bytes){name->data + name_size, extra_size});
  (void)wide_field(entry, ENTRY_UNPACKED, &zip64);
  uint64_t size = wide_field(entry, ENTRY_STORED, &zip64);
  uint64_t local = wide_field(entry, ENTRY_LOCAL, &zip64);
  if (!has_record(zip, local, "PK\3\4", LOCAL_SIZE)) return false;
  uint64_t start = local + LOCAL_SIZE + tw_number_at(zip, local + LOCAL_NAME, 2) +
                   tw_number_at(zip, local + LOCAL_EXTRA, 2);
  if (!tw_has_range(zip, start, size)) return false;
  part->bytes = (tw_bytes){zip.data + start, (size_t)size};
  part->is_encoded = tw_number_at(entry, ENTRY_METHOD, 2) != 0 ||
                     tw_number_at(entry, ENTRY_FLAGS, 2) & ENCRYPTED_FLAG;
  return true;
}

static bool refuse_damage(const char *outer, twite_error *error) {
  tw_error_set(error, TWITE_BAD_MODEL, "the zip archive is truncated or damaged");
  if (*outer) tw_error_prepend(error, "part '" TW_NAME "': ", outer);
  return false;
}

/* `outer` is the name of the part that is this archive, or "". */
static bool read_archive(twite_bundle *bundle, tw_bytes zip, const char *outer, int depth,
                         twite_error *error) {
  uint64_t at, count;
  if (!find_directory(zip, &at, &count)) return refuse_damage(outer, error);
  for (uint64_t i = 0; i < count; i++) {
    tw_bytes name;
    char path[TW_MAX_PART_NAME + 2]; /* one that is cut short here is refused as too long */
    tw_part part = {.name = path};
    if (!read_entry(zip, &at, &name, &part)) return refuse_damage(outer, error);
    snprintf(path, sizeof path, "%s%s%.*s", outer, *outer ? "/" : "", (int)name.size,
             (const char *)name.data);
    if (!tw_bundle_add(bundle, part, error)) return false;
    if (depth == DEEPEST || part.is_encoded || !tw_is_zip(part.bytes)) continue;
    const char *added = bundle->parts[bundle->part_count - 1].name;
    if (!read_archive(bundle, part.bytes, added, depth + 1, error)) return false;
  }
  return true;
}

bool tw_read_zip(twite_bundle *bundle, twite_error *error) {
  return read_archive(bundle, bundle->source.bytes, "", 0, error);
}
