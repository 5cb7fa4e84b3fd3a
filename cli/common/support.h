/* What every part of the command needs: memory, and text that is safe to show. */
#ifndef CLI_SUPPORT_H
#define CLI_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FORMAT_AT(position) __attribute__((format(printf, position, (position) + 1)))

typedef enum exit_status { EXIT_OK = 0, EXIT_CHECK_FAILED = 1, EXIT_BAD_INPUT = 2 } exit_status;

_Noreturn void exit_for_memory(void);
/* Zeroed, and never NULL: running out of memory ends the program. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
/* For a size that a file or a model chooses: NULL, with a message about `subject`, if it is too
 * large. */
void *try_allocate(const char *subject, size_t count, size_t size);
/* The caller frees the result. */
FORMAT_AT(1) char *format_text(const char *format, ...);

/* All output goes through these two, which end the line themselves. Models and files are untrusted,
 * so whatever a terminal would act on is shown as \xNN. */
FORMAT_AT(1) void print_line(const char *format, ...);
/* To standard error, after the program's name. A newline before an indented line is kept. */
FORMAT_AT(1) void notice(const char *format, ...);
/* From now on, notices go to `receiver` instead, as they would be shown. */
void divert_notices(void (*receiver)(const char *text));

#define fail(...) (notice(__VA_ARGS__), false)

/* The ending of a noun for that many. */
static inline const char *plural(size_t count) { return count == 1 ? "" : "s"; }

/* A short text that is built in pieces, and cut off if it grows too long. */
typedef struct phrase {
  char text[512];
} phrase;

FORMAT_AT(2) void phrase_add(phrase *to, const char *format, ...);

/* As `print_line` would show it, for formats that then escape it in their own way: valid UTF-8 on
 * one line. The caller frees the result. */
char *printable_text(const char *text);
char *printable_bytes(const char *start, size_t size);

#endif
