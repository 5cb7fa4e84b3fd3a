#include "import/output_type.h"

#include "model/reader.h"
#include "ops/table.h"
#include "ops/types.h"

/* For each of these operators, the inputs' types allow only one type of output. */
static bool follows_inputs(int32_t code) {
  static const uint8_t codes[] = {TW_ADD,
                                  TW_ADD_N,
                                  TW_BITWISE_XOR,
                                  TW_BUCKETIZE,
                                  TW_CEIL,
                                  TW_DENSIFY,
                                  TW_DEQUANTIZE,
                                  TW_DIV,
                                  TW_DYNAMIC_UPDATE_SLICE,
                                  TW_EQUAL,
                                  TW_EXP,
                                  TW_EXPAND_DIMS,
                                  TW_FAKE_QUANT,
                                  TW_FILL,
                                  TW_FLOOR,
                                  TW_FLOOR_DIV,
                                  TW_FLOOR_MOD,
                                  TW_GATHER,
                                  TW_GATHER_ND,
                                  TW_GREATER,
                                  TW_GREATER_EQUAL,
                                  TW_LESS,
                                  TW_LESS_EQUAL,
                                  TW_LOGICAL_AND,
                                  TW_LOGICAL_OR,
                                  TW_MATRIX_DIAG,
                                  TW_MATRIX_SET_DIAG,
                                  TW_MAXIMUM,
                                  TW_MINIMUM,
                                  TW_NEG,
                                  TW_NOT_EQUAL,
                                  TW_ONE_HOT,
                                  TW_POW,
                                  TW_PRELU,
                                  TW_RANGE,
                                  TW_RANK,
                                  TW_RESIZE_BILINEAR,
                                  TW_RESIZE_NEAREST_NEIGHBOR,
                                  TW_RFFT2D,
                                  TW_RIGHT_SHIFT,
                                  TW_ROUND,
                                  TW_SCATTER_ND,
                                  TW_SELECT,
                                  TW_SELECT_V2,
                                  TW_SPARSE_TO_DENSE,
                                  TW_SPLIT,
                                  TW_SPLIT_V,
                                  TW_SQUARED_DIFFERENCE,
                                  TW_STABLEHLO_SHIFT_LEFT,
                                  TW_SUB,
                                  TW_WHERE,
                                  TW_ZEROS_LIKE};
  return memchr(codes, code, sizeof codes) != NULL;
}

static void set_type(const tw_call *call, twite_type type) {
  for (int i = 0; i < call->output_count; i++) {
    tw_tensor *output = call->outputs[i];
    output->type = type;
    tw_tensor_set_shape(output, &output->shape);
    tw_adopt_first_scale(output);
  }
}

void tw_correct_output_type(const tw_call *call) {
  _Static_assert(TW_OPCODE_COUNT <= UINT8_MAX, "a code fits a byte");
  const tw_node *node = call->node;
  if (call->output_count == 0) return;
  if (node->code == TW_ARG_MAX || node->code == TW_ARG_MIN || node->code == TW_SHAPE) {
    int64_t named = node->code == TW_SHAPE ? tw_node_integer(node, "out_type")
                                           : tw_node_integer(node, "output_type");
    if (named == TWITE_INT32 || named == TWITE_INT64) set_type(call, (twite_type)named);
  }
  if (node->code == TW_DETECTION_POSTPROCESS) set_type(call, TWITE_FLOAT32);
  if (!follows_inputs(node->code) || tw_types_match(node->op->types, call)) return;
  twite_type stored = call->outputs[0]->type;
  for (int type = 0; type < TW_TYPE_COUNT; type++) {
    set_type(call, (twite_type)type);
    if (tw_types_match(node->op->types, call)) return;
  }
  set_type(call, stored);
}
