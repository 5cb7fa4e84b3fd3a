/* MEAN, SUM, REDUCE_MAX and REDUCE_MIN, the pools, and SOFTMAX. */
#include <float.h>

#include "backends/opencl/epilogue.h"
#include "backends/opencl/movement.h"
#include "ops/math/reduce.h"
#include "ops/types.h"

/* For a launch whose `reduction` is described. */
static bool finish_reduction(tw_cl_partition *partition, tw_cl_launch *launch, size_t outer) {
  const tw_cl_reduction *r = &launch->parameters.reduction;
  size_t count = (size_t)r->count, inner = (size_t)r->inner;
  tw_cl_form_teams(launch, outer, inner, inner == 1 ? tw_cl_vec4s(count) : count);
  return tw_cl_finish(partition, launch, inner);
}

static bool is_reduced(const tw_walk *walk, int d) { return walk->strides[d][0] == 0; }

/* Moves the reduced dimensions to the end. */
static tw_walk gathering_walk(const tw_reduction *reduction) {
  const tw_walk *walk = &reduction->walk;
  tw_walk gathering = {0};
  for (int d = 0; d < walk->rank; d++) {
    if (is_reduced(walk, d)) continue;
    ptrdiff_t to = walk->strides[d][0] * (ptrdiff_t)reduction->count;
    tw_walk_add(&gathering, walk->extents[d], TW_STRIDES(to, walk->strides[d][1]));
  }
  size_t left = reduction->count;
  for (int d = 0; d < walk->rank; d++) {
    if (!is_reduced(walk, d)) continue;
    left /= walk->extents[d];
    tw_walk_add(&gathering, walk->extents[d], TW_STRIDES((ptrdiff_t)left, walk->strides[d][1]));
  }
  return gathering;
}

static bool lower_reduce(tw_cl_partition *partition, const tw_call *call) {
  const tw_reduction *reduction = call->state;
  const tw_walk *walk = &reduction->walk;
  const tw_tensor *input = call->inputs[0], *result = call->outputs[0];
  tw_cl_launch launch;
  tw_cl_begin(partition, &launch, TW_CL_REDUCE, tw_input_value(partition->current, 0));
  int runs = 0, last = walk->rank - 1;
  for (int d = 0; d <= last; d++) runs += is_reduced(walk, d);
  size_t inner = runs <= 1 && last >= 0 && !is_reduced(walk, last) ? walk->extents[last] : 1;
  if (runs > 1) {
    tw_walk gathering = gathering_walk(reduction);
    launch.values[TW_CL_INPUT] =
        tw_cl_gather(partition, launch.values[TW_CL_INPUT], &gathering, tw_tensor_count(input));
  }
  double divisor = reduction->reducer == TW_REDUCE_MEAN ? (double)reduction->count : 1;
  double scale = 1 / divisor;
  if (tw_cl_is_byte(input)) {
    launch.parameters.input_zero_point = input->zero_point;
    if (reduction->rescales) scale = (double)input->scale / result->scale / divisor;
  }
  int reducer = reduction->reducer == TW_REDUCE_TO_MAX   ? TW_CL_TO_MAXIMUM
                : reduction->reducer == TW_REDUCE_TO_MIN ? TW_CL_TO_MINIMUM
                                                         : TW_CL_TO_SUM;
  launch.parameters.reduction =
      (tw_cl_reduction){reducer, (int)reduction->count, (int)inner, (float)TW_MIN(scale, 256)};
  launch.parameters.range = tw_cl_range_of(result, 0);
  return finish_reduction(partition, &launch, tw_tensor_count(result) / inner);
}

static bool reduce_suits(const tw_call *call) {
  const tw_reduction *reduction = call->state;
  return !tw_cl_is_byte(call->inputs[0]) || reduction->count <= TW_CL_LONGEST_BYTE_SUM;
}

static const char *decline_reduce(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *input = tw_node_input(subgraph, node, 0);
  return !tw_cl_is_byte(input) || tw_is_quantized(input) ? NULL : TW_CL_DECLINE_TYPES;
}

const tw_cl_op tw_cl_reduce = {lower_reduce, decline_reduce, .suits = reduce_suits};

static size_t largest_window(const tw_pooling *pool) {
  size_t taps = 1;
  for (const tw_axis *a = pool->axes; a < pool->axes + TW_WINDOW_AXES; a++) {
    taps *= (size_t)TW_MIN(a->filter, a->input);
  }
  return taps;
}

static bool is_global(const tw_pooling *pool) {
  for (const tw_axis *a = pool->axes; a < pool->axes + TW_WINDOW_AXES; a++) {
    if (a->output > 1 || a->filter - a->padding < a->input) return false;
  }
  return true;
}

/* Bytes are pooled as they are stored. */
static bool lower_pool(tw_cl_partition *partition, const tw_call *call) {
  const tw_pooling *pool = call->state;
  const tw_tensor *result = call->outputs[0];
  int32_t code = call->node->code;
  int reducer = code == TW_MAX_POOL_2D || code == TW_MAX_POOL_3D ? TW_CL_TO_LARGEST_NUMBER
                : code == TW_L2_POOL_2D                          ? TW_CL_TO_NORM
                                                                 : TW_CL_TO_SUM;
  bool is_reduction = is_global(pool) && reducer != TW_CL_TO_NORM;
  tw_cl_launch launch;
  tw_cl_parameters *p = &launch.parameters;
  tw_cl_begin(partition, &launch, is_reduction ? TW_CL_REDUCE : TW_CL_POOL,
              tw_input_value(partition->current, 0));
  p->range =
      tw_cl_stored_range(result, (int32_t)tw_node_integer(call->node, "fused_activation_function"));
  size_t taps = largest_window(pool);
  p->reduction = (tw_cl_reduction){reducer, (int)taps, (int)pool->channels,
                                   reducer == TW_CL_TO_SUM ? 1 / (float)taps : 1};
  if (is_reduction) return finish_reduction(partition, &launch, pool->batches);
  tw_cl_set_axes(&launch, pool->axes);
  p->items = (int)(tw_tensor_count(result) / pool->channels * tw_cl_vec4s(pool->channels));
  return tw_cl_finish(partition, &launch, pool->channels);
}

static bool pool_suits(const tw_call *call) {
  const tw_pooling *pool = call->state;
  return tw_cl_axes_fit(pool->axes) &&
         (!tw_cl_is_byte(call->inputs[0]) || largest_window(pool) <= TW_CL_LONGEST_BYTE_SUM);
}

const tw_cl_op tw_cl_pooling = {lower_pool, .suits = pool_suits};

static bool lower_softmax(tw_cl_partition *partition, const tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  size_t count = (size_t)shape->dims[shape->rank - 1];
  tw_cl_launch launch;
  tw_cl_begin(partition, &launch, TW_CL_SOFTMAX, tw_input_value(partition->current, 0));
  launch.parameters.reduction =
      (tw_cl_reduction){.count = (int)count, .scale = tw_node_float(call->node, "beta")};
  tw_cl_form_teams(&launch, tw_shape_count(shape) / count, 1, tw_cl_vec4s(count));
  return tw_cl_finish(partition, &launch, count);
}

static const char *decline_softmax(const tw_subgraph *subgraph, const tw_node *node) {
  float beta = tw_node_float(node, "beta");
  if (tw_cl_is_byte(tw_node_output(subgraph, node, 0))) return TW_CL_DECLINE_TYPES;
  return beta >= FLT_MIN && beta <= FLT_MAX ? NULL : "its beta is not a positive number";
}

const tw_cl_op tw_cl_softmax = {lower_softmax, .decline = decline_softmax};
