/* What the steps that work along rows or down columns share. */
#ifndef TW_BACKENDS_CPU_REDUCE_H
#define TW_BACKENDS_CPU_REDUCE_H

#include "backends/cpu/partition.h"

/* The best level for rows of `count` elements: one with half the lanes if they still fit, or if
 * `must_fill` and the rows are shorter than a vector. */
const tw_kernels *tw_kernels_for_rows(const tw_partition *partition, size_t count, bool must_fill);

/* How many of `rows` rows to treat as one, so that they fill whole vectors at every level. It is a
 * power of two. */
size_t tw_row_folding(size_t rows, size_t columns);

/* For a reduction of 16-, 32- or 64-bit integers, or a product of floats. Sets the error on
 * failure. */
bool tw_lower_totals(tw_partition *partition, tw_call *call);

#endif
