/* Copies along a walk. */
#ifndef TW_BACKENDS_OPENCL_MOVEMENT_H
#define TW_BACKENDS_OPENCL_MOVEMENT_H

#include "backends/opencl/partition.h"
#include "ops/support/walk.h"

/* A new value of `count` elements, which is operand 0 of a walk whose operand 1 is `from`. */
tw_cl_value *tw_cl_gather(tw_cl_partition *partition, tw_cl_value *from, const tw_walk *walk,
                          size_t count);

/* For a current node that is a copy, or a group of those. */
bool tw_cl_lower_copies(tw_cl_partition *partition);

#endif
