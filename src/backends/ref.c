/* The `ref` backend: each node runs its operator's own kernel. It accepts no rewrite. */
#include "backends/backend.h"
#include "ops/call.h"

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  (void)subgraph, (void)node;
  return NULL;
}

static bool accepts(tw_lowering *lowering, const tw_plan_node *node) {
  (void)lowering;
  return node->kind == TW_NODE_CALL && node->term_count == 0 && !node->padding &&
         !(node->output_count == 1 && tw_result_value(node)->donor);
}

static bool run(void *state, const tw_workspace *workspace) {
  tw_call *call = state;
  call->error = workspace->error;
  return tw_call_run(call, workspace->shared_scratch);
}

bool tw_emit_reference(tw_lowering *lowering, tw_call *call) {
  tw_step *step = tw_emit(lowering, call->node, "reference", run, call);
  if (step) step->shared_scratch_bytes = call->scratch_bytes;
  return step;
}

static bool lower(tw_lowering *lowering, tw_plan_node *first, const tw_plan_node *end) {
  for (tw_plan_node *node = first; node != end; node = node->next) {
    if (!tw_emit_reference(lowering, node->call)) return false;
    tw_finish_node(lowering, node);
  }
  return true;
}

const tw_backend tw_backend_ref = {"ref", decline, .accepts = accepts, .lower = lower};
