/* Operators that give the same elements another shape: RESHAPE, SQUEEZE and EXPAND_DIMS. */
#include "ops/support/rearrange.h"

static bool copy_as(tw_call *call, const tw_shape *shape) {
  tw_walk walk = {0};
  tw_walk_add(&walk, tw_tensor_count(call->inputs[0]), TW_STRIDES(1, 1));
  return tw_begin_rearrangement(call, shape) && tw_add_copy(call, 0, 0, &walk);
}

typedef struct reshape_options {
  tw_integers new_shape;
} reshape_options;

static const tw_options_layout reshape_layout = TW_LAYOUT(
    reshape_options, TW_FROM_TABLE, 17, TW_FIELD(reshape_options, new_shape, INT32S, 0, 0));

/* The second input counts if it is an integer vector; old files give an option instead. */
static bool prepare_reshape(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *values = tw_optional_input(call, 1);
  tw_integers option = ((const reshape_options *)call->options)->new_shape;
  bool is_integer = values && (values->type == TWITE_INT32 || values->type == TWITE_INT64);
  if (!is_integer || values->shape.rank != 1) values = NULL;
  size_t rank = values ? tw_tensor_count(values) : option.count;
  if (!values && rank == 1 && option.items[0] == 0) rank = 0; /* how old files spell a scalar */

  tw_shape shape = {0};
  int open = -1;
  for (size_t i = 0; i < rank; i++) {
    int64_t extent = values ? tw_tensor_integer(values, i) : option.items[i];
    TW_REQUIRE(call, extent != -1 || open < 0, "its new shape has more than one -1");
    if (extent == -1) open = shape.rank;
    if (!tw_append_dim(call, &shape, extent == -1 ? 1 : extent)) return false;
  }
  if (!tw_set_output(call, 0, &shape)) return false;
  if (open >= 0) {
    /* Zeros are left out of both products, so that an empty tensor can be reshaped too. */
    size_t known = 1, total = 1;
    bool keeps_zero = tw_shape_count(&shape) == 0;
    for (int d = 0; d < shape.rank; d++) known *= (size_t)TW_MAX(shape.dims[d], 1);
    for (int d = 0; d < input->shape.rank; d++) {
      total *= (size_t)TW_MAX(input->shape.dims[d], keeps_zero ? 1 : 0);
    }
    shape.dims[open] = (int32_t)TW_MIN(total / known, INT32_MAX);
    if (!tw_set_output(call, 0, &shape)) return false;
  }
  TW_REQUIRE(call, tw_shape_count(&shape) == tw_tensor_count(input),
             TW_TENSOR " cannot be reshaped to %s", TW_OF(input), TW_SHAPE_TEXT(&shape));
  return copy_as(call, &shape);
}

const tw_op tw_op_RESHAPE = {
    .types = TW_EVERY_TYPE("T any? > T"),
    .options = &reshape_layout,
    .shape_inputs = 1 << 1,
    .prepare = prepare_reshape,
    .run = tw_run_rearrangement,
};

typedef struct squeeze_options {
  tw_integers squeeze_dims;
} squeeze_options;

static const tw_options_layout squeeze_layout = TW_LAYOUT(
    squeeze_options, TW_FROM_TABLE, 30, TW_FIELD(squeeze_options, squeeze_dims, INT32S, 0, 0));

static bool prepare_squeeze(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  tw_integers axes = ((const squeeze_options *)call->options)->squeeze_dims;
  bool named[TWITE_MAX_RANK] = {false};
  for (size_t i = 0; i < axes.count; i++) {
    int axis;
    if (!tw_resolve_axis(call, axes.items[i], input->shape.rank, &axis)) return false;
    TW_REQUIRE(call, input->shape.dims[axis] == 1, "dimension %d of " TW_TENSOR " is not 1", axis,
               TW_OF(input));
    named[axis] = true;
  }
  tw_shape shape = {0};
  for (int d = 0; d < input->shape.rank; d++) {
    bool dropped = axes.count ? named[d] : input->shape.dims[d] == 1;
    if (!dropped) shape.dims[shape.rank++] = input->shape.dims[d];
  }
  return copy_as(call, &shape);
}

const tw_op tw_op_SQUEEZE = {
    .types = TW_EVERY_TYPE("T > T"),
    .options = &squeeze_layout,
    .prepare = prepare_squeeze,
    .run = tw_run_rearrangement,
};

static bool prepare_expand_dims(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  int axis;
  if (!tw_require_count(call, call->inputs[1], 1) ||
      !tw_resolve_axis(call, tw_tensor_integer(call->inputs[1], 0), from->rank + 1, &axis)) {
    return false;
  }
  tw_shape shape;
  return tw_insert_dim(call, from, axis, 1, &shape) && copy_as(call, &shape);
}

const tw_op tw_op_EXPAND_DIMS = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_expand_dims,
    .run = tw_run_rearrangement,
};
