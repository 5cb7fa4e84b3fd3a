#include "ops/support/window.h"

bool tw_axis_slide(tw_call *call, int32_t padding_mode, tw_axis *axis) {
  TW_REQUIRE(call, padding_mode == TW_PADDING_SAME || padding_mode == TW_PADDING_VALID,
             "its padding %d is neither SAME nor VALID", (int)padding_mode);
  TW_REQUIRE(call, axis->filter > 0 && axis->stride > 0 && axis->dilation > 0,
             "its filter size %d, stride %d and dilation %d must be positive", (int)axis->filter,
             (int)axis->stride, (int)axis->dilation);
  int64_t span = (int64_t)(axis->filter - 1) * axis->dilation + 1;
  TW_REQUIRE(call, span <= INT32_MAX, "its dilated filter spans %lld elements", (long long)span);
  int64_t starts = padding_mode == TW_PADDING_SAME ? axis->input : axis->input - span + 1;
  int64_t output = (starts + axis->stride - 1) / axis->stride;
  TW_REQUIRE(call, output >= 0, "its filter spans %lld elements, but the input has only %d",
             (long long)span, (int)axis->input);
  int64_t overhang = (output - 1) * axis->stride + span - axis->input;
  axis->output = (int32_t)output;
  axis->padding = (int32_t)(TW_MAX(overhang, 0) / 2);
  return true;
}
