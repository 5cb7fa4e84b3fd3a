/* The element-wise operators that the plain kernels serve. */
#ifndef TW_BACKENDS_CPU_MAP_PLAIN_OP_H
#define TW_BACKENDS_CPU_MAP_PLAIN_OP_H

#include "backends/cpu/map/map_op.h"

/* Whether they serve the node's operator, in some types. */
bool tw_may_be_plain(const tw_node *node);

/* Completes an `op` that has its `b`, and returns whether a kernel fits. `a` is the kernel's first
 * operand, and the node's second if `is_swapped`. */
bool tw_describe_plain(const tw_node *node, const tw_tensor *a, const tw_tensor *output,
                       bool is_swapped, tw_map_op *op);

/* The same for a QUANTIZE of integers. */
bool tw_describe_requantization(const tw_tensor *input, const tw_tensor *output, tw_map_op *op);

/* Whether `second`, the node's second input, can hold a value that is an error: an integer divisor
 * of 0, or a negative exponent. A map cannot fail, so such a node needs `tw_lower_checked`. */
bool tw_needs_check(const tw_map_op *op, const tw_tensor *second);
bool tw_lower_checked(tw_partition *partition, tw_call *call, const tw_map_op *op);

#endif
