/* The outputs that ExecuteNetwork gives. */
#ifndef CLI_ARMNN_OUTPUTS_H
#define CLI_ARMNN_OUTPUTS_H

#include "flags.h"

/* Positions of the model's inputs or outputs, in the order in which files are listed for them. */
typedef struct port_order {
  int *positions;
  size_t count;
} port_order;

/* Iterations go round the sets of files. NULL if there are none. */
const char *file_for(text_list files, port_order ports, int iteration, size_t i);

/* An output as the job wants it. Only `own` is freed. */
typedef struct shown_output {
  const twite_tensor *tensor;
  array values;
  void *own;
} shown_output;

shown_output show_output(const network_job *job, const session *open, int position);
/* Prints and saves what a run has left, as the job says. Reports its own failure. */
bool give_outputs(const network_job *job, const session *open, port_order outputs, int iteration);

#endif
