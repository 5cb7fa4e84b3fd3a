/* Running totals of any element type, in the widest form, so that one loop serves all types. */
#ifndef TW_OPS_ACCUMULATE_H
#define TW_OPS_ACCUMULATE_H

#include "ops/op.h"

/* `real` where `tw_holds_reals`, and `integer` for bool and the integer types. */
typedef union tw_number {
  double real;
  int64_t integer;
} tw_number;

/* How many numbers to hold on the stack at a time. */
#define TW_NUMBER_BATCH ((size_t)128)

static inline bool tw_holds_reals(const tw_tensor *tensor) {
  twite_type type = tensor->type;
  return type == TWITE_FLOAT32 || type == TWITE_FLOAT16 || type == TWITE_BFLOAT16 ||
         type == TWITE_FLOAT64 || type == TWITE_COMPLEX64 || type == TWITE_COMPLEX128;
}

/* A complex number gives its real part. */
void tw_numbers_read(const tw_tensor *tensor, size_t first, size_t count, tw_number *numbers);
/* Integers that are too large for the type wrap around. Packed elements must come in order. */
void tw_numbers_write(tw_tensor *tensor, size_t first, size_t count, const tw_number *numbers);

static inline double tw_real_at(const tw_tensor *tensor, size_t i) {
  tw_number number;
  tw_numbers_read(tensor, i, 1, &number);
  return tw_holds_reals(tensor) ? number.real : (double)number.integer;
}

typedef enum tw_reducer {
  TW_REDUCE_SUM,
  TW_REDUCE_MEAN, /* accumulates as a sum */
  TW_REDUCE_PRODUCT,
  TW_REDUCE_TO_MAX,
  TW_REDUCE_TO_MIN,
} tw_reducer;

/* Sets totals to the result for no elements of the tensor's type. That of a maximum or a minimum is
 * the opposite end of the type's finite range. */
void tw_totals_start(tw_reducer reducer, const tw_tensor *tensor, tw_number *totals, size_t count);

/* Takes element `first + i` into `totals[i * step]`. Integers wrap around, and NaN sticks. */
void tw_totals_add(tw_reducer reducer, const tw_tensor *tensor, size_t first, size_t count,
                   tw_number *totals, size_t step);

#endif
