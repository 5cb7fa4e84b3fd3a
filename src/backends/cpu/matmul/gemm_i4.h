/* Fully connected layers of floats whose weights stay at four bits, scaled by channel or block. */
#ifndef TW_BACKENDS_CPU_GEMM_I4_H
#define TW_BACKENDS_CPU_GEMM_I4_H

#include "backends/cpu/conv/layer.h"

bool tw_gemm_i4_suits(const tw_partition *partition, const tw_layer *layer);
bool tw_lower_gemm_i4(tw_partition *partition, const tw_layer *layer);

#endif
