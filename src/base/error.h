/* Failures: a function returns false or NULL, having described the cause in a `twite_error`. */
#ifndef TW_BASE_ERROR_H
#define TW_BASE_ERROR_H

#include <stdarg.h>

#include "twite.h"

/* For MinGW's gcc, `printf` means Microsoft's older formats. */
#if defined(__MINGW32__) && !defined(__clang__)
#define TW_FORMAT gnu_printf
#else
#define TW_FORMAT printf
#endif
#define TW_PRINTF(format_at, first_at) __attribute__((cold, format(TW_FORMAT, format_at, first_at)))

/* Quotes a name from a model, which may be of any length. */
#define TW_NAME "%.256s"

/* All of these accept a null `error`, and cut a message that is too long. */
__attribute__((cold)) void tw_error_set(twite_error *error, twite_status status, const char *format,
                                        ...) TW_PRINTF(3, 4);
void tw_error_append(twite_error *error, const char *format, ...) TW_PRINTF(2, 3);
void tw_error_prepend(twite_error *error, const char *format, ...) TW_PRINTF(2, 3);

/* Write `return tw_fail(...)`. It is a macro so that analysers see that it gives false. */
#define tw_fail(error, status, ...) (tw_error_set(error, status, __VA_ARGS__), false)
#define tw_fail_memory(error) tw_fail(error, TWITE_OUT_OF_MEMORY, "out of memory")

#endif
