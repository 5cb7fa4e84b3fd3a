#ifndef TW_KERNELS_POOLING_H
#define TW_KERNELS_POOLING_H

#include "kernels/operands.h"

typedef struct tw_pooling_loops {
  void (*none)(void);
} tw_pooling_loops;

#endif
