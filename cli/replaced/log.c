#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/progress.h"

#define LINE_WIDTH 80

static const log_style *style;
static char *pending;

static void write_pending(FILE *stream, const char *prefix) {
  progress_clear();
  fprintf(stream, "%s%s\n", prefix, pending);
  fflush(stream);
}

void log_flush(void) {
  if (pending) write_pending(stdout, style->warning);
  free(pending);
  pending = NULL;
}

static void hold_notice(const char *text) {
  log_flush();
  pending = format_text("%s", text);
}

void log_start(const log_style *chosen) {
  style = chosen;
  divert_notices(hold_notice);
}

static bool streams_are_one(void) {
  struct stat output, errors;
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
         output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

int log_end(bool succeeded) {
  divert_notices(NULL);
  fflush(stdout);
  if (!succeeded && pending) {
    /* Even where scripts look for it in the output, whoever redirects that should see it. */
    if (style->errors_to_output && !streams_are_one()) write_pending(stdout, style->error);
    write_pending(stderr, style->error);
    free(pending);
    pending = NULL;
  }
  log_flush();
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void write_line(const char *prefix, const char *format, va_list arguments) {
  char text[8192];
  vsnprintf(text, sizeof text, format, arguments);
  log_flush();
  print_line("%s%s", prefix, text);
  fflush(stdout);
}

void log_info(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(style->info, format, arguments);
  va_end(arguments);
}

void log_warning(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(style->warning, format, arguments);
  va_end(arguments);
}

void warn_of_idle(const option *rows) {
  for (; rows->name; rows++) {
    bool is_given = rows->flag ? *rows->flag : *rows->text != NULL;
    if (is_given) log_warning("--%s has no effect in twite", rows->name);
  }
}

void print_idle(const option *rows) {
  print_line("%s", "");
  print_line("These are accepted, with a warning that they have no effect:");
  phrase line = {" "};
  for (; rows->name; rows++) {
    phrase form = {0};
    if (rows->letter) phrase_add(&form, " -%c", rows->letter);
    phrase_add(&form, " --%s", rows->name);
    if (strlen(line.text) + strlen(form.text) > LINE_WIDTH) {
      print_line("%s", line.text);
      line = (phrase){" "};
    }
    phrase_add(&line, "%s", form.text);
  }
  print_line("%s", line.text);
}
