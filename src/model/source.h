/* The bytes of a model: a mapped file, a copy, or the caller's own. */
#ifndef TW_MODEL_SOURCE_H
#define TW_MODEL_SOURCE_H

#include "base/memory.h"
#include "twite.h"

typedef struct tw_source {
  tw_bytes bytes;
  bool is_mapped;
  tw_buffer copy;
} tw_source;

bool tw_source_map(tw_source *source, const char *path, twite_error *error);
bool tw_source_adopt(tw_source *source, tw_bytes bytes, twite_ownership ownership,
                     twite_error *error);
void tw_source_close(tw_source *source);

/* Succeeds for what starts like a .tflite file; otherwise says what it looks like instead. */
bool tw_source_identify(const tw_source *source, twite_error *error);

#endif
