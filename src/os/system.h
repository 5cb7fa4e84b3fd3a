/* The clock, the environment, shared libraries, and the causes of failures. */
#ifndef TW_OS_SYSTEM_H
#define TW_OS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Room for a path or a variable of the environment. All text is UTF-8. */
#define TW_OS_TEXT_SIZE 4096

/* Why a call failed, in words that can follow a colon. */
typedef struct tw_os_failure {
  bool is_out_of_memory;
  char reason[255];
} tw_os_failure;

/* These fill in a failure, which may be NULL, and return false. The second describes the calling
 * thread's latest system error. */
bool tw_os_fail(tw_os_failure *failure, const char *reason);
bool tw_os_fail_with_last_error(tw_os_failure *failure);

/* Reads a clock that never steps back. */
uint64_t tw_nanoseconds(void);

/* Returns the variable's value, which may lie in `room`, or "" if it is not set. */
const char *tw_os_environment(const char *name, char room[TW_OS_TEXT_SIZE]);

/* Returns NULL on failure. A library stays loaded for good. */
void *tw_os_library_open(const char *name, tw_os_failure *failure);
void *tw_os_library_symbol(void *library, const char *name);

#endif
