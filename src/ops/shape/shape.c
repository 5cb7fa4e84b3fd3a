/* The operators that shape arithmetic starts from: SHAPE, RANK, BROADCAST_ARGS and RANGE. */
#include <math.h>

#include "ops/op.h"

/* For a tensor of int32 or int64. */
static void store_integer(tw_tensor *tensor, size_t i, int64_t value) {
  if (tensor->type == TWITE_INT32) {
    ((int32_t *)tensor->data)[i] = (int32_t)value;
  } else {
    ((int64_t *)tensor->data)[i] = value;
  }
}

typedef struct shape_options {
  int32_t out_type;
} shape_options;

static const tw_options_layout shape_layout =
    TW_LAYOUT(shape_options, TW_FROM_TABLE, 55, TW_FIELD(shape_options, out_type, ENUM, 0, 0));

static bool check_shape(tw_call *call) {
  int32_t stated = ((const shape_options *)call->options)->out_type;
  TW_REQUIRE(call, stated == 0 || stated == (int32_t)call->outputs[0]->type,
             "its out_type is not the type of " TW_TENSOR, TW_OF(call->outputs[0]));
  return true;
}

static bool prepare_shape(tw_call *call) {
  return tw_set_output(call, 0, &(tw_shape){1, {call->inputs[0]->shape.rank}});
}

static bool run_shape(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  for (int d = 0; d < shape->rank; d++) store_integer(call->outputs[0], d, shape->dims[d]);
  return true;
}

const tw_op tw_op_SHAPE = {
    .types = "any|int4|uint4|int2 > int32|int64",
    .options = &shape_layout,
    .flags = TW_OP_READS_SHAPES,
    .check = check_shape,
    .prepare = prepare_shape,
    .run = run_shape,
};

static bool prepare_rank(tw_call *call) { return tw_set_output(call, 0, &(tw_shape){0}); }

static bool run_rank(tw_call *call) {
  store_integer(call->outputs[0], 0, call->inputs[0]->shape.rank);
  return true;
}

const tw_op tw_op_RANK = {
    .types = "any|int4|uint4|int2 > int32|int64",
    .flags = TW_OP_READS_SHAPES,
    .prepare = prepare_rank,
    .run = run_rank,
};

static bool prepare_broadcast_args(tw_call *call) {
  const tw_tensor *a = call->inputs[0], *b = call->inputs[1];
  return tw_require_rank(call, a, 1, 1) && tw_require_rank(call, b, 1, 1) &&
         tw_set_output(call, 0, a->shape.dims[0] > b->shape.dims[0] ? &a->shape : &b->shape);
}

static int64_t extent_from_back(const tw_tensor *extents, size_t back) {
  size_t rank = tw_tensor_count(extents);
  return back <= rank ? tw_tensor_integer(extents, rank - back) : 1;
}

static bool run_broadcast_args(tw_call *call) {
  const tw_tensor *a = call->inputs[0], *b = call->inputs[1];
  size_t rank = tw_tensor_count(call->outputs[0]);
  for (size_t back = 1; back <= rank; back++) {
    int64_t m = extent_from_back(a, back), n = extent_from_back(b, back);
    TW_REQUIRE(call, m == n || m == 1 || n == 1,
               "extents %lld of " TW_TENSOR " and %lld of " TW_TENSOR " do not broadcast together",
               (long long)m, TW_OF(a), (long long)n, TW_OF(b));
    store_integer(call->outputs[0], rank - back, m == 1 ? n : m);
  }
  return true;
}

const tw_op tw_op_BROADCAST_ARGS = {
    .types = "T T > T: int32 int64",
    .prepare = prepare_broadcast_args,
    .run = run_broadcast_args,
};

static float first_float(const tw_tensor *tensor) { return *(const float *)tensor->data; }
static double first_double(const tw_tensor *tensor) { return *(const double *)tensor->data; }

/* The length of a range, or else a negative number or NaN. */
static double range_length(tw_tensor *const *inputs) {
  if (inputs[0]->type == TWITE_FLOAT32) {
    float delta = first_float(inputs[2]);
    if (delta == 0) return -1;
    float steps = (first_float(inputs[1]) - first_float(inputs[0])) / delta;
    return steps < 0 ? -1 : ceilf(steps);
  }
  if (inputs[0]->type == TWITE_FLOAT64) {
    double steps = (first_double(inputs[1]) - first_double(inputs[0])) / first_double(inputs[2]);
    return steps < 0 || first_double(inputs[2]) == 0 ? -1 : ceil(steps);
  }
  int64_t start = tw_tensor_integer(inputs[0], 0), limit = tw_tensor_integer(inputs[1], 0);
  int64_t delta = tw_tensor_integer(inputs[2], 0);
  if (delta == 0 || (delta > 0 ? limit < start : limit > start)) return -1;
  uint64_t distance = (uint64_t)TW_MAX(start, limit) - (uint64_t)TW_MIN(start, limit);
  uint64_t step = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
  uint64_t length = distance / step + (distance % step != 0);
  return (double)length;
}

static bool prepare_range(tw_call *call) {
  for (int i = 0; i < 3; i++) {
    if (!tw_require_count(call, call->inputs[i], 1)) return false;
  }
  double length = range_length(call->inputs);
  TW_REQUIRE(call, length >= 0, "the delta in " TW_TENSOR " does not lead from start to limit",
             TW_OF(call->inputs[2]));
  TW_REQUIRE(call, length <= INT32_MAX, "its %g elements are too many", length);
  return tw_set_output(call, 0, &(tw_shape){1, {(int32_t)length}});
}

static bool run_range(tw_call *call) {
  tw_tensor *output = call->outputs[0];
  size_t count = tw_tensor_count(output);
  if (output->type == TWITE_FLOAT32) {
    /* A running sum, which drifts as LiteRT's does. */
    float *values = output->data, delta = first_float(call->inputs[2]);
    values[0] = first_float(call->inputs[0]);
    for (size_t i = 1; i < count; i++) values[i] = values[i - 1] + delta;
    return true;
  }
  if (output->type == TWITE_FLOAT64) {
    double *values = output->data, delta = first_double(call->inputs[2]);
    for (size_t i = 0; i < count; i++)
      values[i] = first_double(call->inputs[0]) + (double)i * delta;
    return true;
  }
  uint64_t value = (uint64_t)tw_tensor_integer(call->inputs[0], 0);
  uint64_t delta = (uint64_t)tw_tensor_integer(call->inputs[2], 0);
  if (output->type == TWITE_INT32) {
    uint32_t *values = output->data, narrow = (uint32_t)value;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, narrow += (uint32_t)delta) values[i] = narrow;
  } else {
    uint64_t *values = output->data;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, value += delta) values[i] = value;
  }
  return true;
}

const tw_op tw_op_RANGE = {
    .types = "T T T > T: float32 int32 int64",
    .wider_types = "T T T > T: float64",
    .shape_inputs = 1 << 0 | 1 << 1 | 1 << 2,
    .prepare = prepare_range,
    .run = run_range,
};
