/* A concatenation whose parts are all one view of one value is a broadcast. It becomes a single
 * copy with a stride of 0, which views.c can then have its readers read through. */
#include "plan/rewrite/rewrite.h"

/* In a large tensor, the parts' own long loops beat a broadcast of runs shorter than this. */
#define SHORTEST_RUN 32
#define SMALL_TENSOR 1024

/* Whether a member of a group moves the same elements as its leader, to `distance` further on. */
static bool repeats_leader(const tw_plan_node *member, ptrdiff_t distance) {
  const tw_plan_node *leader = member->leader;
  if (member->kind != TW_NODE_COPY || member->is_fill || member->table) return false;
  tw_view place = leader->outputs->view;
  place.offset += distance;
  return tw_may_fuse(leader, member) && tw_input_value(member, 0) == tw_input_value(leader, 0) &&
         tw_views_equal(&member->inputs->view, &leader->inputs->view) &&
         tw_result_value(member) == tw_result_value(leader) &&
         tw_views_equal(&member->outputs->view, &place);
}

static void make_broadcast(tw_plan *plan, tw_plan_node *leader) {
  ptrdiff_t spacing = leader->next_member->outputs->view.offset - leader->outputs->view.offset;
  if (spacing < SHORTEST_RUN && tw_tensor_count(tw_result_tensor(leader)) > SMALL_TENSOR) return;
  size_t count = 0;
  TW_EACH_MEMBER(member, leader) {
    if (!repeats_leader(member, (ptrdiff_t)count++ * spacing)) return;
  }

  /* One more dimension counts the parts. */
  tw_view from = leader->inputs->view;
  tw_operand to = *leader->outputs;
  if (from.rank == TW_VIEW_RANK) return;
  tw_view_append(&from, count, 0);
  tw_view_append(&to.view, count, spacing);
  if (!tw_is_permuted(&to)) return;

  /* Only a copy that writes its result in order can be read through. */
  from = tw_view_reorder(&from, &to.view);
  tw_draft draft;
  tw_draft_anew(&draft, TW_NODE_COPY, leader);
  tw_draft_input(&draft, tw_input_value(leader, 0), &from);
  draft.output.view = tw_numbering_view(&from);
  if (!tw_is_accepted(plan, &draft)) return;
  tw_plan_node *copy = tw_insert(plan, leader, &draft);
  if (copy) tw_absorb(plan, copy, leader);
}

void tw_broadcast_repeats(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (!tw_is_alone(node)) make_broadcast(plan, node);
  }
}
