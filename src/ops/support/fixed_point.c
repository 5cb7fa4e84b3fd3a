#include "ops/support/fixed_point.h"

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
