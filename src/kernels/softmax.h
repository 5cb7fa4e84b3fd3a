#ifndef TW_KERNELS_SOFTMAX_H
#define TW_KERNELS_SOFTMAX_H

#include "kernels/operands.h"

typedef struct tw_softmax_loops {
  void (*none)(void);
} tw_softmax_loops;

#endif
