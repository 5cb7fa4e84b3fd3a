/* SELECT and SELECT_V2: each element comes from input 1 where input 0 is true, or else from 2. */
#include "ops/support/elementwise.h"
#include "ops/support/walk.h"

/* SELECT lines a vector of conditions up with the first dimension, rather than with the last. */
static tw_shape condition_shape(const tw_call *call) {
  tw_shape shape = call->inputs[0]->shape;
  while (call->variant && shape.rank < call->inputs[1]->shape.rank) shape.dims[shape.rank++] = 1;
  return shape;
}

static bool prepare_select(tw_call *call) {
  const tw_tensor *condition = call->inputs[0], *x = call->inputs[1];
  bool all_single = true;
  for (int i = 0; i < 3; i++) all_single &= tw_tensor_count(call->inputs[i]) == 1;
  if (all_single) return tw_prepare_broadcast(call);
  bool picks_rows = condition->shape.rank == 1 && x->shape.rank > 0 &&
                    condition->shape.dims[0] == x->shape.dims[0];
  TW_REQUIRE(
      call,
      condition->shape.rank == 0 || picks_rows || tw_shape_equal(&condition->shape, &x->shape),
      TW_TENSOR " must be a scalar, or have the shape or the first dimension of " TW_TENSOR,
      TW_OF(condition), TW_OF(x));
  return tw_require_shape(call, call->inputs[2], &x->shape) && tw_set_output(call, 0, &x->shape);
}

/* With a constant size, each copy is one move. */
static inline void select_row(const tw_call *call, const tw_cursor *row, ptrdiff_t size, char *to) {
  const uint8_t *conditions = call->inputs[0]->data;
  const char *x = call->inputs[1]->data, *y = call->inputs[2]->data;
  for (size_t i = 0; i < row->length; i++, to += size) {
    const char *from =
        conditions[tw_at(row, 0, i)] ? x + tw_at(row, 1, i) * size : y + tw_at(row, 2, i) * size;
    memcpy(to, from, (size_t)size);
  }
}

static bool run_select(tw_call *call) {
  tw_shape condition = condition_shape(call);
  const tw_shape *shapes[] = {&condition, &call->inputs[1]->shape, &call->inputs[2]->shape};
  tw_walk walk;
  tw_walk_broadcast(&walk, &call->outputs[0]->shape, shapes, 3);
  size_t size = tw_type_size(call->outputs[0]->type);
  char *to = call->outputs[0]->data;
  for (tw_cursor row = tw_walk_rows(&walk); row.left; tw_walk_next(&walk, &row)) {
    switch (size) {
      case 1: select_row(call, &row, 1, to); break;
      case 4: select_row(call, &row, 4, to); break;
      default: select_row(call, &row, (ptrdiff_t)size, to);
    }
    to += row.length * size;
  }
  return true;
}

const tw_op tw_op_SELECT = {
    .types = "bool T T > T",
    .variant = true,
    .prepare = prepare_select,
    .run = run_select,
};

const tw_op tw_op_SELECT_V2 = {
    .types = "bool T T > T",
    .prepare = tw_prepare_broadcast,
    .run = run_select,
};
