#include "backends/cpu/map/i16_function.h"

#include "ops/math/unary.h"
#include "ops/types.h"

static bool is_quantized_i16(const tw_tensor *tensor) {
  return tensor->type == TWITE_INT16 && tw_is_quantized(tensor) &&
         tensor->zero_point >= INT16_MIN && tensor->zero_point <= INT16_MAX;
}

bool tw_choose_i16_function(const tw_tensor *input, const tw_tensor *output, tw_map_op *op) {
  if (!is_quantized_i16(input) || !is_quantized_i16(output)) return false;
  switch (op->kind) {
    case TW_MAP_EXP:
    case TW_MAP_GELU:
    case TW_MAP_LOG:
    case TW_MAP_RSQRT: op->kind = TW_MAP_CURVE_I16; return true;
    case TW_MAP_LOGISTIC:
    case TW_MAP_TANH: op->kind = TW_MAP_SIGMOID_I16; return true;
    case TW_MAP_SQRT: op->kind = TW_MAP_ROOT_I16; return true;
    case TW_MAP_CLAMP:
    case TW_MAP_LEAKY_RELU: op->kind = TW_MAP_SLOPES_I16; return true;
    case TW_MAP_ABS: op->kind = TW_MAP_ABS_I16; return true;
    default: return false;
  }
}

bool tw_complete_i16_function(const tw_call *call, tw_map_op *op) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  tw_unary_formula formula = tw_unary_formula_of(call);
  tw_integer_range range = tw_quantized_range(tw_unary_limits(call), output);
  op->constants = (tw_map_constants){
      .low = (float)range.low,
      .high = (float)range.high,
      .a_scale = input->scale,
      .b_scale = output->scale,
      .a_zero_point = input->zero_point,
      .b_zero_point = formula.curve ? 0 : output->zero_point, /* The points include it. */
      .is_negated = formula.falls,
      .is_tanh = call->node->code == TW_TANH,
      .table = formula.curve ? (const uint8_t *)formula.curve : (const uint8_t *)formula.sigmoid,
      .multiplier = formula.position,
      .a_multiplier = formula.slopes[0],
      .b_multiplier = formula.slopes[1],
  };
  return op->kind != TW_MAP_SIGMOID_I16 ||
         (formula.sigmoid && input->zero_point == 0 && formula.position.mantissa <= INT16_MAX);
}
