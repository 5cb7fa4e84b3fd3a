/* Fully connected layers in float32 whose weights stay as narrow as the file has them. */
#ifndef TW_BACKENDS_CPU_WIDENING_H
#define TW_BACKENDS_CPU_WIDENING_H

#include "backends/cpu/conv/layer.h"

bool tw_widening_suits(const tw_partition *partition, const tw_layer *layer);
bool tw_lower_widening(tw_partition *partition, const tw_layer *layer);

#endif
