/* How TensorFlow Lite's built-in kernels round bytes on an x86-64 with AVX, for the option
 * `builtin_rounding`. They work in fixed point and round twice. The second rounding sends ties
 * upward in some of their vector loops, and away from zero everywhere else. */
#ifndef TW_BACKENDS_CPU_BUILTIN_ROUNDING_H
#define TW_BACKENDS_CPU_BUILTIN_ROUNDING_H

#include "backends/cpu/conv/layer.h"

/* How many of a layer's output channels, from the first, send ties upward. */
size_t tw_upward_channels(const tw_node *node, const tw_convolution *shape);

/* For `count` columns from `first`. Sets the error on failure. */
const tw_column_multipliers *tw_layer_multipliers(tw_partition *partition, const tw_layer *layer,
                                                  size_t first, size_t count);

/* Replaces arithmetic on bytes with its fixed-point form. `op` describes `call`, with input `a` as
 * its `a`. */
void tw_put_in_fixed_point(const tw_call *call, int a, tw_map_op *op);

/* A total of bytes, less their zero points, gains `before`, is rescaled, and gains `after`. */
typedef struct tw_total_rounding {
  int64_t before, after;
  tw_multiplier multiplier;
  size_t channels, upward_channels;
} tw_total_rounding;

/* For a MEAN that rescales. */
tw_total_rounding tw_total_rounding_of(const tw_call *call);
void tw_round_totals(const tw_total_rounding *rounding, const float *totals,
                     const tw_tensor *output);

/* In place of `tw_tabulate`. False too for a QUANTIZE whose last elements, which do not fill a
 * vector, need another table than the rest. */
bool tw_tabulate_as_builtin(const tw_call *call, uint8_t *values, uint8_t *results);
/* Lowers such a call, and gives any other to the reference kernel. */
bool tw_lower_untabulated(tw_partition *partition, tw_call *call);

#endif
