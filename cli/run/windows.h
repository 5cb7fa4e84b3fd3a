/* Runs a session on the inputs that it has, once for each window if they include a long sound. */
#ifndef CLI_WINDOWS_H
#define CLI_WINDOWS_H

#include "session/session.h"

typedef struct outcome {
  size_t windows;
  int count;
  /* By output. The first has the tensor's own values or, with several windows, their mean as
   * float32 where that makes sense. The second is only there with several windows, if asked for
   * and if the shape stays the same: the stored values of each, along a new first dimension. */
  array *values, *stacks;
  bool *is_mean;
} outcome;

/* State carries over from window to window. Free `result` even on failure, which is reported. */
bool run_windows(session *open, bool stack, outcome *result);
void outcome_free(outcome *result);

#endif
