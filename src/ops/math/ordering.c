/* Operators that compare elements with each other: ARG_MAX, ARG_MIN, TOPK_V2 and UNIQUE. */
#include <math.h>

#include "ops/support/accumulate.h"

enum { LARGEST_FIRST, SMALLEST_FIRST };
#define NAN_KEY INT64_MIN
#define INFINITY_BITS 0x7f800000

/* Reads elements as integers that are larger the earlier the element ranks. NaN always ranks last,
 * and the two zeros rank alike. */
static void read_keys(const tw_call *call, size_t first, size_t count, tw_number *keys) {
  int64_t flip = call->variant == SMALLEST_FIRST ? -1 : 0;
  const tw_tensor *input = call->inputs[0];
  if (input->type != TWITE_FLOAT32) {
    tw_numbers_read(input, first, count, keys);
    for (size_t i = 0; input->type == TWITE_FLOAT64 && i < count; i++) {
      int64_t magnitude = keys[i].integer & INT64_MAX, sign = keys[i].integer >> 63;
      keys[i].integer = isnan(keys[i].real) ? NAN_KEY ^ flip : (magnitude ^ sign) - sign;
    }
    for (size_t i = 0; flip && i < count; i++) keys[i].integer ^= flip;
    return;
  }
  const float *values = (const float *)input->data + first;
  for (size_t i = 0; i < count; i++) {
    int64_t bits = (int32_t)tw_float_bits(values[i]), magnitude = bits & INT32_MAX;
    int64_t sign = (bits >> 63) ^ flip;
    keys[i].integer = magnitude > INFINITY_BITS ? NAN_KEY : (magnitude ^ sign) - sign;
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

/* The rows lie end to end, so batches of keys and of results run across them. */
static void search_rows(tw_call *call, size_t rows, size_t extent) {
  tw_number keys[TW_NUMBER_BATCH], winners[TW_NUMBER_BATCH];
  size_t index = 0, row = 0;
  int64_t best = INT64_MIN, winner = 0;
  for (size_t done = 0, total = rows * extent; done < total; done += TW_NUMBER_BATCH) {
    size_t batch = TW_MIN(total - done, TW_NUMBER_BATCH), ended = 0;
    read_keys(call, done, batch, keys);
    for (size_t i = 0; i < batch; i++) {
      winner ^= (winner ^ (int64_t)index) & -(int64_t)(keys[i].integer > best);
      best = TW_MAX(keys[i].integer, best);
      if (++index < extent) continue;
      winners[ended++].integer = winner;
      index = 0, best = INT64_MIN, winner = 0;
    }
    tw_numbers_write(call->outputs[0], row, ended, winners);
    row += ended;
  }
}

static bool run_arg(tw_call *call) {
  const arg_search *search = call->state;
  if (search->inner == 1) return search_rows(call, search->outer, search->extent), true;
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
    .wider_types = "float64 int32|int64 > int32|int64", .options = &(layout), \
    .shape_inputs = 1 << 1, .variant = (order), .check = check_arg, .prepare = prepare_arg, \
    .run = run_arg, \
  }

const tw_op tw_op_ARG_MAX = ARG_SEARCH(LARGEST_FIRST, arg_max_layout);
const tw_op tw_op_ARG_MIN = ARG_SEARCH(SMALLEST_FIRST, arg_min_layout);

typedef struct entry {
  int64_t key, index;
} entry;

/* Chooses by arithmetic, since a branch would be mispredicted half of the time. */
static void merge(const entry *a, const entry *middle, const entry *end, entry *to) {
  const entry *b = middle;
  while (a < middle && b < end) {
    bool overtakes = b->key > a->key;
    *to++ = a[(b - a) & -(ptrdiff_t)overtakes];
    a += !overtakes, b += overtakes;
  }
  while (a < middle) *to++ = *a++;
  while (b < end) *to++ = *b++;
}

/* Largest key first; equal keys keep their order. The entries are followed by room for as many
 * again, and the result is in either half. */
static const entry *sort(entry *entries, size_t count) {
  entry *from = entries, *to = entries + count;
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t i = 0; i < count; i += 2 * run) {
      merge(from + i, from + TW_MIN(i + run, count), from + TW_MIN(i + 2 * run, count), to + i);
    }
    entry *merged = to;
    to = from, from = merged;
  }
  return from;
}

/* A bar that at least `k` keys reach, and usually not many more. It is found by bisection, among
 * the best keys of twice as many groups. */
static int64_t bar_for(const tw_number *keys, size_t count, size_t k, int64_t *bests) {
  size_t groups = 2 * k;
  if (count / 2 < groups) return INT64_MIN;
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (size_t g = 0; g < groups; g++) {
    int64_t best = INT64_MIN;
    for (size_t i = g; i < count; i += groups) best = TW_MAX(keys[i].integer, best);
    bests[g] = best;
    low = TW_MIN(best, low), high = TW_MAX(best, high);
  }
  for (size_t reach_low = groups; low < high && reach_low > k + k / 8;) {
    int64_t middle = high - (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
    size_t reach = 0;
    for (size_t g = 0; g < groups; g++) reach += bests[g] >= middle;
    if (reach >= k) {
      low = middle, reach_low = reach;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

/* The indices of the first `k` of `count` keys, in order of rank and then of index. */
static void rank_indices(const tw_number *keys, size_t count, size_t k, tw_number *indices) {
  entry *entries = (entry *)(indices + k);
  int64_t bar = bar_for(keys, count, k, (int64_t *)entries);
  size_t found = 0, ties = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t key = keys[i].integer;
    if (key >= bar && (key > bar || ties++ < k)) entries[found++] = (entry){key, (int64_t)i};
  }
  const entry *sorted = sort(entries, found);
  for (size_t i = 0; i < k; i++) indices[i].integer = sorted[i].index;
}

/* Up to this many winners are kept in order while a row passes by. */
#define MOST_INSERTED 48

static inline int64_t key_of_float(float value) {
  int64_t bits = (int32_t)tw_float_bits(value), magnitude = bits & INT32_MAX, sign = bits >> 63;
  return magnitude > INFINITY_BITS ? NAN_KEY : (magnitude ^ sign) - sign;
}

/* Takes the place of entry `at`, and moves up past those that it beats. */
static inline void insert(entry *entries, size_t at, entry newcomer) {
  for (; at > 0 && entries[at - 1].key < newcomer.key; at--) entries[at] = entries[at - 1];
  entries[at] = newcomer;
}

/* As `rank_indices`, from the elements themselves. Most of them lose at once to the last winner. */
#define DEFINE_INSERTION(name, type, key_of, loses) \
  static void name(const void *row, size_t count, size_t k, tw_number *indices) { \
    const type *x = row; \
    entry entries[MOST_INSERTED]; \
    if (k == 0) return; \
    for (size_t i = 0; i < k; i++) insert(entries, i, (entry){key_of(x[i]), (int64_t)i}); \
    for (size_t i = k; i < count; i++) { \
      type bar = x[entries[k - 1].index]; \
      while (i + 2 < count && x[i] loses bar && x[i + 1] loses bar) i += 2; \
      if (key_of(x[i]) > entries[k - 1].key) \
        insert(entries, k - 1, (entry){key_of(x[i]), (int64_t)i}); \
    } \
    for (size_t i = 0; i < k; i++) indices[i].integer = entries[i].index; \
  }
DEFINE_INSERTION(insert_float32, float, key_of_float, <)
DEFINE_INSERTION(insert_int8, int8_t, (int64_t), <=)
DEFINE_INSERTION(insert_uint8, uint8_t, (int64_t), <=)
DEFINE_INSERTION(insert_int16, int16_t, (int64_t), <=)
DEFINE_INSERTION(insert_int32, int32_t, (int64_t), <=)
DEFINE_INSERTION(insert_int64, int64_t, (int64_t), <=)

typedef void insertion(const void *row, size_t count, size_t k, tw_number *indices);

static insertion *const insertions[TW_TYPE_COUNT] = {
    [TWITE_FLOAT32] = insert_float32, [TWITE_INT8] = insert_int8,   [TWITE_UINT8] = insert_uint8,
    [TWITE_INT16] = insert_int16,     [TWITE_INT32] = insert_int32, [TWITE_INT64] = insert_int64};

/* The keys, the indices, and the room that `rank_indices` needs after them. */
static size_t ranking_bytes(size_t count) {
  return tw_size_multiply(count, 2 * sizeof(tw_number) + 2 * sizeof(entry));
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
    call->scratch_bytes = ranking_bytes((size_t)depth);
  }
  return tw_set_output(call, 0, &shape) && tw_set_output(call, 1, &shape);
}

static bool run_top_k(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  int last = from->rank - 1;
  size_t depth = (size_t)from->dims[last], k = (size_t)call->outputs[0]->shape.dims[last];
  tw_number *keys = call->scratch, *indices = keys + depth;
  const tw_tensor *input = call->inputs[0];
  size_t size = tw_type_size(input->type);
  insertion *insert_row = k <= MOST_INSERTED ? insertions[input->type] : NULL;
  for (size_t row = 0, rows = tw_shape_span(from, 0, last); row < rows; row++) {
    if (insert_row) {
      insert_row((const char *)input->data + row * depth * size, depth, k, indices);
    } else {
      read_keys(call, row * depth, depth, keys);
      rank_indices(keys, depth, k, indices);
    }
    copy_chosen(call, row * depth, indices, k, row * k);
    tw_numbers_write(call->outputs[1], row * k, k, indices);
  }
  return true;
}

const tw_op tw_op_TOPK_V2 = {
    .types = "T int32|int16 > T int32|int16: float32 int8 uint8 int16 int32 int64",
    .wider_types = "T int32|int64 > T int32|int64: float32 float64 int32 int64",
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
  call->scratch_bytes = ranking_bytes(tw_tensor_count(call->inputs[0]));
  return tw_require_rank(call, call->inputs[0], 1, 1);
}

/* Turns each key into the index of the first that equals it, if `room` entries can list them. */
static bool find_firsts_in_table(tw_number *keys, size_t count, tw_number *table, size_t room) {
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (size_t i = 0; i < count; i++) {
    low = TW_MIN(keys[i].integer, low), high = TW_MAX(keys[i].integer, high);
  }
  if ((uint64_t)high - (uint64_t)low >= room || low == NAN_KEY) return false;
  for (size_t i = count; i-- > 0;) table[keys[i].integer - low].integer = (int64_t)i;
  for (size_t i = 0; i < count; i++) keys[i] = table[keys[i].integer - low];
  return true;
}

/* The same for any keys. Sorting takes n log n steps whatever the values, which a hash table would
 * not. NaN equals nothing. */
static void find_firsts(tw_number *keys, size_t count, tw_number *order, bool are_reals) {
  rank_indices(keys, count, count, order);
  int64_t first = 0, previous = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t index = order[i].integer, key = keys[index].integer;
    if (i == 0 || key != previous || (key == NAN_KEY && are_reals)) first = index;
    previous = key;
    keys[index].integer = first;
  }
}

static bool run_unique(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  size_t count = tw_tensor_count(input), found = 0;
  if (!tw_resize_output(call, 1, &input->shape)) return false;
  if (count == 0) return tw_resize_output(call, 0, &input->shape);
  tw_number *keys = call->scratch, *order = keys + count;
  read_keys(call, 0, count, keys);
  if (!find_firsts_in_table(keys, count, order, ranking_bytes(count) / sizeof *order - count)) {
    find_firsts(keys, count, order, tw_holds_reals(input));
  }
  /* Each index then becomes that element's place in the output. */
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
    .wider_types = "float64 > float64 int32|int64",
    .options = &unique_layout,
    .flags = TW_OP_DATA_SHAPED,
    .variant = LARGEST_FIRST,
    .check = check_unique,
    .prepare = prepare_unique,
    .run = run_unique,
};
