/* Consecutive convolutions become a group that runs depth first, a band of lines at a time. What
 * passes between them then stays in cache, and needs no room in the arena. The backend knows for
 * which chains that pays.
 *
 * A result may also be a shortcut, which the epilogue of a later member reads. A chain therefore
 * grows by whole residual blocks. */
#include "plan/rewrite/rewrite.h"

/* The most convolutions from a shortcut's start to its end. */
#define LONGEST_BLOCK 4

/* The convolution that reads a node's result as its image, or NULL. Counts the other readers. */
static tw_plan_node *successor_of(const tw_plan_node *node, int *shortcuts) {
  const tw_value *value = tw_result_value(node);
  tw_plan_node *next = NULL;
  TW_EACH_USE(use, value) {
    tw_plan_node *reader = use->reader;
    if (reader->kind != TW_NODE_CONVOLUTION || !tw_is_alone(reader)) return NULL;
    if (use == reader->inputs && !next) {
      next = reader;
    } else if (use < reader->inputs + reader->own_input_count || ++*shortcuts > LONGEST_BLOCK) {
      return NULL;
    }
  }
  return next && !value->escapes && tw_may_fuse(node, next) ? next : NULL;
}

static int count_readings(const tw_plan_node *reader, const tw_plan_node *writer) {
  int count = 0;
  for (int i = reader->own_input_count; i < reader->input_count; i++)
    count += tw_input_value(reader, i) == tw_result_value(writer);
  return count;
}

/* Lists the fewest convolutions after `block[0]` that leave no shortcut open. Returns their number,
 * or 0 if there are none. */
static int find_block(tw_plan_node *block[1 + LONGEST_BLOCK]) {
  for (int count = 1, open = 0; count <= LONGEST_BLOCK; count++) {
    block[count] = successor_of(block[count - 1], &open);
    if (!block[count]) break;
    for (int i = 0; i < count; i++) open -= count_readings(block[count], block[i]);
    if (open == 0) return count;
  }
  return 0;
}

/* The chain moves down to its newest member's place, where all the inputs of that exist. */
static void extend(tw_plan *plan, tw_plan_node *leader) {
  tw_plan_node *block[1 + LONGEST_BLOCK] = {leader};
  for (int count; (count = find_block(block)); block[0] = block[count]) {
    for (int i = 0; i < count; i++) block[i]->next_member = block[i + 1];
    bool pays = plan->accepts(plan->context, leader);
    for (int i = 0; i < count; i++) block[i]->next_member = NULL;
    if (!pays) return;
    tw_move_after(plan, leader, block[count]);
    for (int i = 0; i < count; i++) {
      tw_result_value(block[i])->is_internal = true;
      tw_join(plan, block[i], block[i + 1]);
    }
  }
}

/* A chain that has moved is met again further on, and is then no longer alone. */
void tw_chain_convolutions(tw_plan *plan) {
  for (tw_plan_node *done = NULL, *node; (node = done ? done->next : plan->first);) {
    if (node->kind == TW_NODE_CONVOLUTION && tw_is_alone(node)) extend(plan, node);
    if (node->previous == done) done = node;
  }
}
