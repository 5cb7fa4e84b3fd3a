#ifndef TW_KERNELS_RECURRENT_H
#define TW_KERNELS_RECURRENT_H

#include "kernels/operands.h"

typedef struct tw_recurrent_loops {
  void (*none)(void);
} tw_recurrent_loops;

#endif
