/* A node's expression, which runs at the end of the node's kernel. */
#ifndef TW_BACKENDS_OPENCL_EPILOGUE_H
#define TW_BACKENDS_OPENCL_EPILOGUE_H

#include "backends/opencl/terms.h"

/* Whether the kernels can run the expression of a node, which may be empty, and store its result.
 */
bool tw_cl_expression_suits(const tw_plan_node *node);

/* Completes and appends a launch that computes the current node's own result. `columns` is the
 * product of some of the last dimensions of that. */
bool tw_cl_finish(tw_cl_partition *partition, tw_cl_launch *launch, size_t columns);

/* For a current node that is a map. */
bool tw_cl_lower_map(tw_cl_partition *partition);

/* Finds the `tw_cl_broadcast`, with a stride of 1, from positions in dimensions [0, end) of `space`
 * to those in a shape that broadcasts to it. False if there is none. */
bool tw_cl_find_broadcast(const tw_shape *space, int end, const tw_shape *shape,
                          tw_cl_broadcast *broadcast);

#endif
