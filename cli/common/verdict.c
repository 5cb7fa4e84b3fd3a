#include "verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "growth.h"

void verdict_check(verdict *all, bool holds, const char *format, ...) {
  all->checks++;
  if (holds) return;
  phrase failure;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure.text, sizeof failure.text, format, arguments);
  va_end(arguments);
  APPEND(all->failures, all->failure_count, failure);
}

void print_verdict(const verdict *all) {
  for (size_t i = 0; i < all->failure_count; i++) print_line("FAILED: %s", all->failures[i].text);
  if (all->checks && !all->failure_count) print_line("PASSED");
}

json_t *with_verdict(json_t *object, const verdict *all) {
  json_t *failures = json_array();
  for (size_t i = 0; i < all->failure_count; i++) {
    json_array_append_new(failures, json_text(all->failures[i].text));
  }
  json_object_set_new(object, "passed", json_boolean(all->failure_count == 0));
  json_object_set_new(object, "failures", failures);
  return object;
}

exit_status verdict_end(verdict *all) {
  exit_status status = all->failure_count ? EXIT_CHECK_FAILED : EXIT_OK;
  free(all->failures);
  *all = (verdict){0};
  return status;
}
