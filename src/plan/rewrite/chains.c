/* Consecutive convolutions become a group that runs depth first, a band of lines at a time. What
 * passes between them then stays in cache, and needs no room in the arena. The backend knows for
 * which chains that pays. */
#include "plan/rewrite/rewrite.h"

/* The convolution that alone reads a node's result, as its image. Otherwise NULL. */
static tw_plan_node *successor_of(const tw_plan_node *node) {
  const tw_operand *use = tw_sole_use(tw_result_value(node));
  tw_plan_node *next = use ? use->reader : NULL;
  bool fits = next && next->kind == TW_NODE_CONVOLUTION && use == next->inputs && tw_is_alone(next);
  return fits && tw_may_fuse(node, next) ? next : NULL;
}

/* The chain moves down to its newest member's place, where all the inputs of that exist. */
static void extend(tw_plan *plan, tw_plan_node *leader) {
  for (tw_plan_node *last = leader, *next; (next = successor_of(last)); last = next) {
    last->next_member = next;
    bool pays = plan->accepts(plan->context, leader);
    last->next_member = NULL;
    if (!pays) return;
    tw_result_value(last)->is_internal = true;
    tw_move_after(plan, leader, next);
    tw_join(plan, last, next);
  }
}

/* A chain that has moved is met again further on, and is then no longer alone. */
void tw_chain_convolutions(tw_plan *plan) {
  for (tw_plan_node *done = NULL, *node; (node = done ? done->next : plan->first);) {
    if (node->kind == TW_NODE_CONVOLUTION && tw_is_alone(node)) extend(plan, node);
    if (node->previous == done) done = node;
  }
}
