#include "packed_strings.h"

#include <stdlib.h>
#include <string.h>

#include "arrays.h"
#include "types.h"

#define WORD sizeof(int32_t)

/* A client's block need not be aligned. */
static int32_t word_at(const void *block, size_t position) {
  int32_t word;
  memcpy(&word, (const char *)block + position * WORD, WORD);
  return word;
}

static void set_word(char *block, size_t position, size_t value) {
  memcpy(block + position * WORD, &(int32_t){(int32_t)value}, WORD);
}

int32_t lite_string_count(const void *block, size_t size) {
  int32_t count = block && size >= WORD ? word_at(block, 0) : 0;
  return count > 0 && (size_t)count + 2 <= size / WORD ? count : 0;
}

bool lite_string_at(const void *block, size_t size, int32_t index, twite_string *string) {
  if (index < 0 || index >= lite_string_count(block, size)) return false;
  int32_t start = word_at(block, (size_t)index + 1), end = word_at(block, (size_t)index + 2);
  if (start < 0 || end < start || (size_t)end > size) return false;
  *string = (twite_string){(const char *)block + start, (size_t)(end - start)};
  return true;
}

bool lite_strings_are_valid(const void *block, size_t size) {
  int32_t count = lite_string_count(block, size);
  for (int32_t i = 0; i < count; i++) {
    if (!lite_string_at(block, size, i, &(twite_string){0})) return false;
  }
  return block && size >= WORD && count == word_at(block, 0);
}

bool lite_strings_pack(TfLiteTensor *tensor, const twite_string *strings, size_t count,
                       twite_error *error) {
  uint64_t size = ((uint64_t)count + 2) * WORD;
  for (size_t i = 0; i < count && size <= INT32_MAX; i++) size += strings[i].size;
  if (size > INT32_MAX) return lite_fail(error, "the strings of a tensor must fit in 2 GiB");
  char *block = malloc((size_t)size);
  if (!block) return lite_fail_memory(error);
  size_t offset = (count + 2) * WORD;
  set_word(block, 0, count);
  for (size_t i = 0; i < count; i++) {
    set_word(block, i + 1, offset);
    if (strings[i].size) memcpy(block + offset, strings[i].bytes, strings[i].size);
    offset += strings[i].size;
  }
  set_word(block, count + 1, offset);
  TfLiteTensorDataFree(tensor);
  tensor->allocation_type = kTfLiteDynamic;
  tensor->data.raw = block;
  tensor->bytes = offset;
  return true;
}

static size_t element_count(const twite_tensor *tensor) {
  return twite_tensor_bytes(tensor) / sizeof(twite_string);
}

bool lite_strings_take(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error) {
  const twite_string *strings = twite_tensor_data(source, NULL);
  if (strings) return lite_strings_pack(tensor, strings, element_count(source), error);
  TfLiteTensorDataFree(tensor);
  tensor->bytes = 0;
  return true;
}

bool lite_strings_accept(TfLiteTensor *tensor, twite_error *error) {
  size_t expected;
  bool has_shape = tensor->dims && lite_element_count(tensor->dims, &expected);
  if (!tensor->data.data && has_shape) return true;
  if (!lite_strings_are_valid(tensor->data.data, tensor->bytes)) {
    return lite_fail(error, "the %zu bytes of tensor '%s' are not well-formed strings",
                     tensor->bytes, tensor->name);
  }
  int count = lite_string_count(tensor->data.data, tensor->bytes);
  if (has_shape && expected == (size_t)count) return true;
  return lite_int_array_assign(&tensor->dims, 1, &count) || lite_fail_memory(error);
}

void lite_strings_unpack(twite_tensor *target, const void *block, size_t size) {
  twite_string *strings = twite_tensor_mutable_data(target, NULL);
  for (size_t i = 0; i < element_count(target); i++) {
    if (!lite_string_at(block, size, (int32_t)i, &strings[i])) strings[i] = (twite_string){0};
  }
}
