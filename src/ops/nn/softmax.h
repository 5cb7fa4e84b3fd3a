/* What a backend needs to know of LOG_SOFTMAX. */
#ifndef TW_OPS_SOFTMAX_H
#define TW_OPS_SOFTMAX_H

#include "ops/op.h"

/* For a prepared call on bytes. Results are the lowest where the input is more than this many steps
 * below its row's maximum. It is -1 if the output's quantization is not the usual one. */
int32_t tw_log_softmax_reach(const tw_call *call);

#endif
