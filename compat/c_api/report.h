/* Failures, and how they reach the caller's reporter. */
#ifndef TW_C_API_REPORT_H
#define TW_C_API_REPORT_H

#include <stdarg.h>

#include "tensorflow/lite/c/c_api_types.h"
#include "twite.h"

typedef struct lite_reporter {
  void (*function)(void *user_data, const char *format, va_list arguments); /* may be NULL */
  void *user_data;
} lite_reporter;

/* To MinGW's gcc, plain `printf` is Microsoft's old one, which lacks %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define LITE_PRINTF __attribute__((format(gnu_printf, 2, 3)))
#else
#define LITE_PRINTF __attribute__((format(printf, 2, 3)))
#endif

LITE_PRINTF void lite_error_set(twite_error *error, const char *format, ...);
/* These are macros so that the compiler sees that they give false. */
#define lite_fail(error, ...) (lite_error_set(error, __VA_ARGS__), false)
#define lite_fail_memory(error) lite_fail(error, "out of memory")

void lite_report(lite_reporter reporter, const twite_error *error);
/* Returns the status of a call, and reports its error if it has failed. */
TfLiteStatus lite_conclude(lite_reporter reporter, bool succeeded, const twite_error *error);

#endif
