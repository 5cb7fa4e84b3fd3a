#include "base/error.h"

#include <stdio.h>
#include <string.h>

static void append(twite_error *error, const char *format, va_list arguments) {
  size_t used = strlen(error->message);
  size_t room = sizeof error->message - used;
  int wanted = vsnprintf(error->message + used, room, format, arguments);
  if (wanted < 0 || (size_t)wanted >= room) {
    memcpy(error->message + sizeof error->message - sizeof "...", "...", sizeof "...");
  }
}

void tw_error_set(twite_error *error, twite_status status, const char *format, ...) {
  if (!error) return;
  error->status = status;
  error->message[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  append(error, format, arguments);
  va_end(arguments);
}

void tw_error_append(twite_error *error, const char *format, ...) {
  if (!error) return;
  va_list arguments;
  va_start(arguments, format);
  append(error, format, arguments);
  va_end(arguments);
}

void tw_error_prepend(twite_error *error, const char *format, ...) {
  if (!error) return;
  twite_error cause = *error;
  error->message[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  append(error, format, arguments);
  va_end(arguments);
  tw_error_append(error, "%s", cause.message);
}
