/* Layer, RMS and instance normalization, which files spell out as many nodes and in many ways.
 * normalization_match.c recognises them, and normalization.c runs them. */
#ifndef TW_BACKENDS_CPU_NORMALIZATION_H
#define TW_BACKENDS_CPU_NORMALIZATION_H

#include "backends/cpu/partition.h"
#include "ops/support/activation.h"

/* clamp((x - centre) / sqrt(mean((x - centre)^2) + epsilon) * gain + bias), in floats. The input is
 * [outer, count, inner], and the means are over the middle. The gain and the bias, which may be
 * NULL, lie along the last of those that is not 1. */
typedef struct tw_normalization {
  tw_tensor *input, *result;
  size_t outer, count, inner;
  bool is_centred; /* on the mean, rather than on 0 */
  float epsilon;
  const tw_tensor *gain, *bias;
  tw_float_range clamp;
} tw_normalization;

/* If `call` is the first of a normalization's calls, takes them all. */
bool tw_take_normalization(tw_partition *partition, const tw_call *call, tw_normalization *found);

/* The same, and lowers them. False only for an error. */
bool tw_try_normalization(tw_partition *partition, const tw_call *call);

#endif
