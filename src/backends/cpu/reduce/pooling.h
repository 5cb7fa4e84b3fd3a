/* What the steps that slide a pool's window share. */
#ifndef TW_BACKENDS_CPU_POOLING_H
#define TW_BACKENDS_CPU_POOLING_H

#include "backends/cpu/partition.h"
#include "ops/support/window.h"

/* Consecutive output positions along an axis, whose windows cover equally much of the input. */
typedef struct tw_stretch {
  size_t output, length;
  size_t input, taps; /* of the first window, inside the input */
  bool meets_border;  /* whether they take in the border of a PAD */
} tw_stretch;

/* The part of window `at` that is inside the input. The axis may count a border as part of its
 * input: `border` gives its widths before and after, or is NULL. */
tw_stretch tw_window_at(const tw_axis *axis, const int32_t *border, size_t at);

/* Cuts a whole axis into stretches. NULL, with the error set, if memory runs out. */
const tw_stretch *tw_find_stretches(tw_partition *partition, const tw_axis *axis,
                                    const int32_t *border, size_t *count);

/* A row cannot be interrupted, so one that could take seconds is left to the reference kernel. */
bool tw_pool_has_short_rows(const tw_pooling *shape);

#endif
