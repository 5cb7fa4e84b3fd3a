/* A reduction or a pool reads float16 as it is, so the cast before it need not write all of its
 * input out as floats. */
#include "plan/rewrite/rewrite.h"

/* The float16 input of a map that only widens it, element by element in order. Otherwise NULL. */
static tw_value *halves_of(const tw_plan_node *map) {
  bool widens = map->term_count == 1 && map->terms->call->node->code == TW_CAST &&
                tw_input_tensor(map, 0)->type == TWITE_FLOAT16 &&
                tw_result_tensor(map)->type == TWITE_FLOAT32;
  return widens && tw_is_dense(map->inputs) && tw_is_dense(map->outputs) ? tw_input_value(map, 0)
                                                                         : NULL;
}

static void read_halves(tw_plan *plan, tw_plan_node *call) {
  tw_plan_node *cast = tw_fusible_writer(call->inputs, TW_NODE_MAP);
  tw_value *halves = cast && tw_sole_use(call->inputs->value) ? halves_of(cast) : NULL;
  if (!halves) return;
  tw_draft draft;
  tw_draft_from(&draft, call);
  draft.inputs[0].value = halves;
  if (tw_try(plan, call, &draft)) tw_absorb(plan, call, cast);
}

void tw_read_halves(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (node->kind == TW_NODE_CALL && !node->padding && node->output_count == 1 &&
        node->input_count > 0 && node->input_count <= TW_MOST_INPUTS && node->inputs->value) {
      read_halves(plan, node);
    }
  }
}
