/* Scale factors, in the forms that operators hand to kernels. */
#ifndef TW_BASE_SCALING_H
#define TW_BASE_SCALING_H

#include <stdint.h>

/* A multiplier stands for mantissa * 2^(shift - 31), with a mantissa of 0 or of at least 2^30 in
 * magnitude. */
typedef struct tw_multiplier {
  int32_t mantissa;
  int32_t shift;
} tw_multiplier;

/* real = scale * (int8 - zero point), for floats that are quantized as they arrive. */
typedef struct tw_dynamic_scaling {
  float scale, inverse;
  float zero_point; /* a whole number */
} tw_dynamic_scaling;

#endif
