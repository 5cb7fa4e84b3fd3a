/* Operators that change the order of dimensions or their direction: TRANSPOSE, REVERSE_V2 and
 * REVERSE_SEQUENCE. */
#include "ops/support/rearrange.h"

static bool prepare_transpose(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  const tw_tensor *order = call->inputs[1];
  if (!tw_require_count(call, order, (size_t)from->rank)) return false;
  tw_shape shape = {.rank = from->rank};
  int axes[TWITE_MAX_RANK] = {0};
  bool taken[TWITE_MAX_RANK] = {false};
  for (int d = 0; d < shape.rank; d++) {
    if (!tw_resolve_axis(call, tw_tensor_integer(order, d), shape.rank, &axes[d])) return false;
    TW_REQUIRE(call, !taken[axes[d]], TW_TENSOR " names axis %d twice", TW_OF(order), axes[d]);
    taken[axes[d]] = true;
    shape.dims[d] = from->dims[axes[d]];
  }
  tw_walk walk = {0};
  for (int d = 0; d < shape.rank; d++) {
    tw_walk_add_steps(&walk, shape.dims[d], TW_ALONG(&shape, d, 0, 1),
                      TW_ALONG(from, axes[d], 0, 1));
  }
  return tw_begin_rearrangement(call, &shape) && tw_add_copy(call, 0, 0, &walk);
}

const tw_op tw_op_TRANSPOSE = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_transpose,
    .run = tw_run_rearrangement,
};

static bool find_reversal(tw_call *call, tw_walk *walk) {
  const tw_tensor *axes = call->inputs[1];
  const tw_shape *shape = &call->inputs[0]->shape;
  bool reversed[TWITE_MAX_RANK] = {false};
  for (size_t i = 0; i < tw_tensor_count(axes); i++) {
    int axis;
    if (!tw_resolve_axis(call, tw_tensor_integer(axes, i), shape->rank, &axis)) return false;
    TW_REQUIRE(call, !reversed[axis], TW_TENSOR " names axis %d twice", TW_OF(axes), axis);
    reversed[axis] = true;
  }
  for (int d = 0; d < shape->rank; d++) {
    tw_stepping forward = TW_ALONG(shape, d, 0, 1);
    tw_stepping backward = TW_ALONG(shape, d, shape->dims[d] - 1, -1);
    tw_walk_add_steps(walk, shape->dims[d], forward, reversed[d] ? backward : forward);
  }
  return true;
}

/* The axes do not decide the shape, so they may arrive with each run. */
static bool run_reverse(tw_call *call) {
  tw_walk walk = {0};
  if (!find_reversal(call, &walk)) return false;
  tw_copy_walk(&walk, call->outputs[0], call->inputs[0]);
  return true;
}

static bool prepare_known_reverse(tw_call *call) {
  tw_walk walk = {0};
  return find_reversal(call, &walk) && tw_begin_rearrangement(call, &call->inputs[0]->shape) &&
         tw_add_copy(call, 0, 0, &walk);
}

static const tw_op *specialize_reverse(const tw_subgraph *subgraph, const tw_node *node) {
  static const tw_op known = {.prepare = prepare_known_reverse, .run = tw_run_rearrangement};
  return tw_tensor_is_known(tw_node_input(subgraph, node, 1)) ? &known : NULL;
}

const tw_op tw_op_REVERSE_V2 = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .prepare = tw_prepare_same_shape,
    .run = run_reverse,
    .specialize = specialize_reverse,
};

typedef struct sequence_options {
  int32_t seq_dim, batch_dim;
} sequence_options;

static const tw_options_layout sequence_layout =
    TW_LAYOUT(sequence_options, TW_FROM_TABLE, 87, TW_FIELD(sequence_options, seq_dim, INT32, 0, 0),
              TW_FIELD(sequence_options, batch_dim, INT32, 1, 0));

typedef struct sequence_axes {
  int time, batch;
} sequence_axes;

static bool prepare_reverse_sequence(tw_call *call) {
  const sequence_options *options = call->options;
  const tw_shape *shape = &call->inputs[0]->shape;
  sequence_axes *axes = TW_NEW_STATE(call, sequence_axes);
  if (!axes || !tw_resolve_axis(call, options->seq_dim, shape->rank, &axes->time) ||
      !tw_resolve_axis(call, options->batch_dim, shape->rank, &axes->batch)) {
    return false;
  }
  TW_REQUIRE(call, axes->time != axes->batch, "its seq_dim and batch_dim are both %d", axes->time);
  return tw_require_count(call, call->inputs[1], (size_t)shape->dims[axes->batch]) &&
         tw_prepare_same_shape(call);
}

/* The dimensions of a walk over one sequence. The first two come before and between its axes. */
enum { OUTER, BETWEEN, TIMES, INNER, SEQUENCE_RANK };

static bool run_reverse_sequence(tw_call *call) {
  const sequence_axes *axes = call->state;
  const tw_tensor *input = call->inputs[0], *lengths = call->inputs[1];
  const tw_shape *shape = &input->shape;
  int first = TW_MIN(axes->time, axes->batch), second = TW_MAX(axes->time, axes->batch);
  ptrdiff_t inner = tw_shape_stride(shape, second), pace = tw_shape_stride(shape, axes->time);
  ptrdiff_t outer = tw_shape_stride(shape, first - 1), between = tw_shape_stride(shape, second - 1);
  tw_walk walk = {SEQUENCE_RANK,
                  {tw_shape_span(shape, 0, first), tw_shape_span(shape, first + 1, second)},
                  .strides = {{outer, outer}, {between, between}, {pace, pace}, {1, 1}}};
  for (int32_t b = 0; b < shape->dims[axes->batch]; b++) {
    int64_t length = tw_tensor_integer(lengths, b), times = shape->dims[axes->time];
    TW_REQUIRE(call, length >= 0 && length <= times,
               TW_TENSOR " holds the length %lld, which is not from 0 to %d", TW_OF(lengths),
               (long long)length, (int)times);
    size_t rest = (size_t)(times - length);
    ptrdiff_t start = b * tw_shape_stride(shape, axes->batch),
              end = start + (ptrdiff_t)length * pace;
    walk.extents[TIMES] = (size_t)length, walk.extents[INNER] = (size_t)inner;
    walk.origins[0] = start, walk.origins[1] = end - pace, walk.strides[TIMES][1] = -pace;
    tw_copy_walk(&walk, call->outputs[0], input);
    walk.extents[TIMES] = rest;
    if (pace == inner) walk.extents[TIMES] = 1, walk.extents[INNER] *= rest;
    walk.origins[0] = walk.origins[1] = end, walk.strides[TIMES][1] = pace;
    tw_copy_walk(&walk, call->outputs[0], input);
  }
  return true;
}

const tw_op tw_op_REVERSE_SEQUENCE = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .options = &sequence_layout,
    .prepare = prepare_reverse_sequence,
    .run = run_reverse_sequence,
};
