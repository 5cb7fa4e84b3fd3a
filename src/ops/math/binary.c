/* Arithmetic and bitwise operators on two tensors, which broadcast. */
#include "ops/math/binary.h"

#include <math.h>

#include "ops/support/walk.h"
#include "ops/table.h"

typedef struct binary_options {
  int32_t fused_activation_function;
  bool pot_scale_int16;
} binary_options;

#define ACTIVATION TW_FIELD(binary_options, fused_activation_function, ENUM, 0, 0)
#define POT_SCALE TW_FIELD(binary_options, pot_scale_int16, BOOL, 1, 1)

static const tw_options_layout add_layout =
    TW_LAYOUT(binary_options, TW_FROM_TABLE, 11, ACTIVATION, POT_SCALE);
static const tw_options_layout sub_layout =
    TW_LAYOUT(binary_options, TW_FROM_TABLE, 28, ACTIVATION, POT_SCALE);
static const tw_options_layout mul_layout =
    TW_LAYOUT(binary_options, TW_FROM_TABLE, 21, ACTIVATION);
static const tw_options_layout div_layout =
    TW_LAYOUT(binary_options, TW_FROM_TABLE, 29, ACTIVATION);

static binary_options options_of(const tw_call *call) {
  return call->node->op->options ? *(const binary_options *)call->options : (binary_options){0};
}

static bool check_arithmetic(tw_call *call) {
  int32_t activation = options_of(call).fused_activation_function;
  TW_REQUIRE(call, !activation || call->outputs[0]->type != TWITE_COMPLEX64,
             TW_TENSOR " cannot have a fused activation", TW_OF(call->outputs[0]));
  return tw_require_clamp(call, activation) && tw_require_all_scaled_or_none(call);
}

static double real_floor_mod(double x, double y) {
  double rest = fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* One operation in double precision, rounded to a narrower type, is that type's own operation. */
static void combine_reals(const tw_call *call, tw_batch *batch) {
#define REALS(expression) TW_MAP_PAIRS(batch, double, real, expression) break
  bool is_double = call->outputs[0]->type == TWITE_FLOAT64;
  switch (call->variant) {
    case TW_BINARY_ADD: REALS(x + y);
    case TW_BINARY_SUB: REALS(x - y);
    case TW_BINARY_MUL: REALS(x * y);
    case TW_BINARY_DIV: REALS(x / y);
    case TW_BINARY_SQUARED_DIFFERENCE: REALS((x - y) * (x - y));
    case TW_BINARY_MAXIMUM: REALS(x > y || isnan(x) ? x : y);
    case TW_BINARY_MINIMUM: REALS(x < y || isnan(x) ? x : y);
    case TW_BINARY_PRELU: REALS(x >= 0 ? x : x * y);
    case TW_BINARY_POW: REALS(is_double ? pow(x, y) : powf((float)x, (float)y));
    case TW_BINARY_REMAINDER: REALS(fmod(x, y));
    case TW_BINARY_ATAN2: REALS(atan2(x, y));
    case TW_BINARY_FLOOR_DIV: REALS(floor(x / y));
    default: REALS(real_floor_mod(x, y));
  }
  int32_t activation = options_of(call).fused_activation_function;
  tw_float_range limits = tw_activation_range(activation);
  if (activation) TW_MAP(batch, double, real, TW_CLAMP(x, limits.low, limits.high))
}

/* Dividing the lowest integer by -1 would trap. */
static int64_t quotient(int64_t x, int64_t y) { return y == -1 ? (int64_t) - (uint64_t)x : x / y; }

static int64_t floor_mod(int64_t x, int64_t y) {
  int64_t rest = y == -1 ? 0 : x % y;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static int64_t floor_div(int64_t x, int64_t y) {
  return quotient(x, y) - ((x < 0) != (y < 0) && floor_mod(x, y) != 0);
}

static uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent; exponent /= 2, base *= base) {
    if (exponent % 2) result *= base;
  }
  return result;
}

/* The result wraps around to its type before the activation sees it. */
static void activate_integers(const tw_call *call, tw_batch *batch, int32_t activation) {
  int64_t low, high;
  if (tw_type_range(call->outputs[0]->type, &low, &high)) {
    TW_MAP(batch, uint64_t, integer, low + (int64_t)((x - (uint64_t)low) & (uint64_t)(high - low)))
  }
  tw_float_range limits = tw_activation_range(activation);
  low = (int64_t)limits.low;
  high = isinf(limits.high) ? INT64_MAX : (int64_t)limits.high;
  TW_MAP(batch, int64_t, integer, TW_CLAMP(x, low, high))
}

static void combine_integers(const tw_call *call, tw_batch *batch) {
#define SIGNED(expression) TW_MAP_PAIRS(batch, int64_t, integer, expression) break
#define UNSIGNED(expression) TW_MAP_PAIRS(batch, uint64_t, integer, (int64_t)(expression)) break
  twite_type type = call->outputs[0]->type;
  /* Puts signed numbers in the order of unsigned ones. */
  uint64_t bias = type == TWITE_UINT64 ? 0 : (uint64_t)1 << 63;
  switch (call->variant) {
    case TW_BINARY_ADD: UNSIGNED(x + y);
    case TW_BINARY_SUB: UNSIGNED(x - y);
    case TW_BINARY_MUL: UNSIGNED(x * y);
    case TW_BINARY_DIV: SIGNED(quotient(x, y));
    case TW_BINARY_SQUARED_DIFFERENCE: UNSIGNED((x - y) * (x - y));
    case TW_BINARY_MAXIMUM: UNSIGNED(x + bias > y + bias ? x : y);
    case TW_BINARY_MINIMUM: UNSIGNED(x + bias < y + bias ? x : y);
    case TW_BINARY_POW: UNSIGNED(power(x, y));
    case TW_BINARY_FLOOR_DIV: SIGNED(floor_div(x, y));
    case TW_BINARY_FLOOR_MOD: SIGNED(floor_mod(x, y));
    case TW_BINARY_REMAINDER: SIGNED(y == -1 ? 0 : x % y);
    case TW_BINARY_XOR: UNSIGNED(x ^ y);
    case TW_BINARY_OR: UNSIGNED(x | y);
    case TW_BINARY_AND: UNSIGNED(x & y);
    case TW_BINARY_RIGHT_SHIFT: SIGNED(x >> TW_CLAMP(y, 0, (int64_t)tw_type_bits(type) - 1));
    default: UNSIGNED(y < 64 ? x << y : 0);
  }
  int32_t activation = options_of(call).fused_activation_function;
  if (activation) activate_integers(call, batch, activation);
}

static bool require_defined(tw_call *call, const tw_batch *batch) {
  bool divides = call->variant == TW_BINARY_DIV || call->variant == TW_BINARY_FLOOR_DIV ||
                 call->variant == TW_BINARY_FLOOR_MOD || call->variant == TW_BINARY_REMAINDER;
  for (size_t i = 0; divides && i < batch->count; i++) {
    TW_REQUIRE(call, batch->y[i].integer != 0, "division by zero, which " TW_TENSOR " holds",
               TW_OF(call->inputs[1]));
  }
  for (size_t i = 0; call->variant == TW_BINARY_POW && i < batch->count; i++) {
    TW_REQUIRE(call, batch->y[i].integer >= 0, TW_TENSOR " holds the negative exponent %lld",
               TW_OF(call->inputs[1]), (long long)batch->y[i].integer);
  }
  return true;
}

static bool combine_stored(tw_call *call, tw_batch *batch) {
  if (batch->is_real) {
    combine_reals(call, batch);
    return true;
  }
  if (!require_defined(call, batch)) return false;
  combine_integers(call, batch);
  return true;
}

static bool combine_scaled(tw_call *call, tw_batch *batch) {
  binary_options options = options_of(call);
  tw_batch_center(call, batch);
  if (!require_defined(call, batch)) return false;
  tw_combine_quantized(call, batch, options.pot_scale_int16);
  tw_batch_finish(call, batch, tw_activation_range(options.fused_activation_function));
  return true;
}

static bool multiply_complex(tw_call *call) {
  const tw_tensor *left = call->inputs[0], *right = call->inputs[1];
  float *product = call->outputs[0]->data;
  tw_walk walk;
  tw_walk_broadcast(&walk, &call->outputs[0]->shape,
                    (const tw_shape *[]){&left->shape, &right->shape}, 2);
  for (tw_cursor row = tw_walk_rows(&walk); row.left; tw_walk_next(&walk, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      const float *x = (const float *)left->data + 2 * tw_at(&row, 0, i);
      const float *y = (const float *)right->data + 2 * tw_at(&row, 1, i);
      float real = x[0] * y[0] - x[1] * y[1], imaginary = x[0] * y[1] + x[1] * y[0];
      *product++ = real;
      *product++ = imaginary;
    }
  }
  return true;
}

static bool run_stored(tw_call *call) { return tw_run_elementwise(call, combine_stored); }

static bool run_arithmetic(tw_call *call) {
  if (call->outputs[0]->type == TWITE_COMPLEX64) return multiply_complex(call);
  return tw_run_elementwise(call, tw_has_scaled_operands(call) ? combine_scaled : combine_stored);
}

#define WORDS "int8 uint8 int16 uint16 int32 uint32"
#define WIDER "T T > T: float64 " WORDS " int64"

/* These rescale quantized operands. */
#define ARITHMETIC(operation, layout, forms) \
  { \
    .types = (forms), .wider_types = WIDER, .options = (layout), .variant = TW_BINARY_##operation, \
    .check = check_arithmetic, .prepare = tw_prepare_broadcast, .run = run_arithmetic, \
  }

const tw_op tw_op_ADD =
    ARITHMETIC(ADD, &add_layout, "T T > T: float32 float16 qint8 quint8 qint16 int16 int32 int64");
const tw_op tw_op_SUB =
    ARITHMETIC(SUB, &sub_layout, "T T > T: float32 float16 qint8 quint8 qint16 int16 int32 int64");
const tw_op tw_op_MUL =
    ARITHMETIC(MUL, &mul_layout,
               "T T > T: float32 float16 qint8 quint8 qint16 int16 int32 uint32 int64 complex64; "
               "qint16 qint16 > qint8|quint8");
const tw_op tw_op_DIV =
    ARITHMETIC(DIV, &div_layout, "T T > T: float32 float16 qint8 quint8 qint16 int32 int64");
const tw_op tw_op_SQUARED_DIFFERENCE =
    ARITHMETIC(SQUARED_DIFFERENCE, NULL, "T T > T: float32 float16 qint8 quint8 qint16 int32");
const tw_op tw_op_PRELU =
    ARITHMETIC(PRELU, NULL, "T T > T: float32 float16 qint8 quint8; qint16 qint8 > qint16");

/* These work on the stored values, whatever their quantization. */
#define STORED(operation, choices) STORED_OR_WIDER(operation, choices, NULL)
#define STORED_OR_WIDER(operation, choices, wider) \
  { \
    .types = "T T > T: " choices, .wider_types = (wider), .variant = TW_BINARY_##operation, \
    .prepare = tw_prepare_broadcast, .run = run_stored, \
  }
#define ORDERED "float32 float16 bfloat16 int8 uint8 int16 int32 int64"
#define INTEGERS WORDS " int64 uint64 bool"
#define NUMBERS "float32 float16 bfloat16 float64 " INTEGERS

const tw_op tw_op_MAXIMUM = STORED_OR_WIDER(MAXIMUM, ORDERED, WIDER);
const tw_op tw_op_MINIMUM = STORED_OR_WIDER(MINIMUM, ORDERED, WIDER);
const tw_op tw_op_POW = STORED_OR_WIDER(POW, "float32 float16 int32", WIDER);
const tw_op tw_op_ATAN2 = STORED(ATAN2, "float32 float16 bfloat16 float64");
const tw_op tw_op_FLOOR_DIV =
    STORED_OR_WIDER(FLOOR_DIV, "float32 float16 int8 int16 int32 int64", WIDER);
const tw_op tw_op_FLOOR_MOD =
    STORED_OR_WIDER(FLOOR_MOD, "float32 float16 int8 int16 int32 int64", WIDER);
const tw_op tw_op_BITWISE_XOR = STORED_OR_WIDER(XOR, WORDS, "T T > T: int64 uint64");
const tw_op tw_op_RIGHT_SHIFT = STORED_OR_WIDER(RIGHT_SHIFT, WORDS, "T T > T: int64");
const tw_op tw_op_LOGICAL_AND = STORED(AND, "bool");
const tw_op tw_op_LOGICAL_OR = STORED(OR, "bool");
const tw_op tw_op_STABLEHLO_AND = STORED(AND, INTEGERS);
const tw_op tw_op_STABLEHLO_OR = STORED(OR, INTEGERS);
const tw_op tw_op_STABLEHLO_REMAINDER =
    STORED(REMAINDER, "float32 float16 bfloat16 float64 " WORDS " int64");
const tw_op tw_op_STABLEHLO_SHIFT_LEFT = STORED(LEFT_SHIFT, WORDS " int64 uint64");

/* In float32 these become their builtin twins, which have fast kernels. */
static bool adapt_to_twin(tw_call *call, tw_node *node) {
  static const binary_options no_activation = {0};
  tw_opcode twin = call->variant == TW_BINARY_ADD       ? TW_ADD
                   : call->variant == TW_BINARY_MUL     ? TW_MUL
                   : call->variant == TW_BINARY_MAXIMUM ? TW_MAXIMUM
                                                        : TW_MINIMUM;
  if (call->outputs[0]->type != TWITE_FLOAT32 || !tw_opcode_op(twin)) return true;
  node->code = (int32_t)twin;
  node->op = tw_opcode_op(twin);
  node->options = node->op->options ? &no_activation : NULL;
  return true;
}

#define STABLEHLO(operation) \
  { \
    .types = "T T > T: " NUMBERS, .variant = TW_BINARY_##operation, .adapt = adapt_to_twin, \
    .prepare = tw_prepare_broadcast, .run = run_stored, \
  }

const tw_op tw_op_STABLEHLO_ADD = STABLEHLO(ADD);
const tw_op tw_op_STABLEHLO_MULTIPLY = STABLEHLO(MUL);
const tw_op tw_op_STABLEHLO_MAXIMUM = STABLEHLO(MAXIMUM);
const tw_op tw_op_STABLEHLO_MINIMUM = STABLEHLO(MINIMUM);
