/* Claims convolutions and fully connected layers, and chooses their algorithm. */
#include "backends/cpu/conv/bands.h"
#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/depthwise.h"
#include "backends/cpu/conv/few_channels.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/matmul/gemm_i4.h"
#include "backends/cpu/matmul/widening.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pack/shared_rows.h"
#include "base/selection.h"

/* Below this many weights for each output, quantizing the activations costs more than it saves. */
#define SHORTEST_DYNAMIC_SUM 32

static tw_arithmetic arithmetic_of(const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  if (shape->input->type != TWITE_FLOAT32) return tw_is_byte(shape->input) ? TW_IN_I8 : TW_IN_I16;
  size_t channels = shape->input_channels / shape->groups;
  bool is_long = tw_layer_taps(layer) * channels >= SHORTEST_DYNAMIC_SUM;
  bool fills_units = shape->groups == 1 || channels >= 4;
  bool pays = is_long && fills_units && !layer->node->is_weight_only &&
              tw_weights_are_symmetric(shape->filter);
  return pays ? TW_DYNAMIC_RANGE : TW_IN_F32;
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

/* All of a layer but the program of its epilogue. */
static void describe(const tw_partition *partition, const tw_plan_node *node, tw_layer *layer) {
  const tw_convolution *shape = &node->convolution;
  const tw_call *call = node->call;
  *layer = (tw_layer){.node = call->node, .shape = *shape, .result = node->own_result};
  if (node->reads_quantized) layer->shared_rows = tw_input_tensor(node, 0);
  tw_outline_epilogue(node, &layer->epilogue);
  lay_flat(&layer->shape);
  layer->arithmetic = arithmetic_of(layer);
  layer->clamp = tw_activation_range(shape->activation);
  if (layer->arithmetic == TW_IN_I8) {
    layer->range = tw_byte_range_of(layer->result, shape->activation);
    layer->in_fixed_point = partition->lowering->builtin_rounding;
    layer->upward_channels = tw_upward_channels(call->node, call->state);
  }
  if (layer->arithmetic == TW_IN_I16) {
    tw_integer_range steps = tw_quantized_range(layer->clamp, layer->result);
    layer->clamp = (tw_float_range){(float)steps.low, (float)steps.high};
  }
}

static bool plan_layer(tw_partition *partition, const tw_plan_node *node, tw_layer *layer) {
  describe(partition, node, layer);
  if (!tw_plan_epilogue(partition, node, &layer->epilogue)) return false;
  tw_epilogue_yield_clamp(&layer->epilogue, &layer->clamp);
  return true;
}

/* The size of Winograd's tile if that algorithm is the best, or -1. */
static int winograd_tile(const tw_partition *partition, const tw_layer *layer) {
  bool has_few_channels = 4 * layer->shape.output_channels <= partition->kernels->lanes;
  bool is_general =
      !has_few_channels && layer->arithmetic != TW_IN_I16 && tw_is_fixed(&layer->shape);
  return TW_KEEPS(WINOGRAD) && is_general ? tw_winograd_choice(partition, layer) : -1;
}

/* Only the first two can run in bands. */
typedef enum algorithm { DENSE, DEPTHWISE, WINOGRAD, GEMM_I4, WIDENING } algorithm;

static algorithm algorithm_of(const tw_partition *partition, const tw_plan_node *node,
                              const tw_layer *layer) {
  if (TW_KEEPS_GEMM_I4 && tw_gemm_i4_suits(partition, layer)) return GEMM_I4;
  if (TW_KEEPS_WIDENING && tw_widening_suits(partition, layer)) return WIDENING;
  if (tw_depthwise_suits(partition, &node->convolution)) return DEPTHWISE;
  return winograd_tile(partition, layer) >= 0 ? WINOGRAD : DENSE;
}

/* Whether the GEMM could read the bytes where they lie, if only they had the other signedness. */
static bool gains_by_flip(const tw_partition *partition, const tw_plan_node *node) {
  tw_layer layer;
  describe(partition, node, &layer);
  return algorithm_of(partition, node, &layer) == DENSE &&
         tw_dense_gains_by_flip(partition, &layer);
}

static bool chain_pays(const tw_partition *partition, const tw_plan_node *leader) {
  if (!tw_bands_pay(partition, leader)) return false;
  TW_EACH_MEMBER(member, leader) {
    tw_layer layer;
    describe(partition, member, &layer);
    if (algorithm_of(partition, member, &layer) > DEPTHWISE) return false;
    /* A fold divides a line of pixels, but not a band of rows. */
    if (tw_code_of(member) == TW_FULLY_CONNECTED && tw_best_fold(partition, &layer) > 1)
      return false;
  }
  return true;
}

static bool can_share_rows(const tw_partition *partition, const tw_plan_node *node) {
  tw_layer layer;
  describe(partition, node, &layer);
  const tw_convolution *shape = &layer.shape;
  return layer.arithmetic == TW_DYNAMIC_RANGE && shape->groups == 1 && tw_is_pointwise(shape) &&
         tw_shared_rows_pay(shape) && !tw_dots_pay(partition, &layer) &&
         algorithm_of(partition, node, &layer) == DENSE &&
         tw_dense_operands(partition, &layer) == tw_shared_rows_kind(partition->kernels);
}

bool tw_convolution_suits(const tw_partition *partition, const tw_plan_node *node) {
  const tw_convolution *shape = &node->convolution;
  if (node->reads_quantized) return can_share_rows(partition, node);
  if (node->reads_flipped) return gains_by_flip(partition, node);
  if (node->next_member) return chain_pays(partition, node);
  return (tw_depthwise_suits(partition, shape) || tw_dense_suits(shape)) && tw_epilogue_suits(node);
}

bool tw_lower_convolution(tw_partition *partition, const tw_plan_node *node) {
  tw_layer layers[TW_MOST_BAND_LAYERS];
  if (!plan_layer(partition, node, layers)) return false;
  size_t count = 1;
  TW_EACH_MEMBER(member, node->next_member) {
    if (!plan_layer(partition, member, &layers[count++])) return false;
  }
  if (count > 1) return tw_lower_bands(partition, node, layers);
  algorithm best = algorithm_of(partition, node, layers);
  if (TW_KEEPS_GEMM_I4 && best == GEMM_I4) return tw_lower_gemm_i4(partition, layers);
  if (TW_KEEPS_WIDENING && best == WIDENING) return tw_lower_widening(partition, layers);
  if (TW_KEEPS(WINOGRAD) && best == WINOGRAD)
    return tw_lower_winograd(partition, layers, winograd_tile(partition, layers));
  return (best == DEPTHWISE ? tw_lower_depthwise : tw_lower_dense)(partition, layers);
}

static bool suits(const tw_partition *partition, const tw_call *call) {
  (void)partition;
  return tw_accumulators_fit(call->state, call->outputs[0]);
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

const tw_cpu_op tw_cpu_convolution = {decline, .suits = suits};
