/* Operators that write one tensor over part of another: DYNAMIC_UPDATE_SLICE, MATRIX_SET_DIAG and
 * MATRIX_DIAG. */
#include "ops/shape/update.h"

#include "ops/support/rearrange.h"

/* Writes input 1 over input 0. A backend may have the output share the memory of input 0, and then
 * only the update is written. */
static bool overwrite(tw_call *call, const tw_walk *update) {
  tw_tensor *output = call->outputs[0];
  if (output->data != call->inputs[0]->data) {
    memcpy(output->data, call->inputs[0]->data, output->bytes);
  }
  tw_copy_walk(update, output, call->inputs[1]);
  return true;
}

static bool prepare_update_slice(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *update = call->inputs[1];
  int rank = input->shape.rank;
  if (!tw_require_rank(call, update, rank, rank) ||
      !tw_require_count(call, call->inputs[2], (size_t)rank)) {
    return false;
  }
  for (int d = 0; d < rank; d++) {
    TW_REQUIRE(call, update->shape.dims[d] <= input->shape.dims[d],
               TW_TENSOR " does not fit in " TW_TENSOR, TW_OF(update), TW_OF(input));
  }
  return tw_prepare_same_shape(call);
}

bool tw_require_update_starts(tw_call *call) {
  if (call->node->op != &tw_op_row_update) return true;
  int64_t row = tw_tensor_integer(call->inputs[2], 0);
  TW_REQUIRE(call, row >= 0 && row < call->inputs[0]->shape.dims[0],
             "row %lld is outside " TW_TENSOR, (long long)row, TW_OF(call->inputs[0]));
  return true;
}

/* An update that would stick out is moved inside. */
static bool run_update_slice(tw_call *call) {
  if (!tw_require_update_starts(call)) return false;
  const tw_shape *whole = &call->inputs[0]->shape, *update = &call->inputs[1]->shape;
  tw_walk walk = {0};
  for (int d = 0; d < whole->rank; d++) {
    int64_t start = tw_tensor_integer(call->inputs[2], d), last = whole->dims[d] - update->dims[d];
    tw_walk_add_steps(&walk, update->dims[d], TW_ALONG(whole, d, TW_CLAMP(start, 0, last), 1),
                      TW_ALONG(update, d, 0, 1));
  }
  return overwrite(call, &walk);
}

const tw_op tw_op_DYNAMIC_UPDATE_SLICE = {
    .types = TW_EVERY_TYPE("T T int32|int64 > T"),
    .prepare = prepare_update_slice,
    .run = run_update_slice,
};

static bool prepare_row_update(tw_call *call) {
  tw_shape row = call->inputs[0]->shape;
  row.dims[0] = 1;
  return tw_require_rank(call, call->inputs[0], 1, TWITE_MAX_RANK) &&
         tw_require_shape(call, call->inputs[1], &row) && prepare_update_slice(call);
}

const tw_op tw_op_row_update = {.prepare = prepare_row_update, .run = run_update_slice};

/* From a dense list of diagonals to their places in a stack of matrices. */
static tw_walk diagonal_walk(const tw_shape *stack) {
  ptrdiff_t rows = stack->dims[stack->rank - 2], columns = stack->dims[stack->rank - 1];
  ptrdiff_t length = TW_MIN(rows, columns);
  tw_walk walk = {0};
  tw_walk_add(&walk, tw_shape_span(stack, 0, stack->rank - 2), TW_STRIDES(rows * columns, length));
  tw_walk_add(&walk, (size_t)length, TW_STRIDES(columns + 1, 1));
  return walk;
}

static bool prepare_set_diagonal(tw_call *call) {
  if (!tw_require_rank(call, call->inputs[0], 2, TWITE_MAX_RANK)) return false;
  tw_shape diagonals = call->inputs[0]->shape;
  int32_t *length = &diagonals.dims[--diagonals.rank - 1];
  *length = TW_MIN(length[0], length[1]);
  return tw_require_count(call, call->inputs[1], tw_shape_count(&diagonals)) &&
         tw_prepare_same_shape(call);
}

static bool run_set_diagonal(tw_call *call) {
  tw_walk walk = diagonal_walk(&call->inputs[0]->shape);
  return overwrite(call, &walk);
}

const tw_op tw_op_MATRIX_SET_DIAG = {
    .types = TW_EVERY_TYPE("T T > T"),
    .prepare = prepare_set_diagonal,
    .run = run_set_diagonal,
};

/* As in LiteRT, the other elements are a stored 0 whatever the zero point. */
static bool prepare_diagonal(tw_call *call) {
  tw_shape shape = call->inputs[0]->shape;
  if (!tw_require_rank(call, call->inputs[0], 1, TWITE_MAX_RANK - 1) ||
      !tw_append_dim(call, &shape, shape.dims[shape.rank - 1]) ||
      !tw_begin_rearrangement(call, &shape)) {
    return false;
  }
  tw_walk walk = diagonal_walk(&shape);
  return tw_fill_with_integer(call, 0) && tw_add_copy(call, 0, 0, &walk);
}

const tw_op tw_op_MATRIX_DIAG = {
    .types = TW_EVERY_TYPE("T > T"),
    .prepare = prepare_diagonal,
    .run = tw_run_rearrangement,
};
