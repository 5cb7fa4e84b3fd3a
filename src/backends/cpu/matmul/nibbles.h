/* Fully connected layers of floats whose weights stay at four bits, scaled by channel or block. */
#ifndef TW_BACKENDS_CPU_NIBBLES_H
#define TW_BACKENDS_CPU_NIBBLES_H

#include "backends/cpu/conv/convolution.h"

bool tw_nibbles_suit(const tw_partition *partition, const tw_layer *layer);
bool tw_lower_nibbles(tw_partition *partition, const tw_layer *layer);

#endif
