/* A copy of consecutive elements, such as a reshape, needs no step: its result is that part of its
 * input's memory. */
#include "plan/rewrite/rewrite.h"

static bool may_share(const tw_tensor *result, const tw_tensor *owner) {
  /* A variable changes under its readers, and an input under the caller who reads a result. */
  if (owner->origin == TW_VARIABLE || (result->readable && owner->origin == TW_INPUT)) return false;
  if (result->binding.data || (result->readable && owner->binding.data)) return false;
  /* A reset or a failure empties the strings among the results, and must spare their source. */
  return !(result->readable && result->type == TWITE_STRING);
}

static void make_alias(tw_plan *plan, tw_plan_node *copy) {
  tw_value *input = tw_input_value(copy, 0), *result = tw_result_value(copy);
  if (!tw_view_is_contiguous(&copy->inputs->view) || !may_share(result->tensor, input->owner))
    return;
  tw_draft draft;
  tw_draft_from(&draft, copy);
  draft.node.kind = TW_NODE_ALIAS;
  if (!tw_try(plan, copy, &draft)) return;
  result->parent = tw_root_of(input);
  result->offset =
      input->offset + (size_t)copy->inputs->view.offset * tw_type_size(result->tensor->type);
  result->owner = input->owner;
  result->parent->escapes |= result->escapes;
}

/* A result in the caller's buffer cannot move, but all of its input can move there instead. */
static void make_reverse_alias(tw_plan *plan, tw_plan_node *copy) {
  tw_value *root = tw_root_of(tw_input_value(copy, 0)), *result = tw_result_value(copy);
  if (!root->is_local || root->escapes || root->parent || !tw_is_dense(copy->inputs) ||
      root->tensor->bytes != result->tensor->bytes) {
    return;
  }
  tw_draft draft;
  tw_draft_from(&draft, copy);
  draft.node.kind = TW_NODE_ALIAS;
  result->donor = root;
  if (tw_try(plan, copy, &draft)) {
    root->parent = result;
  } else {
    result->donor = NULL;
  }
}

void tw_make_aliases(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (tw_is_view(node)) make_alias(plan, node);
  }
  TW_EACH_NODE(node, plan) {
    if (tw_is_view(node) && tw_result_tensor(node)->binding.data) make_reverse_alias(plan, node);
  }
  tw_flatten_parents(plan);
}
