#include "report.h"

#include <stdio.h>

void lite_error_set(twite_error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error->status = TWITE_BAD_ARGUMENT;
}

static void deliver(lite_reporter reporter, const char *format, ...) {
  va_list none;
  va_start(none, format);
  reporter.function(reporter.user_data, format, none);
  va_end(none);
}

/* Some bindings mangle the arguments of a format, so the text itself is made into one. */
void lite_report(lite_reporter reporter, const twite_error *error) {
  if (!reporter.function) return;
  char format[2 * sizeof error->message], *end = format;
  for (const char *text = error->message; *text; text++) {
    if (*text == '%') *end++ = '%';
    *end++ = *text;
  }
  *end = '\0';
  deliver(reporter, format);
}

TfLiteStatus lite_conclude(lite_reporter reporter, bool succeeded, const twite_error *error) {
  if (succeeded) return kTfLiteOk;
  if (error->status == TWITE_CANCELLED) return kTfLiteCancelled; /* asked for, so not a failure */
  lite_report(reporter, error);
  return kTfLiteError;
}
