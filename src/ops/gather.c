/* Operators that read or write at indices which arrive as data: GATHER, GATHER_ND, SCATTER_ND,
 * SPARSE_TO_DENSE and ONE_HOT. */
#include "ops/rearrange.h"

/* `count` tuples of indices into dimensions [first, end) of a tensor. Each picks a slice. */
typedef struct lookup {
  size_t count;
  int first, end;
  size_t batches; /* GATHER's: each has an equal share of the tuples, and of the tensor */
} lookup;

static bool begin_lookup(tw_call *call, size_t count, int first, int end, const tw_shape *output) {
  lookup *state = TW_NEW_STATE(call, lookup);
  if (!state) return false;
  *state = (lookup){count, first, end, 1};
  call->scratch_bytes = tw_size_multiply(count, sizeof(size_t));
  return tw_set_output(call, 0, output);
}

/* Checks every index, and leaves the position of each slice's first element in the scratch. */
static bool locate_slices(tw_call *call, const tw_tensor *indices, const tw_tensor *target) {
  const lookup *state = call->state;
  size_t *positions = call->scratch, next = 0;
  size_t slice = tw_shape_span(&target->shape, state->end, target->shape.rank);
  for (size_t i = 0; i < state->count; i++) {
    size_t position = 0;
    for (int d = state->first; d < state->end; d++) {
      int64_t index = tw_tensor_integer(indices, next++);
      TW_REQUIRE(call, index >= 0 && index < target->shape.dims[d],
                 "index %lld in " TW_TENSOR " is outside dimension %d of " TW_TENSOR,
                 (long long)index, TW_OF(indices), d, TW_OF(target));
      position = position * (size_t)target->shape.dims[d] + (size_t)index;
    }
    positions[i] = position * slice;
  }
  return true;
}

static bool append_dims(tw_call *call, tw_shape *shape, const tw_shape *source, int from, int to) {
  for (int d = from; d < to; d++) {
    if (!tw_append_dim(call, shape, source->dims[d])) return false;
  }
  return true;
}

static bool run_gather(tw_call *call) {
  const lookup *state = call->state;
  const tw_tensor *input = call->inputs[0];
  if (!locate_slices(call, call->inputs[1], input)) return false;
  const size_t *positions = call->scratch;
  const tw_shape *shape = &input->shape;
  size_t slice = tw_shape_span(shape, state->end, shape->rank);
  size_t table = tw_shape_span(shape, state->first, shape->rank);
  size_t tables = tw_shape_span(shape, 0, state->first) / state->batches;
  size_t count = state->count / state->batches, from = 0, to = 0;
  for (size_t batch = 0; batch < state->batches; batch++, positions += count) {
    for (size_t t = 0; t < tables; t++, from += table) {
      for (size_t i = 0; i < count; i++, to += slice) {
        tw_copy_elements(call->outputs[0], to, input, from + positions[i], slice);
      }
    }
  }
  return true;
}

typedef struct gather_options {
  int32_t axis, batch_dims;
} gather_options;

static const tw_options_layout gather_layout =
    TW_LAYOUT(gather_options, TW_FROM_TABLE, 23, TW_FIELD(gather_options, axis, INT32, 0, 0),
              TW_FIELD(gather_options, batch_dims, INT32, 1, 0));

static bool prepare_gather(tw_call *call) {
  const gather_options *options = call->options;
  const tw_shape *input = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
  int axis, shared = options->batch_dims + (options->batch_dims < 0 ? indices->rank : 0);
  if (!tw_resolve_axis(call, options->axis, input->rank, &axis)) return false;
  TW_REQUIRE(call, shared >= 0 && shared <= axis && shared <= indices->rank,
             "its batch_dims %d must be within its axis %d and the rank of " TW_TENSOR,
             (int)options->batch_dims, axis, TW_OF(call->inputs[1]));
  for (int d = 0; d < shared; d++) {
    TW_REQUIRE(call, input->dims[d] == indices->dims[d],
               TW_TENSOR " and " TW_TENSOR " must agree in batch dimension %d",
               TW_OF(call->inputs[0]), TW_OF(call->inputs[1]), d);
  }
  tw_shape shape = {0};
  if (!append_dims(call, &shape, input, 0, axis) ||
      !append_dims(call, &shape, indices, shared, indices->rank) ||
      !append_dims(call, &shape, input, axis + 1, input->rank) ||
      !begin_lookup(call, tw_shape_count(indices), axis, axis + 1, &shape)) {
    return false;
  }
  ((lookup *)call->state)->batches = tw_shape_span(input, 0, shared);
  return true;
}

const tw_op tw_op_GATHER = {
    .types = TW_EVERY_TYPE("T int32|int64|int16 > T"),
    .options = &gather_layout,
    .prepare = prepare_gather,
    .run = run_gather,
};

/* For indices whose last dimension holds the tuples: the shape of the slices that they pick. */
static bool shape_of_slices(tw_call *call, const tw_tensor *indices, const tw_shape *target,
                            tw_shape *slices) {
  if (!tw_require_rank(call, indices, 1, TWITE_MAX_RANK)) return false;
  int last = indices->shape.rank - 1, depth = indices->shape.dims[last];
  TW_REQUIRE(call, depth <= target->rank, "the tuples in " TW_TENSOR " are too long for shape %s",
             TW_OF(indices), TW_SHAPE_TEXT(target));
  *slices = (tw_shape){0};
  return append_dims(call, slices, &indices->shape, 0, last) &&
         append_dims(call, slices, target, depth, target->rank);
}

static bool begin_tuple_lookup(tw_call *call, const tw_shape *indices, const tw_shape *output) {
  int last = indices->rank - 1;
  return begin_lookup(call, tw_shape_span(indices, 0, last), 0, indices->dims[last], output);
}

static bool prepare_gather_nd(tw_call *call) {
  tw_shape shape;
  return shape_of_slices(call, call->inputs[1], &call->inputs[0]->shape, &shape) &&
         begin_tuple_lookup(call, &call->inputs[1]->shape, &shape);
}

const tw_op tw_op_GATHER_ND = {
    .types = TW_EVERY_TYPE("T int32|int64|int16 > T"),
    .prepare = prepare_gather_nd,
    .run = run_gather,
};

static bool prepare_scatter_nd(tw_call *call) {
  tw_shape shape, updates;
  return tw_require_rank(call, call->inputs[2], 1, 1) &&
         tw_shape_from_values(call, call->inputs[2], &shape) &&
         shape_of_slices(call, call->inputs[0], &shape, &updates) &&
         tw_require_shape(call, call->inputs[1], &updates) &&
         begin_tuple_lookup(call, &call->inputs[0]->shape, &shape);
}

/* Integers wrap around, and bools are joined by "or". */
static void add_slice(tw_tensor *sums, size_t to, const tw_tensor *terms, size_t from,
                      size_t count) {
#define EACH(type, update) \
  for (size_t i = 0; i < count; i++) \
  ((type *)sums->data)[to + i] update((type *)terms->data)[from + i]
  switch (sums->type) {
    case TWITE_FLOAT32: EACH(float, +=); break;
    case TWITE_INT32: EACH(uint32_t, +=); break;
    case TWITE_INT64: EACH(uint64_t, +=); break;
    case TWITE_BOOL: EACH(uint8_t, |= 0 !=); break;
    default: EACH(uint8_t, +=); break;
  }
#undef EACH
}

static bool run_scatter_nd(tw_call *call) {
  const lookup *state = call->state;
  tw_tensor *output = call->outputs[0];
  if (!locate_slices(call, call->inputs[0], output)) return false;
  const size_t *positions = call->scratch;
  size_t slice = tw_shape_span(&output->shape, state->end, output->shape.rank);
  memset(output->data, 0, output->bytes);
  for (size_t i = 0; i < state->count; i++) {
    add_slice(output, positions[i], call->inputs[1], i * slice, slice);
  }
  return true;
}

const tw_op tw_op_SCATTER_ND = {
    .types = "int32|int64 T int32|int64 > T: float32 int8 uint8 int32 int64 bool",
    .shape_inputs = 1 << 2,
    .prepare = prepare_scatter_nd,
    .run = run_scatter_nd,
};

static bool prepare_sparse_to_dense(tw_call *call) {
  const tw_tensor *indices = call->inputs[0], *values = call->inputs[2];
  if (!tw_require_rank(call, indices, 0, 2)) return false;
  size_t depth = indices->shape.rank == 2 ? (size_t)indices->shape.dims[1] : 1;
  size_t count = indices->shape.rank ? (size_t)indices->shape.dims[0] : 1;
  tw_shape shape;
  return tw_require_count(call, call->inputs[1], depth) &&
         tw_shape_from_values(call, call->inputs[1], &shape) &&
         (values->shape.rank == 0 || tw_require_count(call, values, count)) &&
         tw_require_count(call, call->inputs[3], 1) &&
         begin_lookup(call, count, 0, shape.rank, &shape);
}

/* Whatever `validate_indices` says, indices must be in range and need not be in order. */
static bool run_sparse_to_dense(tw_call *call) {
  const lookup *state = call->state;
  const tw_tensor *values = call->inputs[2];
  if (!locate_slices(call, call->inputs[0], call->outputs[0])) return false;
  const size_t *positions = call->scratch;
  tw_fill_tensor(call->outputs[0], call->inputs[3]);
  for (size_t i = 0; i < state->count; i++) {
    tw_copy_elements(call->outputs[0], positions[i], values, values->shape.rank ? i : 0, 1);
  }
  return true;
}

const tw_op tw_op_SPARSE_TO_DENSE = {
    .types = TW_EVERY_TYPE("int32|int64 int32|int64 T T > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_sparse_to_dense,
    .run = run_sparse_to_dense,
};

typedef struct one_hot_options {
  int32_t axis;
} one_hot_options;

static const tw_options_layout one_hot_layout =
    TW_LAYOUT(one_hot_options, TW_FROM_TABLE, 61, TW_FIELD(one_hot_options, axis, INT32, 0, 0));

static bool prepare_one_hot(tw_call *call) {
  const one_hot_options *options = call->options;
  const tw_shape *indices = &call->inputs[0]->shape;
  for (int i = 1; i < 4; i++) {
    if (!tw_require_count(call, call->inputs[i], 1)) return false;
  }
  int *axis = TW_NEW_STATE(call, int);
  tw_shape shape;
  return axis && tw_resolve_axis(call, options->axis, indices->rank + 1, axis) &&
         tw_insert_dim(call, indices, *axis, tw_tensor_integer(call->inputs[1], 0), &shape) &&
         tw_set_output(call, 0, &shape);
}

/* An index that is out of range turns nothing on. */
static bool run_one_hot(tw_call *call) {
  int axis = *(const int *)call->state;
  tw_tensor *output = call->outputs[0];
  size_t outer = tw_shape_span(&output->shape, 0, axis), depth = (size_t)output->shape.dims[axis];
  size_t inner = (size_t)tw_shape_stride(&output->shape, axis);
  tw_fill_tensor(output, call->inputs[3]);
  for (size_t i = 0; i < outer; i++) {
    for (size_t j = 0; j < inner; j++) {
      uint64_t index = (uint64_t)tw_tensor_integer(call->inputs[0], i * inner + j);
      if (index >= depth) continue;
      tw_copy_elements(output, (i * depth + (size_t)index) * inner + j, call->inputs[2], 0, 1);
    }
  }
  return true;
}

const tw_op tw_op_ONE_HOT = {
    .types = TW_EVERY_TYPE("int32|int64 int32|int64 T T > T"),
    .options = &one_hot_layout,
    .shape_inputs = 1 << 1,
    .prepare = prepare_one_hot,
    .run = run_one_hot,
};
