/* Writes the few protocol buffers that benchmark_model saves. */
#ifndef CLI_PROTOBUF_H
#define CLI_PROTOBUF_H

#include <stdint.h>

#include "common/files.h"

/* A message starts as zeros. With a `field` of 0, the value alone is added, as in a packed list. */
void put_integer(bytes *message, int field, int64_t value);
void put_float(bytes *message, int field, double value);
void put_text(bytes *message, int field, const char *text);
/* These two free the message that they are given. */
void put_message(bytes *message, int field, bytes inner);
bool save_message(const char *path, bytes message);

#endif
