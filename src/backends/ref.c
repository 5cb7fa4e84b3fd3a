/* The `ref` backend: each node runs its operator's own kernel. */
#include "backends/backend.h"
#include "ops/call.h"

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  (void)subgraph, (void)node;
  return NULL;
}

static bool run(void *state, const tw_workspace *workspace) {
  tw_call *call = state;
  call->error = workspace->error;
  return tw_call_run(call, workspace->shared_scratch);
}

static bool lower(tw_lowering *lowering, tw_call *calls, size_t count) {
  for (tw_call *call = calls; call < calls + count; call++) {
    tw_step *step = tw_emit(lowering, call->node, "reference", run, call);
    if (!step) return false;
    step->shared_scratch_bytes = call->scratch_bytes;
    tw_use_operands(lowering, call);
  }
  return true;
}

const tw_backend tw_backend_ref = {"ref", decline, lower};
