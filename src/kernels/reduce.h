#ifndef TW_KERNELS_REDUCE_H
#define TW_KERNELS_REDUCE_H

#include "kernels/operands.h"

typedef struct tw_reduce_loops {
  void (*none)(void);
} tw_reduce_loops;

#endif
