/* Operators that join tensors along an axis, or cut one up: CONCATENATION, PACK, UNPACK, SPLIT and
 * SPLIT_V. */
#include <math.h>

#include "ops/support/activation.h"
#include "ops/support/rearrange.h"

/* Adds the copy between a part and indices [first, first + extent) along `axis` of the whole. */
static bool add_part(tw_call *call, int input, int output, bool joins, int axis, int64_t first,
                     int64_t extent) {
  const tw_shape *whole = joins ? &call->outputs[output]->shape : &call->inputs[input]->shape;
  ptrdiff_t inner = tw_shape_stride(whole, axis);
  ptrdiff_t part_row = (ptrdiff_t)extent * inner, whole_row = whole->dims[axis] * inner;
  tw_walk walk = {0};
  walk.origins[joins ? 0 : 1] = (ptrdiff_t)first * inner;
  tw_walk_add(&walk, tw_shape_span(whole, 0, axis),
              joins ? TW_STRIDES(whole_row, part_row) : TW_STRIDES(part_row, whole_row));
  tw_walk_add(&walk, (size_t)part_row, TW_STRIDES(1, 1));
  return tw_add_copy(call, input, output, &walk);
}

/* The number of parts is an option too, which has to agree. */
static bool require_parts(tw_call *call, int32_t stated, int actual) {
  TW_REQUIRE(call, stated == actual, "its options name %d parts, but it has %d", (int)stated,
             actual);
  return true;
}

typedef struct concatenation_options {
  int32_t axis, fused_activation_function;
} concatenation_options;

static const tw_options_layout concatenation_layout = TW_LAYOUT(
    concatenation_options, TW_FROM_TABLE, 10, TW_FIELD(concatenation_options, axis, INT32, 0, 0),
    TW_FIELD(concatenation_options, fused_activation_function, ENUM, 1, 0));

static bool check_concatenation(tw_call *call) {
  int32_t activation = ((const concatenation_options *)call->options)->fused_activation_function;
  TW_REQUIRE(call, activation == TW_ACTIVATION_NONE, "its fused activation %d is not NONE",
             (int)activation);
  return true;
}

static bool needs_rescaling(const tw_tensor *input, const tw_tensor *output) {
  return input->scale > 0 && output->scale > 0 &&
         (input->type == TWITE_UINT8 || input->type == TWITE_INT8) &&
         (input->scale != output->scale || input->zero_point != output->zero_point);
}

/* In float, and in LiteRT's order of operations. */
static const uint8_t *rescaling_table(tw_call *call, const tw_tensor *input) {
  const tw_tensor *output = call->outputs[0];
  uint8_t *table = tw_call_allocate(call, 256, 1);
  int lowest = input->type == TWITE_INT8 ? INT8_MIN : 0;
  float ratio = input->scale * (1 / output->scale), offset = -(float)input->zero_point * ratio;
  for (int value = lowest; table && value < lowest + 256; value++) {
    double rescaled = (double)roundf((float)value * ratio + offset) + output->zero_point;
    table[(uint8_t)value] = (uint8_t)(int)fmin(fmax(rescaled, lowest), lowest + 255);
  }
  return table;
}

/* Scalars are joined as if they were vectors of one. */
static tw_shape shape_to_join(const tw_tensor *part) {
  return part->shape.rank ? part->shape : (tw_shape){1, {1}};
}

static bool prepare_concatenation(tw_call *call) {
  tw_shape shape = shape_to_join(call->inputs[0]);
  int32_t stated_axis = ((const concatenation_options *)call->options)->axis;
  int axis;
  if (!tw_resolve_axis(call, stated_axis, shape.rank, &axis)) return false;
  for (int i = 1; i < call->input_count; i++) {
    tw_shape part = shape_to_join(call->inputs[i]);
    int64_t joint = (int64_t)shape.dims[axis] + part.dims[axis];
    part.dims[axis] = shape.dims[axis];
    TW_REQUIRE(call, tw_shape_equal(&part, &shape),
               TW_TENSOR " and " TW_TENSOR " may differ only along axis %d", TW_OF(call->inputs[0]),
               TW_OF(call->inputs[i]), axis);
    TW_REQUIRE(call, joint <= INT32_MAX, "dimension %d would be too large", axis);
    shape.dims[axis] = (int32_t)joint;
  }
  if (!tw_begin_rearrangement(call, &shape)) return false;

  tw_rearrangement *work = call->state;
  int32_t first = 0;
  for (int i = 0; i < call->input_count; i++) {
    const tw_tensor *part = call->inputs[i];
    int32_t extent = shape_to_join(part).dims[axis];
    if (!add_part(call, i, 0, true, axis, first, extent)) return false;
    first += extent;
    if (part->bytes == 0 || !needs_rescaling(part, call->outputs[0])) continue;
    tw_copy *copy = &work->copies[work->copy_count - 1];
    copy->table = rescaling_table(call, part);
    if (!copy->table) return false;
  }
  return true;
}

const tw_op tw_op_CONCATENATION = {
    .types = TW_EVERY_TYPE("T+ > T"),
    .options = &concatenation_layout,
    .check = check_concatenation,
    .prepare = prepare_concatenation,
    .run = tw_run_rearrangement,
};

typedef struct pack_options {
  int32_t values_count, axis;
} pack_options;

static const tw_options_layout pack_layout =
    TW_LAYOUT(pack_options, TW_FROM_TABLE, 59, TW_FIELD(pack_options, values_count, INT32, 0, 0),
              TW_FIELD(pack_options, axis, INT32, 1, 0));

static bool check_pack(tw_call *call) {
  const pack_options *options = call->options;
  return require_parts(call, options->values_count, call->input_count) && tw_check_one_scale(call);
}

static bool prepare_pack(tw_call *call) {
  const pack_options *options = call->options;
  const tw_shape *part = &call->inputs[0]->shape;
  tw_shape shape;
  int axis;
  if (!tw_resolve_axis(call, options->axis, part->rank + 1, &axis) ||
      !tw_insert_dim(call, part, axis, call->input_count, &shape) ||
      !tw_begin_rearrangement(call, &shape)) {
    return false;
  }
  for (int i = 0; i < call->input_count; i++) {
    if (!tw_require_shape(call, call->inputs[i], part) || !add_part(call, i, 0, true, axis, i, 1)) {
      return false;
    }
  }
  return true;
}

const tw_op tw_op_PACK = {
    .types = TW_EVERY_TYPE("T+ > T"),
    .options = &pack_layout,
    .check = check_pack,
    .prepare = prepare_pack,
    .run = tw_run_rearrangement,
};

typedef struct unpack_options {
  int32_t num, axis;
} unpack_options;

static const tw_options_layout unpack_layout =
    TW_LAYOUT(unpack_options, TW_FROM_TABLE, 64, TW_FIELD(unpack_options, num, INT32, 0, 0),
              TW_FIELD(unpack_options, axis, INT32, 1, 0));

static bool check_unpack(tw_call *call) {
  const unpack_options *options = call->options;
  return require_parts(call, options->num, call->output_count) && tw_check_one_scale(call);
}

static bool prepare_unpack(tw_call *call) {
  const unpack_options *options = call->options;
  const tw_shape *whole = &call->inputs[0]->shape;
  int axis;
  if (!tw_resolve_axis(call, options->axis, whole->rank, &axis)) return false;
  TW_REQUIRE(call, whole->dims[axis] == call->output_count,
             "dimension %d of " TW_TENSOR " must be %d", axis, TW_OF(call->inputs[0]),
             call->output_count);
  tw_shape part = {.rank = whole->rank - 1};
  for (int d = 0; d < part.rank; d++) part.dims[d] = whole->dims[d + (d >= axis)];
  if (!tw_begin_rearrangement(call, &part)) return false;
  for (int i = 0; i < call->output_count; i++) {
    if (!tw_set_output(call, i, &part) || !add_part(call, 0, i, false, axis, i, 1)) return false;
  }
  return true;
}

const tw_op tw_op_UNPACK = {
    .types = TW_EVERY_TYPE("T > T+"),
    .options = &unpack_layout,
    .check = check_unpack,
    .prepare = prepare_unpack,
    .run = tw_run_rearrangement,
};

typedef struct split_options {
  int32_t num_splits;
} split_options;

static const tw_options_layout split_layout =
    TW_LAYOUT(split_options, TW_FROM_TABLE, 35, TW_FIELD(split_options, num_splits, INT32, 0, 0));
static const tw_options_layout split_v_layout =
    TW_LAYOUT(split_options, TW_FROM_TABLE, 79, TW_FIELD(split_options, num_splits, INT32, 0, 0));

static bool check_split(tw_call *call) {
  const split_options *options = call->options;
  return require_parts(call, options->num_splits, call->output_count);
}

/* Parts have the extent `rest` where `sizes` holds -1, or is NULL. */
static bool split(tw_call *call, int input, int axis, const tw_tensor *sizes, int64_t rest) {
  tw_shape part = call->inputs[input]->shape;
  if (!tw_begin_rearrangement(call, &part)) return false;
  int64_t first = 0;
  for (int i = 0; i < call->output_count; i++) {
    int64_t size = sizes ? tw_tensor_integer(sizes, i) : -1;
    part.dims[axis] = (int32_t)(size == -1 ? rest : size);
    if (!tw_set_output(call, i, &part) ||
        !add_part(call, input, i, false, axis, first, part.dims[axis])) {
      return false;
    }
    first += part.dims[axis];
  }
  return true;
}

static bool read_axis(tw_call *call, const tw_tensor *value, const tw_tensor *whole, int *axis) {
  return tw_require_count(call, value, 1) &&
         tw_resolve_axis(call, tw_tensor_integer(value, 0), whole->shape.rank, axis);
}

static bool prepare_split(tw_call *call) {
  const tw_tensor *whole = call->inputs[1];
  int axis;
  if (!read_axis(call, call->inputs[0], whole, &axis)) return false;
  TW_REQUIRE(call, whole->shape.dims[axis] % call->output_count == 0,
             "dimension %d of " TW_TENSOR " must be a multiple of %d", axis, TW_OF(whole),
             call->output_count);
  return split(call, 1, axis, NULL, whole->shape.dims[axis] / call->output_count);
}

const tw_op tw_op_SPLIT = {
    .types = TW_EVERY_TYPE("int32|int64 T > T+"),
    .options = &split_layout,
    .shape_inputs = 1 << 0,
    .check = check_split,
    .prepare = prepare_split,
    .run = tw_run_rearrangement,
};

static bool prepare_split_v(tw_call *call) {
  const tw_tensor *whole = call->inputs[0], *sizes = call->inputs[1];
  int axis;
  if (!read_axis(call, call->inputs[2], whole, &axis) ||
      !tw_require_count(call, sizes, (size_t)call->output_count)) {
    return false;
  }
  int64_t rest = whole->shape.dims[axis];
  bool has_open = false, fits = true;
  for (int i = 0; fits && i < call->output_count; i++) {
    int64_t size = tw_tensor_integer(sizes, i);
    fits = size == -1 ? !has_open : size >= 0 && size <= rest;
    has_open |= size == -1;
    rest -= TW_MAX(size, 0);
  }
  TW_REQUIRE(call, fits && (has_open || rest == 0),
             "the sizes in " TW_TENSOR " must add up to %d, with at most one -1", TW_OF(sizes),
             (int)whole->shape.dims[axis]);
  return split(call, 0, axis, sizes, rest);
}

const tw_op tw_op_SPLIT_V = {
    .types = TW_EVERY_TYPE("T int32|int64 int32|int64 > T+"),
    .options = &split_v_layout,
    .shape_inputs = 1 << 1 | 1 << 2,
    .check = check_split,
    .prepare = prepare_split_v,
    .run = tw_run_rearrangement,
};
