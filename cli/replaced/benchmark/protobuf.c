#include "protobuf.h"

#include <string.h>

#include "common/growth.h"

enum { VARINT = 0, DELIMITED = 2, FIXED_32 = 5 };

static void put_bytes(bytes *message, const void *data, size_t size) {
  for (size_t i = 0; i < size; i++) APPEND(message->data, message->size, ((const char *)data)[i]);
}

static void put_varint(bytes *message, uint64_t value) {
  do {
    uint8_t byte = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
    put_bytes(message, &byte, 1);
  } while (value >>= 7);
}

static void put_tag(bytes *message, int field, unsigned wire_type) {
  if (field) put_varint(message, (uint64_t)field << 3 | wire_type);
}

static void put_delimited(bytes *message, int field, const char *data, size_t size) {
  put_tag(message, field, DELIMITED);
  put_varint(message, size);
  put_bytes(message, data, size);
}

void put_integer(bytes *message, int field, int64_t value) {
  put_tag(message, field, VARINT);
  put_varint(message, (uint64_t)value);
}

void put_float(bytes *message, int field, double value) {
  put_tag(message, field, FIXED_32);
  put_bytes(message, &(float){(float)value}, sizeof(float));
}

/* A string has to be UTF-8. */
void put_text(bytes *message, int field, const char *text) {
  char *valid = printable_text(text);
  put_delimited(message, field, valid, strlen(valid));
  free(valid);
}

void put_message(bytes *message, int field, bytes inner) {
  put_delimited(message, field, inner.data, inner.size);
  free(inner.data);
}

bool save_message(const char *path, bytes message) {
  bool saved = write_file(path, &message, 1);
  free(message.data);
  return saved;
}
