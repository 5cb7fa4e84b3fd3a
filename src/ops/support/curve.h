/* A function of 16-bit integers, as evenly spaced points to interpolate between. Each operator
 * samples its own, since LiteRT's bytes need single precision for some and double for others. */
#ifndef TW_OPS_CURVE_H
#define TW_OPS_CURVE_H

#include <stdint.h>

#define TW_CURVE_SEGMENTS 512

/* A position runs from 0 to 65535 along the curve. */
static inline int32_t tw_follow_curve(const int16_t *curve, uint32_t position) {
  const int16_t *ends = curve + position / 128;
  return ends[0] + (((ends[1] - ends[0]) * (int32_t)(position % 128) + 64) >> 7);
}

#endif
