/* Files that hold the values of one tensor for one or more steps. Each function reports its own
 * failure, and what it makes is to be freed even then. */
#ifndef CLI_STEPS_H
#define CLI_STEPS_H

#include "session/inputs.h"

typedef struct input_steps {
  const char *path;
  size_t count;
  array values; /* of all steps; without data if the session holds them */
  shape step_shape;
} input_steps;

/* A file with one step is fed at once. A sound has a step for each window. */
bool input_steps_read(session *open, const array_request *request, const char *path,
                      const read_options *how, input_steps *steps);
bool input_steps_feed(session *open, int position, const input_steps *steps, size_t step);

/* Since an output's shape can change from step to step, each takes as many values as it has. */
typedef struct golden_steps {
  const char *path;
  array values;
  bool is_raw;
  size_t used;
  array current;
} golden_steps;

/* A quantized output's file holds stored values, unless it is a NumPy file of floats or `how` says
 * that they are real. */
bool golden_steps_read(const array_request *request, const char *path, const read_options *how,
                       golden_steps *steps);
/* Sets `current` for the output as it is after this step, of `count` in all. */
bool golden_steps_take(golden_steps *steps, const array_request *output, size_t step, size_t count);
void golden_steps_free(golden_steps *steps);

#endif
