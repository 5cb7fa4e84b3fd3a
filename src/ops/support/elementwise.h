/* The loop that element-wise operators share. It broadcasts one or two inputs, widens a batch of
 * their elements, has the operator transform it, and narrows the result to the output's type. */
#ifndef TW_OPS_ELEMENTWISE_H
#define TW_OPS_ELEMENTWISE_H

#include "ops/support/accumulate.h"
#include "ops/support/activation.h"
#include "ops/support/fixed_point.h"

#define TW_BATCH_SIZE ((size_t)256)

typedef struct tw_batch {
  size_t first, count; /* elements of the output */
  bool is_real;        /* which member of the numbers is in use */
  /* From inputs 0 and 1. The results replace `x`. */
  tw_number x[TW_BATCH_SIZE], y[TW_BATCH_SIZE];
} tw_batch;

typedef bool tw_transform(tw_call *call, tw_batch *batch);

/* Sets each result to an expression in `x` and, for a pair, `y`. */
#define TW_MAP(batch, type, member, expression) \
  for (size_t i = 0; i < (batch)->count; i++) { \
    type x = (type)(batch)->x[i].member; \
    (batch)->x[i].member = (expression); \
  }
#define TW_MAP_PAIRS(batch, type, member, expression) \
  for (size_t i = 0; i < (batch)->count; i++) { \
    type x = (type)(batch)->x[i].member, y = (type)(batch)->y[i].member; \
    (batch)->x[i].member = (expression); \
  }

/* A whole `prepare`, for one output with the shape that all inputs broadcast to. */
bool tw_prepare_broadcast(tw_call *call);

/* A whole `run`; without a transform, it converts. Integers wrap around to fit the output. Reals
 * that go to an integer type are truncated and saturate, and NaN becomes the largest value. */
bool tw_run_elementwise(tw_call *call, tw_transform *transform);

/* Whether input 0 has a scale that counts. Those of wider integers are left over and ignored. */
bool tw_has_scaled_operands(const tw_call *call);
/* For `check`: refuses narrow integer operands of which only some have a scale. */
bool tw_require_all_scaled_or_none(tw_call *call);

/* Takes the inputs' zero points off. */
void tw_batch_center(const tw_call *call, tw_batch *batch);
/* Adds the output's zero point, and clamps to real limits and to the output's type. */
void tw_batch_finish(const tw_call *call, tw_batch *batch, tw_float_range limits);

/* `tw_rescale` of a value that may first have to saturate. */
static inline int64_t tw_rescale_saturated(int64_t value, tw_multiplier multiplier) {
  return tw_rescale((int32_t)TW_CLAMP(value, INT32_MIN, INT32_MAX), multiplier);
}

/* Whether a scale is 2 to the power of `exponent`, give or take a converter's rounding. */
bool tw_scale_is_power(float scale, int exponent);

/* Whether each element of the operator's result depends only on the same element of its inputs,
 * which broadcast. */
bool tw_is_elementwise(int32_t code);

#endif
