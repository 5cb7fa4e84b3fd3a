/* Element-wise nodes as terms of an epilogue. */
#ifndef TW_BACKENDS_OPENCL_TERMS_H
#define TW_BACKENDS_OPENCL_TERMS_H

#include "backends/opencl/partition.h"

/* The limits of a tensor's elements as they are stored. */
tw_cl_range tw_cl_stored_range(const tw_tensor *tensor, int32_t activation);
/* The same for values that are in its units, but still lack its zero point. */
tw_cl_range tw_cl_range_of(const tw_tensor *tensor, int32_t activation);

bool tw_cl_is_elementwise(const tw_node *node);

/* Describes an element-wise node with the inputs `a` and `b`, of which the second may be NULL;
 * false if no function fits. Where `b` comes from, and a lookup's table, are left to the caller. */
bool tw_cl_describe_term(const tw_node *node, const tw_tensor *a, const tw_tensor *b,
                         const tw_tensor *output, tw_cl_term *term);

#endif
