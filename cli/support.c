#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size ? size : 1);
  if (memory) return memory;
  fputs("twite: out of memory\n", stderr);
  exit(EXIT_BAD_INPUT);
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

static void write_line(FILE *stream, const char *format, va_list arguments) {
  char *text = format_list(format, arguments);
  for (const char *at = text, *end = text + strlen(text); at < end;) {
    wchar_t c = 0;
    size_t left = (size_t)(end - at), size = mbrtowc(&c, at, left, &(mbstate_t){0});
    bool continues_notice = stream == stderr && strncmp(at, "\n  ", 3) == 0;
    if (size <= left && (is_harmless(c) || continues_notice)) {
      fwrite(at, 1, size, stream);
      at += size;
    } else {
      fprintf(stream, "\\x%02x", (unsigned char)*at++);
    }
  }
  fputc('\n', stream);
  free(text);
}

void print_line(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(stdout, format, arguments);
  va_end(arguments);
}

void notice(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("twite: ", stderr);
  write_line(stderr, format, arguments);
  va_end(arguments);
}

void phrase_add(phrase *to, const char *format, ...) {
  size_t used = strlen(to->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
  va_end(arguments);
}
