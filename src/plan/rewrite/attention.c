/* Two matrix multiplications with a softmax between them become one node, so that the scores never
 * exist whole:
 *
 *   softmax(expression(queries x keys)) x values
 *
 * The expression holds any scaling, capping and masking. Reshapes may lie between any two parts.
 * The keys and the values are read through their views, so grouped queries need no copy of them. */
#include "plan/expression.h"
#include "plan/rewrite/rewrite.h"

typedef struct pattern {
  tw_plan_node *scoring, *map, *softmax, *mixing; /* `map` may be NULL */
  tw_plan_node *reshape;                          /* of the softmax's input, or NULL */
  const tw_operand *scores;                       /* the input that reads the first result */
} pattern;

static bool is_plain_matmul(const tw_plan_node *node) {
  return node && node->kind == TW_NODE_MATMUL && node->input_count == 2 && !node->activation;
}

/* Whether the input reads a value of its own, in order. */
static bool is_private_and_dense(const tw_operand *input) {
  return tw_private_view(input->value, input->reader) && tw_is_dense(input);
}

static size_t last_extent(const tw_view *view) { return view->extents[view->rank - 1]; }

static bool find_scoring(pattern *p, const tw_operand *input) {
  p->scores = input;
  p->scoring = tw_fusible_writer(input, TW_NODE_MATMUL);
  return is_plain_matmul(p->scoring) && is_private_and_dense(input) &&
         last_extent(&p->scoring->outputs->view) == last_extent(&p->softmax->inputs->view);
}

static bool match(pattern *p) {
  const tw_operand *weights = tw_sole_use(tw_result_value(p->softmax)), *input = p->softmax->inputs;
  if (!weights || !is_plain_matmul(weights->reader) || weights != weights->reader->inputs ||
      !tw_may_fuse(p->softmax, weights->reader) || !tw_is_dense(weights) ||
      last_extent(&weights->view) != last_extent(&input->view)) {
    return false;
  }
  p->mixing = weights->reader;
  p->reshape = tw_fusible_writer(input, TW_NODE_COPY);
  if (p->reshape) {
    if (!tw_is_view(p->reshape) || !is_private_and_dense(input)) return false;
    input = p->reshape->inputs;
  }
  p->map = tw_fusible_writer(input, TW_NODE_MAP);
  if (!p->map) return find_scoring(p, input);
  if (!is_private_and_dense(input) || !tw_is_dense(p->map->outputs)) return false;
  for (int i = 0; i < p->map->input_count; i++) {
    if (find_scoring(p, &p->map->inputs[i])) return true;
  }
  return false;
}

/* The space of the queries, with one or two dimensions added, in which each index has its number.
 */
static tw_view space_of(const tw_draft *draft, size_t first, size_t second) {
  tw_view space = draft->output.view;
  space.rank--;
  tw_view_append(&space, first, 0);
  if (second) tw_view_append(&space, second, 0);
  return tw_numbering_view(&space);
}

/* A right operand [..., a, b], for each of `rows` rows: [..., rows, a, b], or with `swaps`,
 * [..., rows, b, a]. */
static tw_view for_each_row(const tw_view *right, size_t rows, bool swaps) {
  tw_view view = *right;
  int a = view.rank -= 2;
  tw_view_append(&view, rows, 0);
  tw_view_append(&view, right->extents[a + swaps], right->strides[a + swaps]);
  tw_view_append(&view, right->extents[a + !swaps], right->strides[a + !swaps]);
  return view;
}

static bool add_input(tw_draft *draft, tw_value *value, const tw_view *view, int own_rank) {
  const size_t *extents = view->extents + view->rank - own_rank;
  if (draft->output.view.rank - 1 + own_rank > TW_VIEW_RANK) return false;
  tw_view space = space_of(draft, extents[0], own_rank > 1 ? extents[1] : 0);
  tw_draft_input(draft, value, &space);
  return tw_draft_compose(draft, &draft->inputs[draft->node.input_count - 1].view, view);
}

/* The space starts as one dimension of all the queries. Each view splits it as far as it must. */
static bool draft_attention(tw_draft *draft, const pattern *p) {
  const tw_operand *queries = &p->scoring->inputs[0], *keys = &p->scoring->inputs[1];
  const tw_operand *weights = &p->mixing->inputs[0], *values = &p->mixing->inputs[1];
  if (TW_MAX(keys->view.rank, values->view.rank) == TW_VIEW_RANK) return false;
  tw_view all_keys = for_each_row(&keys->view, queries->view.extents[queries->view.rank - 2], true);
  tw_view all_values =
      for_each_row(&values->view, weights->view.extents[weights->view.rank - 2], false);
  tw_draft_anew(draft, TW_NODE_ATTENTION, p->mixing);
  draft->node.attention.scale = 1;
  draft->node.attention.beta = tw_node_float(p->softmax->call->node, "beta");
  if (!tw_view_as_matrix(&p->mixing->outputs->view, last_extent(&values->view),
                         &draft->output.view) ||
      !add_input(draft, queries->value, &queries->view, 1) ||
      !add_input(draft, keys->value, &all_keys, 2) ||
      !add_input(draft, values->value, &all_values, 2)) {
    return false;
  }
  tw_view scores = space_of(draft, last_extent(&weights->view), 0);
  tw_draft_input(draft, NULL, &scores);
  return !p->map ||
         tw_draft_append_map(draft, p->map, &draft->inputs[TW_SCORES].view, &p->scores->view,
                             p->scores->value, (tw_argument){.source = TW_OWN_RESULT});
}

/* If a map only widens float16 or multiplies by a moderate constant, gives its input and its
 * factor. */
static const tw_operand *scaled_input(const tw_plan_node *map, float *factor) {
  const tw_term *term = map->terms;
  *factor = 1;
  if (map->term_count != 1) return NULL;
  if (term->call->node->code == TW_CAST)
    return term->call->inputs[0]->type == TWITE_FLOAT16 ? map->inputs : NULL;
  tw_argument scaled;
  return tw_find_scale(map, term, &scaled, factor) ? &map->inputs[scaled.index] : NULL;
}

/* Such a map would pass over all of a cache, of which attention may need only the start. */
static void read_through_map(tw_plan *plan, tw_plan_node *attention, int input) {
  tw_plan_node *map = tw_fusible_writer(&attention->inputs[input], TW_NODE_MAP);
  if (!map || tw_result_tensor(map)->type != TWITE_FLOAT32 || !tw_sole_use(tw_result_value(map)))
    return;
  float factor;
  const tw_operand *source = scaled_input(map, &factor);
  if (!source || (input == TW_VALUES && factor != 1)) return;
  tw_view by_position = tw_view_reorder(&source->view, &map->outputs->view);
  tw_draft draft;
  tw_draft_from(&draft, attention);
  draft.inputs[input].value = source->value;
  draft.node.attention.scale *= factor;
  int rank = draft.inputs[input].view.rank - draft.output.view.rank;
  if (tw_draft_compose(&draft, &draft.inputs[input].view, &by_position) &&
      draft.inputs[input].view.rank - draft.output.view.rank == rank &&
      tw_try(plan, attention, &draft)) {
    tw_absorb(plan, attention, map);
  }
}

static void fuse(tw_plan *plan, tw_plan_node *softmax) {
  pattern p = {.softmax = softmax};
  tw_draft draft;
  if (tw_result_tensor(softmax)->type != TWITE_FLOAT32 || !match(&p) ||
      tw_result_tensor(p.scoring)->type != TWITE_FLOAT32 || !draft_attention(&draft, &p) ||
      !tw_try(plan, p.mixing, &draft)) {
    return;
  }
  tw_plan_node *parts[] = {p.scoring, p.map, p.reshape, softmax};
  for (size_t i = 0; i < TW_COUNT(parts); i++) {
    if (parts[i]) tw_absorb(plan, p.mixing, parts[i]);
  }
  for (int input = TW_QUERIES; input <= TW_VALUES; input++) read_through_map(plan, p.mixing, input);
}

void tw_find_attention(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (node->kind == TW_NODE_CALL && tw_code_of(node) == TW_SOFTMAX) fuse(plan, node);
  }
}
