/* SLICE and STRIDED_SLICE. */
#include "ops/rearrange.h"

/* The indices that are taken from one dimension of the input. */
typedef struct selection {
  int64_t first, step, count;
} selection;

/* `shape` has the selections' counts as its extents, give or take some of 1. */
static bool select_elements(tw_call *call, const selection *selections, const tw_shape *shape) {
  const tw_shape *from = &call->inputs[0]->shape;
  tw_shape box = {.rank = from->rank};
  for (int d = 0; d < box.rank; d++) box.dims[d] = (int32_t)selections[d].count;
  tw_walk walk = {0};
  for (int d = 0; d < box.rank; d++) {
    tw_walk_add_steps(&walk, box.dims[d], TW_ALONG(&box, d, 0, 1),
                      TW_ALONG(from, d, selections[d].first, selections[d].step));
  }
  return tw_begin_rearrangement(call, shape) && tw_add_copy(call, 0, 0, &walk);
}

static bool require_at_least(tw_call *call, const tw_tensor *values, size_t count) {
  return tw_tensor_count(values) >= count || tw_require_count(call, values, count);
}

static bool prepare_slice(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *begins = call->inputs[1], *sizes = call->inputs[2];
  tw_shape shape = input->shape;
  if (!require_at_least(call, begins, (size_t)shape.rank) ||
      !require_at_least(call, sizes, (size_t)shape.rank)) {
    return false;
  }
  selection selections[TWITE_MAX_RANK] = {{0}};
  for (int d = 0; d < shape.rank; d++) {
    int64_t first = tw_tensor_integer(begins, d), size = tw_tensor_integer(sizes, d);
    int64_t extent = shape.dims[d];
    TW_REQUIRE(call, first >= 0 && first <= extent && size >= -1 && size <= extent - first,
               "begin %lld and size %lld do not fit dimension %d of " TW_TENSOR, (long long)first,
               (long long)size, d, TW_OF(input));
    shape.dims[d] = (int32_t)(size == -1 ? extent - first : size);
    selections[d] = (selection){first, 1, shape.dims[d]};
  }
  return select_elements(call, selections, &shape);
}

const tw_op tw_op_SLICE = {
    .types = TW_EVERY_TYPE("T int32|int64 int32|int64 > T"),
    .shape_inputs = 1 << 1 | 1 << 2,
    .prepare = prepare_slice,
    .run = tw_run_rearrangement,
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
static bool select_by_entry(tw_call *call, int i, int d, selection *result) {
  const strided_options *options = call->options;
  int64_t extent = call->inputs[0]->shape.dims[d], begin = read_entry(call->inputs[1], i);
  int64_t end = read_entry(call->inputs[2], i), step = read_entry(call->inputs[3], i);
  TW_REQUIRE(call, step != 0, TW_TENSOR " holds a stride of 0", TW_OF(call->inputs[3]));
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
static bool select_whole(tw_call *call, int *d, int end, selection *selections, tw_shape *shape) {
  for (; *d < end; ++*d) {
    selections[*d] = (selection){0, 1, call->inputs[0]->shape.dims[*d]};
    if (!tw_append_dim(call, shape, selections[*d].count)) return false;
  }
  return true;
}

static bool prepare_strided_slice(tw_call *call) {
  const strided_options *options = call->options;
  size_t count = tw_tensor_count(call->inputs[1]);
  TW_REQUIRE(call, count <= MAX_ENTRIES, TW_TENSOR " has more than %d entries",
             TW_OF(call->inputs[1]), MAX_ENTRIES);
  if (!require_at_least(call, call->inputs[2], count) ||
      !require_at_least(call, call->inputs[3], count)) {
    return false;
  }
  uint32_t entries = (1u << count) - 1, ellipses = (uint32_t)options->ellipsis_mask & entries;
  TW_REQUIRE(call, (ellipses & (ellipses - 1)) == 0, "it has more than one ellipsis");
  uint32_t indexing = entries & ~ellipses & ~(uint32_t)options->new_axis_mask;

  selection selections[TWITE_MAX_RANK] = {{0}};
  tw_shape shape = {0};
  int rank = call->inputs[0]->shape.rank, d = 0;
  for (int i = 0; i < (int)count; i++) {
    if (has_bit(options->ellipsis_mask, i)) {
      int end = rank - __builtin_popcount(indexing >> i);
      if (!select_whole(call, &d, end, selections, &shape)) return false;
    } else if (has_bit(options->new_axis_mask, i)) {
      if (!tw_append_dim(call, &shape, 1)) return false;
    } else if (d < rank) { /* LiteRT lets entries beyond the rank pass. */
      selection *taken = &selections[d];
      if (!select_by_entry(call, i, d++, taken)) return false;
      if (has_bit(options->shrink_axis_mask, i)) continue;
      if (!tw_append_dim(call, &shape, taken->count)) return false;
    }
  }
  return select_whole(call, &d, rank, selections, &shape) &&
         select_elements(call, selections, &shape);
}

const tw_op tw_op_STRIDED_SLICE = {
    .types = TW_EVERY_TYPE("T int32|int64 int32|int64 int32|int64 > T"),
    .options = &strided_layout,
    .shape_inputs = 1 << 1 | 1 << 2 | 1 << 3,
    .prepare = prepare_strided_slice,
    .run = tw_run_rearrangement,
};
