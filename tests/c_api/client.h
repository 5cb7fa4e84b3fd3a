/* What the tests of libtensorflowlite_c share. MODELS is the folder that write_models.py fills. */
#ifndef TW_TESTS_CLIENT_H
#define TW_TESTS_CLIENT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It needs the headers above. */
#include <cmocka.h>

#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define TEST(name) static void name(void **unused __attribute__((unused)))
#define MODEL(name) MODELS name ".tflite"

#define assert_ok(status) assert_int_equal(status, kTfLiteOk)
#define assert_fails(status) assert_int_equal(status, kTfLiteError)

#define assert_holds(tensor, type, ...) \
  do { \
    const type wanted[] = {__VA_ARGS__}; \
    type found[sizeof wanted / sizeof *wanted]; \
    assert_ok(TfLiteTensorCopyToBuffer(tensor, found, sizeof found)); \
    assert_memory_equal(found, wanted, sizeof wanted); \
  } while (0)
#define assert_floats(tensor, ...) assert_holds(tensor, float, __VA_ARGS__)
#define set_floats(tensor, ...) \
  assert_ok( \
      TfLiteTensorCopyFromBuffer(tensor, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})))

#define assert_shape(tensor, ...) \
  assert_true(TfLiteIntArrayEqualsArray( \
      (tensor)->dims, sizeof((int[]){__VA_ARGS__}) / sizeof(int), (int[]){__VA_ARGS__}))
#define resize_input(interpreter, position, ...) \
  TfLiteInterpreterResizeInputTensor(interpreter, position, (int[]){__VA_ARGS__}, \
                                     sizeof((int[]){__VA_ARGS__}) / sizeof(int))

/* What a reporter has been told. */
typedef struct reports {
  int count;
  char last[512];
} reports;

static inline void record(void *user_data, const char *format, va_list arguments) {
  reports *seen = user_data;
  seen->count++;
  vsnprintf(seen->last, sizeof seen->last, format, arguments);
}

#define assert_reported(seen, words) \
  do { \
    if (!strstr((seen).last, words)) fail_msg("'%s' lacks '%s'", (seen).last, words); \
  } while (0)

static inline TfLiteInterpreterOptions *reporting_to(reports *seen) {
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, record, seen);
  return options;
}

/* Deletes the model and the options at once, as several clients do. */
static inline TfLiteInterpreter *create(const char *path, TfLiteInterpreterOptions *options) {
  TfLiteModel *model = TfLiteModelCreateFromFile(path);
  assert_non_null(model);
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteModelDelete(model);
  TfLiteInterpreterOptionsDelete(options);
  return interpreter;
}

static inline TfLiteInterpreter *allocated(const char *path, TfLiteInterpreterOptions *options) {
  TfLiteInterpreter *interpreter = create(path, options);
  assert_non_null(interpreter);
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  return interpreter;
}

static inline TfLiteTensor *input_of(const TfLiteInterpreter *interpreter) {
  return TfLiteInterpreterGetInputTensor(interpreter, 0);
}

static inline const TfLiteTensor *output_of(const TfLiteInterpreter *interpreter) {
  return TfLiteInterpreterGetOutputTensor(interpreter, 0);
}

#define assert_gives(interpreter, ...) \
  do { \
    assert_ok(TfLiteInterpreterInvoke(interpreter)); \
    assert_floats(output_of(interpreter), __VA_ARGS__); \
  } while (0)

static inline void assert_string_at(const TfLiteTensor *tensor, int index, const char *wanted) {
  const char *bytes;
  int size;
  assert_ok(TfLiteOpaqueTensorGetString((const TfLiteOpaqueTensor *)tensor, index, &bytes, &size));
  assert_int_equal(size, strlen(wanted));
  assert_memory_equal(bytes, wanted, strlen(wanted));
}

#endif
