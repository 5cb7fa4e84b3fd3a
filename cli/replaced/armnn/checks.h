/* ExecuteNetwork's comparisons of outputs. Each function reports its own failure. */
#ifndef CLI_ARMNN_CHECKS_H
#define CLI_ARMNN_CHECKS_H

#include "difference.h"
#include "outputs.h"

typedef struct checked_output {
  difference error;
  bool is_wrong; /* the error is more than rounding explains */
  phrase reason; /* for that verdict; empty if there is no error */
} checked_output;

/* Against saved outputs, or another session. Each set of files is compared with the last run that
 * comes round to it. Zeros stand for no check. */
typedef struct output_check {
  const network_job *job;
  const session *open;
  port_order outputs;
  const char *backends; /* of `other`; NULL for the job's saved outputs */
  session other;
  size_t set_count;
  checked_output *found; /* [set * output count + output] */
} output_check;

/* Set the fields before `other` first. Close it even on failure. */
bool check_open(output_check *c);
/* After each run. */
bool check_add(output_check *c, int iteration);
/* Gives the number of outputs that are wrong. */
size_t check_print(const output_check *c);
void check_close(output_check *c);

#endif
