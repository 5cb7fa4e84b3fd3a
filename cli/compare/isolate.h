/* Runs each of the subject's operators alone, on the reference's values, so that its error is its
 * own and not what it inherits. */
#ifndef CLI_COMPARE_ISOLATE_H
#define CLI_COMPARE_ISOLATE_H

#include "comparison.h"

typedef struct isolator {
  comparison *results;
  const session_options *options;
  session *kept; /* by operator: those with state, which must last from run to run */
} isolator;

isolator isolator_create(comparison *results, const session_options *options);
void isolator_free(isolator *gone);
void isolator_reset(isolator *with);

/* Adds to each row's `own`, after a run of the subject. `expected` is by tensor. An input that it
 * lacks comes from the lone run of the layer before, so a row that follows such layers has their
 * errors too. */
bool isolate_layers(isolator *with, const reading *expected);

#endif
