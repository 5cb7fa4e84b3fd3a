/* Depthwise convolution. The input is read where it lies, as [line][pixel][channel].
 *
 *   for each slice of the channels, so narrow that a line stays in L1 while the filter passes
 *     for each output line of a task, or each two
 *       find the input line of each filter row, or a line of padding
 *       run the kernel along the line            see kernels/depthwise.h
 *       apply the fused element-wise nodes
 *
 * The weights are packed as [vector of channels][unit of filter rows][filter column][lane], first
 * for the general kernel's channels and then for the wide kernel's. */
#ifndef TW_BACKENDS_CPU_DEPTHWISE_H
#define TW_BACKENDS_CPU_DEPTHWISE_H

#include "backends/cpu/conv/layer.h"

typedef struct tw_depthwise_layer {
  tw_layer layer;
  tw_operands kind;
  tw_depthwise_kernel *kernel;
  tw_depthwise_pair_kernel *pair_kernel; /* for two lines at a time, or NULL */
  tw_map_kernel *to_float16;             /* for half precision, and else NULL */
  tw_depthwise line;                     /* less the lines and the output */
  /* If there is a wide kernel, `line` has only the first few channels, or none. */
  tw_wide_depthwise_kernel *wide_kernel;
  tw_depthwise wide_line;
  size_t first_wide_channel;
  size_t line_count; /* the filter's height, in whole units */
  size_t input_line_bytes, output_line_bytes;
  size_t slice_channels; /* Floats take so many at a time down the lines. */
  size_t lanes, tasks;
} tw_depthwise_layer;

/* Sets the error on failure. */
bool tw_plan_depthwise(tw_partition *partition, const tw_layer *layer,
                       tw_depthwise_layer *depthwise);

size_t tw_depthwise_scratch_bytes(const tw_depthwise_layer *depthwise);
/* This is called before the first line of an image, or the first that `scratch` is used for. */
void tw_depthwise_start(const tw_depthwise_layer *depthwise, void *scratch);

/* Computes `count` output lines of one image from line `first`, counted over all images. Input line
 * y of that image is entry y % ring_size of `ring`. */
void tw_depthwise_lines(const tw_depthwise_layer *depthwise, const char *ring, size_t ring_size,
                        size_t first, size_t count, char *output, void *scratch);

bool tw_lower_depthwise(tw_partition *partition, const tw_layer *layer);
bool tw_depthwise_suits(const tw_partition *partition, const tw_convolution *shape);

#endif
