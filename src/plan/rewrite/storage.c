/* Chooses the signedness in which bytes pass from one convolution to others.
 *
 * A dot-product instruction takes activations of one signedness only. Adding 128 to the bytes and
 * to their zero point turns int8 into uint8 with the same meaning, and the writer can do that for
 * free. Its readers then use the bytes where they lie, instead of converting a copy. */
#include "plan/rewrite/rewrite.h"

static bool all_readers_gain(tw_plan *plan, const tw_value *value) {
  TW_EACH_USE(use, value) {
    tw_plan_node *reader = use->reader;
    if (reader->kind != TW_NODE_CONVOLUTION || use != reader->inputs ||
        !tw_may_fuse(value->writer, reader)) {
      return false;
    }
    tw_draft draft;
    tw_draft_from(&draft, reader);
    draft.node.reads_flipped = true;
    if (!tw_is_accepted(plan, &draft)) return false;
  }
  return value->uses && !value->escapes;
}

/* An epilogue's terms have the model's types, so only a plain convolution can change its own. */
static void flip(tw_plan *plan, tw_plan_node *writer) {
  tw_value *value = tw_result_value(writer);
  twite_type type = value->tensor->type;
  if ((type != TWITE_INT8 && type != TWITE_UINT8) || writer->term_count > 0 ||
      !all_readers_gain(plan, value)) {
    return;
  }
  tw_tensor *stored = tw_copy_description(plan, value->tensor);
  if (!stored) return;
  stored->type = type == TWITE_INT8 ? TWITE_UINT8 : TWITE_INT8;
  stored->zero_point += type == TWITE_INT8 ? 128 : -128;
  stored->quantization.zero_points = &stored->zero_point;
  value->tensor = stored;
  writer->own_result = stored;
  TW_EACH_USE(use, value) {
    use->reader->reads_flipped = true;
    use->reader->convolution.input = stored;
  }
}

void tw_choose_storage(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    TW_EACH_MEMBER(member, node) {
      if (member->kind == TW_NODE_CONVOLUTION) flip(plan, member);
    }
  }
}
