/* The table of a byte LEAKY_RELU or QUANTIZE is one or two straight lines, rounded. Where a lookup
 * takes sixteen shuffles, 16-bit arithmetic is three times as fast, if it has constants that give
 * every entry exactly. A QUANTIZE that rounds twice, to a scale over twice as coarse, often has
 * none. */
#ifndef TW_BACKENDS_CPU_MAP_RAMPS_H
#define TW_BACKENDS_CPU_MAP_RAMPS_H

#include "backends/cpu/partition.h"

/* Whether TW_MAP_RAMPS, with `*ramps`, gives just what a lookup in the table does. The
 * call only suggests the slopes. */
bool tw_fit_ramps(const tw_kernels *kernels, const tw_call *call, const uint8_t *table,
                  tw_ramps *ramps);

#endif
