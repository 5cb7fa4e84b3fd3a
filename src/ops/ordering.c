/* Operators that compare elements with each other: ARG_MAX, ARG_MIN, TOPK_V2 and UNIQUE. */
#include <math.h>

#include "ops/accumulate.h"

enum { LARGEST_FIRST, SMALLEST_FIRST };
#define NAN_KEY INT64_MIN

/* Reads elements as integers that are larger the earlier the element ranks. NaN always ranks last,
 * and the two zeros rank alike. */
static void read_keys(const tw_call *call, size_t first, size_t count, tw_number *keys) {
  int64_t flip = call->variant == SMALLEST_FIRST ? -1 : 0;
  tw_numbers_read(call->inputs[0], first, count, keys);
  bool real = tw_holds_reals(call->inputs[0]);
  for (size_t i = 0; i < count; i++) {
    int64_t bits = keys[i].integer, key = real && bits < 0 ? INT64_MIN - bits : bits;
    keys[i].integer = real && isnan(keys[i].real) ? NAN_KEY : key ^ flip;
  }
}

/* An option that is absent, and so reads as float32, leaves the choice to the tensor. */
static bool require_index_type(tw_call *call, const tw_tensor *indices, int32_t type) {
  TW_REQUIRE(call, type == TWITE_FLOAT32 || type == (int32_t)indices->type,
             TW_TENSOR " must have the index type that the options name", TW_OF(indices));
  return true;
}

typedef struct arg_options {
  int32_t output_type;
} arg_options;

static const tw_options_layout arg_max_layout =
    TW_LAYOUT(arg_options, TW_FROM_TABLE, 40, TW_FIELD(arg_options, output_type, ENUM, 0, 0));
static const tw_options_layout arg_min_layout =
    TW_LAYOUT(arg_options, TW_FROM_TABLE, 57, TW_FIELD(arg_options, output_type, ENUM, 0, 0));

/* The extent of the axis, and the number of elements before and after it. */
typedef struct arg_search {
  size_t outer, extent, inner;
} arg_search;

static bool check_arg(tw_call *call) {
  const arg_options *options = call->options;
  return require_index_type(call, call->outputs[0], options->output_type);
}

static bool prepare_arg(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  const tw_shape *from = &input->shape;
  arg_search *search = TW_NEW_STATE(call, arg_search);
  int axis;
  if (!search || !tw_require_count(call, call->inputs[1], 1) ||
      !tw_resolve_axis(call, tw_tensor_integer(call->inputs[1], 0), from->rank, &axis)) {
    return false;
  }
  TW_REQUIRE(call, from->dims[axis] > 0, "dimension %d of " TW_TENSOR " is empty", axis,
             TW_OF(input));
  *search = (arg_search){tw_shape_span(from, 0, axis), (size_t)from->dims[axis],
                         tw_shape_span(from, axis + 1, from->rank)};
  call->scratch_bytes = search->outer ? 2 * search->inner * sizeof(tw_number) : 0;
  tw_shape shape = {0};
  for (int d = 0; d < from->rank; d++) {
    if (d != axis) shape.dims[shape.rank++] = from->dims[d];
  }
  return tw_set_output(call, 0, &shape);
}

static bool run_arg(tw_call *call) {
  const arg_search *search = call->state;
  size_t inner = search->inner, slab = search->extent * inner;
  tw_number *best = call->scratch, *winners = best + inner, keys[TW_NUMBER_BATCH];
  for (size_t outer = 0; outer < search->outer; outer++) {
    size_t lane = 0;
    int64_t index = 0;
    for (size_t done = 0; done < slab; done += TW_NUMBER_BATCH) {
      size_t batch = TW_MIN(slab - done, TW_NUMBER_BATCH);
      read_keys(call, outer * slab + done, batch, keys);
      for (size_t i = 0; i < batch; i++) {
        if (index == 0 || keys[i].integer > best[lane].integer) {
          best[lane] = keys[i];
          winners[lane].integer = index;
        }
        if (++lane < inner) continue;
        lane = 0;
        index++;
      }
    }
    tw_numbers_write(call->outputs[0], outer * inner, inner, winners);
  }
  return true;
}

#define ARG_SEARCH(order, layout) \
  { \
    .types = "float32|int8|uint8|int16|int32|int64|bool int32|int64 > int32|int64", \
    .options = &(layout), .shape_inputs = 1 << 1, .variant = (order), .check = check_arg, \
    .prepare = prepare_arg, .run = run_arg, \
  }

const tw_op tw_op_ARG_MAX = ARG_SEARCH(LARGEST_FIRST, arg_max_layout);
const tw_op tw_op_ARG_MIN = ARG_SEARCH(SMALLEST_FIRST, arg_min_layout);

static bool ranks_before(const tw_number *keys, int64_t a, int64_t b) {
  return keys[a].integer != keys[b].integer ? keys[a].integer > keys[b].integer : a < b;
}

/* Puts `index` into the hole at `at`, in a heap of indices whose root ranks last. */
static void sift_down(const tw_number *keys, tw_number *heap, size_t size, size_t at,
                      int64_t index) {
  for (size_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
    child += child + 1 < size && ranks_before(keys, heap[child].integer, heap[child + 1].integer);
    if (!ranks_before(keys, index, heap[child].integer)) break;
    heap[at] = heap[child];
  }
  heap[at].integer = index;
}

/* The indices of the first `k` of `count` keys, in order of rank and then of index. */
static void rank_indices(const tw_number *keys, size_t count, size_t k, tw_number *indices) {
  for (size_t i = k; i-- > 0;) sift_down(keys, indices, k, i, (int64_t)i);
  for (int64_t i = (int64_t)k; i < (int64_t)count; i++) {
    if (ranks_before(keys, i, indices[0].integer)) sift_down(keys, indices, k, 0, i);
  }
  for (size_t size = k; size-- > 1;) {
    int64_t displaced = indices[size].integer;
    indices[size] = indices[0];
    sift_down(keys, indices, size, 0, displaced);
  }
}

/* Copies the elements at `first + indices[i]` of the input to `to + i` of output 0. */
static void copy_chosen(tw_call *call, size_t first, const tw_number *indices, size_t count,
                        size_t to) {
  size_t size = tw_type_size(call->inputs[0]->type);
  for (size_t i = 0; i < count; i++) {
    memcpy((char *)call->outputs[0]->data + (to + i) * size,
           (const char *)call->inputs[0]->data + (first + (size_t)indices[i].integer) * size, size);
  }
}

static bool prepare_top_k(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *indices = call->outputs[1];
  if (!tw_require_rank(call, input, 1, TWITE_MAX_RANK) ||
      !tw_require_count(call, call->inputs[1], 1)) {
    return false;
  }
  tw_shape shape = input->shape;
  int64_t depth = shape.dims[shape.rank - 1], k = tw_tensor_integer(call->inputs[1], 0);
  TW_REQUIRE(call, k <= depth, "k is %lld, more than the rows of " TW_TENSOR " hold", (long long)k,
             TW_OF(input));
  k = TW_MAX(k, 0);
  shape.dims[shape.rank - 1] = (int32_t)k;
  if (tw_shape_count(&shape) > 0) {
    TW_REQUIRE(call, indices->type != TWITE_INT16 || depth - 1 <= INT16_MAX,
               "the rows of " TW_TENSOR " are too long for int16 indices", TW_OF(input));
    call->scratch_bytes = tw_size_multiply((size_t)(depth + k), sizeof(tw_number));
  }
  return tw_set_output(call, 0, &shape) && tw_set_output(call, 1, &shape);
}

static bool run_top_k(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  int last = from->rank - 1;
  size_t depth = (size_t)from->dims[last], k = (size_t)call->outputs[0]->shape.dims[last];
  tw_number *keys = call->scratch, *indices = keys + depth;
  for (size_t row = 0, rows = tw_shape_span(from, 0, last); row < rows; row++) {
    read_keys(call, row * depth, depth, keys);
    rank_indices(keys, depth, k, indices);
    copy_chosen(call, row * depth, indices, k, row * k);
    tw_numbers_write(call->outputs[1], row * k, k, indices);
  }
  return true;
}

const tw_op tw_op_TOPK_V2 = {
    .types = "T int32|int16 > T int32|int16: float32 int8 uint8 int16 int32 int64",
    .shape_inputs = 1 << 1,
    .variant = LARGEST_FIRST,
    .prepare = prepare_top_k,
    .run = run_top_k,
};

typedef struct unique_options {
  int32_t idx_out_type;
} unique_options;

static const tw_options_layout unique_layout =
    TW_LAYOUT(unique_options, TW_FROM_TABLE, 80,
              TW_FIELD(unique_options, idx_out_type, ENUM, 0, TWITE_INT32));

static bool check_unique(tw_call *call) {
  const unique_options *options = call->options;
  return require_index_type(call, call->outputs[1], options->idx_out_type);
}

static bool prepare_unique(tw_call *call) {
  call->scratch_bytes = 2 * tw_tensor_count(call->inputs[0]) * sizeof(tw_number);
  return tw_require_rank(call, call->inputs[0], 1, 1);
}

/* Sorting takes n log n steps whatever the values, which a hash table would not. */
static bool run_unique(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  size_t count = tw_tensor_count(input), found = 0;
  if (!tw_resize_output(call, 1, &input->shape)) return false;
  if (count == 0) return tw_resize_output(call, 0, &input->shape);
  tw_number *keys = call->scratch, *order = keys + count;
  read_keys(call, 0, count, keys);
  rank_indices(keys, count, count, order);

  /* Each key becomes the index of the first element that equals it. NaN equals nothing. */
  int64_t first = 0, previous = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t index = order[i].integer, key = keys[index].integer;
    if (i == 0 || key != previous || (key == NAN_KEY && tw_holds_reals(input))) first = index;
    previous = key;
    keys[index].integer = first;
  }
  /* And then that element's place in the output. */
  for (size_t i = 0; i < count; i++) {
    if (keys[i].integer == (int64_t)i) {
      order[found] = keys[i];
      keys[i].integer = (int64_t)found++;
    } else {
      keys[i] = keys[keys[i].integer];
    }
  }
  if (!tw_resize_output(call, 0, &(tw_shape){1, {(int32_t)found}})) return false;
  copy_chosen(call, 0, order, found, 0);
  tw_numbers_write(call->outputs[1], 0, count, keys);
  return true;
}

const tw_op tw_op_UNIQUE = {
    .types = "T > T int32|int64: float32 int8 uint8 int16 int32 int64",
    .options = &unique_layout,
    .flags = TW_OP_DATA_SHAPED,
    .variant = LARGEST_FIRST,
    .check = check_unique,
    .prepare = prepare_unique,
    .run = run_unique,
};
