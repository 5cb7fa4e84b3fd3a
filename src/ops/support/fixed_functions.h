/* Functions of fixed-point numbers that round exactly as in LiteRT's reference kernels. Qm means an
 * int32_t with m integer bits, and so 31 - m fractional ones. */
#ifndef TW_OPS_FIXED_FUNCTIONS_H
#define TW_OPS_FIXED_FUNCTIONS_H

#include "ops/support/fixed_point.h"

/* e^x, from a Q5 that is not positive, to Q0. */
int32_t tw_fixed_exp(int32_t x);

/* 1 / (1 + x), from a Q0 that is not negative, to Q0. */
int32_t tw_fixed_reciprocal(int32_t x);

/* The natural logarithm, from a number of at least 1 with 19 fractional bits, to Q5. */
int32_t tw_fixed_log(int64_t x);

/* 1 / sqrt(x) of a whole number, with a shift that is not positive. The mantissa may be less than
 * 2^30. Anything below 2 gives 1. */
tw_multiplier tw_fixed_inverse_sqrt(int32_t x);

#endif
