/* The activation that many operators carry as the option `fused_activation_function`. */
#ifndef TW_OPS_ACTIVATION_H
#define TW_OPS_ACTIVATION_H

#include "ops/op.h"

/* Numbered as in the file. */
typedef enum tw_activation {
  TW_ACTIVATION_NONE,
  TW_ACTIVATION_RELU,
  TW_ACTIVATION_RELU_N1_TO_1,
  TW_ACTIVATION_RELU6,
  TW_ACTIVATION_TANH,
  TW_ACTIVATION_SIGN_BIT,
} tw_activation;

typedef struct tw_float_range {
  float low, high;
} tw_float_range;

typedef struct tw_integer_range {
  int32_t low, high;
} tw_integer_range;

/* For `check`: refuses the activations that are not clamps. */
bool tw_require_clamp(tw_call *call, int32_t activation);

/* TW_ACTIVATION_NONE for an operator that has no such option. */
static inline int32_t tw_node_activation(const tw_node *node) {
  return (int32_t)tw_node_integer(node, "fused_activation_function");
}

tw_float_range tw_activation_range(int32_t activation);

/* Real limits in a quantized tensor's own units, within the range of its type. */
tw_integer_range tw_quantized_range(tw_float_range limits, const tw_tensor *tensor);

/* NaN passes through. */
static inline float tw_clamp_float(float value, tw_float_range limits) {
  return TW_CLAMP(value, limits.low, limits.high);
}

#endif
