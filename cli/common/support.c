#include "support.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "progress.h"

void exit_for_memory(void) {
  fputs("twite: out of memory\n", stderr);
  exit(EXIT_BAD_INPUT);
}

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size ? size : 1);
  if (!memory) exit_for_memory();
  return memory;
}

void *try_allocate(const char *subject, size_t count, size_t size) {
  size_t total;
  bool fits = !__builtin_mul_overflow(count, size, &total) && total <= PTRDIFF_MAX;
  void *memory = fits ? calloc(total ? total : 1, 1) : NULL;
  if (!memory) notice("%s: out of memory", subject);
  return memory;
}

static char *format_list(const char *format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  int length = vsnprintf(NULL, 0, format, copy);
  va_end(copy);
  size_t size = length < 0 ? 1 : (size_t)length + 1;
  char *text = allocate(size, 1);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = format_list(format, arguments);
  va_end(arguments);
  return text;
}

static bool is_harmless(wchar_t c) {
  bool reorders_text = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return iswprint((wint_t)c) && !reorders_text;
}

static char *escape(const char *text, size_t length, bool is_notice) {
  char *escaped = allocate(length + 1, strlen("\\xNN")), *to = escaped;
  for (const char *at = text, *end = text + length; at < end;) {
    wchar_t c = 0;
    size_t left = (size_t)(end - at), size = mbrtowc(&c, at, left, &(mbstate_t){0});
    bool continues_notice = is_notice && strncmp(at, "\n  ", 3) == 0;
    if (size <= left && (is_harmless(c) || continues_notice)) {
      memcpy(to, at, size);
      to += size;
      at += size;
    } else {
      to += sprintf(to, "\\x%02x", (unsigned char)*at++);
    }
  }
  return escaped;
}

char *printable_text(const char *text) { return escape(text, strlen(text), false); }
char *printable_bytes(const char *start, size_t size) { return escape(start, size, false); }

static void (*notice_receiver)(const char *text);

void divert_notices(void (*receiver)(const char *text)) { notice_receiver = receiver; }

static void write_line(FILE *stream, const char *prefix, const char *format, va_list arguments) {
  char *text = format_list(format, arguments),
       *escaped = escape(text, strlen(text), stream == stderr);
  progress_clear();
  if (stream == stderr && notice_receiver) {
    notice_receiver(escaped);
  } else {
    fprintf(stream, "%s%s\n", prefix, escaped);
  }
  free(escaped);
  free(text);
}

void print_line(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(stdout, "", format, arguments);
  va_end(arguments);
}

void notice(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(stderr, "twite: ", format, arguments);
  va_end(arguments);
}

void phrase_add(phrase *to, const char *format, ...) {
  size_t used = strlen(to->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
  va_end(arguments);
}
