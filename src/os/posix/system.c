#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool tw_os_fail_with_last_error(tw_os_failure *failure) {
  int code = errno;
  if (!failure) return false;
  *failure = (tw_os_failure){code == ENOMEM, "unknown error"};
  strerror_r(code, failure->reason, sizeof failure->reason);
  return false;
}

uint64_t tw_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

const char *tw_os_environment(const char *name, char room[TW_OS_TEXT_SIZE]) {
  const char *value = getenv(name);
  room[0] = '\0';
  return value ? value : room;
}
