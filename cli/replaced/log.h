/* Messages in the manner of another tool. */
#ifndef CLI_LOG_H
#define CLI_LOG_H

#include "common/options.h"

typedef struct log_style {
  const char *info, *warning, *error; /* what each kind of line starts with */
  bool errors_to_output;
} log_style;

/* From now on a notice is a warning, unless it is the last word before a failure. */
void log_start(const log_style *chosen);
/* Gives the exit status. */
int log_end(bool succeeded);

FORMAT_AT(1) void log_info(const char *format, ...);
FORMAT_AT(1) void log_warning(const char *format, ...);
/* Call it after a step has succeeded, and before writing to standard output in any other way. */
void log_flush(void);

/* Rows for options that have no effect. `warn_of_idle` names those that were given. */
#define IDLE_SWITCH(letter, name) \
  { \
    letter, name, "BOOL", NULL, .flag = &(bool) { false } \
  }
#define IDLE_VALUE(letter, name) \
  { \
    letter, name, "VALUE", NULL, .text = &(const char *) { NULL } \
  }
void warn_of_idle(const option *rows);
/* Their names, for the help. */
void print_idle(const option *rows);

#endif
