/* A GEMM of floats, element-wise nodes, a softmax and a second GEMM, as one step in which the
 * scores exist only a few rows at a time. */
#ifndef TW_BACKENDS_CPU_ATTENTION_H
#define TW_BACKENDS_CPU_ATTENTION_H

#include "backends/cpu/partition.h"

/* If `call` is the first GEMM of such a chain, puts off all but the second. */
bool tw_put_off_attention(tw_partition *partition, const tw_call *call);

/* For the second GEMM. */
bool tw_ends_attention(const tw_partition *partition, const tw_call *call);
bool tw_lower_attention(tw_partition *partition, const tw_call *call);

#endif
