/* How floats are rounded to 8 bits of their own range before they meet integer weights. */
#ifndef TW_OPS_DYNAMIC_RANGE_H
#define TW_OPS_DYNAMIC_RANGE_H

#include <math.h>

#include "base/numeric.h"
#include "base/scaling.h"

/* Widens [*low, *high] to take in all values but NaNs. */
void tw_widen_range(const float *values, size_t count, float *low, float *high);

/* For a range that includes zero. */
tw_dynamic_scaling tw_dynamic_scaling_for(float low, float high, bool asymmetric);

/* The int8 that stands for a value, less the zero point. NaN gives the lowest. */
static inline float tw_dynamic_code(float value, tw_dynamic_scaling scaling) {
  float code = roundf(scaling.zero_point + value * scaling.inverse);
  return (code > INT8_MIN ? TW_MIN(code, INT8_MAX) : INT8_MIN) - scaling.zero_point;
}

#endif
