/* Nodes read through a reshape, a transpose, a slice or a broadcast, which then need not run. Two
 * transposes in a row become one view, so inverse ones cancel. */
#include "plan/rewrite/rewrite.h"

static bool reads_any_view(const tw_operand *use) {
  const tw_plan_node *reader = use->reader;
  ptrdiff_t position = use - reader->inputs;
  switch (reader->kind) {
    case TW_NODE_MAP:
    case TW_NODE_COPY: return true;
    case TW_NODE_MATMUL: return position < 2;
    case TW_NODE_UPDATE: return position == 1;
    default: return false;
  }
}

/* Changes all the inputs with which the reader reads the view's result. */
static bool draft_reader(tw_plan *plan, tw_draft *draft, const tw_operand *use,
                         const tw_plan_node *view) {
  const tw_plan_node *reader = use->reader;
  if (!reads_any_view(use) || !tw_may_fuse(view, reader)) return false;
  tw_draft_from(draft, reader);
  for (int i = 0; i < reader->input_count; i++) {
    if (tw_input_value(reader, i) != use->value) continue;
    draft->inputs[i].value = tw_input_value(view, 0);
    if (!reads_any_view(&reader->inputs[i]) ||
        !tw_draft_compose(draft, &draft->inputs[i].view, &view->inputs->view)) {
      return false;
    }
  }
  return tw_is_accepted(plan, draft);
}

/* Whether reading through it is as fast as reading its result. */
static bool keeps_rows(const tw_view *view) {
  tw_view merged = *view;
  tw_coalesce_views(&merged, 1);
  return merged.rank == 0 || merged.strides[merged.rank - 1] == 0 ||
         merged.strides[merged.rank - 1] == 1;
}

/* A copy that has to run anyway is the better source, and a slow gather should not be repeated. */
static bool all_can_read(tw_plan *plan, const tw_plan_node *view) {
  const tw_value *result = tw_result_value(view);
  size_t reads = 0;
  if (result->escapes) return false;
  TW_EACH_USE(use, result) {
    tw_draft draft;
    if (!draft_reader(plan, &draft, use, view)) return false;
    if (use->reader->kind != TW_NODE_MATMUL) reads = tw_size_add(reads, tw_view_count(&use->view));
  }
  return reads <= tw_tensor_count(result->tensor) || keeps_rows(&view->inputs->view);
}

static void read_through(tw_plan *plan, tw_plan_node *view) {
  const tw_value *result = tw_result_value(view);
  if (!tw_view_is_contiguous(&view->inputs->view) && !all_can_read(plan, view)) return;
  tw_plan_node *heir = NULL;
  /* A commit takes the reader's inputs out of the list, so the walk resumes after one that stays.
   */
  for (tw_operand *kept = NULL, *use; (use = kept ? kept->next_use : result->uses);) {
    tw_draft draft;
    tw_plan_node *reader = use->reader;
    if (draft_reader(plan, &draft, use, view) && tw_commit(plan, reader, &draft)) {
      heir = reader;
    } else {
      kept = use;
    }
  }
  if (!result->uses && !result->escapes) tw_absorb(plan, heir, view);
}

/* Going forwards, each view has already been composed with those before it. */
void tw_read_through_views(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (tw_is_view(node)) read_through(plan, node);
  }
}
