/* A node writes its result over an input that nobody reads after it. That keeps the working set
 * small, and lets an update write only its slice. */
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

static void find_donor(tw_plan *plan, tw_plan_node *node) {
  for (int i = 0; i < node->input_count && overwrites_as_it_reads(node, i); i++) {
    const tw_operand *input = &node->inputs[i];
    tw_value *root = tw_root_of(input->value), *result = tw_result_value(node);
    if (!root->is_local || root->escapes || root->last_reader != node ||
        root->tensor->bytes != result->tensor->bytes ||
        tw_type_size(input->value->tensor->type) != tw_type_size(result->tensor->type) ||
        !tw_views_equal(&input->view, &node->outputs->view) || !is_sole_reading(node, input)) {
      continue;
    }
    result->donor = root;
    if (!plan->accepts(plan->context, node)) result->donor = NULL;
    return;
  }
}

void tw_work_in_place(tw_plan *plan) { TW_EACH_NODE(node, plan) find_donor(plan, node); }
