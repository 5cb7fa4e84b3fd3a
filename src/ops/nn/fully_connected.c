/* FULLY_CONNECTED: rows of input times the transpose of a matrix of weights. */
#include <math.h>

#include "ops/nn/gemm.h"
#include "ops/support/accumulate.h"
#include "ops/support/activation.h"
#include "ops/table.h"

enum { PLAIN_WEIGHTS, SHUFFLED_WEIGHTS };

typedef struct fully_connected_options {
  int32_t fused_activation_function, weights_format;
  bool keep_num_dims, asymmetric_quantize_inputs;
  int32_t quantized_bias_type; /* sums are exact at either width */
} fully_connected_options;

#define FIELD(member, kind, slot) TW_FIELD(fully_connected_options, member, kind, slot, 0)

static const tw_options_layout fully_connected_layout =
    TW_LAYOUT(fully_connected_options, TW_FROM_TABLE, 8, FIELD(fused_activation_function, ENUM, 0),
              FIELD(weights_format, ENUM, 1), FIELD(keep_num_dims, BOOL, 2),
              FIELD(asymmetric_quantize_inputs, BOOL, 3), FIELD(quantized_bias_type, ENUM, 4));

/* LiteRT applies these two in its dynamic-range kernels, and in no other GEMM. */
static bool has_curved_activation(const tw_call *call) {
  int32_t activation = ((const fully_connected_options *)call->options)->fused_activation_function;
  return call->outputs[0]->type == TWITE_FLOAT32 &&
         (activation == TW_ACTIVATION_TANH || activation == TW_ACTIVATION_SIGN_BIT);
}

static bool check_fully_connected(tw_call *call) {
  const fully_connected_options *options = call->options;
  int32_t format = options->weights_format;
  TW_REQUIRE(call, format == PLAIN_WEIGHTS || format == SHUFFLED_WEIGHTS,
             "its weights format %d is unknown", (int)format);
  TW_REQUIRE(call, (format == SHUFFLED_WEIGHTS) == (call->output_count == 2),
             "it must have a second output if, and only if, its weights are shuffled");
  return has_curved_activation(call) || tw_require_clamp(call, options->fused_activation_function);
}

/* The second output is LiteRT's workspace, which is left empty. */
static bool prepare_shuffled(tw_call *call, const tw_tensor *filter) {
  TW_REQUIRE(call, filter->shape.dims[0] % 4 == 0 && filter->shape.dims[1] % 16 == 0,
             TW_TENSOR " is shuffled, so it must be made of whole 4 by 16 tiles", TW_OF(filter));
  return tw_set_output(call, 1, &(tw_shape){1, {0}});
}

static void choose_arithmetic(const tw_call *call, tw_ref_gemm *p) {
  const fully_connected_options *options = call->options;
  const tw_tensor *input = p->convolution.input, *filter = p->convolution.filter;
  if (input->type == TWITE_FLOAT32 && tw_type_bits(filter->type) <= 8 &&
      !call->node->is_weight_only) {
    bool asymmetric = options->asymmetric_quantize_inputs || filter->blocks;
    p->dynamic_range = asymmetric ? TW_QUANTIZED_ASYMMETRICALLY : TW_QUANTIZED_SYMMETRICALLY;
  }
  p->rounding = p->filter_is_shuffled         ? TW_ROUND_TWICE
                : filter->type == TWITE_INT16 ? TW_ROUND_WIDE
                                              : TW_ROUND_IN_DOUBLE;
}

static bool prepare_fully_connected(tw_call *call) {
  const fully_connected_options *options = call->options;
  const tw_tensor *input = call->inputs[0], *filter = call->inputs[1];
  tw_ref_gemm *p = tw_ref_gemm_start(call, input, filter, tw_optional_input(call, 2));
  if (!p || !tw_require_rank(call, filter, 2, 2)) return false;
  int32_t units = filter->shape.dims[0], depth = filter->shape.dims[1];
  int last = input->shape.rank - 1;
  size_t count = tw_tensor_count(input);
  size_t rows = depth ? count / (size_t)depth : tw_shape_span(&input->shape, 0, last);
  /* As in LiteRT, elements that do not fill a last row are dropped. */
  TW_REQUIRE(call, rows <= INT32_MAX, TW_TENSOR " has too many rows of %d", TW_OF(input),
             (int)depth);
  tw_shape shape = {2, {(int32_t)rows, units}};
  if (options->keep_num_dims) {
    TW_REQUIRE(call, last >= 0 && input->shape.dims[last] == depth,
               "the last dimension of " TW_TENSOR " must be %d", TW_OF(input), (int)depth);
    shape = input->shape;
    shape.dims[last] = units;
  }
  tw_ref_gemm_set_matrix(p, (int32_t)rows, depth, units);
  p->filter_is_shuffled = options->weights_format == SHUFFLED_WEIGHTS;
  if (p->filter_is_shuffled && !prepare_shuffled(call, filter)) return false;
  choose_arithmetic(call, p);
  return tw_set_output(call, 0, &shape) && tw_ref_gemm_finish(call, p);
}

static bool run_fully_connected(tw_call *call) {
  if (!tw_ref_gemm_run(call)) return false;
  if (!has_curved_activation(call)) return true;
  bool is_tanh = tw_node_integer(call->node, "fused_activation_function") == TW_ACTIVATION_TANH;
  float *y = call->outputs[0]->data;
  for (size_t i = 0, count = tw_tensor_count(call->outputs[0]); i < count; i++) {
    y[i] = is_tanh ? tanhf(y[i]) : (float)(signbit(y[i]) != 0);
  }
  return true;
}

/* Backends count on the activation being a clamp and on zero points being integers, so they must
 * not recognise any other node. */
static bool adapt_fully_connected(tw_call *call, tw_node *node) {
  const tw_blocks *blocks = call->inputs[1]->blocks;
  bool has_real_offsets = blocks && blocks->zero_points && tw_holds_reals(blocks->zero_points);
  if (has_curved_activation(call) || has_real_offsets) node->code = TW_CUSTOM;
  return true;
}

const tw_op tw_op_FULLY_CONNECTED = {
    .types = TW_GEMM_TYPES(TW_INPUT_FIRST) ";qint16 int16 int32|int64? > qint16;"
                                              "quint8 uint8 int32|int64? > qint16 uint8?",
    .options = &fully_connected_layout,
    .check = check_fully_connected,
    .adapt = adapt_fully_connected,
    .prepare = prepare_fully_connected,
    .run = run_fully_connected,
};
