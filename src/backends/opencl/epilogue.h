/* Fuses element-wise nodes into the kernel before them. */
#ifndef TW_BACKENDS_OPENCL_EPILOGUE_H
#define TW_BACKENDS_OPENCL_EPILOGUE_H

#include "backends/opencl/stages.h"

/* Completes and appends a launch that computes the current call's result, with as many of the next
 * calls as it can take. `columns` is the product of some of the result's last dimensions. */
bool tw_cl_finish(tw_cl_partition *partition, tw_cl_launch *launch, size_t columns);

/* Finds the `tw_cl_broadcast`, with a stride of 1, from positions in dimensions [0, end) of `space`
 * to those in a shape that broadcasts to it. False if there is none. */
bool tw_cl_find_broadcast(const tw_shape *space, int end, const tw_shape *shape,
                          tw_cl_broadcast *broadcast);

#endif
