#include "messages.h"

#include <stdio.h>
#include <string.h>

const char *keep_message(tw_region *region, const twite_error *cause) {
  return tw_region_copy(region, cause->message, strlen(cause->message) + 1, 1);
}

TfLiteStatus report_to_host(TfLiteContext *context, const twite_error *error) {
  context->ReportError(context, "twite: %s", error->message);
  return kTfLiteError;
}

void print_line(const char *format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  /* Names from a model must not steer the terminal. */
  for (char *at = line; *at; at++) {
    if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') *at = '?';
  }
  fprintf(stderr, "twite: %s\n", line);
}
