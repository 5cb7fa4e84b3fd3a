/* Functions of one real that have no builtin operator, and so no fast kernel. */
#include <math.h>

#include "ops/support/elementwise.h"

static double softplus(double x) { return (x > 0 ? x : 0) + log1p(exp(-fabs(x))); }

#define FUNCTIONS(X) \
  X(FlexAcos, acos) \
  X(FlexAcosh, acosh) \
  X(FlexAsin, asin) \
  X(FlexAsinh, asinh) \
  X(FlexAtan, atan) \
  X(FlexAtanh, atanh) \
  X(FlexCosh, cosh) \
  X(FlexErf, erf) \
  X(FlexErfc, erfc) \
  X(FlexExpm1, expm1) \
  X(FlexLog1p, log1p) \
  X(FlexSinh, sinh) \
  X(FlexSoftplus, softplus) \
  X(FlexTan, tan) \
  X(STABLEHLO_CBRT, cbrt)

#define VARIANT(name, function) name,
enum { FUNCTIONS(VARIANT) };

static bool apply(tw_call *call, tw_batch *batch) {
#define POINTER(name, function) function,
  static double (*const functions[])(double) = {FUNCTIONS(POINTER)};
  TW_MAP(batch, double, real, functions[call->variant](x))
  return true;
}

static bool run(tw_call *call) { return tw_run_elementwise(call, apply); }

#define OPERATOR(name, function) \
  const tw_op tw_op_##name = {.types = "T > T: float32 float16 bfloat16 float64", \
                              .variant = (name), \
                              .prepare = tw_prepare_same_shape, \
                              .run = run};
FUNCTIONS(OPERATOR)
