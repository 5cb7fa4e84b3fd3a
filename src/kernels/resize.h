/* The two passes of a bilinear resize. Both work in float without fused multiplies, so that every
 * level gives the same results. */
#ifndef TW_KERNELS_RESIZE_H
#define TW_KERNELS_RESIZE_H

#include "kernels/operands.h"

/* An output pixel is a weighted sum of two input pixels, which start at these elements. */
typedef struct tw_pixel_pair {
  uint32_t left, right;
  float left_weight, right_weight;
} tw_pixel_pair;

#define TW_BLEND_BITS 10

/* What a blend stores. Integers must fit, and are rounded to even but for the last two. */
typedef enum tw_blend_type {
  TW_BLEND_FLOAT,
  TW_BLEND_INT8,
  TW_BLEND_UINT8,
  TW_BLEND_INT16,
  /* Exactly, with ties away from zero, for values and a weight of TW_BLEND_BITS fractional bits. */
  TW_BLEND_INT8_FIXED,
  TW_BLEND_UINT8_UPWARD, /* with ties upward */
  TW_BLEND_TYPES
} tw_blend_type;

/* top * (1 - weight) + bottom * weight. */
typedef void tw_blend_kernel(size_t count, const float *top, const float *bottom, float weight,
                             void *to);

typedef struct tw_resize_loops {
  /* Resizes one row. With fewer channels than lanes, both rows count as longer by the difference:
   * the input must be readable there, and the output is overwritten. */
  void (*stretch)(size_t pixels, size_t channels, const float *from, const tw_pixel_pair *pairs,
                  float *to);
  tw_blend_kernel *blend[TW_BLEND_TYPES];
} tw_resize_loops;

#endif
