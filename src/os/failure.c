#include <stdio.h>

#include "os/system.h"

bool tw_os_fail(tw_os_failure *failure, const char *reason) {
  if (!failure) return false;
  failure->is_out_of_memory = false;
  snprintf(failure->reason, sizeof failure->reason, "%s", reason);
  return false;
}
