#include <math.h>

#include "backends/cpu/matmul/attention.h"
#include "backends/cpu/operators.h"
#include "plan/expression.h"

/* An added mask rules a key out if it is at most twice this. Any real score is far smaller. */
#define ADDITIVE_CEILING (-0x1p60f)
/* A score that a selection puts in must be this far below zero, in natural logarithms, for skipping
 * to be worth a try. */
#define SMALLEST_GAP 1000.0f
#define FEWEST_QUERIES_FOR_VECTORS 5
/* Below these, rounding the keys and the values costs more than it saves. */
#define FEWEST_QUERIES_FOR_PAIRS 48
#define SHORTEST_KEYS_FOR_PAIRS 16
/* Beyond this, each element of a key would keep too few bits. */
#define LONGEST_KEYS_FOR_PAIRS 1024

/* ---- Groups and queries ---- */

static int space_rank(const tw_plan_node *node) { return node->outputs->view.rank - 1; }

static bool tells_groups_apart(const tw_plan_node *node, int d) {
  return node->inputs[TW_KEYS].view.strides[d] != 0 || node->inputs[TW_VALUES].view.strides[d] != 0;
}

/* The dimensions of a view that number the groups, with its offset, or those that number the
 * queries of a group. There is at least one. */
static tw_view part_of(const tw_plan_node *node, const tw_view *view, bool of_groups) {
  tw_view part = {.offset = of_groups ? view->offset : 0};
  for (int d = 0; d < space_rank(node); d++) {
    if (tells_groups_apart(node, d) == of_groups)
      tw_view_append(&part, view->extents[d], view->strides[d]);
  }
  tw_coalesce_views(&part, 1);
  if (part.rank == 0) tw_view_append(&part, 1, 0);
  return part;
}

/* A dimension with one index counts as consecutive. */
static ptrdiff_t stride_of(const tw_view *view, int d) {
  return view->extents[d] == 1 ? 1 : view->strides[d];
}

static tw_query_rows query_rows(const tw_plan_node *node, const tw_tensor *tensor,
                                const tw_view *view) {
  return (tw_query_rows){tensor, part_of(node, view, true), part_of(node, view, false),
                         stride_of(view, space_rank(node))};
}

static tw_key_rows key_rows(const tw_plan_node *node, int input) {
  const tw_view *view = &node->inputs[input].view;
  int keys = space_rank(node);
  return (tw_key_rows){tw_input_value(node, input)->tensor, part_of(node, view, true),
                       stride_of(view, keys), stride_of(view, keys + 1), view->extents[keys + 1]};
}

/* ---- The expression ---- */

/* A factor that the scores meet before anything else goes to the queries, of which there are fewer.
 */
static void move_scale_to_queries(tw_attention *a, tw_plan_node *node, tw_argument *result) {
  const tw_argument own = {.source = TW_OWN_RESULT};
  int first = -1, readers = 0;
  for (int t = 0; t < node->term_count; t++) {
    for (int i = 0; i < TW_TERM_ARGUMENTS; i++) {
      if (node->terms[t].arguments[i].source == TW_OWN_RESULT) first = t, readers++;
    }
  }
  tw_argument scaled, product = {TW_FROM_TERM, (uint8_t)first};
  float scale;
  if (readers != 1 || !tw_find_scale(node, &node->terms[first], &scaled, &scale)) return;
  a->query_scale *= scale;
  if (tw_same_argument(*result, product)) *result = own;
  for (int t = first + 1; t < node->term_count; t++) {
    for (int i = 0; i < TW_TERM_ARGUMENTS; i++) {
      if (tw_same_argument(node->terms[t].arguments[i], product)) node->terms[t].arguments[i] = own;
    }
  }
}

static void move_scale_to_softmax(tw_attention *a, const tw_plan_node *node, tw_argument *result) {
  tw_argument scaled;
  float scale;
  if (result->source == TW_FROM_TERM &&
      tw_find_scale(node, &node->terms[result->index], &scaled, &scale) &&
      scaled.source != TW_FROM_INPUT && a->beta * scale > 0x1p-30f && a->beta * scale < 0x1p30f) {
    a->beta *= scale;
    *result = scaled;
  }
}

static int count_readers(const tw_plan_node *node, tw_argument argument) {
  int count = 0;
  for (const tw_term *term = node->terms; term < node->terms + node->term_count; term++) {
    for (int i = 0; i < TW_TERM_ARGUMENTS; i++)
      count += tw_same_argument(term->arguments[i], argument);
  }
  return count;
}

/* If the result is some scores under a mask, describes that and returns those. Otherwise returns
 * the result. */
static tw_argument find_mask(tw_attention *a, const tw_plan_node *node, tw_argument result) {
  if (result.source != TW_FROM_TERM || a->beta < 0x1p-30f) return result;
  const tw_term *term = &node->terms[result.index];
  const tw_argument *arguments = term->arguments;
  int32_t code = term->call->node->code;
  tw_attention_mask found = {.is_additive = code == TW_ADD, .ceiling = ADDITIVE_CEILING};
  tw_argument mask = arguments[0], scores = arguments[1];
  if (code == TW_ADD && !tw_node_activation(term->call->node)) {
    if (mask.source != TW_FROM_INPUT) mask = arguments[1], scores = arguments[0];
  } else if (code == TW_SELECT || code == TW_SELECT_V2) {
    found.seen = arguments[1].source != TW_FROM_INPUT;
    const float *fill = tw_known_scalar(node, arguments[found.seen ? 2 : 1]);
    if (!fill || !(*fill * a->beta < -SMALLEST_GAP)) return result;
    found.ceiling = *fill;
    scores = arguments[found.seen ? 1 : 2];
  } else {
    return result;
  }
  if (mask.source != TW_FROM_INPUT || scores.source == TW_FROM_INPUT ||
      count_readers(node, mask) > 1) {
    return result;
  }
  found.input = mask.index - node->own_input_count;
  found.granules = a->mask.granules;
  if (a->inputs[found.input].stride != 1) return result;
  a->mask = found;
  return scores;
}

static void plan_survey(const tw_partition *partition, tw_attention *a, const tw_plan_node *node) {
  tw_attention_mask *mask = &a->mask;
  const tw_view *view = &node->inputs[node->own_input_count + mask->input].view;
  tw_view flags = *view;
  mask->distinct_rows = *view;
  mask->distinct_rows.rank--;
  flags.offset = 0;
  size_t stride = mask->granules;
  for (int d = space_rank(node) - 1; d >= 0; stride *= mask->distinct_rows.extents[d--]) {
    if (view->strides[d] == 0) mask->distinct_rows.extents[d] = 1;
    flags.strides[d] = view->strides[d] == 0 ? 0 : (ptrdiff_t)stride;
  }
  mask->flags = query_rows(node, NULL, &flags);
  mask->rows = tw_view_count(&mask->distinct_rows);
  mask->survey_tasks = tw_task_count(partition, 12.0 * (double)mask->rows * (double)mask->granules);
}

static bool plan_expression(tw_partition *partition, tw_attention *a,
                            const tw_plan_node *original) {
  tw_draft draft;
  tw_draft_from(&draft, original);
  tw_plan_node *node = &draft.node;
  a->input_count = node->input_count - node->own_input_count;
  tw_query_rows *inputs = TW_PLAN_NEW(partition, tw_query_rows, (size_t)a->input_count);
  if (!inputs) return false;
  tw_access accesses[TW_FIRST_TEMPORARY] = {TW_IN_ROWS};
  for (int i = 0; i < a->input_count; i++) {
    const tw_operand *input = &node->inputs[node->own_input_count + i];
    inputs[i] = query_rows(node, input->value->tensor, &input->view);
    tw_access *access = &accesses[TW_FIRST_INPUT_REGISTER + i];
    if (a->has_few_queries) {
      *access = tw_access_of(TW_MIN(inputs[i].queries.strides[inputs[i].queries.rank - 1], 0),
                             inputs[i].stride);
    } else if (tw_view_is_scalar(&inputs[i].queries)) {
      *access = tw_access_of(inputs[i].stride, 0);
    }
  }
  a->inputs = inputs;
  tw_argument result = tw_last_term(node);
  move_scale_to_queries(a, node, &result);
  move_scale_to_softmax(a, node, &result);
  tw_argument unmasked = find_mask(a, node, result);
  if (a->mask.input >= 0) plan_survey(partition, a, node);
  return tw_compile(partition, node, result, accesses, &a->masked) &&
         tw_compile(partition, node, unmasked, accesses, &a->unmasked);
}

/* ---- Tasks ---- */

static void plan_tiles(const tw_partition *partition, tw_attention *a) {
  size_t lanes = a->kernels->lanes, threads = (size_t)tw_pool_size(partition->lowering->pool);
  size_t vectors = tw_divide_up(a->query_count, lanes);
  double reads = (double)a->group_count * (double)a->key_count *
                 (double)(a->keys.length + a->values.length + 16);
  double passes =
      a->has_few_queries ? (double)(a->query_count + 4) / (double)lanes : (double)vectors;
  a->is_parallel = tw_task_count(partition, reads * passes / 2) > 1;
  a->tiles = 1, a->tile_queries = a->query_count;
  if (a->has_few_queries) return;
  a->tiles = tw_divide_up(vectors, a->kernels->attention.tile_columns / lanes);
  if (a->is_parallel && a->group_count * a->tiles < threads) {
    a->tiles = TW_MIN(vectors, tw_divide_up(threads, a->group_count));
  }
  a->tile_queries = tw_divide_up(vectors, a->tiles) * lanes;
}

/* Returns the bytes of a thread's scratch. */
static size_t lay_out_scratch(tw_attention *a) {
  size_t row = a->tile_queries * sizeof(float);
  size_t keys = a->has_few_queries ? a->key_count : TW_ATTENTION_KEY_BLOCK;
  a->scores_at = tw_aligned_size(tw_size_multiply(a->keys.length, row));
  a->sums_at = tw_size_add(a->scores_at, tw_aligned_size(tw_size_multiply(keys, row)));
  a->statistics_at =
      tw_size_add(a->sums_at, tw_aligned_size(tw_size_multiply(a->values.length, row)));
  a->flags_at = tw_size_add(a->statistics_at, tw_aligned_size(5 * row));
  a->blocks_at = tw_size_add(a->flags_at, tw_aligned_size(a->mask.granules));
  bool widens = a->keys.tensor->type != TWITE_FLOAT32 || a->values.tensor->type != TWITE_FLOAT32;
  size_t blocks = a->is_narrow ? 2 : widens;
  a->inputs_at = tw_size_add(a->blocks_at, tw_size_multiply(tw_key_block_floats(a), 4 * blocks));
  size_t gathered = a->has_few_queries ? 0 : (size_t)a->input_count * TW_ATTENTION_KEY_BLOCK;
  return tw_size_add(a->inputs_at, gathered * a->tile_queries * sizeof(int64_t));
}

static bool has_consecutive_dimension(const tw_key_rows *rows) {
  return rows->stride == 1 || rows->key_stride == 1;
}

bool tw_attention_suits(const tw_plan_node *node) {
  for (int i = TW_KEYS; i <= TW_VALUES; i++) {
    tw_key_rows rows = key_rows(node, i);
    bool can_widen = rows.tensor->type == TWITE_FLOAT16 && has_consecutive_dimension(&rows) &&
                     rows.stride > 0 && rows.key_stride > 0;
    if (rows.tensor->type != TWITE_FLOAT32 && !can_widen) return false;
  }
  return tw_input_tensor(node, TW_QUERIES)->type == TWITE_FLOAT32;
}

/* 16-bit products err by about 3e-4, which does not show beside activations that have been rounded
 * to bytes. They pay where the instruction set multiplies two pairs as fast as two floats. */
static bool narrowing_pays(const tw_partition *partition, const tw_plan_node *node,
                           const tw_attention *a) {
  bool is_allowed =
      partition->lowering->allow_fp16 ||
      (tw_input_value(node, TW_QUERIES)->is_coarse && tw_input_value(node, TW_VALUES)->is_coarse);
  return is_allowed && a->query_count >= FEWEST_QUERIES_FOR_PAIRS &&
         a->keys.length >= SHORTEST_KEYS_FOR_PAIRS && a->keys.length <= LONGEST_KEYS_FOR_PAIRS &&
         tw_tiled_kernel(a->kernels, TW_I16X2)->unit_cost < 2;
}

bool tw_lower_attention(tw_partition *partition, const tw_plan_node *node) {
  tw_attention *a = TW_PLAN_NEW(partition, tw_attention, 1);
  if (!a) return false;
  *a = (tw_attention){
      .kernels = partition->kernels,
      .queries =
          query_rows(node, tw_input_tensor(node, TW_QUERIES), &node->inputs[TW_QUERIES].view),
      .result = query_rows(node, tw_result_tensor(node), &node->outputs->view),
      .keys = key_rows(node, TW_KEYS),
      .values = key_rows(node, TW_VALUES),
      .key_count = node->inputs[TW_SCORES].view.extents[space_rank(node)],
      .query_scale = node->attention.scale,
      .beta = node->attention.beta,
  };
  a->query_count = tw_view_count(&a->queries.queries);
  a->group_count = tw_view_count(&a->queries.groups);
  a->mask =
      (tw_attention_mask){.input = -1, .granules = tw_divide_up(a->key_count, TW_MASK_GRANULE)};
  a->has_few_queries =
      a->query_count < TW_MAX(FEWEST_QUERIES_FOR_VECTORS, a->kernels->lanes / 2 + 1) &&
      has_consecutive_dimension(&a->keys) && has_consecutive_dimension(&a->values);
  if (!plan_expression(partition, a, node)) return false;
  a->is_narrow = narrowing_pays(partition, node, a);
  plan_tiles(partition, a);
  const char *kernel = a->is_narrow ? "attention i16x2" : "attention";
  tw_step *step = tw_emit(partition->lowering, node->call->node, kernel, tw_run_attention, a);
  if (!step) return false;
  step->thread_scratch_bytes = lay_out_scratch(a);
  a->key_blocks = tw_divide_up(a->key_count, TW_ATTENTION_KEY_BLOCK);
  a->narrow_blocks_at = tw_aligned_size((a->mask.rows + 1) * a->mask.granules);
  size_t blocks = a->is_narrow ? a->group_count * a->key_blocks : 0;
  step->shared_scratch_bytes =
      tw_size_add(a->narrow_blocks_at, tw_size_multiply(blocks, tw_narrow_block_bytes(a)));
  step->multiply_adds =
      (uint64_t)tw_view_count(&node->inputs[TW_SCORES].view) * (a->keys.length + a->values.length);
  return true;
}
