#include "ops/support/activation.h"

#include <math.h>

bool tw_require_clamp(tw_call *call, int32_t activation) {
  TW_REQUIRE(call, activation >= TW_ACTIVATION_NONE && activation <= TW_ACTIVATION_RELU6,
             "its fused activation %d is not NONE, RELU, RELU_N1_TO_1 or RELU6", (int)activation);
  return true;
}

tw_float_range tw_activation_range(int32_t activation) {
  switch (activation) {
    case TW_ACTIVATION_RELU: return (tw_float_range){0, INFINITY};
    case TW_ACTIVATION_RELU_N1_TO_1: return (tw_float_range){-1, 1};
    case TW_ACTIVATION_RELU6: return (tw_float_range){0, 6};
    default: return (tw_float_range){-INFINITY, INFINITY};
  }
}

tw_integer_range tw_quantized_range(tw_float_range limits, const tw_tensor *tensor) {
  int64_t lowest = INT32_MIN, highest = INT32_MAX;
  tw_type_range(tensor->type, &lowest, &highest);
  double low = (double)tensor->zero_point + roundf(limits.low / tensor->scale);
  double high = (double)tensor->zero_point + roundf(limits.high / tensor->scale);
  return (tw_integer_range){(int32_t)fmin(fmax(low, (double)lowest), (double)highest),
                            (int32_t)fmax(fmin(high, (double)highest), (double)lowest)};
}
