/* A map becomes the epilogue of the node that writes one of its inputs. That node then applies it
 * to each block of its result while the block is in cache. */
#include "plan/expression.h"
#include "plan/rewrite/rewrite.h"

/* The writer of an input, if it could take the map. Otherwise NULL. */
static tw_plan_node *host_of(const tw_operand *input) {
  tw_plan_node *host = input->value->writer;
  if (!host || !tw_may_fuse(host, input->reader) || host->output_count != 1 ||
      host->input_count > TW_MOST_INPUTS || host->term_count > 0) {
    return NULL;
  }
  bool computes = host->kind == TW_NODE_CALL || host->kind == TW_NODE_CONVOLUTION ||
                  host->kind == TW_NODE_MATMUL || host->kind == TW_NODE_NORM;
  return computes && tw_private_view(input->value, input->reader) && tw_is_permuted(input) ? host
                                                                                           : NULL;
}

/* The host moves down to the map's place, where the map's other inputs are sure to exist. */
static bool attach(tw_plan *plan, tw_plan_node *host, const tw_operand *input) {
  tw_plan_node *map = input->reader;
  tw_view written = tw_view_reorder(&map->outputs->view, &input->view);
  if (!tw_view_is_contiguous(&written)) return false;
  tw_view index = tw_numbering_view(&written);
  tw_draft draft;
  tw_draft_from(&draft, host);
  draft.output.value = tw_result_value(map);
  if (!tw_draft_append_map(&draft, map, &index, &input->view, input->value,
                           (tw_argument){.source = TW_OWN_RESULT}) ||
      !tw_try(plan, host, &draft)) {
    return false;
  }
  tw_move_after(plan, host, map);
  tw_absorb(plan, host, map);
  return true;
}

/* The host at the end of the longest chain is tried first. Its own input is the freshest, and in a
 * residual block it is the one that does not hold the shortcut back. */
static void find_host(tw_plan *plan, const tw_plan_node *map) {
  for (uint32_t tried = 0;;) {
    const tw_operand *best = NULL;
    for (const tw_operand *input = map->inputs; input < map->inputs + map->input_count; input++) {
      if (tried >> (input - map->inputs) & 1 || !host_of(input)) continue;
      if (!best || input->value->depth > best->value->depth) best = input;
    }
    if (!best || attach(plan, host_of(best), best)) return;
    tried |= 1u << (best - map->inputs);
  }
}

void tw_attach_epilogues(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (node->kind == TW_NODE_MAP && tw_is_alone(node)) find_host(plan, node);
  }
}
