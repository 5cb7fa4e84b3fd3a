/* Reads the table of sections of a .litertlm file.
 *
 * The file opens with "LITERTLM", three 32-bit version numbers, and at byte 24 the 64-bit offset of
 * the header's end. The header is a FlatBuffer from byte 32, which gives each section's range, its
 * type, and some pairs of keys and values. */
#include <stdio.h>
#include <string.h>

#include "base/flatbuffer.h"
#include "model/bundle/bundle.h"

enum { MAJOR_VERSION_AT = 8, HEADER_END_AT = 24, HEADER_AT = 32 };
/* These are the slots of the header's tables. */
enum { ROOT_SECTIONS = 1, SECTIONS_LIST = 0, STRING_VALUE = 0 };
enum { SECTION_PAIRS, SECTION_BEGIN, SECTION_END, SECTION_TYPE };
enum { PAIR_KEY, PAIR_TAG, PAIR_VALUE };

#define STRING_TAG 9
#define MODEL_TYPE 3
#define MOST_PAIRS 256

static const char *const type_names[] = {
    "section",           "binary_data",    "deprecated",
    "tflite_model",      "sp_tokenizer",   "llm_metadata",
    "hf_tokenizer_zlib", "tflite_weights", "embedding_metadata",
    "executor_metadata", "tts_metadata",   "asr_metadata"};

bool tw_is_litertlm(tw_bytes bytes) {
  return bytes.size >= 8 && memcmp(bytes.data, "LITERTLM", 8) == 0;
}

static const char *text_of(tw_fb_vector pairs, const char *key) {
  for (size_t i = 0; i < TW_MIN(pairs.count, MOST_PAIRS); i++) {
    tw_fb_table pair = tw_fb_table_at(pairs, i);
    const char *found = tw_fb_string(pair, PAIR_KEY);
    if (found && strcmp(found, key) == 0 && tw_fb_unsigned(pair, PAIR_TAG, 1) == STRING_TAG) {
      return tw_fb_string(tw_fb_child(pair, PAIR_VALUE), STRING_VALUE);
    }
  }
  return NULL;
}

/* A model is named by its role. Any other section is named by its type, and then its label. */
static void name_section(tw_fb_table section, char *name, size_t size) {
  uint64_t type = tw_fb_unsigned(section, SECTION_TYPE, 1);
  const char *kind = type_names[type < TW_COUNT(type_names) ? type : 0];
  tw_fb_vector pairs = tw_fb_tables(section, SECTION_PAIRS);
  const char *label = text_of(pairs, "model_type");
  if (!label) label = text_of(pairs, "name");
  if (!label) {
    snprintf(name, size, "%s", kind);
  } else if (type == MODEL_TYPE) {
    snprintf(name, size, TW_NAME, label);
  } else {
    snprintf(name, size, "%s:" TW_NAME, kind, label);
  }
}

static bool refuse_range(tw_bytes file, twite_error *error) {
  return tw_fail(error, TWITE_BAD_MODEL,
                 "the bundle is truncated or damaged: it refers to data beyond its %zu bytes",
                 file.size);
}

bool tw_read_litertlm(twite_bundle *bundle, twite_error *error) {
  tw_bytes file = bundle->source.bytes;
  if (file.size < HEADER_AT) return refuse_range(file, error);
  uint64_t version = tw_number_at(file, MAJOR_VERSION_AT, 4);
  if (version != 1) {
    return tw_fail(error, TWITE_UNSUPPORTED, "the bundle's format has version %u, not 1",
                   (unsigned)version);
  }
  uint64_t header_end = tw_number_at(file, HEADER_END_AT, 8);
  if (header_end < HEADER_AT || header_end > file.size) return refuse_range(file, error);

  tw_flatbuffer header = {file.data + HEADER_AT, (size_t)header_end - HEADER_AT, TW_FB_INTACT};
  tw_fb_vector sections =
      tw_fb_tables(tw_fb_child(tw_fb_root(&header), ROOT_SECTIONS), SECTIONS_LIST);
  for (size_t i = 0; i < sections.count && !header.damage; i++) {
    tw_fb_table section = tw_fb_table_at(sections, i);
    uint64_t begin = tw_fb_unsigned(section, SECTION_BEGIN, 8);
    uint64_t end = tw_fb_unsigned(section, SECTION_END, 8);
    if (begin > end || end > file.size) return refuse_range(file, error);
    char name[TW_MAX_PART_NAME];
    name_section(section, name, sizeof name);
    tw_part part = {.name = name, .bytes = {file.data + begin, (size_t)(end - begin)}};
    if (!tw_bundle_add(bundle, part, error)) return false;
  }
  return !header.damage || tw_fail(error, TWITE_BAD_MODEL, "the bundle's header is damaged");
}
