/* Dynamic-range layers that read one input, such as the projections to queries, keys and values,
 * would each quantize its rows. A node before the first of them does that once. */
#include "plan/rewrite/rewrite.h"

static bool draft_reader(tw_plan *plan, tw_draft *draft, const tw_operand *use,
                         const tw_plan_node *first) {
  const tw_plan_node *reader = use->reader;
  if (reader->kind != TW_NODE_CONVOLUTION || use != reader->inputs || !tw_is_alone(reader) ||
      !tw_may_fuse(first, reader) ||
      reader->convolution.input_channels != first->convolution.input_channels) {
    return false;
  }
  tw_draft_from(draft, reader);
  draft->node.reads_quantized = true;
  return tw_is_accepted(plan, draft);
}

/* `first` is the earliest reader that could share, so the others all come after the new node. */
static void share(tw_plan *plan, tw_plan_node *first) {
  tw_value *floats = tw_input_value(first, 0);
  tw_draft draft, quantizer;
  if (!draft_reader(plan, &draft, first->inputs, first)) return;
  int readers = 0;
  TW_EACH_USE(use, floats) readers += draft_reader(plan, &draft, use, first);
  tw_draft_anew(&quantizer, TW_NODE_QUANTIZE_ROWS, first);
  quantizer.node.convolution = first->convolution;
  quantizer.output.view = first->inputs->view;
  tw_draft_input(&quantizer, floats, NULL);
  if (readers < 2 || !tw_is_accepted(plan, &quantizer)) return;
  quantizer.output.value = tw_add_value(plan, floats);
  if (!quantizer.output.value || !tw_insert(plan, first->previous, &quantizer)) return;
  /* A commit takes the reader's inputs out of the list, so the walk resumes after one that stays.
   */
  for (tw_operand *kept = NULL, *use; (use = kept ? kept->next_use : floats->uses);) {
    if (!draft_reader(plan, &draft, use, first)) {
      kept = use;
      continue;
    }
    draft.inputs[0].value = quantizer.output.value;
    if (!tw_commit(plan, use->reader, &draft)) return;
    kept = NULL;
  }
}

/* Counting the readers of a value from each of them would take quadratic time. */
#define MOST_READERS 16

static bool has_a_few_readers(const tw_value *value) {
  int readers = 0;
  TW_EACH_USE(use, value) {
    if (++readers > MOST_READERS) return false;
  }
  return readers > 1;
}

void tw_share_quantized_rows(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (node->kind == TW_NODE_CONVOLUTION && !node->reads_quantized &&
        has_a_few_readers(tw_input_value(node, 0))) {
      share(plan, node);
    }
  }
}
