/* Moves transposes down through maps:
 *
 *   map(transpose(x), transpose(y))  becomes  transpose(map(x, y))
 *
 * The map can then be the epilogue of the node that writes x, and the transpose can meet its
 * inverse. Models from PyTorch have such pairs around their activations and residual sums. */
#include "plan/rewrite/rewrite.h"

/* Looking at each reader of a transpose from each of them would take quadratic time. */
#define MOST_READERS 16

/* Whether only maps and copies read it, so that it will disappear once they all read through it. */
static bool can_vanish(const tw_value *value) {
  int readers = 0;
  TW_EACH_USE(use, value) {
    tw_node_kind kind = use->reader->kind;
    if ((kind != TW_NODE_MAP && kind != TW_NODE_COPY) || ++readers > MOST_READERS) return false;
  }
  return !value->escapes;
}

/* The transpose, or the reshape, behind an input that reads each element once. Otherwise NULL. */
static tw_plan_node *permutation_behind(const tw_operand *input) {
  tw_plan_node *view = tw_fusible_writer(input, TW_NODE_COPY);
  bool fits = view && tw_is_view(view) && tw_is_permuted(view->inputs) && tw_is_permuted(input);
  return fits && can_vanish(input->value) ? view : NULL;
}

/* Has an input of the draft read through all the permutations behind it. */
static bool read_through(tw_draft *draft, const tw_operand *original, tw_operand *input) {
  for (int hops = 0; hops < TW_VIEW_RANK; hops++) {
    const tw_plan_node *view = permutation_behind(original);
    if (!view) break;
    if (!tw_draft_compose(draft, &input->view, &view->inputs->view)) return false;
    original = view->inputs;
    input->value = original->value;
  }
  return true;
}

/* The order that all the inputs of full size share, if that is not the result's. Otherwise NULL. */
static const tw_view *common_order(const tw_draft *draft) {
  const tw_view *order = NULL;
  for (const tw_operand *input = draft->inputs; input < draft->inputs + draft->node.input_count;
       input++) {
    if (tw_tensor_count(input->value->tensor) < tw_view_count(&input->view)) continue;
    if (!tw_is_permuted(input) || (order && !tw_views_equal(order, &input->view))) return NULL;
    order = &input->view;
  }
  return order && !tw_view_is_contiguous(order) ? order : NULL;
}

static void sink(tw_plan *plan, tw_plan_node *map) {
  bool has_permutation = false;
  for (int i = 0; i < map->input_count; i++)
    has_permutation |= !!permutation_behind(&map->inputs[i]);
  if (!has_permutation) return;
  tw_draft draft, transpose;
  tw_draft_from(&draft, map);
  for (int i = 0; i < map->input_count; i++) {
    if (!read_through(&draft, &map->inputs[i], &draft.inputs[i])) return;
  }
  const tw_view *found = common_order(&draft);
  if (!found) return;
  tw_view order = *found;
  tw_draft_anew(&transpose, TW_NODE_COPY, map);
  transpose.output.view = draft.output.view;
  for (int i = 0; i < map->input_count; i++) {
    draft.inputs[i].view = tw_view_reorder(&draft.inputs[i].view, &order);
  }
  draft.output.view = tw_view_reorder(&order, &order);
  if (!tw_is_accepted(plan, &draft)) return;

  draft.output.value = tw_add_value(plan, tw_result_value(map));
  tw_draft_input(&transpose, draft.output.value, &order);
  if (draft.output.value && tw_is_accepted(plan, &transpose) && tw_commit(plan, map, &draft)) {
    tw_insert(plan, map, &transpose);
  }
}

/* The transposes that lose their last reader here are removed with the other views. */
void tw_sink_transposes(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (node->kind == TW_NODE_MAP) sink(plan, node);
  }
}
