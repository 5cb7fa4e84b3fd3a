/* What the C tests share. MODELS is the folder that write_models.py fills. */
#ifndef TW_TESTS_SUPPORT_H
#define TW_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It needs the headers above. */
#include <cmocka.h>

#include "twite.h"

#define TEST(name) static void name(void **unused __attribute__((unused)))

#define assert_ok(status) assert_int_equal(status, TWITE_OK)

#define assert_error(error, wanted_status, words) \
  do { \
    if (!strstr((error).message, words)) fail_msg("'%s' lacks '%s'", (error).message, words); \
    assert_int_equal((error).status, wanted_status); \
  } while (0)

#define assert_floats(tensor, ...) \
  do { \
    const float wanted[] = {__VA_ARGS__}; \
    assert_int_equal(twite_tensor_bytes(tensor), sizeof wanted); \
    assert_memory_equal(twite_tensor_data(tensor, NULL), wanted, sizeof wanted); \
  } while (0)

#define set_floats(tensor, ...) \
  memcpy(twite_tensor_mutable_data(tensor, NULL), (float[]){__VA_ARGS__}, \
         sizeof((float[]){__VA_ARGS__}))

static inline twite_runner *open_runner(const char *path, const twite_options *options) {
  twite_error error;
  twite_runner *runner = twite_open(path, options, &error);
  if (!runner) fail_msg("%s", error.message);
  return runner;
}

/* Of exactly this size, so that a sanitizer sees a read beyond it. To be freed. */
static inline uint8_t *duplicate(const void *bytes, size_t size) {
  uint8_t *copy = malloc(size ? size : 1);
  if (!copy) abort();
  return memcpy(copy, bytes, size);
}

/* A small file's bytes, to be freed. */
static inline uint8_t *read_file(const char *path, size_t *size) {
  uint8_t bytes[16384];
  FILE *file = fopen(path, "rb");
  if (!file) abort();
  *size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  assert_true(*size < sizeof bytes);
  return duplicate(bytes, *size);
}

#endif
