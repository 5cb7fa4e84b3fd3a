#ifndef TW_KERNELS_RESIZE_H
#define TW_KERNELS_RESIZE_H

#include "kernels/operands.h"

typedef struct tw_resize_loops {
  void (*none)(void);
} tw_resize_loops;

#endif
