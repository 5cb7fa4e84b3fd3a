/* Depthwise convolution, a line of outputs at a time. */
#ifndef TW_BACKENDS_CPU_DEPTHWISE_H
#define TW_BACKENDS_CPU_DEPTHWISE_H

#include "backends/cpu/convolution.h"

typedef struct tw_depthwise_layer {
  tw_layer layer;
  tw_operands kind;
  tw_depthwise_kernel *kernel;
  tw_depthwise line; /* less the lines and the output */
  size_t line_count; /* the filter's height, in whole units */
  const void *padding_line;
  size_t input_line_bytes, output_line_bytes;
  size_t tasks;
} tw_depthwise_layer;

/* Sets the error on failure. */
bool tw_plan_depthwise(tw_partition *partition, const tw_layer *layer,
                       tw_depthwise_layer *depthwise);

/* Computes output line `number`, counted over all images, from `line_count` input lines. Their
 * array has room for as many again. */
void tw_depthwise_compute(const tw_depthwise_layer *depthwise, const void *const *lines,
                          size_t number, char *output);

#endif
