/* What the algorithms for convolutions and fully connected layers share. */
#ifndef TW_BACKENDS_CPU_CONVOLUTION_H
#define TW_BACKENDS_CPU_CONVOLUTION_H

#include "backends/cpu/map/epilogue.h"
#include "ops/nn/convolution.h"

typedef enum tw_arithmetic {
  TW_IN_FLOATS, /* whatever type the weights are stored in */
  TW_IN_BYTES,
  TW_IN_HALVES,     /* 16-bit activations */
  TW_DYNAMIC_RANGE, /* floats in and out, quantized on the way in */
} tw_arithmetic;

/* A convolution and the nodes that it has taken. */
typedef struct tw_layer {
  const tw_node *node;
  tw_convolution shape;
  tw_arithmetic arithmetic;
  const tw_tensor *result; /* the node's own, for its quantization */
  tw_float_range clamp;    /* for floats and halves */
  tw_byte_range range;     /* for bytes */
  tw_epilogue epilogue;
  bool in_fixed_point;    /* for bytes, under `builtin_rounding` */
  size_t upward_channels; /* then how many, from the first, round their ties upward */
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

/* If `call` is a PAD that its one reader, a convolution, can do instead, arranges that. */
bool tw_fold_padding(tw_partition *partition, const tw_call *call);

/* Whether the kernels' integers suffice for every sum and scaled sum, as they do for any sensible
 * weights and scales. */
bool tw_sums_fit(const tw_convolution *shape, const tw_tensor *result);

/* Whether some algorithm suits the call, which `shape` describes. */
bool tw_layer_is_possible(const tw_partition *partition, const tw_call *call,
                          const tw_convolution *shape);
/* Takes the epilogue of a possible layer. */
void tw_take_layer(tw_partition *partition, const tw_call *call, const tw_convolution *shape,
                   tw_layer *layer);

/* Lowers with the best algorithm. */
bool tw_lower_convolution(tw_partition *partition, tw_call *call, const tw_convolution *shape);

/* Lets a layer's one reader have its bytes flipped for quads, if the kernel that `flip` belongs to
 * has the last word on them. */
void tw_offer_flip(tw_partition *partition, const tw_layer *layer, uint8_t *flip);

/* Appends a layer's step, and declares its input and its epilogue as used. */
tw_step *tw_emit_layer(tw_partition *partition, const tw_layer *layer, const char *kernel,
                       tw_step_run *run, void *state);

bool tw_lower_dense(tw_partition *partition, const tw_layer *layer);
/* Whether the windows of one output are small enough for it to gather. */
bool tw_dense_suits(const tw_convolution *shape);
/* What its products multiply, though pairs may yet turn out narrow. */
tw_operands tw_dense_operands(const tw_partition *partition, const tw_layer *layer);

bool tw_lower_depthwise(tw_partition *partition, const tw_layer *layer);
bool tw_depthwise_suits(const tw_partition *partition, const tw_convolution *shape);

/* The depthwise or pointwise layer that alone reads what `layer` writes, if running the two in
 * bands would pay; otherwise NULL. */
tw_call *tw_band_successor(tw_partition *partition, const tw_layer *layer);
/* For a layer that has one. */
bool tw_lower_bands(tw_partition *partition, const tw_layer *layer, const tw_call *successor);

bool tw_lower_winograd(tw_partition *partition, const tw_layer *layer, int size);
/* The tile size that is expected to beat the dense algorithm by most, or -1. */
int tw_winograd_choice(const tw_partition *partition, const tw_layer *layer);

#endif
