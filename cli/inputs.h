/* Gives each input of a runner the file that the command line names for it. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "command.h"

typedef struct inputs {
  int count;
  void **strings; /* by position: the text that a string input, and so an output, points into */
  phrase resized; /* the shapes that were changed, for the message if they do not work */
} inputs;

/* Free `fed` once the outputs have been read, even on failure. */
bool feed_inputs(twite_runner *runner, const arguments *given, inputs *fed);
void inputs_free(inputs *fed);

#endif
