/* What the kernels that look for extremes share. */
#ifndef TW_KERNELS_ORDERING_H
#define TW_KERNELS_ORDERING_H

#include "kernels/vector.h"

/* The bits to flip in an element so that a larger one wins, and so that a byte is unsigned. */
INLINE int32_t flip_of(bool is_byte, bool is_unsigned, bool is_minimum) {
  if (!is_byte) return is_minimum ? INT32_MIN : 0;
  return (is_unsigned ? 0 : 0x80) ^ (is_minimum ? 0xff : 0);
}

#endif
