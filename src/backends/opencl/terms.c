#include "backends/opencl/terms.h"

#include "ops/support/activation.h"
#include "ops/types.h"

static const struct function {
  int16_t code;
  uint8_t function, activation;
} functions[] = {
    {TW_RELU, TW_CL_IDENTITY, TW_ACTIVATION_RELU},
    {TW_RELU6, TW_CL_IDENTITY, TW_ACTIVATION_RELU6},
    {TW_RELU_N1_TO_1, TW_CL_IDENTITY, TW_ACTIVATION_RELU_N1_TO_1},
#define PLAIN(code, function) \
  { TW_##code, TW_CL_##function, TW_ACTIVATION_NONE }
    PLAIN(RELU_0_TO_1, IDENTITY),
    PLAIN(QUANTIZE, RESCALE),
    PLAIN(DEQUANTIZE, RESCALE),
    PLAIN(ADD, ADD),
    PLAIN(SUB, SUBTRACT),
    PLAIN(MUL, MULTIPLY),
    PLAIN(NEG, MULTIPLY),
    PLAIN(SQUARE, MULTIPLY),
    PLAIN(DIV, DIVIDE),
    PLAIN(MAXIMUM, MAXIMUM),
    PLAIN(MINIMUM, MINIMUM),
    PLAIN(SQUARED_DIFFERENCE, SQUARED_DIFFERENCE),
    PLAIN(PRELU, PRELU),
    PLAIN(LEAKY_RELU, PRELU),
    PLAIN(HARD_SWISH, HARD_SWISH),
    PLAIN(LOGISTIC, LOGISTIC),
    PLAIN(TANH, TANH),
    PLAIN(GELU, GELU),
    PLAIN(ABS, ABS),
    PLAIN(RSQRT, RSQRT),
    PLAIN(ELU, ELU),
    PLAIN(SQRT, SQRT),
    PLAIN(EXP, EXP),
    PLAIN(LOG, LOG),
    PLAIN(POW, POW),
    PLAIN(SIN, SIN),
    PLAIN(COS, COS),
    PLAIN(FLOOR, FLOOR),
    PLAIN(CEIL, CEIL),
    PLAIN(ROUND, ROUND),
};

static const struct function *function_of(const tw_node *node) {
  for (size_t i = 0; i < TW_COUNT(functions); i++) {
    if (functions[i].code == node->code) return &functions[i];
  }
  return NULL;
}

bool tw_cl_is_elementwise(const tw_node *node) { return function_of(node); }

tw_cl_range tw_cl_stored_range(const tw_tensor *tensor, int32_t activation) {
  tw_float_range limits = tw_activation_range(activation);
  if (!tw_cl_is_byte(tensor)) return (tw_cl_range){limits.low, limits.high, 0};
  tw_integer_range steps = tw_quantized_range(limits, tensor);
  return (tw_cl_range){(float)steps.low, (float)steps.high, 0};
}

tw_cl_range tw_cl_range_of(const tw_tensor *tensor, int32_t activation) {
  tw_cl_range stored = tw_cl_stored_range(tensor, activation);
  float zero_point = tw_cl_is_byte(tensor) ? (float)tensor->zero_point : 0;
  return (tw_cl_range){stored.low - zero_point, stored.high - zero_point, zero_point};
}

static bool is_quantized_byte(const tw_tensor *tensor) {
  return tw_cl_is_byte(tensor) && tw_is_quantized(tensor);
}

/* The constants, and the order of their operations, are the cpu backend's. */
static bool describe_bytes(const tw_tensor *a, const tw_tensor *b, const tw_tensor *output,
                           tw_cl_term *term) {
  if (!is_quantized_byte(a) || !is_quantized_byte(output)) return false;
  if (!b) {
    *term = (tw_cl_term){TW_CL_LOOK_UP, .source = TW_CL_FROM_SCALAR,
                         .range = tw_cl_stored_range(output, 0)};
    return true;
  }
  if (b->type != a->type || !tw_is_quantized(b)) return false;
  float ratio = a->scale / output->scale, product = a->scale * b->scale / output->scale;
  term->b_zero_point = (float)b->zero_point;
  switch (term->function) {
    case TW_CL_ADD:
    case TW_CL_SUBTRACT:
      term->a_scale = ratio;
      term->b_scale = (term->function == TW_CL_ADD ? b->scale : -b->scale) / output->scale;
      term->offset = -(term->a_zero_point * ratio + term->b_zero_point * term->b_scale);
      term->function = TW_CL_ADD_BYTES;
      return true;
    case TW_CL_MULTIPLY:
      term->a_scale = product;
      term->function = TW_CL_MULTIPLY_BYTES;
      return true;
    case TW_CL_PRELU:
      term->a_scale = ratio, term->b_scale = product;
      term->function = TW_CL_PRELU_BYTES;
      return true;
    default: return false;
  }
}

bool tw_cl_describe_term(const tw_node *node, const tw_tensor *a, const tw_tensor *b,
                         const tw_tensor *output, tw_cl_term *term) {
  const struct function *function = function_of(node);
  int32_t fused = (int32_t)tw_node_integer(node, "fused_activation_function");
  if (fused > TW_ACTIVATION_RELU6) return false;
  *term = (tw_cl_term){function->function, .source = TW_CL_FROM_SCALAR,
                       .a_zero_point = (float)a->zero_point,
                       .range = tw_cl_range_of(output, fused ? fused : function->activation)};
  bool from_floats = a->type == TWITE_FLOAT32, to_floats = output->type == TWITE_FLOAT32;
  if (term->function == TW_CL_RESCALE && from_floats != to_floats) {
    term->a_scale = to_floats ? a->scale : 1 / output->scale;
    if (from_floats) term->a_zero_point = 0;
    return is_quantized_byte(to_floats ? a : output);
  }
  if (!from_floats) return describe_bytes(a, b, output, term);
  if (term->function == TW_CL_RESCALE) return false;
  if (node->code == TW_RELU_0_TO_1) term->range = (tw_cl_range){0, 1, 0};
  if (node->code == TW_SQUARE) term->source = TW_CL_FROM_ITSELF;
  term->scalar = node->code == TW_NEG ? -1 : tw_node_float(node, "alpha");
  if (tw_node_integer(node, "approximate")) term->function = TW_CL_GELU_TANH;
  return to_floats && (!b || b->type == TWITE_FLOAT32);
}
