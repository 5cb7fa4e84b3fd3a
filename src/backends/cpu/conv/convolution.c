#include "backends/cpu/conv/convolution.h"

#include "backends/cpu/conv/bands.h"
#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/depthwise.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/matmul/gemm_i4.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pack/weights.h"

/* Below this many weights for each output, quantizing the activations costs more than it saves. */
#define SHORTEST_DYNAMIC_SUM 32

bool tw_fold_padding(tw_partition *partition, const tw_call *call) {
  tw_call *reader = call->node->code == TW_PAD ? tw_sole_reader(partition, call->outputs[0]) : NULL;
  tw_convolution shape;
  if (!reader || !tw_absorb_padding(call, reader, &shape)) return false;
  if (!tw_dense_suits(&shape) || !tw_accumulators_fit(&shape, reader->outputs[0])) return false;
  *(tw_convolution *)reader->state = shape;
  return true;
}

static tw_arithmetic arithmetic_of(const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  if (shape->input->type != TWITE_FLOAT32) return tw_is_byte(shape->input) ? TW_IN_I8 : TW_IN_I16;
  bool is_long = tw_layer_taps(layer) * shape->input_channels >= SHORTEST_DYNAMIC_SUM;
  bool pays = is_long && shape->groups == 1 && tw_weights_are_symmetric(shape->filter);
  return pays ? TW_DYNAMIC_RANGE : TW_IN_F32;
}

bool tw_layer_is_possible(const tw_partition *partition, const tw_call *call,
                          const tw_convolution *shape) {
  return (tw_depthwise_suits(partition, shape) || tw_dense_suits(shape)) &&
         tw_accumulators_fit(shape, call->outputs[0]);
}

/* Audio models run along the height of an image one pixel wide. It is the same memory as one line,
 * along which kernels share their inputs. */
static void lay_flat(tw_convolution *shape) {
  tw_axis *width = &shape->axes[TW_WIDTH];
  if (width->input != 1 || width->output != 1 || width->filter != 1 || width->padding) return;
  if (shape->groups > 1 && shape->axes[TW_HEIGHT].output < 4) return; /* little to share */
  *width = shape->axes[TW_HEIGHT];
  shape->axes[TW_HEIGHT] = TW_UNIT_AXIS;
}

void tw_take_layer(tw_partition *partition, const tw_call *call, const tw_convolution *shape,
                   tw_layer *layer) {
  *layer = (tw_layer){.node = call->node, .shape = *shape, .result = call->outputs[0]};
  lay_flat(&layer->shape);
  layer->arithmetic = arithmetic_of(layer);
  layer->clamp = tw_activation_range(shape->activation);
  if (layer->arithmetic == TW_IN_I8) {
    layer->range = tw_byte_range_of(layer->result, shape->activation);
    layer->in_fixed_point = partition->lowering->builtin_rounding;
    layer->upward_channels = tw_upward_channels(call->node, shape);
  }
  if (layer->arithmetic == TW_IN_I16) {
    tw_integer_range steps = tw_quantized_range(layer->clamp, layer->result);
    layer->clamp = (tw_float_range){(float)steps.low, (float)steps.high};
  }
  tw_take_epilogue(partition, call->outputs[0], &layer->epilogue);
  tw_epilogue_yield_clamp(&layer->epilogue, &layer->clamp);
}

bool tw_lower_convolution(tw_partition *partition, tw_call *call, const tw_convolution *shape) {
  if (!tw_layer_is_possible(partition, call, shape)) return tw_lower_on_reference(partition, call);
  tw_layer layer;
  tw_take_layer(partition, call, shape, &layer);
  if (tw_gemm_i4_suits(partition, &layer)) return tw_lower_gemm_i4(partition, &layer);
  bool is_depthwise = tw_depthwise_suits(partition, shape);
  bool has_few_channels = 4 * shape->output_channels <= partition->kernels->lanes;
  bool is_general =
      !is_depthwise && !has_few_channels && layer.arithmetic != TW_IN_I16 && tw_is_fixed(shape);
  int tile = is_general ? tw_winograd_choice(partition, &layer) : -1;
  if (tile >= 0) return tw_lower_winograd(partition, &layer, tile);
  const tw_call *successor = tw_band_successor(partition, &layer);
  if (successor) return tw_lower_bands(partition, &layer, successor);
  return is_depthwise ? tw_lower_depthwise(partition, &layer) : tw_lower_dense(partition, &layer);
}

static bool lower(tw_partition *partition, tw_call *call) {
  return tw_lower_convolution(partition, call, call->state);
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  bool has_shape_input = node->code == TW_TRANSPOSE_CONV || node->code == TW_CONV_3D_TRANSPOSE;
  const tw_tensor *input = tw_node_input(subgraph, node, has_shape_input ? 2 : 0);
  const tw_tensor *filter = tw_node_input(subgraph, node, 1);
  const tw_tensor *bias = tw_node_input(subgraph, node, has_shape_input ? 3 : 2);
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  if (filter->type != TWITE_FLOAT32 &&
      !tw_is_fixed(&(tw_convolution){.filter = filter, .bias = bias})) {
    return "its weights or bias are not constant, nor its weights float32";
  }
  if (tw_node_integer(node, "weights_format")) return "its weights are shuffled";
  if (input->type == TWITE_FLOAT32) {
    if (filter->type == TWITE_UINT8) return "its weights are in an early dynamic-range format";
    return output->type == TWITE_FLOAT32 && (!bias || bias->type == TWITE_FLOAT32)
               ? NULL
               : TW_DECLINE_TYPES;
  }
  if (input->type == TWITE_INT16) {
    bool is_symmetric =
        !input->zero_point && !output->zero_point && tw_weights_are_symmetric(filter);
    return output->type == TWITE_INT16 && is_symmetric ? NULL : TW_DECLINE_TYPES;
  }
  bool in_bytes = tw_is_byte(input) && tw_is_byte(output) && !filter->blocks;
  return in_bytes && (!bias || bias->type == TWITE_INT32) ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_convolution = {decline, lower};
