/* What the algorithms for convolutions and fully connected layers share. */
#ifndef TW_BACKENDS_CPU_LAYER_H
#define TW_BACKENDS_CPU_LAYER_H

#include "backends/cpu/map/epilogue.h"
#include "ops/nn/convolution.h"

typedef enum tw_arithmetic {
  TW_IN_F32, /* whatever type the weights are stored in */
  TW_IN_I8,
  TW_IN_I16,        /* 16-bit activations */
  TW_DYNAMIC_RANGE, /* floats in and out, quantized on the way in */
} tw_arithmetic;

/* A convolution and its epilogue. */
typedef struct tw_layer {
  const tw_node *node;
  tw_convolution shape;
  tw_arithmetic arithmetic;
  bool in_fixed_point;     /* for bytes, under `builtin_rounding` */
  const tw_tensor *result; /* the node's own, for its quantization */
  tw_float_range clamp;    /* for f32 and i16 */
  tw_byte_range range;     /* for bytes */
  tw_epilogue epilogue;
  const tw_tensor *shared_rows; /* NULL, or the input already quantized */
  size_t upward_channels;       /* in fixed point, how many from the first round ties upward */
} tw_layer;

static inline size_t tw_layer_taps(const tw_layer *layer) {
  const tw_axis *axes = layer->shape.axes;
  return (size_t)axes[TW_DEPTH].filter * axes[TW_HEIGHT].filter * axes[TW_WIDTH].filter;
}

/* Whether its weights and its bias are there when the plan is made. */
static inline bool tw_is_fixed(const tw_convolution *shape) {
  return shape->filter->origin == TW_CONSTANT && (!shape->bias || tw_tensor_is_known(shape->bias));
}

/* Whether every output pixel reads just its own input pixel. */
bool tw_is_pointwise(const tw_convolution *shape);

uint64_t tw_layer_multiply_adds(const tw_layer *layer);

/* Whether the kernels' integers suffice for every sum and scaled sum, as they do for any sensible
 * weights and scales. */
bool tw_accumulators_fit(const tw_convolution *shape, const tw_tensor *result);

/* Appends a layer's step. */
tw_step *tw_emit_layer(tw_partition *partition, const tw_layer *layer, const char *kernel,
                       tw_step_run *run, void *state);

#endif
