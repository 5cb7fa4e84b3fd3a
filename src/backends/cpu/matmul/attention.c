/* With many queries, everything is transposed so that vectors run across the queries of a tile:
 *
 *   gather the queries as Q[depth, queries]
 *   for each block of keys that the mask does not rule out
 *     S[keys, queries]  = K[keys, depth] x Q
 *     S                 = the expression of S, and then its weights in an online softmax
 *     O[width, queries] = O * carry + V'[width, keys] x S
 *   scatter O / totals
 *
 * The elements of K and V are broadcast one by one, so they are read where they lie, in any layout,
 * and S is already the panel that the second GEMM wants. Where 16-bit products are allowed, a first
 * pass rounds the blocks of K and V that any query sees, and Q and S are rounded in place.
 *
 * With few queries, as in decoding, time goes to reading K and V. Vectors then run along whichever
 * of their dimensions is consecutive, and each query has a whole row of scores. */
#include "backends/cpu/matmul/attention.h"

#include <math.h>

#define ALL_FLAGS (TW_SOME_KEY_IS_SEEN | TW_SOME_SCORE_CHANGES)
/* A weight is exactly 0 once its score is this far below the peak, in natural logarithms. */
#define VANISHING 88.0f

typedef struct tile {
  const tw_attention *a;
  size_t group, first, count; /* of its queries */
  size_t columns;             /* their count, in whole vectors */
  float *queries, *scores, *sums, *statistics;
  float *block;        /* room for a block of keys or values */
  char *narrow_blocks; /* the shared scratch, or NULL if the GEMMs are in floats */
  uint8_t *flags;      /* by granule, for any of its queries */
  char *inputs;
} tile;

/* Consecutive keys that the mask treats alike. */
typedef struct run_of_keys {
  size_t first, count;
  bool is_masked;
} run_of_keys;

static ptrdiff_t position_of(const tw_query_rows *rows, size_t group, size_t query) {
  return tw_view_position(&rows->groups, rows->groups.rank, group) +
         tw_view_position(&rows->queries, rows->queries.rank, query);
}

/* The rows of the tile's queries from number `at` on that are evenly spaced, and how many they are.
 */
static size_t find_rows(const tile *t, const tw_query_rows *rows, size_t at, tw_tile *found) {
  const tw_view *queries = &rows->queries;
  ptrdiff_t size = (ptrdiff_t)tw_type_size(rows->tensor->type);
  size_t query = t->first + at, extent = queries->extents[queries->rank - 1];
  *found = (tw_tile){(char *)rows->tensor->data + position_of(rows, t->group, query) * size,
                     queries->strides[queries->rank - 1] * size, .stride = rows->stride * size};
  return TW_MIN(t->count - at, extent - query % extent);
}

/* Copies elements [first, first + length) of each query's row to `own`, or with `scatters` from it.
 */
static void exchange(const tile *t, const tw_query_rows *rows, size_t first, size_t length,
                     tw_tile own, bool scatters) {
  size_t size = tw_type_size(rows->tensor->type);
  for (size_t at = 0, count; at < t->count; at += count) {
    tw_tile theirs;
    count = find_rows(t, rows, at, &theirs);
    theirs.data += (ptrdiff_t)first * theirs.stride;
    tw_tile from = scatters ? own : theirs, to = scatters ? theirs : own;
    tw_move_tile(t->a->kernels, size, count, length, &from, &to);
    own.data += (ptrdiff_t)count * own.row_stride;
  }
}

static void multiply(const tw_attention *a, tw_map map) {
  static const tw_map_constants unclamped = {.low = -INFINITY, .high = INFINITY};
  map.a = map.output, map.a_stride = map.output_stride;
  a->kernels->maps[TW_MAP_MULTIPLY](&map, &unclamped);
}

static void scale_queries(const tile *t, size_t elements) {
  if (t->a->query_scale == 1) return;
  multiply(t->a, (tw_map){1, elements, t->queries, .b = &t->a->query_scale, .b_is_scalar = true});
}

/* ---- The mask ---- */

static void survey_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_attention *a = job->state;
  const tw_attention_mask *mask = &a->mask;
  const tw_attention_loops *loops = &a->kernels->attention;
  const void *data = a->inputs[mask->input].tensor->data;
  size_t rows = mask->rows;
  size_t end = tw_share_start(rows, mask->survey_tasks, task + 1);
  for (size_t row = tw_share_start(rows, mask->survey_tasks, task); row < end; row++) {
    ptrdiff_t at = tw_view_position(&mask->distinct_rows, mask->distinct_rows.rank, row);
    uint8_t *flags = (uint8_t *)job->workspace->shared_scratch + row * mask->granules;
    if (mask->is_additive) {
      loops->survey_floats((const float *)data + at, a->key_count, 2 * mask->ceiling, flags);
    } else {
      loops->survey_conditions((const uint8_t *)data + at, a->key_count, mask->seen, flags);
    }
  }
  (void)thread;
}

/* Returns whether any key is ruled out. */
static bool gather_flags(const tile *t, const uint8_t *all_flags) {
  const tw_attention_mask *mask = &t->a->mask;
  size_t granules = mask->granules;
  memset(t->flags, mask->input < 0 ? ALL_FLAGS : 0, granules);
  if (mask->input < 0) return false;
  ptrdiff_t latest = 0;
  for (size_t query = t->first; query < t->first + t->count; query++) {
    ptrdiff_t at = position_of(&mask->flags, t->group, query);
    if (query > t->first && at == latest) continue;
    for (size_t i = 0; i < granules; i++) t->flags[i] |= (all_flags + at)[i];
    latest = at;
  }
  bool skips = false;
  for (size_t i = 0; i < granules; i++) skips |= !(t->flags[i] & TW_SOME_KEY_IS_SEEN);
  return skips;
}

/* Moves on to the next run, which may have to lie within one block. False after the last. */
static bool next_run(const tile *t, bool within_block, run_of_keys *run) {
  size_t granules = t->a->mask.granules;
  size_t first = tw_divide_up(run->first + run->count, TW_MASK_GRANULE);
  while (first < granules && !(t->flags[first] & TW_SOME_KEY_IS_SEEN)) first++;
  if (first >= granules) return false;
  size_t end = first + 1;
  while (end < granules && t->flags[end] == t->flags[first] &&
         !(within_block && end * TW_MASK_GRANULE % TW_ATTENTION_KEY_BLOCK == 0)) {
    end++;
  }
  run->first = first * TW_MASK_GRANULE;
  run->count = TW_MIN(end * TW_MASK_GRANULE, t->a->key_count) - run->first;
  run->is_masked = t->flags[first] & TW_SOME_SCORE_CHANGES;
  return true;
}

static tw_key_block block_of(const tile *t, const tw_key_rows *rows, run_of_keys run) {
  return tw_read_key_block(t->a->kernels, rows, t->group, run.first, run.count, t->block);
}

/* Whether the keys that were ruled out would have had weights of exactly 0 beside this score. */
static bool outweighs_hidden_keys(const tw_attention *a, float score) {
  return (score - a->mask.ceiling) * a->beta > VANISHING;
}

/* ---- Many queries ---- */

static void apply_expression(const tile *t, run_of_keys run) {
  const tw_attention *a = t->a;
  const tw_program *program = run.is_masked ? &a->masked : &a->unmasked;
  if (program->length == 0) return;
  tw_tile tiles[TW_REGISTERS];
  tiles[TW_RESULT_REGISTER] = (tw_tile){(char *)t->scores, (ptrdiff_t)(t->columns * sizeof(float)),
                                        .stride = sizeof(float)};
  for (int i = 0; i < a->input_count; i++) {
    const tw_query_rows *input = &a->inputs[i];
    tw_tile *own = &tiles[TW_FIRST_INPUT_REGISTER + i], first;
    find_rows(t, input, 0, &first);
    *own = (tw_tile){first.data + (ptrdiff_t)run.first * first.stride, first.stride, .stride = 0};
    if (tw_view_is_scalar(&input->queries) || (i == a->mask.input && !run.is_masked)) continue;
    ptrdiff_t size = (ptrdiff_t)tw_type_size(input->tensor->type);
    *own = (tw_tile){t->inputs + (size_t)i * TW_ATTENTION_KEY_BLOCK * t->columns * sizeof(int64_t),
                     (ptrdiff_t)t->columns * size, .stride = size};
    exchange(t, input, run.first, run.count, (tw_tile){own->data, size, .stride = own->row_stride},
             false);
  }
  tw_run_program(program, tiles, 1 + a->input_count, run.count, t->count);
}

/* The rows of `statistics`. */
enum { PEAKS, TOTALS, CARRY, QUERY_SCALES, WEIGHT_SCALES };
static float *statistic(const tile *t, size_t row) { return t->statistics + row * t->columns; }

static tw_online_softmax softmax_of(const tile *t, run_of_keys run) {
  return (tw_online_softmax){
      run.count,           t->columns,           t->scores,           t->a->beta,
      statistic(t, PEAKS), statistic(t, TOTALS), statistic(t, CARRY), statistic(t, WEIGHT_SCALES)};
}

static void attend_in_floats(const tile *t, run_of_keys run, bool is_first) {
  const tw_attention *a = t->a;
  const tw_attention_loops *loops = &a->kernels->attention;
  size_t columns = t->columns;
  tw_key_block keys = block_of(t, &a->keys, run);
  loops->outer_products(&(tw_strided_gemm){
      run.count, columns, a->keys.length, keys.data, keys.key_stride, keys.stride, t->queries,
      (ptrdiff_t)columns, t->scores, columns, .accumulates = false});
  apply_expression(t, run);
  tw_online_softmax softmax = softmax_of(t, run);
  loops->weigh(&softmax);
  tw_key_block values = block_of(t, &a->values, run);
  loops->outer_products(&(tw_strided_gemm){
      a->values.length, columns, run.count, values.data, values.stride, values.key_stride,
      t->scores, (ptrdiff_t)columns, t->sums, columns, !is_first, .carry = softmax.carry});
}

static void attend_in_pairs(const tile *t, run_of_keys run, bool is_first) {
  const tw_attention *a = t->a;
  const tw_attention_loops *loops = &a->kernels->attention;
  size_t columns = t->columns, width = a->values.length, at = run.first % TW_ATTENTION_KEY_BLOCK;
  tw_narrow_block block =
      tw_narrow_block_at(a, t->narrow_blocks, t->group, run.first / TW_ATTENTION_KEY_BLOCK);
  loops->outer_products_i16(
      &(tw_strided_gemm){run.count, columns, tw_divide_up(a->keys.length, 2), block.keys + at, 1,
                         TW_ATTENTION_KEY_BLOCK, t->queries, (ptrdiff_t)columns, t->scores, columns,
                         .row_scales = block.key_scales + at, statistic(t, QUERY_SCALES)});
  apply_expression(t, run);
  tw_online_softmax softmax = softmax_of(t, run);
  loops->weigh_i16(&softmax);
  loops->outer_products_i16(
      &(tw_strided_gemm){width, columns, tw_divide_up(run.count, 2), block.values + at / 2 * width,
                         1, (ptrdiff_t)width, t->scores, (ptrdiff_t)columns, t->sums, columns,
                         !is_first, softmax.carry, block.value_scales, softmax.scales});
}

/* Returns whether the result is that of all the keys, including those that were ruled out. */
static bool attend_across_queries(const tile *t) {
  const tw_attention *a = t->a;
  size_t columns = t->columns;
  float *peaks = statistic(t, PEAKS), *totals = statistic(t, TOTALS);
  for (size_t i = 0; i < columns; i++) peaks[i] = -INFINITY, totals[i] = 0;
  if (t->narrow_blocks) {
    a->kernels->attention.narrow_columns(
        &(tw_narrowing){a->keys.length, columns, t->queries, (ptrdiff_t)columns, TW_QUERY_NORM,
                        t->queries, columns, statistic(t, QUERY_SCALES)});
  }
  bool is_first = true;
  for (run_of_keys run = {0}; next_run(t, true, &run); is_first = false) {
    (t->narrow_blocks ? attend_in_pairs : attend_in_floats)(t, run, is_first);
  }
  if (is_first) return false;
  bool is_whole = true;
  for (size_t i = 0; i < t->count; i++) {
    is_whole &= outweighs_hidden_keys(a, peaks[i]);
    totals[i] = 1 / totals[i];
  }
  multiply(a, (tw_map){a->values.length, t->count, t->sums, columns * sizeof(float), .b = totals});
  return is_whole;
}

/* ---- Few queries ---- */

/* left[queries, depth] x right, where `right` has the given strides. */
static void multiply_few(const tile *t, tw_strided_gemm gemm, ptrdiff_t depth_stride,
                         ptrdiff_t column_stride) {
  const tw_attention_loops *loops = &t->a->kernels->attention;
  bool has_consecutive_rows = column_stride == 1 || gemm.columns == 1;
  gemm.rows = t->count, gemm.left_depth_stride = 1;
  gemm.right_stride = has_consecutive_rows ? depth_stride : column_stride;
  (has_consecutive_rows ? loops->outer_products : loops->inner_products)(&gemm);
}

static void apply_expression_by_query(const tile *t, run_of_keys run, float *scores,
                                      size_t stride) {
  const tw_attention *a = t->a;
  const tw_program *program = run.is_masked ? &a->masked : &a->unmasked;
  for (size_t query = 0; program->length > 0 && query < t->count; query++) {
    tw_tile tiles[TW_REGISTERS];
    tiles[TW_RESULT_REGISTER] =
        (tw_tile){(char *)(scores + query * stride), .stride = sizeof(float)};
    for (int i = 0; i < a->input_count; i++) {
      tw_tile *row = &tiles[TW_FIRST_INPUT_REGISTER + i];
      find_rows(t, &a->inputs[i], query, row);
      row->data += (ptrdiff_t)run.first * row->stride;
    }
    tw_run_program(program, tiles, 1 + a->input_count, 1, run.count);
  }
}

/* The scores of the keys that are seen lie side by side, in one row for each query. */
static bool attend_along_keys(const tile *t, bool skips) {
  const tw_attention *a = t->a;
  size_t seen = 0, at = 0;
  bool widens = a->keys.tensor->type != TWITE_FLOAT32 || a->values.tensor->type != TWITE_FLOAT32;
  for (run_of_keys run = {0}; next_run(t, false, &run);) seen += run.count;
  for (run_of_keys run = {0}; next_run(t, widens, &run); at += run.count) {
    tw_key_block keys = block_of(t, &a->keys, run);
    multiply_few(t,
                 (tw_strided_gemm){.columns = run.count,
                                   .depth = a->keys.length,
                                   .left = t->queries,
                                   .left_row_stride = (ptrdiff_t)a->keys.length,
                                   .right = keys.data,
                                   .output = t->scores + at,
                                   .output_stride = seen},
                 keys.stride, keys.key_stride);
    apply_expression_by_query(t, run, t->scores + at, seen);
  }
  for (size_t query = 0; skips && query < t->count; query++) {
    for (at = 0; at < seen && !outweighs_hidden_keys(a, t->scores[query * seen + at]);) at++;
    if (at == seen) return false;
  }
  a->kernels->softmax.floats(&(tw_softmax){t->count, seen, t->scores, t->scores, .beta = a->beta});
  at = 0;
  for (run_of_keys run = {0}; next_run(t, widens, &run); at += run.count) {
    tw_key_block values = block_of(t, &a->values, run);
    multiply_few(t,
                 (tw_strided_gemm){.columns = a->values.length,
                                   .depth = run.count,
                                   .left = t->scores + at,
                                   .left_row_stride = (ptrdiff_t)seen,
                                   .right = values.data,
                                   .output = t->sums,
                                   .output_stride = a->values.length,
                                   .accumulates = at > 0},
                 values.key_stride, values.stride);
  }
  return true;
}

/* ---- Tasks ---- */

/* How the tile holds a row of `length` floats for each query. */
static tw_tile own_rows(const tile *t, float *data, size_t length) {
  ptrdiff_t size = sizeof(float);
  return t->a->has_few_queries
             ? (tw_tile){(char *)data, (ptrdiff_t)length * size, .stride = size}
             : (tw_tile){(char *)data, size, .stride = (ptrdiff_t)t->columns * size};
}

static bool attend(const tile *t, bool skips) {
  size_t length = t->a->keys.length, elements = t->columns * length;
  if (t->count < t->columns) memset(t->queries, 0, elements * sizeof(float));
  exchange(t, &t->a->queries, 0, length, own_rows(t, t->queries, length), false);
  scale_queries(t, elements);
  return t->a->has_few_queries ? attend_along_keys(t, skips) : attend_across_queries(t) || !skips;
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_attention *a = job->state;
  char *scratch = tw_thread_scratch(job->workspace, thread);
  size_t lanes = a->has_few_queries ? 1 : a->kernels->lanes, number = task % a->tiles;
  size_t vectors = tw_divide_up(a->query_count, lanes);
  tile t = {a,
            task / a->tiles,
            tw_share_start(vectors, a->tiles, number) * lanes,
            .queries = (float *)scratch,
            .scores = (float *)(scratch + a->scores_at),
            .sums = (float *)(scratch + a->sums_at),
            .statistics = (float *)(scratch + a->statistics_at),
            .block = (float *)(scratch + a->blocks_at),
            .narrow_blocks = a->is_narrow ? job->workspace->shared_scratch : NULL,
            .flags = (uint8_t *)scratch + a->flags_at,
            .inputs = scratch + a->inputs_at};
  t.columns = tw_share_start(vectors, a->tiles, number + 1) * lanes - t.first;
  t.count = TW_MIN(t.columns, a->query_count - t.first);
  /* A query that sees no key at all weighs the hidden ones alike, so none can be skipped. */
  if (!attend(&t, gather_flags(&t, (const uint8_t *)job->workspace->shared_scratch))) {
    memset(t.flags, ALL_FLAGS, a->mask.granules);
    t.narrow_blocks = NULL;
    attend(&t, false);
  }
  exchange(&t, &a->result, 0, a->values.length, own_rows(&t, t.sums, a->values.length), true);
}

static uint8_t *union_of_flags(const tw_attention *a, const tw_workspace *workspace) {
  return (uint8_t *)workspace->shared_scratch + a->mask.rows * a->mask.granules;
}

static void unite_flags(const tw_attention *a, const tw_workspace *workspace) {
  size_t granules = a->mask.granules;
  const uint8_t *row = (const uint8_t *)workspace->shared_scratch;
  uint8_t *all = memset(union_of_flags(a, workspace), a->mask.input < 0 ? ALL_FLAGS : 0, granules);
  for (; row < all; row += granules) {
    for (size_t i = 0; i < granules; i++) all[i] |= row[i];
  }
}

static void narrow_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_attention *a = job->state;
  const size_t per_block = TW_ATTENTION_KEY_BLOCK / TW_MASK_GRANULE;
  size_t block = task % a->key_blocks, end = TW_MIN((block + 1) * per_block, a->mask.granules);
  uint8_t flags = 0;
  for (size_t i = block * per_block; i < end; i++) flags |= union_of_flags(a, job->workspace)[i];
  if (!(flags & TW_SOME_KEY_IS_SEEN)) return;
  tw_narrow_key_block(a, task / a->key_blocks, block, job->workspace->shared_scratch,
                      (float *)((char *)tw_thread_scratch(job->workspace, thread) + a->blocks_at));
}

bool tw_run_attention(void *state, const tw_workspace *workspace) {
  const tw_attention *a = state;
  if (a->mask.input >= 0) tw_run_tasks(a, workspace, true, a->mask.survey_tasks, survey_task);
  if (a->is_narrow) {
    unite_flags(a, workspace);
    tw_run_tasks(a, workspace, a->is_parallel, a->group_count * a->key_blocks, narrow_task);
  }
  return tw_run_tasks(a, workspace, a->is_parallel, a->group_count * a->tiles, run_task);
}
