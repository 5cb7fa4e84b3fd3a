#include "ops/support/dynamic_range.h"

void tw_widen_range(const float *values, size_t count, float *low, float *high) {
  float lowest = *low, highest = *high;
  for (size_t i = 0; i < count; i++) {
    lowest = TW_MIN(values[i], lowest);
    highest = TW_MAX(values[i], highest);
  }
  *low = lowest, *high = highest;
}

tw_dynamic_scaling tw_dynamic_scaling_for(float low, float high, bool asymmetric) {
  if (low == high) return (tw_dynamic_scaling){1, 1, 0};
  float reach = TW_MAX(-low, high);
  if (!asymmetric) return (tw_dynamic_scaling){reach / 127, 127 / reach, 0};
  double step = ((double)high - low) / 255;
  float zero_point = (float)fmax(round(INT8_MIN - low / step), INT8_MIN);
  return (tw_dynamic_scaling){(float)step, 1 / (float)step, zero_point};
}
