#include "ops/support/fixed_point.h"

#include <math.h>

#include "base/numeric.h"

static int32_t saturate(int64_t value) { return (int32_t)TW_CLAMP(value, INT32_MIN, INT32_MAX); }

tw_multiplier tw_multiplier_from(double real) {
  if (isnan(real)) return (tw_multiplier){0, 0};
  if (fabs(real) >= 0x1p31 - 1) return (tw_multiplier){real > 0 ? INT32_MAX : -INT32_MAX, 31};
  int shift;
  int64_t mantissa = llround(frexp(real, &shift) * 0x1p31);
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    shift++;
  }
  return shift < -31 ? (tw_multiplier){0, 0} : (tw_multiplier){(int32_t)mantissa, shift};
}

int32_t tw_rescale(int32_t value, tw_multiplier multiplier) {
  int left = TW_CLAMP(multiplier.shift, 0, 31), right = TW_CLAMP(-multiplier.shift, 0, 62);
  int32_t widened = saturate(value * ((int64_t)1 << left));
  return tw_shift_rounding(tw_multiply_high(widened, multiplier.mantissa), right);
}

int32_t tw_rescale_wide(int64_t value, tw_multiplier multiplier) {
  const int64_t limit = (int64_t)1 << 47;
  int64_t mantissa = TW_MIN(((int64_t)multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
  int64_t product = TW_CLAMP(value, -limit, limit) * mantissa;
  int right = 15 - multiplier.shift;
  if (right <= 0) return saturate(saturate(product) * ((int64_t)1 << -right));
  return saturate((product + ((int64_t)1 << (right - 1))) >> right);
}
