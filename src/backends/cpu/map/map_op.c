#include "backends/cpu/map/map_op.h"

#include <math.h>

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/map/elements.h"
#include "backends/cpu/map/i16_function.h"
#include "backends/cpu/map/plain_op.h"
#include "base/selection.h"
#include "ops/support/activation.h"
#include "ops/support/fixed_point.h"
#include "ops/types.h"

#define NONE TW_MAP_NONE
/* Output LSBs for one LSB of an operand. Beyond this, rounding errors can grow past an LSB. */
#define STEEPEST 0x1p12f
#define STEEPEST_IN_I16 0x1p4f
#define HIGHEST_EXPONENT 8

/* The float kernel, and the one for swapped inputs. */
static const struct function {
  int16_t code;
  uint8_t kind, swapped;
  tw_float_range clamp;
  float a_scale;
} functions[] = {
    {.code = TW_RELU, TW_MAP_CLAMP, NONE, {0, INFINITY}},
    {.code = TW_RELU6, TW_MAP_CLAMP, NONE, {0, 6}},
    {.code = TW_RELU_N1_TO_1, TW_MAP_CLAMP, NONE, {-1, 1}},
    {.code = TW_RELU_0_TO_1, TW_MAP_CLAMP, NONE, {0, 1}},
    {.code = TW_LEAKY_RELU, TW_MAP_LEAKY_RELU, NONE},
    {.code = TW_HARD_SWISH, TW_MAP_HARD_SWISH, NONE},
    {.code = TW_LOGISTIC, TW_MAP_LOGISTIC, NONE},
    {.code = TW_TANH, TW_MAP_TANH, NONE},
    {.code = TW_GELU, TW_MAP_GELU, NONE},
    {.code = TW_ELU, TW_MAP_ELU, NONE},
    {.code = TW_EXP, TW_MAP_EXP, NONE},
    {.code = TW_LOG, TW_MAP_LOG, NONE},
    {.code = TW_SQRT, TW_MAP_SQRT, NONE},
    {.code = TW_RSQRT, TW_MAP_RSQRT, NONE},
    {.code = TW_ABS, TW_MAP_ABS, NONE},
    {.code = TW_NEG, TW_MAP_NEGATE, NONE},
    {.code = TW_SQUARE, TW_MAP_SQUARE, NONE},
    {.code = TW_SIN, TW_MAP_SINE, NONE},
    {.code = TW_COS, TW_MAP_SINE, NONE, .a_scale = 0.5f},
    {.code = TW_FLOOR, TW_MAP_FLOOR, NONE, .a_scale = 1},
    {.code = TW_CEIL, TW_MAP_FLOOR, NONE, .a_scale = -1},
    {.code = TW_ROUND, TW_MAP_ROUND, NONE},
    {.code = TW_POW, TW_MAP_POWER, NONE},
    {.code = TW_LOGICAL_NOT, TW_MAP_LOOKUP, NONE},
    {.code = TW_ADD, TW_MAP_ADD, TW_MAP_ADD},
    {.code = TW_SUB, TW_MAP_SUBTRACT, TW_MAP_SUBTRACT_FROM},
    {.code = TW_MUL, TW_MAP_MULTIPLY, TW_MAP_MULTIPLY},
    {.code = TW_DIV, TW_MAP_DIVIDE, TW_MAP_DIVIDE_INTO},
    {.code = TW_MAXIMUM, TW_MAP_MAXIMUM, TW_MAP_MAXIMUM},
    {.code = TW_MINIMUM, TW_MAP_MINIMUM, TW_MAP_MINIMUM},
    {.code = TW_SQUARED_DIFFERENCE, TW_MAP_SQUARED_DIFFERENCE, TW_MAP_SQUARED_DIFFERENCE},
    {.code = TW_PRELU, TW_MAP_PRELU, NONE},
};

static const struct function *function_of(const tw_node *node) {
  for (const struct function *each = functions; each < functions + TW_COUNT(functions); each++) {
    if (each->code == node->code) return each;
  }
  return NULL;
}

static bool is_conversion(const tw_node *node) {
  return node->code == TW_QUANTIZE || node->code == TW_DEQUANTIZE;
}

static bool is_selection(const tw_node *node) {
  return node->code == TW_SELECT || node->code == TW_SELECT_V2;
}

bool tw_may_be_map(const tw_node *node) {
  return is_conversion(node) || is_selection(node) || node->code == TW_CAST || function_of(node) ||
         tw_may_be_plain(node);
}

static bool is_quantized_byte(const tw_tensor *tensor) {
  return tw_is_byte(tensor) && tw_is_quantized(tensor);
}

static bool describe_conversion(const tw_tensor *input, const tw_tensor *output, tw_map_op *op) {
  tw_map_constants *constants = &op->constants;
  if (is_quantized_byte(input) && is_quantized_byte(output)) {
    op->kind = TW_MAP_LOOKUP;
  } else if (output->type == TWITE_FLOAT32 && input->type == TWITE_FLOAT16) {
    op->kind = TW_MAP_FIRST_CAST + TW_CAST_HALF_TO_FLOAT;
  } else if (output->type == TWITE_FLOAT32 && tw_is_quantized(input)) {
    op->kind = input->type == TWITE_INT16 ? TW_MAP_DEQUANTIZE_I16 : TW_MAP_DEQUANTIZE;
    constants->a_scale = input->scale;
    return tw_is_byte(input) || input->type == TWITE_INT16;
  } else if (input->type == TWITE_FLOAT32 && is_quantized_byte(output)) {
    op->kind = TW_MAP_QUANTIZE;
    constants->a_scale = 1 / output->scale;
    constants->range = tw_byte_range_of(output, TW_ACTIVATION_NONE);
  } else if (input->type == TWITE_FLOAT32 && output->type == TWITE_INT16) {
    op->kind = TW_MAP_QUANTIZE_I16;
    *constants = (tw_map_constants){INT16_MIN, INT16_MAX, .a_scale = 1 / output->scale};
    return tw_is_quantized(output) && output->zero_point == 0;
  } else if (input->type == TWITE_INT16 && output->type == TWITE_INT16) {
    op->kind = TW_MAP_RESCALE_I16;
    *constants = (tw_map_constants){INT16_MIN, INT16_MAX, .a_scale = input->scale / output->scale};
    return !input->zero_point && !output->zero_point && constants->a_scale <= STEEPEST;
  } else {
    return false;
  }
  return true;
}

/* Casts between float32 and the 16-bit floats or the common integers. */
static bool describe_common_cast(const tw_tensor *from, const tw_tensor *to, tw_map_op *op) {
  float lowest = to->type == TWITE_INT8 ? INT8_MIN : 0;
  op->constants = (tw_map_constants){
      .low = lowest, .high = lowest + 255, .a_scale = 1, .is_unsigned = from->type == TWITE_UINT8};
  switch (from->type) {
    case TWITE_FLOAT16: op->kind = TW_MAP_FIRST_CAST + TW_CAST_HALF_TO_FLOAT; break;
    case TWITE_BFLOAT16: op->kind = TW_MAP_FIRST_CAST + TW_CAST_BFLOAT_TO_FLOAT; break;
    case TWITE_FLOAT32:
      if (to->type == TWITE_BFLOAT16)
        return op->kind = TW_MAP_FIRST_CAST + TW_CAST_FLOAT_TO_BFLOAT, true;
      if (to->type == TWITE_FLOAT16)
        return op->kind = TW_MAP_FIRST_CAST + TW_CAST_FLOAT_TO_HALF, true;
      op->kind =
          TW_MAP_FIRST_CAST + (tw_is_byte(to) ? TW_CAST_FLOAT_TO_BYTE : TW_CAST_FLOAT_TO_INT32);
      return tw_is_byte(to) || to->type == TWITE_INT32;
    case TWITE_BOOL: op->kind = TW_MAP_FIRST_CAST + TW_CAST_BOOL_TO_FLOAT; break;
    case TWITE_INT32: op->kind = TW_MAP_FIRST_CAST + TW_CAST_INT32_TO_FLOAT; break;
    case TWITE_INT16: op->kind = TW_MAP_DEQUANTIZE_I16; break;
    case TWITE_INT8:
    case TWITE_UINT8: op->kind = TW_MAP_DEQUANTIZE; break;
    default: return false;
  }
  return to->type == TWITE_FLOAT32;
}

static bool describe_cast(const tw_tensor *from, const tw_tensor *to, tw_map_op *op) {
  if (describe_common_cast(from, to, op)) return true;
  op->kind = TW_MAP_CAST;
  op->constants.element = (uint8_t)tw_element_of(from->type);
  op->constants.cast_to = (uint8_t)tw_element_of(to->type);
  return op->constants.element != TW_ELEMENTS && op->constants.cast_to != TW_ELEMENTS;
}

/* The functions below turn a float kernel's description into that of a kernel for other types. */

/* The scales of a sum or a product of quantized operands, unless they are steeper than `steepest`.
 */
static bool find_scales(const tw_tensor *a, const tw_tensor *output, float steepest,
                        tw_map_op *op) {
  const tw_tensor *b = op->b;
  tw_map_constants *constants = &op->constants;
  float a_ratio = a->scale / output->scale, product = a->scale * b->scale / output->scale;
  switch (op->kind) {
    case TW_MAP_ADD:
    case TW_MAP_SUBTRACT:
    case TW_MAP_SUBTRACT_FROM:
      constants->a_scale = op->kind == TW_MAP_SUBTRACT_FROM ? -a_ratio : a_ratio;
      constants->b_scale = (op->kind == TW_MAP_SUBTRACT ? -b->scale : b->scale) / output->scale;
      op->kind = TW_MAP_ADD;
      break;
    case TW_MAP_MULTIPLY: constants->a_scale = product; break;
    case TW_MAP_PRELU:
      constants->a_scale = a_ratio;
      constants->b_scale = product;
      break;
    default: return false;
  }
  return fmaxf(fabsf(constants->a_scale), fabsf(constants->b_scale)) <= steepest;
}

/* In the reference kernel's fixed point, whose 7 extra bits are too few for floats to stay within a
 * step of it. */
static bool find_squaring_multipliers(const tw_tensor *a, const tw_tensor *output, tw_map_op *op) {
  double common = 2.0 * fmaxf(a->scale, op->b->scale), unit = common / 128;
  op->constants.a_multiplier = tw_multiplier_from(a->scale / common);
  op->constants.b_multiplier = tw_multiplier_from(op->b->scale / common);
  op->constants.multiplier = tw_multiplier_from(unit * unit / output->scale);
  op->kind = TW_MAP_SQUARED_DIFFERENCE_FIXED;
  return op->constants.multiplier.shift < 0;
}

static bool is_quantized_like(const tw_tensor *b, const tw_tensor *a) {
  return b->type == a->type && tw_is_quantized(b);
}

static bool describe_bytes(const tw_tensor *a, const tw_tensor *output, int32_t activation,
                           tw_map_op *op) {
  if (!is_quantized_byte(a) || !is_quantized_byte(output)) return false;
  if (!op->b) return op->kind = TW_MAP_LOOKUP, true;
  if (!is_quantized_like(op->b, a)) return false;
  op->constants.b_zero_point = op->b->zero_point;
  op->constants.range = tw_byte_range_of(output, activation);
  if (op->kind == TW_MAP_SQUARED_DIFFERENCE) return find_squaring_multipliers(a, output, op);
  if (!find_scales(a, output, STEEPEST, op)) return false;
  op->kind = op->kind == TW_MAP_ADD        ? TW_MAP_ADD_BYTES
             : op->kind == TW_MAP_MULTIPLY ? TW_MAP_MULTIPLY_BYTES
                                           : TW_MAP_PRELU_BYTES;
  return true;
}

static bool describe_i16(const tw_tensor *a, const tw_tensor *output, int32_t activation,
                         tw_map_op *op) {
  if (!op->b) return TW_KEEPS(INT16) && tw_choose_i16_function(a, output, op);
  if (output->type != TWITE_INT16 || !tw_is_quantized(a) || a->zero_point || op->b->zero_point ||
      output->zero_point || op->kind == TW_MAP_PRELU || !is_quantized_like(op->b, a) ||
      !find_scales(a, output, STEEPEST_IN_I16, op)) {
    return false;
  }
  tw_integer_range range = tw_quantized_range(tw_activation_range(activation), output);
  op->constants.low = (float)range.low, op->constants.high = (float)range.high;
  op->kind = op->kind == TW_MAP_ADD ? TW_MAP_ADD_I16 : TW_MAP_MULTIPLY_I16;
  return true;
}

/* For the constant exponents that are a few multiplications. */
static bool describe_power(tw_map_op *op) {
  const tw_tensor *b = op->b;
  if (b->origin != TW_CONSTANT || b->bytes != sizeof(float)) return false;
  float exponent = *(const float *)b->data;
  if (!(exponent >= 1 && exponent <= HIGHEST_EXPONENT) || exponent != floorf(exponent))
    return false;
  op->constants.exponent = (uint8_t)exponent;
  op->b = NULL;
  return true;
}

static bool describe_function(const tw_node *node, const tw_tensor *input, const tw_tensor *output,
                              int a, tw_map_op *op) {
  const struct function *function = function_of(node);
  if (!function) return false;
  op->kind = (a ? function->swapped : function->kind);
  int32_t activation = (int32_t)tw_node_integer(node, "fused_activation_function");
  if (op->kind == NONE || activation > TW_ACTIVATION_RELU6) return false;
  if (input->type == TWITE_BOOL) return op->kind == TW_MAP_LOOKUP;
  if (input->type == TWITE_INT16) return describe_i16(input, output, activation, op);
  if (tw_is_byte(input)) return describe_bytes(input, output, activation, op);
  if (input->type != TWITE_FLOAT32) return false;

  tw_float_range clamp =
      op->kind == TW_MAP_CLAMP ? function->clamp : tw_activation_range(activation);
  op->constants.low = clamp.low;
  op->constants.high = clamp.high;
  op->constants.a_scale =
      op->kind == TW_MAP_LEAKY_RELU ? tw_node_float(node, "alpha") : function->a_scale;
  if (!isfinite(op->constants.a_scale)) return false; /* the kernel multiplies it by zeros */
  if (tw_node_integer(node, "approximate")) op->kind = TW_MAP_GELU_TANH;
  if (op->kind == TW_MAP_POWER) return describe_power(op);
  return output->type == TWITE_FLOAT32 && (!op->b || op->b->type == TWITE_FLOAT32);
}

bool tw_map_op_of_node(const tw_node *node, const tw_tensor *first, const tw_tensor *second,
                       const tw_tensor *output, int a, tw_map_op *op) {
  const tw_tensor *input = a ? second : first;
  *op = (tw_map_op){.b = a ? first : second};
  op->constants.a_zero_point = input->zero_point;
  op->constants.is_unsigned = input->type == TWITE_UINT8;
  if (is_conversion(node)) {
    return describe_conversion(input, output, op) || tw_describe_requantization(input, output, op);
  }
  if (node->code == TW_CAST) return describe_cast(input, output, op);
  if (is_selection(node)) {
    size_t size = tw_type_size(output->type);
    op->kind = TW_MAP_SELECT;
    return size == 1 || size == 2 || size == 4 || size == 8;
  }
  return describe_function(node, input, output, a, op) ||
         tw_describe_plain(node, input, output, a, op);
}

bool tw_map_op_of_call(const tw_partition *partition, const tw_call *call, int a, tw_map_op *op) {
  if (!tw_map_op_of_node(call->node, call->inputs[0], tw_optional_input(call, 1), call->outputs[0],
                         a, op)) {
    return false;
  }
  if (TW_KEEPS(INT16) && tw_is_i16_function(op)) return tw_complete_i16_function(call, op);
  if (partition->lowering->builtin_rounding) tw_put_in_fixed_point(call, a, op);
  return true;
}
