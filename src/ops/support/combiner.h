/* The functions with which windowed reductions and scatters merge one value into another. */
#ifndef TW_OPS_COMBINER_H
#define TW_OPS_COMBINER_H

#include "ops/support/accumulate.h"
#include "ops/support/walk.h"

/* From ADD on, these are the values of the schema's ReduceWindowFunction. */
typedef enum tw_combiner {
  TW_COMBINE_REPLACE,
  TW_COMBINE_ADD,
  TW_COMBINE_MULTIPLY,
  TW_COMBINE_MINIMUM,
  TW_COMBINE_MAXIMUM,
  TW_COMBINE_ALL,
  TW_COMBINE_ANY,
} tw_combiner;

#define TW_COMBINER_TYPES \
  "float16 float32 float64 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"

/* Gives REPLACE for an operator that is no combiner. */
tw_combiner tw_combiner_of_code(int32_t code);

/* A body subgraph is never run, but stands for a combiner. No operator means REPLACE. */
bool tw_check_body(tw_call *call, int32_t subgraph);
tw_combiner tw_combiner_of_body(const tw_call *call, int32_t subgraph);

/* Merges operand 1 into operand 0, in the walk's order. Integers wrap, and NaNs spread. */
void tw_walk_combine(const tw_walk *walk, tw_combiner combiner, twite_type type, void *to,
                     const void *from, tw_interrupt *interrupt);

/* A running sum of floats or halves drifts. If `tw_sum_would_drift` for the most terms that a
 * result can have, widen the results to doubles with `tw_numbers_read`, add to those, and write
 * them back.
 */
bool tw_sum_would_drift(tw_combiner combiner, twite_type type, size_t terms);
void tw_walk_add_to_doubles(const tw_walk *walk, twite_type type, tw_number *to, const void *from,
                            tw_interrupt *interrupt);

#endif
