/* The outputs that ExecuteNetwork gives, and their comparison with others. Each function reports
 * its own failure. */
#ifndef CLI_ARMNN_OUTPUTS_H
#define CLI_ARMNN_OUTPUTS_H

#include "difference.h"
#include "flags.h"

/* Positions of the model's inputs or outputs, in the order in which files are listed for them. */
typedef struct port_order {
  int *positions;
  size_t count;
} port_order;

/* Prints and saves what a run has left, as the job says. */
bool give_outputs(const network_job *job, const session *open, port_order outputs, int iteration);

/* With saved outputs, or with another session. Each set of files is compared with the last run
 * that comes round to it. Zeros stand for no comparison. */
typedef struct comparison {
  session other; /* not open for saved outputs */
  size_t set_count;
  difference *found; /* [set * output count + output] */
} comparison;

/* `backends` is NULL for the job's saved outputs. Close it even on failure. */
bool comparison_open(comparison *c, const network_job *job, const char *backends,
                     port_order outputs);
bool comparison_add(comparison *c, const network_job *job, const session *open, port_order outputs,
                    int iteration);
/* Gives the number of outputs that differ. */
size_t comparison_print(const comparison *c, const session *open, port_order outputs);
void comparison_close(comparison *c);

#endif
