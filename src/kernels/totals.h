/* Running totals of 16-, 32- and 64-bit elements, in the widest form of their kind. */
#ifndef TW_KERNELS_TOTALS_H
#define TW_KERNELS_TOTALS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/elements.h"

typedef enum tw_total_kind {
  TW_TOTAL_SUM,
  TW_TOTAL_PRODUCT,
  TW_TOTAL_MAXIMUM,
  TW_TOTAL_MINIMUM,
  TW_TOTAL_KINDS
} tw_total_kind;

/* Takes a matrix without gaps into totals that have been started. Those of signed integers are
 * int64_t and wrap, and of a product only as many low bits are right as an element has. Those of
 * float32 are doubles, in which NaN sticks. */
typedef struct tw_totalling {
  tw_total_kind kind;
  tw_element element;
  size_t rows, count;
  const void *input;
  void *totals;
  bool is_along; /* There is a total for each row, rather than for each column. */
  bool may_wrap; /* Of a sum too, only as many low bits need be right as an element has. */
  /* If not NULL, row y goes into row ids[y] of the totals, or nowhere if that is negative. */
  const int32_t *ids;
} tw_totalling;

typedef void tw_totals_kernel(const tw_totalling *totalling);

#endif
