#include "runtime/host.h"

#include "runtime/frame.h"

static tw_context *context_of(tw_host *host) { return ((tw_frame *)host)->context; }

static tw_tensor *tensors(tw_host *host, int32_t subgraph, twite_error *error) {
  tw_context *context = context_of(host);
  tw_frame **callee = &context->frames[subgraph].called;
  if (!*callee) *callee = tw_frame_create(context, subgraph, true, error);
  return *callee ? (*callee)->tensors : NULL;
}

static bool run(tw_host *host, int32_t subgraph, int manner, twite_error *error) {
  return tw_frame_run(context_of(host)->frames[subgraph].called, manner, error);
}

static void *state(tw_host *host, const tw_state_kind *kind, uint64_t key, twite_error *error) {
  void *record = tw_state_find(&context_of(host)->state, kind, kind->is_local ? host : NULL, key);
  if (!record) (void)tw_fail_memory(error);
  return record;
}

const tw_host tw_frame_host = {tensors, run, state};
