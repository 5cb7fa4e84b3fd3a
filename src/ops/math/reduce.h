/* The description of MEAN, SUM and the REDUCE operators. */
#ifndef TW_OPS_REDUCE_H
#define TW_OPS_REDUCE_H

#include "base/scaling.h"
#include "ops/support/accumulate.h"
#include "ops/support/walk.h"

/* What `prepare` leaves at the start of the call's state. */
typedef struct tw_reduction {
  tw_reducer reducer;           /* REDUCE_ANY is a maximum of bools, and REDUCE_ALL a minimum */
  bool reduced[TWITE_MAX_RANK]; /* for each dimension of the input */
  size_t count;                 /* of the input elements behind each output, which may be 0 */
  /* Whether input and output each have a scale to apply. Never so for a maximum or a minimum. */
  bool rescales;
  /* The input in order, as operand 1. Operand 0 is the output, whose stride is 0 along reduced
   * dimensions. Neighbouring dimensions of one kind are merged, and those of extent 1 dropped. */
  tw_walk walk;
} tw_reduction;

/* For a prepared MEAN or SUM that rescales: from a sum, less its zero points, to the output. */
tw_multiplier tw_sum_multiplier(const tw_call *call);

/* Writes the output from the total of each of its elements, which it changes. */
void tw_finish_reduction(const tw_call *call, tw_number *totals);

#endif
