/* The Flex operators that are built in. A file names each as a custom operator: "Flex", and then
 * TensorFlow's name for it. */
#ifndef TW_OPS_FLEX_TABLE_H
#define TW_OPS_FLEX_TABLE_H

#include "ops/op.h"

/* NULL if there is none of that name. */
const tw_op *tw_flex_operator(const char *name);
/* NULL beyond the last. */
const tw_op *tw_flex_operator_at(size_t index, const char **name);

#endif
