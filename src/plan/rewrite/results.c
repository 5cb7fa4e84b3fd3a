/* A node writes its result straight to where a copy would have put it, be that a transpose or a
 * part of a concatenation. */
#include "plan/rewrite/rewrite.h"

/* A map with shorter rows than this is faster on its own dense result. */
#define SHORTEST_ROW 16

static bool draft_writer(tw_plan *plan, tw_draft *draft, const tw_plan_node *writer,
                         const tw_plan_node *copy) {
  tw_view by_position = tw_view_reorder(&copy->outputs->view, &copy->inputs->view);
  tw_draft_from(draft, writer);
  draft->output.value = tw_result_value(copy);
  return tw_draft_compose(draft, &draft->output.view, &by_position) && tw_is_accepted(plan, draft);
}

/* Whether the map would write long enough rows, or reads no longer ones anyway. */
static bool suits_part(const tw_plan_node *map, const tw_plan_node *copy) {
  tw_view views[] = {copy->outputs->view, copy->inputs->view};
  tw_coalesce_views(views, 2);
  int last = views->rank - 1;
  if (last < 0 || (views[0].strides[last] == 1 && views[0].extents[last] >= SHORTEST_ROW)) {
    return true;
  }
  for (int i = 0; i < map->input_count; i++) {
    const tw_operand *input = &map->inputs[i];
    if (tw_tensor_count(input->value->tensor) > tw_view_count(&input->view)) return true;
  }
  return false;
}

/* Only maps can join a group. A copy before a copy has been read through already, if it could be.
 */
static bool can_write(tw_plan *plan, const tw_plan_node *writer, const tw_plan_node *copy) {
  bool has_map = false;
  TW_EACH_MEMBER(member, writer) {
    has_map |= member->kind == TW_NODE_MAP;
    bool multiplies = member->kind == TW_NODE_MATMUL || member->kind == TW_NODE_ATTENTION;
    if (multiplies) return tw_is_alone(copy) && draft_writer(plan, &(tw_draft){0}, member, copy);
    if (member->kind != TW_NODE_MAP && member->kind != TW_NODE_COPY) return false;
  }
  if (!has_map || writer->is_fill || !(tw_is_alone(copy) || suits_part(writer, copy))) return false;
  TW_EACH_MEMBER(member, writer) {
    tw_draft draft;
    if (!draft_writer(plan, &draft, member, copy)) return false;
  }
  return true;
}

/* The copy, which may be in a group, becomes the writer's first member. Returns whether it did. */
static bool write_through(tw_plan *plan, tw_plan_node *copy) {
  tw_plan_node *writer = tw_input_value(copy, 0)->writer;
  if (copy->table || copy->is_fill || !writer || !tw_may_fuse(writer, copy) ||
      !tw_sole_use(tw_input_value(copy, 0)) || !tw_is_permuted(copy->inputs) ||
      !can_write(plan, writer, copy)) {
    return false;
  }
  tw_draft draft;
  tw_plan_node *latest = copy;
  TW_EACH_MEMBER(member, writer->next_member) {
    if (!draft_writer(plan, &draft, member, copy)) return false;
    tw_plan_node *moved = tw_insert(plan, copy->leader, &draft);
    if (!moved) return false;
    tw_join(plan, latest, moved);
    latest = moved;
  }
  if (!draft_writer(plan, &draft, writer, copy) || !tw_commit(plan, copy, &draft)) return false;
  tw_absorb(plan, copy, writer);
  return true;
}

void tw_write_through_views(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    TW_EACH_MEMBER(member, node) {
      if (member->kind == TW_NODE_COPY) write_through(plan, member);
    }
  }
}
