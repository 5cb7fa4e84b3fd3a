/* Constants are packed and uploaded once, for all runners and shapes of a network. */
#ifndef TW_BACKENDS_OPENCL_CONSTANTS_H
#define TW_BACKENDS_OPENCL_CONSTANTS_H

#include "backends/opencl/partition.h"

/* Packed weights are rows of `outputs`, padded to whole vectors: one for each group, tap and input,
 * in that order. The strides say where they come from, as in a `tw_convolution`. */
typedef struct tw_cl_layout {
  size_t groups, taps, inputs, outputs;
  size_t output_stride, tap_stride, input_stride;
} tw_cl_layout;

/* Integers lose their zero point, and are as narrow as that allows. */
tw_cl_value *tw_cl_weights(tw_cl_partition *partition, const tw_tensor *weights,
                           const tw_cl_layout *layout);

/* A constant or settled tensor, as kernels expect any other. */
tw_cl_value *tw_cl_known_tensor(tw_cl_partition *partition, const tw_tensor *tensor);

#endif
