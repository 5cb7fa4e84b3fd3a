/* What the Flex operators with a sliding window share. */
#ifndef TW_OPS_FLEX_WINDOWS_H
#define TW_OPS_FLEX_WINDOWS_H

#include "ops/expand/idioms.h"

/* The attributes, in the order of a tensor that has its channels last. */
typedef struct tw_flex_window {
  tw_sliding sliding;
  int64_t sizes[3];    /* of a pool or a patch */
  int64_t padding[10]; /* explicit amounts, before and after each dimension */
  bool is_explicit, is_depthwise;
} tw_flex_window;

/* These kernels have no builtin twin. Their options are a `tw_flex_window`, their channels come
 * last, and they have the operands of TensorFlow's operators. */
extern const tw_op tw_op_patches, tw_op_input_gradient, tw_op_filter_gradient;
extern const tw_op tw_op_average_gradient, tw_op_maximum_gradient;

#endif
