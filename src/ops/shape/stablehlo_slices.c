/* STABLEHLO_GATHER and STABLEHLO_SCATTER. Both pair slices of an operand, which start where vectors
 * of indices say, with the parts of a stack: the result of the one and the updates of the other.
 * Some of the stack's dimensions run within a slice, and the rest run over the vectors. */
#include "ops/support/combiner.h"

enum { OPERAND, INDICES, UPDATES };

/* The options that the two share, under different names. */
typedef struct numbering {
  tw_integers slice_dims;   /* of the stack */
  tw_integers dropped_dims; /* of the operand, with no counterpart in the stack */
  tw_integers indexed_dims; /* of the operand, one for each component of a vector */
  int64_t vector_dim;       /* of the indices; their rank means vectors of one */
} numbering;

typedef struct operand_dim {
  int stack_dim; /* or -1 */
  int component; /* or -1 */
  int64_t size;  /* of a slice */
  ptrdiff_t stride, stack_stride;
} operand_dim;

typedef struct slices_state {
  operand_dim dims[TWITE_MAX_RANK];
  int stack_rank;
  int indices_dims[TWITE_MAX_RANK]; /* for each dimension of the stack; -1 within a slice */
  ptrdiff_t component_stride;
  tw_walk vectors; /* of the stack and the indices */
  tw_combiner combiner;
  bool sums_in_doubles; /* which are kept in scratch */
} slices_state;

/* Finds where the list names each of `rank` dimensions, or -1. */
static bool locate_dims(tw_call *call, tw_integers list, int rank, int places[TWITE_MAX_RANK]) {
  for (int d = 0; d < TWITE_MAX_RANK; d++) places[d] = -1;
  for (size_t i = 0; i < list.count; i++) {
    int64_t d = list.items[i];
    TW_REQUIRE(call, d >= 0 && d < rank && places[d] < 0,
               "its options name dimension %lld twice, or for a tensor of rank %d", (long long)d,
               rank);
    places[d] = (int)i;
  }
  return true;
}

/* Matches the dimensions of the three tensors, and makes that the call's state. */
static bool match_dims(tw_call *call, const numbering *n) {
  const tw_tensor *operand = call->inputs[OPERAND], *indices = call->inputs[INDICES];
  int rank = operand->shape.rank, indices_rank = indices->shape.rank;
  slices_state *s = TW_NEW_STATE(call, slices_state);
  if (!s) return false;
  TW_REQUIRE(call, n->slice_dims.count + n->dropped_dims.count == (size_t)rank,
             "its options must keep or drop each dimension of " TW_TENSOR, TW_OF(operand));
  TW_REQUIRE(call, n->vector_dim >= 0 && n->vector_dim <= indices_rank,
             "index_vector_dim %lld is out of range for " TW_TENSOR, (long long)n->vector_dim,
             TW_OF(indices));
  bool has_vectors = n->vector_dim < indices_rank;
  size_t components = has_vectors ? (size_t)indices->shape.dims[n->vector_dim] : 1;
  TW_REQUIRE(call, components == n->indexed_dims.count, TW_TENSOR " must hold vectors of %zu",
             TW_OF(indices), n->indexed_dims.count);
  s->component_stride =
      (ptrdiff_t)tw_shape_span(&indices->shape, (int)n->vector_dim + 1, indices_rank);
  s->stack_rank = (int)n->slice_dims.count + indices_rank - has_vectors;
  TW_REQUIRE(call, s->stack_rank <= TWITE_MAX_RANK, "its slices have rank %d, and the limit is %d",
             s->stack_rank, TWITE_MAX_RANK);

  int in_slice[TWITE_MAX_RANK], dropped[TWITE_MAX_RANK], component[TWITE_MAX_RANK];
  if (!locate_dims(call, n->slice_dims, s->stack_rank, in_slice) ||
      !locate_dims(call, n->dropped_dims, rank, dropped) ||
      !locate_dims(call, n->indexed_dims, rank, component)) {
    return false;
  }
  for (size_t i = 1; i < n->slice_dims.count; i++) {
    TW_REQUIRE(call, n->slice_dims.items[i - 1] < n->slice_dims.items[i],
               "the dimensions of its slices must be in ascending order");
  }
  for (int d = 0, kept = 0; d < rank; d++) {
    s->dims[d].stack_dim = dropped[d] < 0 ? (int)n->slice_dims.items[kept++] : -1;
    s->dims[d].component = component[d];
    s->dims[d].stride = (ptrdiff_t)tw_shape_span(&operand->shape, d + 1, rank);
  }
  for (int d = 0, next = 0; d < s->stack_rank; d++) {
    next += next == n->vector_dim;
    s->indices_dims[d] = in_slice[d] < 0 ? next++ : -1;
  }
  return true;
}

/* Completes the state from the stack's shape. */
static bool measure_stack(tw_call *call, const tw_tensor *stack) {
  slices_state *s = call->state;
  const tw_shape *indices = &call->inputs[INDICES]->shape, *shape = &stack->shape;
  if (!tw_require_rank(call, stack, s->stack_rank, s->stack_rank)) return false;
  for (int d = 0; d < shape->rank; d++) {
    int own = s->indices_dims[d];
    if (own < 0) continue;
    TW_REQUIRE(call, shape->dims[d] == indices->dims[own],
               "dimension %d of " TW_TENSOR " must be %d, to match the indices", d, TW_OF(stack),
               (int)indices->dims[own]);
    tw_walk_add(&s->vectors, (size_t)shape->dims[d],
                TW_STRIDES((ptrdiff_t)tw_shape_span(shape, d + 1, shape->rank),
                           (ptrdiff_t)tw_shape_span(indices, own + 1, indices->rank)));
  }
  for (int d = 0; d < call->inputs[OPERAND]->shape.rank; d++) {
    operand_dim *dim = &s->dims[d];
    dim->size = dim->stack_dim < 0 ? 1 : shape->dims[dim->stack_dim];
    dim->stack_stride = (ptrdiff_t)tw_shape_span(shape, dim->stack_dim + 1, shape->rank);
  }
  return true;
}

static int64_t start_of(const tw_call *call, const operand_dim *dim, ptrdiff_t vector) {
  const slices_state *s = call->state;
  if (dim->component < 0) return 0;
  return tw_tensor_integer(call->inputs[INDICES],
                           (size_t)(vector + dim->component * s->component_stride));
}

typedef struct gather_options {
  tw_integers offset_dims, collapsed_slice_dims, start_index_map, slice_sizes;
  int64_t index_vector_dim;
} gather_options;

static const tw_options_layout gather_layout =
    TW_LAYOUT(gather_options, TW_FROM_TABLE, TW_SECOND_UNION + 16,
              TW_FIELD(gather_options, offset_dims, INT64S, 0, 0),
              TW_FIELD(gather_options, collapsed_slice_dims, INT64S, 1, 0),
              TW_FIELD(gather_options, start_index_map, INT64S, 2, 0),
              TW_FIELD(gather_options, index_vector_dim, INT64, 3, 0),
              TW_FIELD(gather_options, slice_sizes, INT64S, 4, 0));

static bool prepare_gather(tw_call *call) {
  const gather_options *o = call->options;
  const tw_tensor *operand = call->inputs[OPERAND];
  numbering n = {o->offset_dims, o->collapsed_slice_dims, o->start_index_map, o->index_vector_dim};
  if (!match_dims(call, &n)) return false;
  const slices_state *s = call->state;
  TW_REQUIRE(call, o->slice_sizes.count == (size_t)operand->shape.rank,
             "it needs a slice size for each dimension of " TW_TENSOR, TW_OF(operand));
  tw_shape shape = {.rank = s->stack_rank};
  for (int d = 0; d < shape.rank; d++) {
    int own = s->indices_dims[d];
    if (own >= 0) shape.dims[d] = call->inputs[INDICES]->shape.dims[own];
  }
  for (int d = 0; d < operand->shape.rank; d++) {
    int64_t size = o->slice_sizes.items[d];
    bool collapsed = s->dims[d].stack_dim < 0;
    TW_REQUIRE(call, size >= 0 && size <= operand->shape.dims[d] && (!collapsed || size <= 1),
               "slice size %lld does not suit dimension %d of " TW_TENSOR, (long long)size, d,
               TW_OF(operand));
    if (!collapsed) shape.dims[s->dims[d].stack_dim] = (int32_t)size;
  }
  if (!tw_set_output(call, 0, &shape)) return false;
  TW_REQUIRE(call, operand->bytes > 0 || call->outputs[0]->bytes == 0,
             TW_TENSOR " has nothing to gather", TW_OF(operand));
  return measure_stack(call, call->outputs[0]);
}

/* A slice that sticks out is moved back inside. */
static bool run_gather(tw_call *call) {
  const slices_state *s = call->state;
  const tw_tensor *operand = call->inputs[OPERAND];
  const operand_dim *dims = s->dims;
  tw_walk slice = {0};
  for (int d = 0; d < operand->shape.rank; d++) {
    tw_walk_add(&slice, (size_t)dims[d].size, TW_STRIDES(dims[d].stack_stride, dims[d].stride));
  }
  for (tw_cursor row = tw_walk_rows(&s->vectors); row.left; tw_walk_next(&s->vectors, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      slice.origins[0] = tw_at(&row, 0, i);
      slice.origins[1] = 0;
      for (int d = 0; d < operand->shape.rank; d++) {
        int64_t start = start_of(call, &dims[d], tw_at(&row, 1, i));
        start = TW_CLAMP(start, 0, operand->shape.dims[d] - dims[d].size);
        slice.origins[1] += (ptrdiff_t)start * dims[d].stride;
      }
      tw_walk_copy(&slice, tw_type_size(operand->type), call->outputs[0]->data, operand->data);
    }
  }
  return true;
}

const tw_op tw_op_STABLEHLO_GATHER = {
    .types = "T int32|int64 > T",
    .options = &gather_layout,
    .prepare = prepare_gather,
    .run = run_gather,
};

typedef struct scatter_options {
  tw_integers update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims;
  int64_t index_vector_dim;
  int32_t update_computation_subgraph_index;
} scatter_options;

static const tw_options_layout scatter_layout =
    TW_LAYOUT(scatter_options, TW_FROM_TABLE, TW_SECOND_UNION + 7,
              TW_FIELD(scatter_options, update_window_dims, INT64S, 1, 0),
              TW_FIELD(scatter_options, inserted_window_dims, INT64S, 2, 0),
              TW_FIELD(scatter_options, scatter_dims_to_operand_dims, INT64S, 3, 0),
              TW_FIELD(scatter_options, index_vector_dim, INT64, 4, 0),
              TW_FIELD(scatter_options, update_computation_subgraph_index, SUBGRAPH, 6, 0));

static bool check_scatter(tw_call *call) {
  const scatter_options *o = call->options;
  return tw_check_body(call, o->update_computation_subgraph_index);
}

static bool prepare_scatter(tw_call *call) {
  const scatter_options *o = call->options;
  numbering n = {o->update_window_dims, o->inserted_window_dims, o->scatter_dims_to_operand_dims,
                 o->index_vector_dim};
  if (!match_dims(call, &n) || !measure_stack(call, call->inputs[UPDATES])) return false;
  slices_state *s = call->state;
  s->combiner = tw_combiner_of_body(call, o->update_computation_subgraph_index);
  const tw_tensor *operand = call->inputs[OPERAND];
  size_t terms = tw_tensor_count(call->inputs[INDICES]);
  s->sums_in_doubles = tw_sum_would_drift(s->combiner, operand->type, terms);
  if (s->sums_in_doubles) call->scratch_bytes = tw_tensor_count(operand) * sizeof(tw_number);
  return tw_prepare_same_shape(call);
}

/* The part of a slice that sticks out is left out. */
static void scatter_slice(const tw_call *call, ptrdiff_t part, ptrdiff_t vector) {
  const slices_state *s = call->state;
  const tw_tensor *output = call->outputs[0];
  tw_walk slice = {.origins = {0, part}};
  for (int d = 0; d < output->shape.rank; d++) {
    const operand_dim *dim = &s->dims[d];
    int64_t start = start_of(call, dim, vector), extent = output->shape.dims[d];
    if (start >= extent || start <= -dim->size) return;
    int64_t first = TW_MAX(start, 0), end = TW_MIN(start + dim->size, extent);
    tw_walk_add(&slice, (size_t)(end - first), TW_STRIDES(dim->stride, dim->stack_stride));
    slice.origins[0] += (ptrdiff_t)first * dim->stride;
    slice.origins[1] += (ptrdiff_t)(first - start) * dim->stack_stride;
  }
  const void *updates = call->inputs[UPDATES]->data;
  if (s->sums_in_doubles) {
    tw_walk_add_to_doubles(&slice, output->type, call->scratch, updates, call->interrupt);
  } else {
    tw_walk_combine(&slice, s->combiner, output->type, output->data, updates, call->interrupt);
  }
}

static bool run_scatter(tw_call *call) {
  const slices_state *s = call->state;
  memcpy(call->outputs[0]->data, call->inputs[OPERAND]->data, call->outputs[0]->bytes);
  if (call->inputs[UPDATES]->bytes == 0) return true;
  size_t count = tw_tensor_count(call->outputs[0]);
  if (s->sums_in_doubles) tw_numbers_read(call->outputs[0], 0, count, call->scratch);
  for (tw_cursor row = tw_walk_rows(&s->vectors); row.left; tw_walk_next(&s->vectors, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      scatter_slice(call, tw_at(&row, 0, i), tw_at(&row, 1, i));
    }
  }
  if (s->sums_in_doubles) tw_numbers_write(call->outputs[0], 0, count, call->scratch);
  return true;
}

const tw_op tw_op_STABLEHLO_SCATTER = {
    .types = "T int32|int64 T > T: " TW_COMBINER_TYPES,
    .options = &scatter_layout,
    .check = check_scatter,
    .prepare = prepare_scatter,
    .run = run_scatter,
};
