/* A node writes its result over an input that nobody reads after it. That keeps the working set
 * small, and lets an update write only its slice.
 *
 * The subgraph's own inputs are the caller's. A result that could be written over one gets memory
 * of its own, and is marked, so that the runtime may put it there when the caller asks. */
#include "plan/rewrite/rewrite.h"

static bool overwrites_as_it_reads(const tw_plan_node *node, int input) {
  switch (node->kind) {
    case TW_NODE_MAP: return tw_is_alone(node);
    case TW_NODE_NORM:
    case TW_NODE_UPDATE: return input == 0;
    case TW_NODE_CALL: return tw_code_of(node) == TW_SOFTMAX || tw_code_of(node) == TW_LOG_SOFTMAX;
    default: return false;
  }
}

/* Another input may lie in the same memory only if a map reads both at the same places. */
static bool is_sole_reading(const tw_plan_node *node, const tw_operand *input) {
  for (const tw_operand *other = node->inputs; other < node->inputs + node->input_count; other++) {
    if (other == input || !other->value || tw_root_of(other->value) != tw_root_of(input->value)) {
      continue;
    }
    if (node->kind != TW_NODE_MAP || other->value != input->value ||
        !tw_views_equal(&other->view, &input->view)) {
      return false;
    }
  }
  return true;
}

/* A donor in the arena is better than one of the subgraph's inputs. */
static void find_donor(tw_plan *plan, tw_plan_node *node) {
  tw_value *spare = NULL;
  for (int i = 0; i < node->input_count && overwrites_as_it_reads(node, i); i++) {
    const tw_operand *input = &node->inputs[i];
    tw_value *root = tw_root_of(input->value), *result = tw_result_value(node);
    bool may_go = root->is_local || (root->tensor->origin == TW_INPUT && !spare);
    if (!may_go || root->escapes || root->last_reader != node ||
        root->tensor->bytes != result->tensor->bytes ||
        tw_type_size(input->value->tensor->type) != tw_type_size(result->tensor->type) ||
        !tw_views_equal(&input->view, &node->outputs->view) || !is_sole_reading(node, input)) {
      continue;
    }
    spare = root;
    if (root->is_local) break;
  }
  if (!spare) return;
  tw_result_value(node)->donor = spare;
  if (!plan->accepts(plan->context, node)) tw_result_value(node)->donor = NULL;
}

/* A result may move to the caller's buffer, so the values that it overwrites must move with it. */
static void gather_donors(tw_value *result) {
  tw_value *donor = result->donor;
  for (; donor && donor->is_local; donor = donor->donor) donor->parent = result;
  result->overlay = donor;
}

void tw_work_in_place(tw_plan *plan) {
  TW_EACH_NODE(node, plan) find_donor(plan, node);
  for (tw_value *value = plan->values; value; value = value->next) {
    if (value->escapes && !value->parent) gather_donors(value);
  }
  tw_flatten_parents(plan);
}
