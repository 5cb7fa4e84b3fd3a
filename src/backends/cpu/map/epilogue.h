/* Element-wise nodes that a step applies to each block of its result while that is in cache. Every
 * node's own rounding is kept. */
#ifndef TW_BACKENDS_CPU_EPILOGUE_H
#define TW_BACKENDS_CPU_EPILOGUE_H

#include "backends/cpu/map/map_op.h"
#include "ops/support/activation.h"

#define TW_EPILOGUE_LENGTH 6

/* How a link's `b` lines up with the result, which is seen as rows of channels. */
typedef enum tw_spread { TW_ONE_VALUE, TW_PER_CHANNEL, TW_PER_ROW, TW_PER_ELEMENT } tw_spread;

typedef struct tw_link {
  tw_map_op op;
  tw_map_kernel *kernel;
  tw_spread spread;
  const void *repeated; /* a short row of `b`, or NULL */
  size_t repeats;
} tw_link;

typedef struct tw_epilogue {
  tw_tensor *output; /* where the step writes, instead of its own node's result */
  size_t channels, element_size;
  size_t fold; /* if above 1, the step computes this many whole rows as one */
  int length;
  tw_link links[TW_EPILOGUE_LENGTH];
} tw_epilogue;

/* Takes whatever follows `result`, whose last dimension counts as the channels. */
void tw_take_epilogue(tw_partition *partition, tw_tensor *result, tw_epilogue *epilogue);

/* For float kernels that do part of the work themselves. The first narrows `clamp` by the clamps
 * that open the epilogue. The second, if `clamp` is still open, may also return a tensor to add
 * before clamping. Both remove those links. */
void tw_epilogue_yield_clamp(tw_epilogue *epilogue, tw_float_range *clamp);
const tw_tensor *tw_epilogue_yield_residual(tw_epilogue *epilogue, tw_float_range *clamp);

/* Declares the output and the operands as used by the latest step. */
void tw_use_epilogue(tw_partition *partition, const tw_epilogue *epilogue);
void tw_use_epilogue_operands(tw_partition *partition, const tw_epilogue *epilogue);

/* Whether it reads a tensor that is written during the run. */
bool tw_epilogue_reads_results(const tw_epilogue *epilogue);

/* Applies it in place to part of the result. `rows_start` is where row `first_row` starts. */
void tw_epilogue_apply(const tw_epilogue *epilogue, void *rows_start, size_t first_row, size_t rows,
                       size_t first_channel, size_t channels);

#endif
