#ifndef TW_KERNELS_MOVEMENT_H
#define TW_KERNELS_MOVEMENT_H

#include "kernels/operands.h"

typedef struct tw_movement_loops {
  void (*none)(void);
} tw_movement_loops;

#endif
