/* Dense layers with fewer output channels than a vector has lanes. */
#ifndef TW_BACKENDS_CPU_FEW_CHANNELS_H
#define TW_BACKENDS_CPU_FEW_CHANNELS_H

#include "backends/cpu/conv/layer.h"

/* Whether to compute the channels one by one, with the vectors along the sum. */
bool tw_dots_pay(const tw_partition *partition, const tw_layer *layer);

/* How many neighbouring pixels to compute as one pixel with all their channels; 1 for none. */
size_t tw_best_fold(const tw_partition *partition, const tw_layer *layer);

/* Rewrites a layer to that effect, with a wider filter that is zero wherever a pixel has no tap.
 * Sets the error on failure. */
bool tw_fold_pixels(tw_partition *partition, size_t fold, tw_layer *layer);

#endif
