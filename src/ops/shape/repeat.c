/* Operators that repeat a value or a tensor: FILL, ZEROS_LIKE, TILE and BROADCAST_TO. */
#include "ops/support/rearrange.h"

static bool prepare_fill(tw_call *call) {
  tw_shape shape;
  return tw_require_rank(call, call->inputs[0], 1, 1) &&
         tw_shape_from_values(call, call->inputs[0], &shape) &&
         tw_begin_rearrangement(call, &shape) && tw_fill_with_input(call, 1);
}

const tw_op tw_op_FILL = {
    .types = TW_EVERY_TYPE("int32|int64 T > T"),
    .shape_inputs = 1 << 0,
    .check = tw_check_one_scale,
    .prepare = prepare_fill,
    .run = tw_run_rearrangement,
};

static bool prepare_zeros_like(tw_call *call) {
  return tw_begin_rearrangement(call, &call->inputs[0]->shape) && tw_fill_with_zero_point(call);
}

const tw_op tw_op_ZEROS_LIKE = {
    .types = TW_EVERY_TYPE("T > T"),
    .flags = TW_OP_READS_SHAPES,
    .prepare = prepare_zeros_like,
    .run = tw_run_rearrangement,
};

static bool prepare_tile(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  const tw_tensor *multiples = call->inputs[1];
  if (!tw_require_count(call, multiples, (size_t)from->rank)) return false;
  tw_shape shape = {0};
  for (int d = 0; d < from->rank; d++) {
    int64_t multiple = tw_tensor_integer(multiples, d);
    TW_REQUIRE(call, multiple >= 0 && multiple <= INT32_MAX,
               TW_TENSOR " holds %lld, which is negative or too large", TW_OF(multiples),
               (long long)multiple);
    if (!tw_append_dim(call, &shape, multiple * from->dims[d])) return false;
  }
  if (!tw_begin_rearrangement(call, &shape)) return false;
  tw_walk walk = {0};
  for (int d = 0; d < from->rank; d++) {
    tw_walk_add_steps(&walk, tw_tensor_integer(multiples, d), TW_ALONG(&shape, d, 0, from->dims[d]),
                      TW_ALONG(from, d, 0, 0));
    tw_walk_add_steps(&walk, TW_MIN(from->dims[d], shape.dims[d]), TW_ALONG(&shape, d, 0, 1),
                      TW_ALONG(from, d, 0, 1));
  }
  return tw_add_copy(call, 0, 0, &walk);
}

const tw_op tw_op_TILE = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_tile,
    .run = tw_run_rearrangement,
};

static bool prepare_broadcast_to(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  tw_shape shape, joint;
  if (!tw_require_rank(call, call->inputs[1], 1, 1) ||
      !tw_shape_from_values(call, call->inputs[1], &shape) ||
      !tw_broadcast_shape(call, &input->shape, &shape, &joint)) {
    return false;
  }
  TW_REQUIRE(call, tw_shape_equal(&joint, &shape), TW_TENSOR " does not broadcast to %s",
             TW_OF(input), TW_SHAPE_TEXT(&shape));
  tw_walk walk;
  tw_walk_broadcast(&walk, &shape, (const tw_shape *[]){&shape, &input->shape}, 2);
  return tw_begin_rearrangement(call, &shape) && tw_add_copy(call, 0, 0, &walk);
}

const tw_op tw_op_BROADCAST_TO = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_broadcast_to,
    .run = tw_run_rearrangement,
};
