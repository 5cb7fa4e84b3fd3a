/* The checks that a user asked for, and how they came out. */
#ifndef CLI_VERDICT_H
#define CLI_VERDICT_H

#include "json.h"

/* Start from zeros. */
typedef struct verdict {
  size_t checks;
  phrase *failures;
  size_t failure_count;
} verdict;

/* The text says what is wrong if the check does not hold. */
FORMAT_AT(3) void verdict_check(verdict *all, bool holds, const char *format, ...);
/* Nothing, if there was no check. */
void print_verdict(const verdict *all);
/* Adds "passed" and "failures" to the object, and returns it. */
json_t *with_verdict(json_t *object, const verdict *all);
/* Frees it. */
exit_status verdict_end(verdict *all);

#endif
