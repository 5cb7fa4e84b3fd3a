/* Operators that read or write at indices which arrive as data: GATHER, GATHER_ND, SCATTER_ND,
 * SPARSE_TO_DENSE and ONE_HOT. */
#include "ops/shape/gather.h"

#include "ops/support/combiner.h"
#include "ops/support/rearrange.h"

static tw_lookup *begin_lookup(tw_call *call, const tw_tensor *indices, size_t count, int first,
                               int end, const tw_shape *target) {
  tw_lookup *state = TW_NEW_STATE(call, tw_lookup);
  if (!state) return NULL;
  *state = (tw_lookup){count,        first,
                       end,          tw_shape_span(target, end, target->rank),
                       .batches = 1, .share = count,
                       .tables = 1,  .table = tw_shape_span(target, first, target->rank)};
  if (!tw_tensor_is_known(indices) || indices->bytes == 0) {
    call->scratch_bytes = tw_size_multiply(count, sizeof(size_t));
    return state;
  }
  state->kept_positions = tw_call_allocate(call, count, sizeof(size_t));
  return state->kept_positions ? state : NULL;
}

static inline int64_t index_at(const tw_tensor *indices, size_t i) {
  return indices->type == TWITE_INT32 ? ((const int32_t *)indices->data)[i]
                                      : tw_tensor_integer(indices, i);
}

/* Checks every index, and finds the position of each slice's first element. */
static bool locate_slices(tw_call *call, const tw_tensor *indices, const tw_tensor *target,
                          const size_t **found) {
  tw_lookup *state = call->state;
  size_t *positions = state->kept_positions ? state->kept_positions : call->scratch;
  *found = positions;
  if (state->is_located) return true;
  size_t count = state->count, slice = state->slice, next = 0;
  for (size_t i = 0; i < count; i++) {
    size_t position = 0;
    for (int d = state->first; d < state->end; d++) {
      int64_t index = index_at(indices, next++);
      TW_REQUIRE(call, index >= 0 && index < target->shape.dims[d],
                 "index %lld in " TW_TENSOR " is outside dimension %d of " TW_TENSOR,
                 (long long)index, TW_OF(indices), d, TW_OF(target));
      position = position * (size_t)target->shape.dims[d] + (size_t)index;
    }
    positions[i] = position * slice;
  }
  state->is_located = state->kept_positions != NULL;
  return true;
}

static bool append_dims(tw_call *call, tw_shape *shape, const tw_shape *source, int from, int to) {
  for (int d = from; d < to; d++) {
    if (!tw_append_dim(call, shape, source->dims[d])) return false;
  }
  return true;
}

static inline void copy_each(char *to, const char *table, const size_t *positions, size_t count,
                             size_t size, size_t bytes) {
  for (size_t i = 0; i < count; i++) memcpy(to + i * bytes, table + positions[i] * size, bytes);
}

/* Copies one batch's share of slices, out of the table at element `from`, to element `to`. */
static void copy_slices(const tw_call *call, const size_t *positions, size_t from, size_t to) {
  const tw_lookup *state = call->state;
  const tw_tensor *input = call->inputs[0];
  size_t size = tw_type_bits(input->type) / 8, bytes = state->slice * size;
  if (size == 0) {
    for (size_t i = 0; i < state->share; i++, to += state->slice) {
      tw_copy_elements(call->outputs[0], to, input, from + positions[i], state->slice);
    }
    return;
  }
  char *output = (char *)call->outputs[0]->data + to * size;
  const char *table = (const char *)input->data + from * size;
  /* A constant size makes each copy a single move. */
  switch (bytes) {
    case 1: copy_each(output, table, positions, state->share, size, 1); break;
    case 4: copy_each(output, table, positions, state->share, size, 4); break;
    default: copy_each(output, table, positions, state->share, size, bytes);
  }
}

static bool run_gather(tw_call *call) {
  const tw_lookup *state = call->state;
  const size_t *positions;
  if (!locate_slices(call, call->inputs[1], call->inputs[0], &positions)) return false;
  size_t from = 0, to = 0;
  for (size_t batch = 0; batch < state->batches; batch++, positions += state->share) {
    for (size_t t = 0; t < state->tables;
         t++, from += state->table, to += state->share * state->slice) {
      copy_slices(call, positions, from, to);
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
      !append_dims(call, &shape, input, axis + 1, input->rank) || !tw_set_output(call, 0, &shape)) {
    return false;
  }
  tw_lookup *state =
      begin_lookup(call, call->inputs[1], tw_shape_count(indices), axis, axis + 1, input);
  if (!state) return false;
  state->batches = tw_shape_span(input, 0, shared);
  state->share = tw_shape_span(indices, shared, indices->rank);
  state->tables = tw_shape_span(input, shared, axis);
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

static bool begin_tuple_lookup(tw_call *call, const tw_tensor *indices, const tw_shape *target) {
  int last = indices->shape.rank - 1;
  return begin_lookup(call, indices, tw_shape_span(&indices->shape, 0, last), 0,
                      indices->shape.dims[last], target);
}

static bool prepare_gather_nd(tw_call *call) {
  tw_shape shape;
  return shape_of_slices(call, call->inputs[1], &call->inputs[0]->shape, &shape) &&
         tw_set_output(call, 0, &shape) &&
         begin_tuple_lookup(call, call->inputs[1], &call->inputs[0]->shape);
}

const tw_op tw_op_GATHER_ND = {
    .types = TW_EVERY_TYPE("T int32|int64|int16 > T"),
    .prepare = prepare_gather_nd,
    .run = run_gather,
};

static bool sums_in_doubles(const tw_call *call) {
  const tw_lookup *state = call->state;
  return tw_sum_would_drift(TW_COMBINE_ADD, call->outputs[0]->type, state->count);
}

/* Those doubles follow the positions in scratch. */
static size_t start_of_doubles(const tw_lookup *state) {
  return tw_aligned_size(tw_size_multiply(state->count, sizeof(size_t)));
}

static bool reserve_doubles(tw_call *call) {
  if (!sums_in_doubles(call)) return true;
  size_t bytes = tw_tensor_count(call->outputs[0]) * sizeof(tw_number);
  call->scratch_bytes = tw_size_add(start_of_doubles(call->state), bytes);
  return true;
}

static bool prepare_scatter_nd(tw_call *call) {
  tw_shape shape, updates;
  return tw_require_rank(call, call->inputs[2], 1, 1) &&
         tw_shape_from_values(call, call->inputs[2], &shape) &&
         shape_of_slices(call, call->inputs[0], &shape, &updates) &&
         tw_require_shape(call, call->inputs[1], &updates) && tw_set_output(call, 0, &shape) &&
         begin_tuple_lookup(call, call->inputs[0], &shape) && reserve_doubles(call);
}

/* Integers wrap around, and bools are joined by "or". */
static void add_slices(tw_tensor *sums, const size_t *positions, const tw_tensor *terms,
                       size_t count, size_t slice) {
#define EACH(type, update) \
  for (size_t i = 0; i < count; i++) { \
    typedef type element; \
    element *restrict sum = (element *)all_sums + positions[i]; \
    const element *restrict term = (const element *)all_terms + i * slice; \
    for (size_t j = 0; j < slice; j++) sum[j] update term[j]; \
  }
  void *all_sums = sums->data;
  const void *all_terms = terms->data;
  switch (sums->type) {
    case TWITE_FLOAT32: EACH(float, +=); break;
    case TWITE_FLOAT64: EACH(double, +=); break;
    case TWITE_INT32: EACH(uint32_t, +=); break;
    case TWITE_INT64: EACH(uint64_t, +=); break;
    case TWITE_BOOL: EACH(uint8_t, |= 0 !=); break;
    default: EACH(uint8_t, +=); break;
  }
#undef EACH
}

static bool run_scatter_nd(tw_call *call) {
  const tw_lookup *state = call->state;
  tw_tensor *output = call->outputs[0];
  const size_t *positions;
  if (!locate_slices(call, call->inputs[0], output, &positions)) return false;
  if (sums_in_doubles(call)) {
    tw_number *sums = (tw_number *)((char *)call->scratch + start_of_doubles(state));
    const float *terms = call->inputs[1]->data;
    memset(sums, 0, tw_tensor_count(output) * sizeof *sums);
    for (size_t i = 0; i < state->count; i++) {
      for (size_t j = 0; j < state->slice; j++) sums[positions[i] + j].real += *terms++;
    }
    tw_numbers_write(output, 0, tw_tensor_count(output), sums);
    return true;
  }
  memset(output->data, 0, output->bytes);
  add_slices(output, positions, call->inputs[1], state->count, state->slice);
  return true;
}

const tw_op tw_op_SCATTER_ND = {
    .types = "int32|int64 T int32|int64 > T: float32 int8 uint8 int32 int64 bool",
    .wider_types = "int32|int64 float64 int32|int64 > float64",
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
         tw_require_count(call, call->inputs[3], 1) && tw_set_output(call, 0, &shape) &&
         begin_lookup(call, indices, count, 0, shape.rank, &shape);
}

/* Whatever `validate_indices` says, indices must be in range and need not be in order. */
static bool run_sparse_to_dense(tw_call *call) {
  const tw_lookup *state = call->state;
  const tw_tensor *values = call->inputs[2];
  const size_t *positions;
  if (!locate_slices(call, call->inputs[0], call->outputs[0], &positions)) return false;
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
  const tw_tensor *indices = call->inputs[0], *on = call->inputs[2];
  bool is_narrow = indices->type == TWITE_INT32;
  const int32_t *narrow = indices->data;
  size_t size = tw_type_size(output->type);
  char *to = output->data;
  const void *value = on->data;
  for (size_t i = 0; i < outer; i++) {
    for (size_t j = 0; j < inner; j++) {
      uint64_t index =
          (uint64_t)(is_narrow ? narrow[i * inner + j] : tw_tensor_integer(indices, i * inner + j));
      if (index >= depth) continue;
      size_t at = (i * depth + (size_t)index) * inner + j;
      switch (size) {
        case 1: memcpy(to + at, value, 1); break;
        case 4: memcpy(to + 4 * at, value, 4); break;
        case 8: memcpy(to + 8 * at, value, 8); break;
        default: tw_copy_elements(output, at, on, 0, 1);
      }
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
