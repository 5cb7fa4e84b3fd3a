/* What ExecuteNetwork shows of the inside of a network. */
#ifndef CLI_ARMNN_REPORTS_H
#define CLI_ARMNN_REPORTS_H

#include "replaced/history.h"

/* These go through every layer's outputs after a run of a session that keeps them all. */
void print_layers(const session *open);
/* Into a folder in the temporary one, from which earlier layers are removed. Reports a failure. */
bool save_layers(const session *open);

typedef struct network_times {
  double loading, planning; /* in seconds */
  series runs;
  history steps;
} network_times;

/* The profile, as JSON with a description of each step, with its times, or with both. */
void print_events(const network_times *times, bool with_details, bool with_times);

#endif
