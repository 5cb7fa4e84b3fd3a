/* Functions of one quantized 16-bit integer, as map kernels that give the bytes of `ref`. */
#ifndef TW_BACKENDS_CPU_MAP_I16_FUNCTION_H
#define TW_BACKENDS_CPU_MAP_I16_FUNCTION_H

#include "backends/cpu/map/map_op.h"

/* Turns the description of a float kernel into the kind of kernel for those tensors. False if there
 * is none. */
bool tw_choose_i16_function(const tw_tensor *input, const tw_tensor *output, tw_map_op *op);

static inline bool tw_is_i16_function(const tw_map_op *op) {
  return op->kind >= TW_MAP_CURVE_I16 && op->kind <= TW_MAP_ABS_I16;
}

/* Fills in its constants from the prepared operator. False if they do not suit the kernel. */
bool tw_complete_i16_function(const tw_call *call, tw_map_op *op);

#endif
