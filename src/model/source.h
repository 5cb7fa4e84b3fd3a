/* The bytes of a model: a mapped file, a copy, or the caller's own. */
#ifndef TW_MODEL_SOURCE_H
#define TW_MODEL_SOURCE_H

#include "base/memory.h"
#include "os/mapping.h"
#include "twite.h"

typedef struct tw_source {
  tw_bytes bytes;
  tw_mapping *mapping; /* or NULL */
  bool is_borrowed;    /* whether the mapping belongs to another model or to a bundle */
  tw_buffer copy;
} tw_source;

bool tw_source_open(tw_source *source, const char *path, twite_error *error);
bool tw_source_adopt(tw_source *source, tw_bytes bytes, twite_ownership ownership,
                     twite_error *error);
void tw_source_close(tw_source *source);

/* Gives back the pages of a large file, whose tables are not needed again once its graph is built.
 */
void tw_source_evict(const tw_source *source);

bool tw_fail_overwritten(twite_error *error);

/* Each public function that reads the bytes calls this first. */
static inline bool tw_source_hold(const tw_source *source, twite_error *error) {
  return tw_mapping_hold(source->mapping) || tw_fail_overwritten(error);
}

/* One that has computed something from them calls this last, whether it has failed or not. */
static inline bool tw_source_confirm(const tw_source *source, twite_error *error) {
  return !tw_mapping_is_lost(source->mapping) || tw_fail_overwritten(error);
}

bool tw_is_tflite(tw_bytes bytes);
/* Succeeds for what starts like a .tflite file; otherwise says what it looks like instead. */
bool tw_source_identify(const tw_source *source, twite_error *error);

#endif
