/* Softmax along rows that have no gaps between them. The output may be the input. */
#ifndef TW_KERNELS_SOFTMAX_H
#define TW_KERNELS_SOFTMAX_H

#include "kernels/operands.h"

typedef struct tw_softmax {
  size_t rows, count;
  const void *input;
  void *output;
  /* For floats: positive, and finite even if doubled. Shares below 2^-125 of the largest are 0. */
  float beta;
  /* For bytes: the weight of each of the 256 distances from the maximum, of which the first is not
   * 0 and none is above 2^24. A result is its share of the weights times `lsbs`, in `range`. The
   * input is unsigned if the output is. */
  const uint32_t *weights;
  float lsbs;
  tw_byte_range range;
  /* For their logarithms, a result is that of the share times `lsbs`, where each step of distance
   * takes `beta` off. Beyond `reach` steps it is the lowest. */
  int32_t reach;
} tw_softmax;

typedef void tw_softmax_kernel(const tw_softmax *softmax);

typedef struct tw_softmax_loops {
  tw_softmax_kernel *floats, *bytes;
  tw_softmax_kernel *logarithms; /* of the results for floats, with a beta of 1 */
  tw_softmax_kernel *byte_logarithms;
} tw_softmax_loops;

#endif
