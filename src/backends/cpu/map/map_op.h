/* Element-wise nodes as map kernels. */
#ifndef TW_BACKENDS_CPU_MAP_OP_H
#define TW_BACKENDS_CPU_MAP_OP_H

#include "backends/cpu/partition.h"

typedef struct tw_map_op {
  tw_map_kind kind;
  tw_map_constants constants;
  const tw_tensor *b; /* NULL for a function of `a` alone */
} tw_map_op;

/* Whether some map kernel serves the node's operator, in some types. */
bool tw_may_be_map(const tw_node *node);

/* Describes a node, with input `a` as the kernel's `a`; false if no kernel fits. A TW_MAP_LOOKUP
 * still lacks its table. `second` is NULL for a node with one input. */
bool tw_map_op_of_node(const tw_node *node, const tw_tensor *first, const tw_tensor *second,
                       const tw_tensor *output, int a, tw_map_op *op);
bool tw_map_op_of_call(const tw_partition *partition, const tw_call *call, int a, tw_map_op *op);

/* Short rows waste the vectors, so a `b` that is one such row is laid out this many times over. */
size_t tw_row_repeats(const tw_partition *partition, const tw_tensor *b);
void tw_repeat_row(const tw_tensor *b, size_t repeats, char *to);

/* These take the calls from `first` on that together are a function of `x` alone, and return the
 * last one's result, or NULL. With `consume`, they must be all the readers of `x`. */

/* x * logistic(x) in floats. */
tw_tensor *tw_take_silu(tw_partition *partition, const tw_call *first, const tw_tensor *x,
                        bool consume, tw_map_op *op);
/* Any such function of a byte, as one table. NULL too for lack of memory, which loses only speed.
 */
tw_tensor *tw_take_table(tw_partition *partition, const tw_call *first, const tw_tensor *x,
                         bool consume, tw_map_op *op);

#endif
