/* The list of nodes is already an order in which they can run: it starts as the file's, which keeps
 * the effects of stateful operators in order, and a fused node takes the place of its last
 * operator. Little is left to improve. */
#include "plan/schedule.h"

/* An update can overwrite its tensor only as the last reader of that. It therefore waits for the
 * other readers, unless its own result is needed first. */
static bool can_wait(const tw_plan_node *update) {
  const tw_plan_node *last = tw_root_of(tw_input_value(update, 0))->last_reader;
  if (update->is_pinned || last == update || last->kind == TW_NODE_UPDATE) return false;
  TW_EACH_USE(use, tw_result_value(update)) {
    if (use->reader->leader->position <= last->position) return false;
  }
  return true;
}

/* The copies into the outputs of one operator, such as a SPLIT, read the same cache lines. */
static bool are_siblings(const tw_plan_node *a, const tw_plan_node *b) {
  return a->kind == TW_NODE_COPY && b->kind == TW_NODE_COPY && a->call == b->call && !a->is_fill &&
         tw_is_alone(b) && tw_input_value(a, 0) == tw_input_value(b, 0);
}

static void find_last_readers(tw_plan *plan) {
  int32_t position = 0;
  TW_EACH_NODE(node, plan) {
    node->position = position++;
    TW_EACH_MEMBER(member, node) {
      for (int i = 0; i < member->input_count; i++) {
        if (tw_input_value(member, i)) tw_root_of(tw_input_value(member, i))->last_reader = node;
      }
    }
  }
}

void tw_schedule_plan(tw_plan *plan) {
  tw_plan_node *latest = NULL;
  TW_EACH_NODE(node, plan) {
    if (latest && are_siblings(latest, node)) tw_join(plan, latest, node);
    latest = node;
  }
  find_last_readers(plan);
  bool has_moved = false;
  for (tw_plan_node *node = plan->last, *before; node; node = before) {
    before = node->previous;
    if (node->kind != TW_NODE_UPDATE || !can_wait(node)) continue;
    tw_plan_node *last = tw_root_of(tw_input_value(node, 0))->last_reader;
    tw_move_after(plan, node, last);
    node->position = last->position;
    has_moved = true;
  }
  if (has_moved) find_last_readers(plan);
}

void tw_keep_for_step(tw_value *value, int32_t step) {
  value = tw_root_of(value);
  value->last_step = step;
  if (!value->first_step) value->first_step = step;
}

void tw_keep_operands(const tw_plan_node *node, int32_t first, int32_t last) {
  TW_EACH_MEMBER(member, node) {
    for (int i = 0; i < member->input_count + member->output_count; i++) {
      int output = i - member->input_count;
      tw_value *value = output < 0 ? member->inputs[i].value : member->outputs[output].value;
      if (!value || value->is_internal) continue;
      tw_keep_for_step(value, first);
      tw_keep_for_step(value, last);
    }
  }
}
