/* A map that reads a concatenation becomes a group of maps, one for each part, which read the parts
 * where they are. This is what makes a rotary position embedding one step:
 *
 *   x * cos + concatenate(-x[half:], x[:half]) * sin */
#include "plan/rewrite/rewrite.h"

#define MOST_PARTS 8
/* Rows shorter than this would waste the map's vectors, where the copy only wasted its own. */
#define SHORTEST_ROW 16

/* `input` reads the concatenation, of which `part` copies a piece. */
static bool draft_piece(tw_plan *plan, tw_draft *draft, const tw_operand *input,
                        const tw_plan_node *part) {
  const tw_plan_node *map = input->reader;
  tw_draft_from(draft, map);
  draft->output.view = part->outputs->view;
  for (int i = 0; i < map->input_count; i++) draft->inputs[i].view = part->outputs->view;
  tw_operand *piece = &draft->inputs[input - map->inputs];
  piece->value = tw_input_value(part, 0);
  piece->view = part->inputs->view;
  for (int i = 0; i <= map->input_count; i++) {
    const tw_operand *whole = i < map->input_count ? &map->inputs[i] : map->outputs;
    tw_view by_position = tw_view_reorder(&whole->view, &input->view);
    tw_view *view = i < map->input_count ? &draft->inputs[i].view : &draft->output.view;
    if (whole != input && !tw_draft_compose(draft, view, &by_position)) return false;
  }
  return tw_is_accepted(plan, draft);
}

static bool can_split(tw_plan *plan, const tw_operand *input, const tw_plan_node *parts) {
  int count = 0;
  bool has_long_rows = true, has_map = false;
  if (parts->is_fill || !tw_may_fuse(parts, input->reader) || !tw_is_permuted(input)) return false;
  TW_EACH_MEMBER(part, parts) {
    tw_draft draft;
    if (++count > MOST_PARTS || part->kind != TW_NODE_COPY || part->table ||
        !draft_piece(plan, &draft, input, part)) {
      return false;
    }
    const tw_view *to = &part->outputs->view;
    has_long_rows &=
        to->rank > 0 && to->strides[to->rank - 1] == 1 && to->extents[to->rank - 1] >= SHORTEST_ROW;
    has_map |= tw_fusible_writer(part->inputs, TW_NODE_MAP) && tw_sole_use(tw_input_value(part, 0));
  }
  return has_long_rows || has_map;
}

/* The map itself becomes the first piece, so it is changed last. */
static void split(tw_plan *plan, const tw_operand *input, tw_plan_node *parts) {
  tw_plan_node *map = input->reader, *latest = map;
  tw_draft draft;
  TW_EACH_MEMBER(part, parts->next_member) {
    if (!draft_piece(plan, &draft, input, part)) return;
    tw_plan_node *piece = tw_insert(plan, map, &draft);
    if (!piece) return;
    tw_join(plan, latest, piece);
    latest = piece;
  }
  if (draft_piece(plan, &draft, input, parts) && tw_commit(plan, map, &draft)) {
    tw_absorb(plan, map, parts);
  }
}

void tw_read_through_concatenations(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    const tw_operand *use = node->next_member ? tw_sole_use(tw_result_value(node)) : NULL;
    if (use && use->reader->kind == TW_NODE_MAP && tw_is_alone(use->reader) &&
        can_split(plan, use, node)) {
      split(plan, use, node);
    }
  }
}
