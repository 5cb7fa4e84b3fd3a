/* Runs neighbouring layers a band of lines at a time, so that their results stay in cache. */
#ifndef TW_BACKENDS_CPU_BANDS_H
#define TW_BACKENDS_CPU_BANDS_H

#include "backends/cpu/conv/layer.h"

/* The depthwise or pointwise layer that alone reads what `layer` writes, if running the two in
 * bands would pay; otherwise NULL. */
tw_call *tw_band_successor(tw_partition *partition, const tw_layer *layer);
/* For a layer that has one. */
bool tw_lower_bands(tw_partition *partition, const tw_layer *layer, const tw_call *successor);

#endif
