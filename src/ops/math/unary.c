/* Activations and other functions of one element. */
#include "ops/math/unary.h"

#include <math.h>

#include "base/rounded_math.h"

typedef struct unary_options {
  float alpha;
  bool approximate;
} unary_options;

static const tw_options_layout leaky_relu_layout =
    TW_LAYOUT(unary_options, TW_FROM_TABLE, 75, TW_FIELD(unary_options, alpha, FLOAT, 0, 0));
static const tw_options_layout gelu_layout =
    TW_LAYOUT(unary_options, TW_FROM_TABLE, 116, TW_FIELD(unary_options, approximate, BOOL, 0, 0));

tw_float_range tw_unary_limits(const tw_call *call) {
  switch (call->variant) {
    case TW_UNARY_RELU: return tw_activation_range(TW_ACTIVATION_RELU);
    case TW_UNARY_RELU6: return tw_activation_range(TW_ACTIVATION_RELU6);
    case TW_UNARY_RELU_N1_TO_1: return tw_activation_range(TW_ACTIVATION_RELU_N1_TO_1);
    case TW_UNARY_RELU_0_TO_1: return (tw_float_range){0, 1};
    default: return tw_activation_range(TW_ACTIVATION_NONE);
  }
}

static float gelu(float x, bool approximate) {
  if (!approximate) return 0.5f * x * tw_erfcf(x * (float)-M_SQRT1_2);
  const float root_of_2_over_pi = (float)(M_2_SQRTPI * M_SQRT1_2);
  return 0.5f * x * (1 + tw_tanhf(root_of_2_over_pi * (x + 0.044715f * x * x * x)));
}

/* Quantized tables are filled from here, so the precision and the order of operations show. */
void tw_unary_apply(const tw_call *call, tw_batch *batch) {
#define FLOATS(expression) TW_MAP(batch, float, real, expression) break
  const unary_options *options = call->options;
  tw_float_range limits = tw_unary_limits(call);
  switch (call->variant) {
    case TW_UNARY_LEAKY_RELU: FLOATS(x > 0 ? x : x * options->alpha);
    case TW_UNARY_HARD_SWISH: FLOATS(x * tw_clamp_float(x + 3, (tw_float_range){0, 6}) / 6);
    case TW_UNARY_LOGISTIC: FLOATS(1 / (1 + tw_expf(-x)));
    case TW_UNARY_TANH: FLOATS(tw_tanhf(x));
    case TW_UNARY_GELU: FLOATS(gelu(x, options->approximate));
    case TW_UNARY_ELU: FLOATS(x < 0 ? tw_expm1f(x) : x);
    case TW_UNARY_ABS: FLOATS(fabsf(x));
    case TW_UNARY_NEG: FLOATS(-x);
    case TW_UNARY_SQUARE: FLOATS(x * x);
    case TW_UNARY_SQRT: FLOATS(sqrtf(x));
    case TW_UNARY_RSQRT: FLOATS(1 / sqrtf(x));
    case TW_UNARY_EXP: FLOATS(tw_expf(x));
    case TW_UNARY_LOG: FLOATS(tw_logf(x));
    case TW_UNARY_SIN: FLOATS(sinf(x));
    case TW_UNARY_COS: FLOATS(cosf(x));
    case TW_UNARY_FLOOR: FLOATS(floorf(x));
    case TW_UNARY_CEIL: FLOATS(ceilf(x));
    case TW_UNARY_ROUND: FLOATS(rintf(x));
    case TW_UNARY_SIGN: TW_MAP(batch, double, real, isnan(x) ? x : (x > 0) - (x < 0)) break;
    default: FLOATS(tw_clamp_float(x, limits));
  }
}

static void apply_to_doubles(const tw_call *call, tw_batch *batch) {
#define DOUBLES(expression) TW_MAP(batch, double, real, expression) break
  const unary_options *options = call->options;
  tw_float_range limits = tw_unary_limits(call);
  switch (call->variant) {
    case TW_UNARY_LEAKY_RELU: DOUBLES(x > 0 ? x : x * options->alpha);
    case TW_UNARY_LOGISTIC: DOUBLES(1 / (1 + exp(-x)));
    case TW_UNARY_TANH: DOUBLES(tanh(x));
    case TW_UNARY_ELU: DOUBLES(x < 0 ? expm1(x) : x);
    case TW_UNARY_ABS: DOUBLES(fabs(x));
    case TW_UNARY_NEG: DOUBLES(-x);
    case TW_UNARY_SQUARE: DOUBLES(x * x);
    case TW_UNARY_SQRT: DOUBLES(sqrt(x));
    case TW_UNARY_RSQRT: DOUBLES(1 / sqrt(x));
    case TW_UNARY_EXP: DOUBLES(exp(x));
    case TW_UNARY_LOG: DOUBLES(log(x));
    case TW_UNARY_SIN: DOUBLES(sin(x));
    case TW_UNARY_COS: DOUBLES(cos(x));
    case TW_UNARY_FLOOR: DOUBLES(floor(x));
    case TW_UNARY_CEIL: DOUBLES(ceil(x));
    case TW_UNARY_ROUND: DOUBLES(rint(x));
    case TW_UNARY_RELU:
    case TW_UNARY_RELU6: DOUBLES(TW_CLAMP(x, limits.low, limits.high));
    default: tw_unary_apply(call, batch);
  }
}

static bool transform_stored(tw_call *call, tw_batch *batch) {
  if (batch->is_real) {
    (call->inputs[0]->type == TWITE_FLOAT64 ? apply_to_doubles : tw_unary_apply)(call, batch);
    return true;
  }
  switch (call->variant) {
    case TW_UNARY_ABS: TW_MAP(batch, int64_t, integer, x < 0 ? (int64_t) - (uint64_t)x : x) break;
    case TW_UNARY_NEG: TW_MAP(batch, uint64_t, integer, (int64_t)-x) break;
    case TW_UNARY_SIGN: TW_MAP(batch, int64_t, integer, (x > 0) - (x < 0)) break;
    case TW_UNARY_SQUARE: TW_MAP(batch, uint64_t, integer, (int64_t)(x * x)) break;
    case TW_UNARY_RELU: TW_MAP(batch, int64_t, integer, TW_MAX(x, 0)) break;
    default: TW_MAP(batch, int64_t, integer, !x)
  }
  return true;
}

static bool prepare_unary(tw_call *call) {
  return tw_prepare_same_shape(call) &&
         (!tw_has_scaled_operands(call) || tw_unary_prepare_quantized(call));
}

static bool run_stored(tw_call *call) { return tw_run_elementwise(call, transform_stored); }

static bool run_unary(tw_call *call) {
  return tw_has_scaled_operands(call) ? tw_unary_run_quantized(call) : run_stored(call);
}

#define UNARY(name, layout, choices) WIDER_UNARY(name, layout, choices, "float64")
#define WIDER_UNARY(name, layout, choices, wider) \
  { \
    .types = "T > T: " choices, .wider_types = "T > T: " wider, .options = (layout), \
    .variant = TW_UNARY_##name, .check = tw_require_all_scaled_or_none, .prepare = prepare_unary, \
    .run = run_unary, \
  }
#define REALS "float32 float16 bfloat16"
#define SIGNED "float64 int8 int16 int32 int64"
#define REALS_OR_QUANTIZED REALS " qint8 quint8 qint16"

const tw_op tw_op_RELU = WIDER_UNARY(RELU, NULL, REALS_OR_QUANTIZED, SIGNED);
const tw_op tw_op_RELU6 = UNARY(RELU6, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_RELU_N1_TO_1 = UNARY(RELU_N1_TO_1, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_RELU_0_TO_1 = UNARY(RELU_0_TO_1, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_LEAKY_RELU = UNARY(LEAKY_RELU, &leaky_relu_layout, REALS_OR_QUANTIZED);
const tw_op tw_op_HARD_SWISH = UNARY(HARD_SWISH, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_LOGISTIC = UNARY(LOGISTIC, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_TANH = UNARY(TANH, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_GELU = UNARY(GELU, &gelu_layout, REALS_OR_QUANTIZED);
const tw_op tw_op_ELU = UNARY(ELU, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_ABS = WIDER_UNARY(ABS, NULL, REALS_OR_QUANTIZED " int16 int32 int64", SIGNED);
const tw_op tw_op_SIGN = WIDER_UNARY(SIGN, NULL, REALS " float64 int32", SIGNED);
const tw_op tw_op_SQUARE = WIDER_UNARY(SQUARE, NULL, REALS, SIGNED);
const tw_op tw_op_SQRT = UNARY(SQRT, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_RSQRT = UNARY(RSQRT, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_EXP = UNARY(EXP, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_LOG = UNARY(LOG, NULL, REALS_OR_QUANTIZED);
const tw_op tw_op_SIN = UNARY(SIN, NULL, REALS);
const tw_op tw_op_COS = UNARY(COS, NULL, REALS);
const tw_op tw_op_FLOOR = UNARY(FLOOR, NULL, REALS);
const tw_op tw_op_CEIL = UNARY(CEIL, NULL, REALS);
const tw_op tw_op_ROUND = UNARY(ROUND, NULL, REALS);
const tw_op tw_op_LOGICAL_NOT = UNARY(LOGICAL_NOT, NULL, "bool");

/* As in LiteRT, it negates the stored values, whatever their quantization. */
const tw_op tw_op_NEG = {
    .types = "T > T: " REALS " int8 int16 int32 int64",
    .wider_types = "T > T: float64 uint8 uint16 uint32 uint64",
    .variant = TW_UNARY_NEG,
    .prepare = tw_prepare_same_shape,
    .run = run_stored,
};
