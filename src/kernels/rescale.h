/* From sums to bytes in fixed point, for results that must round as TensorFlow Lite's own do. */
#ifndef TW_KERNELS_RESCALE_H
#define TW_KERNELS_RESCALE_H

#include "kernels/operands.h"

/* A `tw_multiplier` for each column, with a mantissa that is not negative and a shift within 31.
 * Each array has room for a whole vector after its last column.
 *
 * A sum is shifted left, wrapping, and multiplied by the mantissa with ties upward. It is then
 * shifted right, with ties away from zero where `away` is -1 and upward where it is 0. */
typedef struct tw_column_multipliers {
  const int32_t *mantissas, *shifts, *away;
  bool is_ordinary; /* whether every shift is negative and every tie goes upward */
} tw_column_multipliers;

typedef struct tw_rescaling {
  size_t rows, columns;
  const void *sums; /* int32 */
  size_t sums_stride;
  void *output;
  size_t output_stride;
  const tw_column_multipliers *multipliers;
  size_t first_column; /* of the multipliers */
  tw_byte_range range;
} tw_rescaling;

#endif
