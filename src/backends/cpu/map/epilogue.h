/* The expression that a step applies to each block of its result while that is in cache. */
#ifndef TW_BACKENDS_CPU_EPILOGUE_H
#define TW_BACKENDS_CPU_EPILOGUE_H

#include "backends/cpu/map/program.h"
#include "ops/support/activation.h"

/* An input of the expression, as it lines up with the rows of the result. Strides count bytes. */
typedef struct tw_epilogue_input {
  const tw_tensor *tensor;
  ptrdiff_t offset, row_stride, stride;
  const void *repeated; /* copies of a short row that all rows share, or NULL */
  size_t repeats;
  bool is_shortcut; /* It comes from within the step's own chain, and its tensor has no data. */
} tw_epilogue_input;

/* The result is seen as rows of channels, which are the last dimension of the node's own. */
typedef struct tw_epilogue {
  tw_tensor *output; /* where the step writes */
  size_t channels, element_size;
  size_t fold; /* if above 1, the step computes this many whole rows as one */
  int length;  /* the instructions that are left to run */
  tw_program program;
  const tw_epilogue_input *inputs;
  int input_count;
} tw_epilogue;

/* Whether a node's expression, which may be empty, can run as an epilogue. */
bool tw_epilogue_suits(const tw_plan_node *node);

/* Fills in the output and its rows, as if there were no expression. */
void tw_outline_epilogue(const tw_plan_node *node, tw_epilogue *epilogue);
/* Fills in all of it. Sets the error on failure. */
bool tw_plan_epilogue(tw_partition *partition, const tw_plan_node *node, tw_epilogue *epilogue);

/* For float kernels that do part of the work themselves. The first narrows `clamp` by the clamps
 * that open the epilogue. The second, if `clamp` is still open, may also return an input to add
 * before clamping, which is laid out as the result. Both remove those instructions. */
void tw_epilogue_yield_clamp(tw_epilogue *epilogue, tw_float_range *clamp);
const tw_epilogue_input *tw_epilogue_yield_residual(tw_epilogue *epilogue, tw_float_range *clamp);

/* Applies it in place to part of the result. `rows_start` is where row `first_row` starts, and
 * `shortcut` is where that row of its shortcut does, if it has one. */
void tw_epilogue_apply_in_chain(const tw_epilogue *epilogue, void *rows_start, const void *shortcut,
                                size_t first_row, size_t rows, size_t first_channel,
                                size_t channels);

static inline void tw_epilogue_apply(const tw_epilogue *epilogue, void *rows_start,
                                     size_t first_row, size_t rows, size_t first_channel,
                                     size_t channels) {
  if (epilogue->length > 0)
    tw_epilogue_apply_in_chain(epilogue, rows_start, NULL, first_row, rows, first_channel,
                               channels);
}

#endif
