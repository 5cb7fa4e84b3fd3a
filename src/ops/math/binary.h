/* What the two halves of the binary operators share. */
#ifndef TW_OPS_BINARY_H
#define TW_OPS_BINARY_H

#include "ops/support/elementwise.h"

/* The variants, which several operators may share. */
enum {
  TW_BINARY_ADD,
  TW_BINARY_SUB,
  TW_BINARY_MUL,
  TW_BINARY_DIV,
  TW_BINARY_SQUARED_DIFFERENCE,
  TW_BINARY_PRELU,
  TW_BINARY_MAXIMUM,
  TW_BINARY_MINIMUM,
  TW_BINARY_POW,
  TW_BINARY_ATAN2,
  TW_BINARY_FLOOR_DIV,
  TW_BINARY_FLOOR_MOD,
  TW_BINARY_REMAINDER,
  TW_BINARY_XOR,
  TW_BINARY_AND,
  TW_BINARY_OR,
  TW_BINARY_RIGHT_SHIFT,
  TW_BINARY_LEFT_SHIFT,
};

/* For ADD, SUB, MUL, DIV, SQUARED_DIFFERENCE and PRELU, named by the call's variant. Operands and
 * results count LSBs from their zero points. No divisor is 0. */
void tw_combine_quantized(const tw_call *call, tw_batch *batch, bool pot_scale_int16);

#endif
