/* What the two halves of the unary operators share. */
#ifndef TW_OPS_UNARY_H
#define TW_OPS_UNARY_H

#include "ops/support/elementwise.h"

/* The variants. */
enum {
  TW_UNARY_RELU,
  TW_UNARY_RELU6,
  TW_UNARY_RELU_N1_TO_1,
  TW_UNARY_RELU_0_TO_1,
  TW_UNARY_LEAKY_RELU,
  TW_UNARY_HARD_SWISH,
  TW_UNARY_LOGISTIC,
  TW_UNARY_TANH,
  TW_UNARY_GELU,
  TW_UNARY_ELU,
  TW_UNARY_ABS,
  TW_UNARY_NEG,
  TW_UNARY_SIGN,
  TW_UNARY_SQUARE,
  TW_UNARY_SQRT,
  TW_UNARY_RSQRT,
  TW_UNARY_EXP,
  TW_UNARY_LOG,
  TW_UNARY_SIN,
  TW_UNARY_COS,
  TW_UNARY_FLOOR,
  TW_UNARY_CEIL,
  TW_UNARY_ROUND,
  TW_UNARY_LOGICAL_NOT,
};

/* Applies the operator to a batch of reals. */
void tw_unary_apply(const tw_call *call, tw_batch *batch);

/* The limits of the RELU family, and no limits for other operators. */
tw_float_range tw_unary_limits(const tw_call *call);

/* For quantized operands. The first builds the tables, once the output has its shape. */
bool tw_unary_prepare_quantized(tw_call *call);
bool tw_unary_run_quantized(tw_call *call);

/* How a prepared operator computes quantized 16-bit integers, for a backend to do likewise. */
typedef struct tw_unary_formula {
  const int16_t *curve;    /* for `tw_follow_curve`, or NULL */
  const uint16_t *sigmoid; /* or NULL */
  /* Along the sigmoid, an input lies at its product with the mantissa, shifted right. */
  tw_multiplier position;
  tw_multiplier slopes[2]; /* from zero up, and the size of the one below */
  bool falls;              /* below zero */
} tw_unary_formula;

tw_unary_formula tw_unary_formula_of(const tw_call *call);

#endif
