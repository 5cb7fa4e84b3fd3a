/* Convolutions, FULLY_CONNECTED and BATCH_MATMUL. */
#include "backends/opencl/constants.h"
#include "backends/opencl/epilogue.h"
#include "backends/opencl/movement.h"
#include "ops/nn/convolution.h"

/* With as many tiles down it, a work-group reads little of either operand. */
#define MOST_LANES 8

static size_t taps_of(const tw_convolution *c) {
  return (size_t)c->axes[TW_DEPTH].filter * c->axes[TW_HEIGHT].filter * c->axes[TW_WIDTH].filter;
}

static uint64_t count_multiply_adds(const tw_call *call) {
  const tw_convolution *c = call->state;
  size_t others = (c->transposed ? c->output_channels : c->input_channels) / c->groups;
  return (uint64_t)tw_tensor_count(c->transposed ? c->input : call->outputs[0]) * taps_of(c) *
         others;
}

/* The biases of all columns and then their scales, which are computed as the cpu backend's are. */
static tw_cl_value *make_columns(tw_cl_partition *partition, const tw_convolution *c,
                                 const tw_tensor *result) {
  size_t count = c->output_channels, size = 2 * count * sizeof(float) + TW_CL_SLACK;
  float *columns = tw_cl_allocate(partition, size, 1);
  if (!columns) return NULL;
  if (c->bias) memcpy(columns, c->bias->data, count * sizeof *columns);
  const twite_quantization *quantization = &c->filter->quantization;
  for (size_t i = 0; tw_type_bits(c->filter->type) <= 8 && i < count; i++) {
    float scale = quantization->count > 1 ? quantization->scales[i] : c->filter->scale;
    columns[count + i] = tw_cl_is_byte(result) ? c->input->scale * scale / result->scale : scale;
  }
  return tw_cl_table(partition, columns, size);
}

/* For a launch whose `gemm` has its sizes and strides. */
static void tile(tw_cl_launch *launch, size_t parts) {
  tw_cl_gemm *g = &launch->parameters.gemm;
  size_t rows = (size_t)g->rows, columns = (size_t)g->columns;
  if (!launch->variant.is_windowed && rows < TW_CL_TILE_ROWS) {
    launch->variant.kernel = TW_CL_THIN_GEMM;
    tw_cl_form_teams(launch, parts * rows, columns, (size_t)g->depth);
    return;
  }
  /* What is not aligned is rare enough to share one program. */
  launch->variant.is_aligned = g->depth % 4 == 0 && columns % 4 == 0;
  launch->variant.is_windowed |= !launch->variant.is_aligned;
  size_t across = tw_divide_up(columns, TW_CL_TILE_COLUMNS);
  g->panels = (int)tw_divide_up(across, MOST_LANES);
  g->lanes = (int)tw_divide_up(across, (size_t)g->panels);
  g->tiles = (int)tw_divide_up(rows, TW_CL_TILE_ROWS);
  launch->parameters.items = (int)parts * g->panels * g->tiles * g->lanes;
}

/* Each output pixel reads just its own input pixel. */
static void set_pointwise(tw_cl_launch *launch, size_t rows) {
  tw_axis line = {(int32_t)rows, (int32_t)rows, 1, 1, 1, 0};
  tw_cl_set_axes(launch, (tw_axis[]){TW_UNIT_AXIS, TW_UNIT_AXIS, line});
  launch->parameters.gemm.rows = (int)rows;
}

/* Each phase of the output is a plain convolution, with some of the taps in reverse. */
static void transpose_axis(tw_cl_axis *axis) {
  axis->spread = axis->stride;
  axis->phases = TW_MIN(axis->spread, axis->output);
  axis->steps = (axis->output + axis->spread - 1) / axis->spread;
  axis->stride = 1, axis->dilation = -axis->dilation, axis->padding = -axis->padding;
}

static void plan_dense(tw_cl_launch *launch, const tw_convolution *c, const tw_cl_layout *layout) {
  tw_cl_parameters *p = &launch->parameters;
  tw_cl_gemm *g = &p->gemm;
  size_t rows = c->batches, parts = c->groups;
  tw_cl_axis *axes[] = {&p->depth, &p->height, &p->width};
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    if (c->transposed) transpose_axis(axes[a]);
    rows *= (size_t)axes[a]->steps, parts *= (size_t)axes[a]->phases;
    const tw_axis *axis = &c->axes[a];
    launch->variant.is_windowed |=
        axis->filter > 1 || axis->stride > 1 || axis->input != axis->output;
  }
  g->rows = (int)rows, g->depth = (int)layout->inputs, g->columns = (int)layout->outputs;
  g->input_stride = (int)c->input_channels;
  if (c->groups > 1) {
    g->inputs.stride = g->depth;
    g->weights.stride = (int)layout->taps * g->depth * g->weight_stride;
    g->part_columns = g->columns;
  }
  if (!launch->variant.is_windowed) set_pointwise(launch, rows);
  tile(launch, parts);
}

static void plan_depthwise(tw_cl_launch *launch, const tw_convolution *c) {
  launch->variant.kernel = TW_CL_DEPTHWISE;
  launch->variant.is_aligned = c->output_channels % 4 == 0;
  launch->parameters.items =
      (int)(c->batches * (size_t)c->axes[TW_HEIGHT].output *
            tw_cl_vec4s((size_t)c->axes[TW_WIDTH].output) * tw_cl_vec4s(c->output_channels));
}

static bool lower_convolution(tw_cl_partition *partition, const tw_call *call) {
  const tw_convolution *c = &partition->current->convolution;
  const tw_tensor *result = call->outputs[0];
  bool is_depthwise =
      c->groups > 1 && c->groups == c->input_channels && c->groups == c->output_channels;
  size_t groups = is_depthwise ? 1 : c->groups;
  tw_cl_layout layout = {groups,
                         taps_of(c),
                         c->input_channels / c->groups,
                         c->output_channels / groups,
                         c->output_stride,
                         c->tap_stride,
                         c->input_stride};
  tw_cl_launch launch;
  tw_cl_begin(partition, &launch, TW_CL_GEMM, tw_input_value(partition->current, 0));
  launch.values[TW_CL_WEIGHTS] = tw_cl_weights(partition, c->filter, &layout);
  launch.values[TW_CL_EXTRA] = make_columns(partition, c, result);
  launch.multiply_adds = count_multiply_adds(call);
  launch.parameters.input_zero_point = c->input->zero_point;
  launch.parameters.range = tw_cl_range_of(result, c->activation);
  launch.parameters.gemm.weight_stride = (int)tw_round_up(layout.outputs, 4);
  tw_cl_set_axes(&launch, c->axes);
  if (is_depthwise) {
    plan_depthwise(&launch, c);
  } else {
    plan_dense(&launch, c, &layout);
  }
  return tw_cl_finish(partition, &launch, c->output_channels);
}

/* The packed weights have their rows padded to four columns, and at most 16 bits for an integer. */
static size_t packed_bytes(const tw_call *call) {
  const tw_convolution *c = call->state;
  bool is_depthwise = c->groups == c->input_channels && c->groups == c->output_channels;
  size_t groups = is_depthwise ? 1 : c->groups,
         rows = tw_tensor_count(c->filter) / c->output_channels;
  bool is_real = c->filter->type == TWITE_FLOAT32 || c->filter->type == TWITE_FLOAT16;
  size_t row_bytes = groups * tw_round_up(c->output_channels / groups, 4) * (is_real ? 4 : 2);
  /* Each column also has a bias and a scale. */
  return TW_MAX(tw_size_multiply(rows, row_bytes),
                2 * sizeof(float) * tw_round_up(c->output_channels, 4));
}

static bool convolution_suits(const tw_call *call) {
  return tw_cl_axes_fit(((const tw_convolution *)call->state)->axes);
}

static const char *decline_convolution(const tw_subgraph *subgraph, const tw_node *node) {
  int first = node->code == TW_TRANSPOSE_CONV || node->code == TW_CONV_3D_TRANSPOSE ? 2 : 0;
  const tw_tensor *input = tw_node_input(subgraph, node, first);
  const tw_tensor *filter = tw_node_input(subgraph, node, 1);
  const tw_tensor *bias = tw_node_input(subgraph, node, first ? 3 : 2);
  if (filter->origin != TW_CONSTANT || (bias && !tw_tensor_is_known(bias))) {
    return "its weights or bias are not constant";
  }
  if (filter->blocks || tw_node_integer(node, "weights_format")) {
    return "its weights are in blocks";
  }
  bool fits = input->type == TWITE_FLOAT32
                  ? filter->type != TWITE_UINT8
                  : tw_cl_is_byte(input) && (!bias || bias->type == TWITE_INT32);
  return fits ? NULL : TW_CL_DECLINE_TYPES;
}

const tw_cl_op tw_cl_convolution = {lower_convolution, decline_convolution, convolution_suits,
                                    count_multiply_adds, packed_bytes};

/* One operand of a BATCH_MATMUL, with rows that run along memory and a simple broadcast. */
static tw_cl_value *matrices_of(tw_cl_partition *partition, int input, bool is_adjoint,
                                const tw_shape *space, tw_cl_broadcast *parts) {
  const tw_shape *shape = &tw_input_tensor(partition->current, input)->shape;
  tw_shape own = *shape, batches = *space;
  own.rank -= 2, batches.rank -= 2;
  bool is_simple = tw_cl_find_broadcast(&batches, batches.rank, &own, parts);
  if (!is_simple) tw_cl_find_broadcast(&batches, batches.rank, &batches, parts);
  ptrdiff_t rows = shape->dims[own.rank + is_adjoint],
            columns = shape->dims[own.rank + !is_adjoint];
  parts->stride *= (int)(rows * columns);
  tw_cl_value *value = tw_cl_input(partition, tw_input_value(partition->current, input));
  if (is_simple && !is_adjoint) return value;

  const tw_shape *made = is_simple ? &own : &batches;
  tw_walk walk;
  tw_walk_broadcast(&walk, made, (const tw_shape *[]){made, &own}, 2);
  for (int d = 0; d < walk.rank; d++) {
    walk.strides[d][0] *= rows * columns, walk.strides[d][1] *= rows * columns;
  }
  tw_walk_add(&walk, (size_t)rows, TW_STRIDES(columns, is_adjoint ? 1 : columns));
  tw_walk_add(&walk, (size_t)columns, TW_STRIDES(1, is_adjoint ? rows : 1));
  return tw_cl_gather(partition, value, &walk, tw_shape_count(made) * (size_t)(rows * columns));
}

static bool lower_matmul(tw_cl_partition *partition, const tw_call *call) {
  const tw_convolution *c = call->state;
  const tw_tensor *result = call->outputs[0];
  const tw_shape *space = &result->shape;
  tw_cl_launch launch = {.variant.kernel = TW_CL_GEMM, .multiply_adds = count_multiply_adds(call)};
  tw_cl_gemm *g = &launch.parameters.gemm;
  g->depth = g->input_stride = (int)c->input_channels;
  g->columns = g->weight_stride = (int)c->output_channels;
  g->part_rows = c->axes[TW_WIDTH].input;
  set_pointwise(&launch, (size_t)g->part_rows);
  launch.values[TW_CL_INPUT] =
      matrices_of(partition, 0, tw_node_integer(call->node, "adj_x"), space, &g->inputs);
  if (c->filter->origin == TW_CONSTANT &&
      tw_tensor_count(c->filter) == c->input_channels * c->output_channels) {
    tw_cl_layout layout = {
        1, 1, c->input_channels, c->output_channels, c->output_stride, 0, c->input_stride};
    launch.values[TW_CL_WEIGHTS] = tw_cl_weights(partition, c->filter, &layout);
    g->weight_stride = (int)tw_round_up(layout.outputs, 4);
  } else {
    launch.values[TW_CL_WEIGHTS] =
        matrices_of(partition, 1, tw_node_integer(call->node, "adj_y"), space, &g->weights);
  }
  launch.values[TW_CL_EXTRA] = make_columns(partition, c, result);
  launch.parameters.range = tw_cl_range_of(result, 0);
  tile(&launch, tw_shape_span(space, 0, space->rank - 2));
  return tw_cl_finish(partition, &launch, c->output_channels);
}

/* Either operand may have to be written out for every matrix of the result. */
/* Returns the elements of the larger operand, once it has been broadcast to every batch. */
static size_t broadcast_count(const tw_call *call) {
  const tw_convolution *c = call->state;
  const tw_shape *space = &call->outputs[0]->shape;
  size_t longest = TW_MAX((size_t)c->axes[TW_WIDTH].input, c->output_channels);
  return tw_size_multiply(tw_shape_span(space, 0, space->rank - 2) * longest, c->input_channels);
}

static bool matmul_suits(const tw_call *call) {
  return broadcast_count(call) <= TW_CL_MOST_ELEMENTS;
}

static size_t largest_matmul_buffer(const tw_call *call) {
  return TW_MAX(packed_bytes(call), tw_size_multiply(broadcast_count(call), sizeof(float)));
}

static const char *decline_matmul(const tw_subgraph *subgraph, const tw_node *node) {
  return tw_node_input(subgraph, node, 1)->type == TWITE_FLOAT32 ? NULL : TW_CL_DECLINE_TYPES;
}

const tw_cl_op tw_cl_matmul = {lower_matmul, decline_matmul, matmul_suits, count_multiply_adds,
                               largest_matmul_buffer};
