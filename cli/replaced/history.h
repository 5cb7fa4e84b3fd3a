/* A profile, and the time of each of its steps in every run. */
#ifndef CLI_HISTORY_H
#define CLI_HISTORY_H

#include "bench/profile.h"
#include "bench/timing.h"

typedef struct step_times {
  series times;   /* 0 for a run that did not reach the step */
  uint64_t noted; /* of the row's nanoseconds */
} step_times;

/* Start from zeros, and leave it in place. */
typedef struct history {
  profile profile;
  step_times *steps; /* by row of the profile */
  size_t step_count;
  series totals; /* of all steps in a run */
} history;

/* With `keeps_all`, each series holds every time. */
void history_start(history *recorded, const session *open, bool keeps_all);
/* Call it after each run; without a new one it does nothing. */
void history_note(history *recorded);
/* Before the session is closed. */
void history_free(history *recorded);

#endif
