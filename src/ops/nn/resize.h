/* The description of RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. */
#ifndef TW_OPS_RESIZE_H
#define TW_OPS_RESIZE_H

#include "ops/op.h"

/* Bilinear weights for int8 and int16 are whole multiples of the inverse of this. */
#define TW_RESIZE_UNIT 1024

/* An output row or column is `1 - weight` times input `low` plus `weight` times input `high`. Both
 * are in range and never decrease along the output. Where they are equal, as they always are for
 * the nearest neighbour, the weight is immaterial and may be negative; otherwise it is 0 to 1. */
typedef struct tw_resize_source {
  int32_t low, high;
  float weight;
} tw_resize_source;

/* What `prepare` leaves at the start of the call's state, unless the output is empty. Input and
 * output are in the order batch, height, width, channel. Quantized values are not rescaled. */
typedef struct tw_resize {
  const tw_resize_source *rows, *columns; /* one for each of the output's */
} tw_resize;

#endif
