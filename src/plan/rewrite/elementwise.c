/* Connected element-wise operators become one map, which passes over memory once. */
#include "plan/expression.h"
#include "plan/rewrite/rewrite.h"

/* A map takes in the writer of a value that only it reads. It must read each element just once:
 * computing a broadcast value anew for every use would cost more than storing it. */
static bool merge(tw_plan *plan, tw_plan_node *map, int input) {
  tw_plan_node *producer = tw_fusible_writer(&map->inputs[input], TW_NODE_MAP);
  if (!producer || !tw_private_view(tw_input_value(map, input), map) ||
      !tw_is_permuted(&map->inputs[input])) {
    return false;
  }
  tw_draft draft;
  tw_draft_from(&draft, map);
  draft.node.call = producer->call; /* A step is named after its first operator. */
  if (!tw_draft_inline_map(&draft, input, producer) || !tw_try(plan, map, &draft)) return false;
  tw_absorb(plan, map, producer);
  return true;
}

/* A value with several readers becomes private once they have all been merged, so each success
 * starts the search again. A map has few inputs and terms, which bounds that. */
static void grow(tw_plan *plan, tw_plan_node *map) {
  for (int input = 0; input < map->input_count;) input = merge(plan, map, input) ? 0 : input + 1;
}

/* Going backwards, each group is collected from its last operator. */
void tw_merge_maps(tw_plan *plan) {
  for (tw_plan_node *node = plan->last; node; node = node->previous) {
    TW_EACH_MEMBER(member, node) {
      if (member->kind == TW_NODE_MAP) grow(plan, member);
    }
  }
}
