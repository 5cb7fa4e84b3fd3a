/* Runs neighbouring layers a band of lines at a time, so that their results stay in cache. */
#ifndef TW_BACKENDS_CPU_BANDS_H
#define TW_BACKENDS_CPU_BANDS_H

#include "backends/cpu/conv/layer.h"

#define TW_MOST_BAND_LAYERS 8

/* Whether a group of convolutions can run in bands, and gains by that. */
bool tw_bands_pay(const tw_partition *partition, const tw_plan_node *leader);
/* For the layers of such a group. */
bool tw_lower_bands(tw_partition *partition, const tw_layer *layers, size_t count);

#endif
