/* The outputs of one step, or their mean over the windows of a long sound. */
#ifndef CLI_WINDOWS_H
#define CLI_WINDOWS_H

#include "feedback.h"

typedef struct outcome {
  size_t windows;
  int count;
  /* By output. The first has the tensor's own values or, with several windows, their mean as
   * float32 where that makes sense. The second is only there with several windows, if asked for
   * and if the shape stays the same: the stored values of each, along a new first dimension. */
  array *values, *stacks;
  bool *is_mean;
} outcome;

/* Views the outputs as the last run has left them. */
outcome current_outcome(const session *open);

/* Is told of each window, by its start and end in seconds. It fails to end the run. */
typedef struct window_listener {
  bool (*hear)(void *context, double start, double end);
  void *context;
} window_listener;

/* Runs every window of the sounds that the session has, with the state carried over. Free `result`
 * even on failure, which is reported. */
bool run_windows(session *open, feedback *loops, bool stack, window_listener listener,
                 outcome *result);
void outcome_free(outcome *result);

#endif
