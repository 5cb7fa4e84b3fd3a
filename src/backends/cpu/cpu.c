/* The `cpu` backend. */
#include "backends/backend.h"
#include "ops/table.h"

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  (void)subgraph;
  bool is_view =
      node->code == TW_RESHAPE || node->code == TW_SQUEEZE || node->code == TW_EXPAND_DIMS;
  return is_view ? NULL : "it has no kernel for this operator";
}

static bool lower(tw_lowering *lowering, tw_call *calls, size_t count) {
  for (tw_call *call = calls; call < calls + count; call++) {
    if (tw_make_view(lowering, call->outputs[0], call->inputs[0], 0)) continue;
    if (!tw_backend_ref.lower(lowering, call, 1)) return false;
  }
  return true;
}

const tw_backend tw_backend_cpu = {"cpu", decline, lower};
