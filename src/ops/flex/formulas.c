/* Element-wise Flex operators and losses that are formulas in builtins: arithmetic on complex
 * numbers, activations, and the gradients of activations. */
#include <math.h>

#include "ops/expand/idioms.h"
#include "ops/flex/attributes.h"

static tw_ref add(tw_expansion *x, tw_ref a, tw_ref b) { return tw_binary(x, TW_ADD, a, b); }
static tw_ref sub(tw_expansion *x, tw_ref a, tw_ref b) { return tw_binary(x, TW_SUB, a, b); }
static tw_ref mul(tw_expansion *x, tw_ref a, tw_ref b) { return tw_binary(x, TW_MUL, a, b); }
static tw_ref one_for(tw_expansion *x, tw_ref like) { return tw_scalar_like(x, like, 1); }

static tw_ref zero_unless(tw_expansion *x, tw_ref condition, tw_ref value) {
  return tw_select(x, condition, value, tw_scalar_like(x, value, 0));
}

typedef struct parts {
  tw_ref real, imaginary;
} parts;

static parts parts_of(tw_expansion *x, tw_ref z) {
  twite_type type = tw_type_at(x, z) == TWITE_COMPLEX64 ? TWITE_FLOAT32 : TWITE_FLOAT64;
  tw_ref real = tw_compute(x, TW_REAL, type, TW_REFS(z));
  return (parts){real, tw_compute(x, TW_IMAG, type, TW_REFS(z))};
}

/* The parts must have one shape. */
static void yield_complex(tw_expansion *x, parts z) {
  tw_ref pairs = tw_binary(x, TW_PACK, z.real, z.imaginary);
  tw_set_option(x, "values_count", 2);
  tw_set_option(x, "axis", -1);
  tw_add_builtin(x, TW_BITCAST, TW_REFS(pairs), x->node->outputs);
}

static parts product_of(tw_expansion *x, parts a, parts b) {
  tw_ref real = mul(x, a.real, b.real), imaginary = mul(x, a.real, b.imaginary);
  real = sub(x, real, mul(x, a.imaginary, b.imaginary));
  return (parts){real, add(x, imaginary, mul(x, a.imaginary, b.real))};
}

static parts each_part(tw_expansion *x, tw_opcode code, parts a, parts b) {
  tw_ref real = tw_binary(x, code, a.real, b.real);
  return (parts){real, tw_binary(x, code, a.imaginary, b.imaginary)};
}

/* Dividing twice by the magnitude avoids its square, which could overflow. */
static parts quotient_of(tw_expansion *x, parts a, tw_ref divisor) {
  parts b = parts_of(x, divisor);
  tw_ref size = tw_compute(x, TW_COMPLEX_ABS, tw_type_at(x, b.real), TW_REFS(divisor));
  b.imaginary = tw_unary(x, TW_NEG, b.imaginary);
  parts unit = each_part(x, TW_DIV, b, (parts){size, size});
  return each_part(x, TW_DIV, product_of(x, a, unit), (parts){size, size});
}

static parts complex_result(tw_expansion *x, tw_opcode code, parts a) {
  if (code == TW_DIV) return quotient_of(x, a, x->in[1]);
  if (code == TW_MUL) return product_of(x, a, parts_of(x, x->in[1]));
  if (code == TW_ADD || code == TW_SUB) return each_part(x, code, a, parts_of(x, x->in[1]));
  tw_ref real = tw_unary(x, code, a.real);
  if (code == TW_NEG) return (parts){real, tw_unary(x, code, a.imaginary)};
  tw_ref cosine = tw_unary(x, TW_COS, a.imaginary), sine = tw_unary(x, TW_SIN, a.imaginary);
  return each_part(x, TW_MUL, (parts){real, real}, (parts){cosine, sine});
}

static void expand_arithmetic(tw_expansion *x) {
  twite_type type = tw_type_at(x, x->in[0]);
  if (type == TWITE_COMPLEX128 || (type == TWITE_COMPLEX64 && x->variant != TW_MUL)) {
    yield_complex(x, complex_result(x, (tw_opcode)x->variant, parts_of(x, x->in[0])));
  } else {
    tw_expand_to_twin(x);
  }
}

TW_FLEX_EXPANSION(AddV2, "T T > T", expand_arithmetic, TW_ADD);
TW_FLEX_EXPANSION(Sub, "T T > T", expand_arithmetic, TW_SUB);
TW_FLEX_EXPANSION(Mul, "T T > T", expand_arithmetic, TW_MUL);
TW_FLEX_EXPANSION(RealDiv, "T T > T", expand_arithmetic, TW_DIV);
TW_FLEX_EXPANSION(Neg, "T > T", expand_arithmetic, TW_NEG);
TW_FLEX_EXPANSION(Exp, "T > T", expand_arithmetic, TW_EXP);

static void expand_complex(tw_expansion *x) {
  tw_ref shape = tw_shape_of(x, x->in[0]);
  shape = tw_binary(x, TW_BROADCAST_ARGS, shape, tw_shape_of(x, x->in[1]));
  yield_complex(x,
                each_part(x, TW_BROADCAST_TO, (parts){x->in[0], x->in[1]}, (parts){shape, shape}));
}

TW_FLEX_EXPANSION(Complex, "float32 float32 > complex64; float64 float64 > complex128",
                  expand_complex, 0);

static void expand_conjugate(tw_expansion *x) {
  parts z = parts_of(x, x->in[0]);
  yield_complex(x, (parts){z.real, tw_unary(x, TW_NEG, z.imaginary)});
}

TW_FLEX_EXPANSION(Conj, "T > T: complex64 complex128", expand_conjugate, 0);

/* Defines an operator by a function of its first two inputs, whose body follows. */
#define FORMULA(name, forms) \
  static tw_ref formula_##name(tw_expansion *x, tw_ref a, tw_ref b); \
  static void expand_##name(tw_expansion *x) { \
    tw_yield(x, 0, formula_##name(x, x->in[0], x->in[x->node->inputs.count > 1])); \
  } \
  TW_FLEX_EXPANSION(name, forms, expand_##name, 0); \
  static tw_ref formula_##name(tw_expansion *x, tw_ref a, __attribute__((unused)) tw_ref b)

#define OF_ONE "T > T: " TW_FLEX_REALS
#define OF_TWO "T T > T: " TW_FLEX_REALS
#define TEST "T > bool: " TW_FLEX_REALS
#define SELU_SCALE 1.0507009873554805
#define SELU_FLOOR (SELU_SCALE * 1.6732632423543772)

FORMULA(Angle, "complex64 > float32; complex128 > float64") {
  parts z = parts_of(x, a);
  return tw_binary(x, TW_ATAN2, z.imaginary, z.real);
}

FORMULA(Reciprocal, OF_ONE) { return tw_binary(x, TW_DIV, one_for(x, a), a); }

static tw_ref magnitude_plus_one(tw_expansion *x, tw_ref a) {
  return tw_with_scalar(x, TW_ADD, tw_unary(x, TW_ABS, a), 1);
}

FORMULA(Softsign, OF_ONE) { return tw_binary(x, TW_DIV, a, magnitude_plus_one(x, a)); }

FORMULA(Selu, OF_ONE) {
  tw_ref below = tw_unary(x, TW_ELU, tw_with_scalar(x, TW_MINIMUM, a, 0));
  tw_ref above = tw_with_scalar(x, TW_MUL, tw_unary(x, TW_RELU, a), SELU_SCALE);
  return add(x, above, tw_with_scalar(x, TW_MUL, below, SELU_FLOOR));
}

FORMULA(ClipByValue, "T T T > T") {
  return tw_binary(x, TW_MAXIMUM, tw_binary(x, TW_MINIMUM, a, x->in[2]), b);
}

FORMULA(DivNoNan, OF_TWO) {
  tw_ref quotient = tw_binary(x, TW_DIV, a, b);
  return zero_unless(x, tw_with_scalar(x, TW_NOT_EQUAL, b, 0), quotient);
}

FORMULA(MulNoNan, OF_TWO) {
  tw_ref product = mul(x, a, b);
  return zero_unless(x, tw_with_scalar(x, TW_NOT_EQUAL, b, 0), product);
}

FORMULA(Xdivy, OF_TWO) {
  tw_ref quotient = tw_binary(x, TW_DIV, a, b);
  return zero_unless(x, tw_with_scalar(x, TW_NOT_EQUAL, a, 0), quotient);
}

FORMULA(Xlogy, OF_TWO) {
  tw_ref product = mul(x, a, tw_unary(x, TW_LOG, b));
  return zero_unless(x, tw_with_scalar(x, TW_NOT_EQUAL, a, 0), product);
}

FORMULA(L2Loss, OF_ONE) {
  tw_ref squares = tw_unary(x, TW_SQUARE, tw_regroup(x, a, TW_RECIPE(TW_FIXED(-1))));
  return tw_with_scalar(x, TW_MUL, tw_reduce_along(x, TW_SUM, squares, 0, false), 0.5);
}

#define INTEGERS "int8 uint8 int16 uint16 int32 uint32 int64"

FORMULA(TruncateDiv, "T T > T: " INTEGERS) { return tw_binary(x, TW_DIV, a, b); }
FORMULA(Invert, "T > T: " INTEGERS) { return tw_with_scalar(x, TW_BITWISE_XOR, a, -1); }
FORMULA(IsNan, TEST) { return tw_binary(x, TW_NOT_EQUAL, a, a); }
FORMULA(IsInf, TEST) { return tw_with_scalar(x, TW_EQUAL, tw_unary(x, TW_ABS, a), INFINITY); }
FORMULA(IsFinite, TEST) { return tw_with_scalar(x, TW_LESS, tw_unary(x, TW_ABS, a), INFINITY); }

FORMULA(OnesLike, "T > T") {
  tw_ref one = one_for(x, a);
  return tw_compute(x, TW_FILL, tw_type_at(x, a), TW_REFS(tw_shape_of(x, a), one));
}

/* In these, `a` is the gradient, and `b` is the activation's input or, for ELU and SELU, its
 * result. */

FORMULA(ReluGrad, OF_TWO) { return zero_unless(x, tw_with_scalar(x, TW_GREATER, b, 0), a); }

FORMULA(Relu6Grad, OF_TWO) {
  tw_ref unsaturated = zero_unless(x, tw_with_scalar(x, TW_LESS, b, 6), a);
  return formula_ReluGrad(x, unsaturated, b);
}

FORMULA(LeakyReluGrad, OF_TWO) {
  tw_ref leaked = tw_with_scalar(x, TW_MUL, a, tw_float_attribute(x, "alpha", 0.2f));
  return tw_select(x, tw_with_scalar(x, TW_GREATER, b, 0), a, leaked);
}

FORMULA(EluGrad, OF_TWO) {
  return mul(x, a, tw_with_scalar(x, TW_ADD, tw_with_scalar(x, TW_MINIMUM, b, 0), 1));
}

FORMULA(SeluGrad, OF_TWO) {
  tw_ref below = tw_with_scalar(x, TW_ADD, b, SELU_FLOOR), above = tw_scalar_like(x, b, SELU_SCALE);
  return mul(x, a, tw_select(x, tw_with_scalar(x, TW_LESS, b, 0), below, above));
}

FORMULA(SoftplusGrad, OF_TWO) { return mul(x, a, tw_unary(x, TW_LOGISTIC, b)); }

FORMULA(SoftsignGrad, OF_TWO) {
  return tw_binary(x, TW_DIV, a, tw_unary(x, TW_SQUARE, magnitude_plus_one(x, b)));
}

/* In these, `a` is the function's result and `b` is the gradient. */

FORMULA(SigmoidGrad, OF_TWO) { return mul(x, b, mul(x, a, sub(x, one_for(x, a), a))); }

FORMULA(TanhGrad, OF_TWO) {
  tw_ref square = mul(x, a, a);
  return mul(x, b, sub(x, one_for(x, a), square));
}

FORMULA(SqrtGrad, OF_TWO) { return tw_binary(x, TW_DIV, tw_with_scalar(x, TW_MUL, b, 0.5), a); }
FORMULA(ReciprocalGrad, OF_TWO) { return tw_unary(x, TW_NEG, mul(x, b, mul(x, a, a))); }

FORMULA(RsqrtGrad, OF_TWO) {
  return tw_with_scalar(x, TW_MUL, mul(x, b, mul(x, a, mul(x, a, a))), -0.5);
}

/* The outputs are each row's loss and the gradient of the logits. */
static void yield_cross_entropy(tw_expansion *x, tw_ref labels, tw_ref logs, tw_ref terms) {
  tw_yield(x, 0, tw_unary(x, TW_NEG, tw_reduce_along(x, TW_SUM, terms, -1, false)));
  tw_yield(x, 1, sub(x, tw_unary(x, TW_EXP, logs), labels));
}

static void expand_cross_entropy(tw_expansion *x) {
  tw_ref logs = tw_unary(x, TW_LOG_SOFTMAX, x->in[0]);
  yield_cross_entropy(x, x->in[1], logs, mul(x, x->in[1], logs));
}

TW_FLEX_EXPANSION(SoftmaxCrossEntropyWithLogits, "T T > T T: " TW_FLEX_REALS, expand_cross_entropy,
                  0);

/* GATHER refuses a label that is out of range, which ONE_HOT would pass over. */
static void expand_sparse_cross_entropy(tw_expansion *x) {
  tw_ref logs = tw_unary(x, TW_LOG_SOFTMAX, x->in[0]),
         classes = tw_measure(x, TW_DIM(x->in[0], -1));
  tw_ref on = one_for(x, logs), off = tw_scalar_like(x, logs, 0);
  tw_ref labels =
      tw_compute(x, TW_ONE_HOT, tw_type_at(x, logs), TW_REFS(x->in[1], classes, on, off));
  tw_set_option(x, "axis", -1);
  tw_ref chosen = tw_binary(x, TW_GATHER, logs, tw_with_scalar(x, TW_EXPAND_DIMS, x->in[1], 1));
  tw_set_option(x, "axis", 1);
  tw_set_option(x, "batch_dims", 1);
  yield_cross_entropy(x, labels, logs, chosen);
}

TW_FLEX_EXPANSION(SparseSoftmaxCrossEntropyWithLogits, "T int32|int64 > T T: " TW_FLEX_REALS,
                  expand_sparse_cross_entropy, 0);
