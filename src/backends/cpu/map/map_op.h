/* Element-wise operators as map kernels. */
#ifndef TW_BACKENDS_CPU_MAP_OP_H
#define TW_BACKENDS_CPU_MAP_OP_H

#include "backends/cpu/partition.h"

/* These go on from the kinds of `tw_map_kind`. */
enum {
  TW_MAP_FIRST_CAST = TW_MAP_KINDS, /* plus a tw_cast_kind */
  TW_MAP_SELECT = TW_MAP_FIRST_CAST + TW_CAST_KINDS,
  TW_MAP_MOVE, /* a copy between any two layouts */
  TW_MAP_NONE
};

typedef struct tw_map_op {
  int kind;
  tw_map_constants constants;
  const tw_tensor *b; /* for its type and quantization; NULL for a function of `a` alone */
} tw_map_op;

/* Whether some map kernel serves the node's operator, in some types. */
bool tw_may_be_map(const tw_node *node);

/* Describes a node, with input `a` as the kernel's `a`; false if no kernel fits. A TW_MAP_LOOKUP
 * still lacks its table, and without a call a function of 16 bits lacks its constants. `second` is
 * NULL for a node with one input. */
bool tw_map_op_of_node(const tw_node *node, const tw_tensor *first, const tw_tensor *second,
                       const tw_tensor *output, int a, tw_map_op *op);
bool tw_map_op_of_call(const tw_partition *partition, const tw_call *call, int a, tw_map_op *op);

/* NULL for a selection or a move. */
static inline tw_map_kernel *tw_map_kernel_of(const tw_kernels *kernels, const tw_map_op *op) {
  if (op->kind < TW_MAP_FIRST_CAST) return kernels->maps[op->kind];
  return op->kind < TW_MAP_SELECT ? kernels->movement.casts[op->kind - TW_MAP_FIRST_CAST] : NULL;
}

#endif
