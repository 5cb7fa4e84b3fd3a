/* SLICE and STRIDED_SLICE.
 *
 * Where run-time values decide the place of a slice but not its shape, as in the body of a loop, it
 * is a moving slice: planned once, and placed by each run. */
#include "ops/support/rearrange.h"

/* The indices that are taken from one dimension of the input. */
typedef struct selection {
  int64_t first, step, count;
} selection;

typedef struct slice {
  bool is_placed; /* false while a moving slice is planned, and only known inputs have their data */
  selection selections[TWITE_MAX_RANK];
  tw_shape shape; /* the selections' counts, give or take some extents of 1 */
} slice;

enum { PLAIN, STRIDED };
enum { BEGINS = 1, ENDS, STRIDES, SIZES = ENDS };

static bool find_slice(tw_call *call, slice *result);

static tw_walk walk_of(const tw_call *call, const slice *taken) {
  const tw_shape *from = &call->inputs[0]->shape;
  const selection *selections = taken->selections;
  tw_shape box = {.rank = from->rank};
  for (int d = 0; d < box.rank; d++) box.dims[d] = (int32_t)selections[d].count;
  tw_walk walk = {0};
  for (int d = 0; d < box.rank; d++) {
    tw_walk_add_steps(&walk, box.dims[d], TW_ALONG(&box, d, 0, 1),
                      TW_ALONG(from, d, selections[d].first, selections[d].step));
  }
  return walk;
}

static bool prepare_fixed(tw_call *call) {
  slice taken = {.is_placed = true};
  if (!find_slice(call, &taken)) return false;
  tw_walk walk = walk_of(call, &taken);
  return tw_begin_rearrangement(call, &taken.shape) && tw_add_copy(call, 0, 0, &walk);
}

static bool prepare_moving(tw_call *call) {
  slice taken = {.is_placed = false};
  return find_slice(call, &taken) && tw_set_output(call, 0, &taken.shape);
}

static bool run_moving(tw_call *call) {
  slice taken = {.is_placed = true};
  if (!find_slice(call, &taken)) return false;
  TW_REQUIRE(call, tw_shape_equal(&taken.shape, &call->outputs[0]->shape),
             "a slice of shape %s does not fit into " TW_TENSOR " where it begins",
             TW_SHAPE_TEXT(&call->outputs[0]->shape), TW_OF(call->inputs[0]));
  tw_walk walk = walk_of(call, &taken);
  tw_copy_walk(&walk, call->outputs[0], call->inputs[0]);
  return true;
}

static bool require_at_least(tw_call *call, const tw_tensor *values, size_t count) {
  return tw_tensor_count(values) >= count || tw_require_count(call, values, count);
}

static bool find_plain_slice(tw_call *call, slice *result) {
  const tw_tensor *input = call->inputs[0], *begins = call->inputs[BEGINS];
  const tw_tensor *sizes = call->inputs[SIZES];
  tw_shape shape = input->shape;
  if (!require_at_least(call, begins, (size_t)shape.rank) ||
      !require_at_least(call, sizes, (size_t)shape.rank)) {
    return false;
  }
  for (int d = 0; d < shape.rank; d++) {
    int64_t first = result->is_placed ? tw_tensor_integer(begins, d) : 0;
    int64_t size = tw_tensor_integer(sizes, d), extent = shape.dims[d];
    TW_REQUIRE(call, first >= 0 && first <= extent && size >= -1 && size <= extent - first,
               "begin %lld and size %lld do not fit dimension %d of " TW_TENSOR, (long long)first,
               (long long)size, d, TW_OF(input));
    shape.dims[d] = (int32_t)(size == -1 ? extent - first : size);
    result->selections[d] = (selection){first, 1, shape.dims[d]};
  }
  result->shape = shape;
  return true;
}

static const tw_op *specialize_slice(const tw_subgraph *subgraph, const tw_node *node) {
  static const tw_op moving = {.variant = PLAIN, .prepare = prepare_moving, .run = run_moving};
  const tw_tensor *sizes = tw_node_input(subgraph, node, SIZES);
  if (tw_tensor_is_known(tw_node_input(subgraph, node, BEGINS)) || sizes->origin != TW_CONSTANT ||
      tw_tensor_count(sizes) > TWITE_MAX_RANK) {
    return NULL;
  }
  for (size_t d = 0; d < tw_tensor_count(sizes); d++) {
    if (tw_tensor_integer(sizes, d) < 0) return NULL;
  }
  return &moving;
}

const tw_op tw_op_SLICE = {
    .types = TW_EVERY_TYPE("T int32|int64 int32|int64 > T"),
    .shape_inputs = 1 << BEGINS | 1 << SIZES,
    .variant = PLAIN,
    .prepare = prepare_fixed,
    .run = tw_run_rearrangement,
    .specialize = specialize_slice,
};

/* Bit i of a mask is about entry i of the begins, ends and strides. With `offset`, an end is a
 * distance from its begin. */
typedef struct strided_options {
  int32_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
  bool offset;
} strided_options;

static const tw_options_layout strided_layout = TW_LAYOUT(
    strided_options, TW_FROM_TABLE, 32, TW_FIELD(strided_options, begin_mask, INT32, 0, 0),
    TW_FIELD(strided_options, end_mask, INT32, 1, 0),
    TW_FIELD(strided_options, ellipsis_mask, INT32, 2, 0),
    TW_FIELD(strided_options, new_axis_mask, INT32, 3, 0),
    TW_FIELD(strided_options, shrink_axis_mask, INT32, 4, 0),
    TW_FIELD(strided_options, offset, BOOL, 5, 0));

enum { MAX_ENTRIES = 31 };

static bool has_bit(int32_t mask, int i) { return (uint32_t)mask >> i & 1; }

/* Beyond this, all values act alike on any extent, and sums of them cannot overflow. */
static int64_t read_entry(const tw_tensor *values, int i) {
  const int64_t limit = (int64_t)1 << 32;
  int64_t value = tw_tensor_integer(values, i);
  return TW_CLAMP(value, -limit, limit);
}

/* Applies entry i to dimension d, as Python does. */
static bool select_by_entry(tw_call *call, int i, int d, slice *taken) {
  const strided_options *options = call->options;
  const tw_tensor *ends = call->inputs[ENDS], *strides = call->inputs[STRIDES];
  selection *result = &taken->selections[d];
  int64_t extent = call->inputs[0]->shape.dims[d], step = read_entry(strides, i);
  TW_REQUIRE(call, step != 0, TW_TENSOR " holds a stride of 0", TW_OF(strides));
  /* A slice that has no place yet begins where it has the most room. */
  int64_t begin = taken->is_placed ? read_entry(call->inputs[BEGINS], i) : step > 0 ? 0 : -1;
  int64_t end = taken->is_placed || tw_tensor_is_known(ends) ? read_entry(ends, i) : 0;
  int64_t lowest = step > 0 ? 0 : -1, highest = extent + lowest;

  int64_t first = begin < 0 ? begin + extent : begin;
  first = TW_CLAMP(first, lowest, highest);
  if (has_bit(options->begin_mask, i)) first = step > 0 ? lowest : highest;
  if (has_bit(options->shrink_axis_mask, i)) {
    TW_REQUIRE(call, first >= 0 && first < extent,
               "index %lld is outside dimension %d of " TW_TENSOR, (long long)begin, d,
               TW_OF(call->inputs[0]));
    *result = (selection){first, 1, 1};
    return true;
  }

  end += options->offset ? first : end < 0 ? extent : 0;
  end = TW_CLAMP(end, lowest, highest);
  if (has_bit(options->end_mask, i)) end = step > 0 ? highest : lowest;
  int64_t count = (end - first + step + (step > 0 ? -1 : 1)) / step;
  *result = (selection){first, step, TW_MAX(count, 0)};
  return true;
}

/* Takes dimensions whole, from `*d` up to `end`. */
static bool select_whole(tw_call *call, int *d, int end, slice *taken) {
  for (; *d < end; ++*d) {
    taken->selections[*d] = (selection){0, 1, call->inputs[0]->shape.dims[*d]};
    if (!tw_append_dim(call, &taken->shape, taken->selections[*d].count)) return false;
  }
  return true;
}

static bool find_strided_slice(tw_call *call, slice *result) {
  const strided_options *options = call->options;
  size_t count = tw_tensor_count(call->inputs[BEGINS]);
  TW_REQUIRE(call, count <= MAX_ENTRIES, TW_TENSOR " has more than %d entries",
             TW_OF(call->inputs[BEGINS]), MAX_ENTRIES);
  if (!require_at_least(call, call->inputs[ENDS], count) ||
      !require_at_least(call, call->inputs[STRIDES], count)) {
    return false;
  }
  uint32_t entries = (1u << count) - 1, ellipses = (uint32_t)options->ellipsis_mask & entries;
  TW_REQUIRE(call, (ellipses & (ellipses - 1)) == 0, "it has more than one ellipsis");
  uint32_t indexing = entries & ~ellipses & ~(uint32_t)options->new_axis_mask;

  int rank = call->inputs[0]->shape.rank, d = 0;
  for (int i = 0; i < (int)count; i++) {
    if (has_bit(options->ellipsis_mask, i)) {
      if (!select_whole(call, &d, rank - __builtin_popcount(indexing >> i), result)) return false;
    } else if (has_bit(options->new_axis_mask, i)) {
      if (!tw_append_dim(call, &result->shape, 1)) return false;
    } else if (d < rank) { /* LiteRT lets entries beyond the rank pass. */
      if (!select_by_entry(call, i, d++, result)) return false;
      if (has_bit(options->shrink_axis_mask, i)) continue;
      if (!tw_append_dim(call, &result->shape, result->selections[d - 1].count)) return false;
    }
  }
  return select_whole(call, &d, rank, result);
}

static bool find_slice(tw_call *call, slice *result) {
  return (call->variant == STRIDED ? find_strided_slice : find_plain_slice)(call, result);
}

static const tw_op *specialize_strided_slice(const tw_subgraph *subgraph, const tw_node *node) {
  static const tw_op moving = {
      .options = &strided_layout, .variant = STRIDED, .prepare = prepare_moving, .run = run_moving};
  const strided_options *options = node->options;
  const tw_tensor *strides = tw_node_input(subgraph, node, STRIDES);
  if (tw_tensor_is_known(tw_node_input(subgraph, node, BEGINS)) || strides->origin != TW_CONSTANT) {
    return NULL;
  }
  /* The entries that take equally many indices wherever they begin. */
  int32_t steady = options->shrink_axis_mask | options->new_axis_mask | options->ellipsis_mask |
                   (options->begin_mask & options->end_mask);
  if (options->offset && tw_tensor_is_known(tw_node_input(subgraph, node, ENDS))) {
    steady |= ~options->end_mask;
  }
  size_t count = tw_tensor_count(strides);
  return count <= MAX_ENTRIES && (~(uint32_t)steady & ((1u << count) - 1)) == 0 ? &moving : NULL;
}

const tw_op tw_op_STRIDED_SLICE = {
    .types = TW_EVERY_TYPE("T int32|int64 int32|int64 int32|int64 > T"),
    .options = &strided_layout,
    .shape_inputs = 1 << BEGINS | 1 << ENDS | 1 << STRIDES,
    .variant = STRIDED,
    .prepare = prepare_fixed,
    .run = tw_run_rearrangement,
    .specialize = specialize_strided_slice,
};
