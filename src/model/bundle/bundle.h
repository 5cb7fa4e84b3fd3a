/* A file that holds models and what goes with them. Its parts are ranges of its bytes. */
#ifndef TW_MODEL_BUNDLE_BUNDLE_H
#define TW_MODEL_BUNDLE_BUNDLE_H

#include <stdatomic.h>

#include "base/error.h"
#include "model/source.h"

#define TW_MAX_PARTS 1024
#define TW_MAX_PART_NAME 1024

typedef struct tw_part {
  const char *name; /* unique in the bundle */
  tw_bytes bytes;
  bool is_model;
  bool is_encoded; /* compressed or encrypted, so that the bytes are not its content */
} tw_part;

struct twite_bundle {
  atomic_int references;
  tw_source source;
  tw_region region;
  tw_part *parts;
  int32_t part_count;
};

bool tw_is_bundle(tw_bytes bytes);
/* Lists the parts of a source that is a bundle, and takes the source over even on failure. */
twite_bundle *tw_bundle_adopt(tw_source *source, twite_error *error);
/* Finds a part that can be read. A null name stands for the main model. */
const tw_part *tw_bundle_find(const twite_bundle *bundle, const char *name, twite_error *error);

/* The rest is for the readers of the two formats. */

bool tw_is_litertlm(tw_bytes bytes);
bool tw_read_litertlm(twite_bundle *bundle, twite_error *error);
bool tw_is_zip(tw_bytes bytes);
bool tw_read_zip(twite_bundle *bundle, twite_error *error);

/* Adds a part, with a copy of its name, which gets a number if another part has it already. */
bool tw_bundle_add(twite_bundle *bundle, tw_part part, twite_error *error);

static inline bool tw_has_range(tw_bytes bytes, uint64_t at, uint64_t size) {
  return at <= bytes.size && size <= bytes.size - at;
}

/* Reads a little-endian number, whose range the caller has checked. */
static inline uint64_t tw_number_at(tw_bytes bytes, uint64_t at, size_t width) {
  uint64_t value = 0;
  while (width--) value = value << 8 | bytes.data[at + width];
  return value;
}

#endif
