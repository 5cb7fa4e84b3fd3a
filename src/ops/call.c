#include "ops/call.h"

#include "ops/table.h"
#include "ops/types.h"

static tw_tensor **resolve(tw_tensor **into, tw_indices indices, tw_tensor *tensors) {
  for (int32_t i = 0; i < indices.count; i++) {
    into[i] = indices.items[i] < 0 ? NULL : &tensors[indices.items[i]];
  }
  return into + indices.count;
}

bool tw_call_init(tw_call *call, const tw_node *node, tw_tensor *tensors, tw_region *region,
                  twite_error *error) {
  *call = (tw_call){
      .node = node,
      .options = node->options,
      .variant = node->op ? node->op->variant : 0,
      .input_count = node->inputs.count,
      .output_count = node->outputs.count,
      .intermediate_count = node->intermediates.count,
      .region = region,
      .error = error,
  };
  size_t count = (size_t)call->input_count + call->output_count + call->intermediate_count;
  call->inputs = tw_call_allocate(call, count, sizeof(tw_tensor *));
  if (!call->inputs) return false;
  call->outputs = resolve(call->inputs, node->inputs, tensors);
  call->intermediates = resolve(call->outputs, node->outputs, tensors);
  resolve(call->intermediates, node->intermediates, tensors);
  return true;
}

bool tw_call_check(tw_call *call) {
  const tw_op *op = call->node->op;
  call->failure = TWITE_UNSUPPORTED;
  bool may_be_wider = op->wider_types && call->node->code == TW_CUSTOM;
  if (!op->types || tw_types_match(op->types, call) ||
      (may_be_wider && tw_types_match(op->wider_types, call))) {
    return !op->check || op->check(call);
  }
  tw_error_set(call->error, call->failure, "it has the types ");
  tw_types_describe(call, call->error);
  tw_error_append(call->error, ", but takes %s", op->types);
  return false;
}

bool tw_call_prepare(tw_call *call) {
  call->failure = TWITE_BAD_SHAPE;
  return tw_interrupt_check(call->interrupt, call->error) &&
         (!call->node->op->prepare || call->node->op->prepare(call));
}

bool tw_call_run(tw_call *call, void *scratch) {
  call->failure = TWITE_BAD_DATA;
  call->scratch = scratch;
  return call->node->op->run(call);
}

bool tw_call_is_idle(const tw_call *call) {
  for (int i = 0; i < call->output_count; i++) {
    if (call->outputs[i]->bytes > 0) return false;
  }
  return !(call->node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED));
}

bool tw_call_evaluate(tw_call *call, tw_region *results) {
  for (int i = 0; i < call->output_count; i++) {
    call->outputs[i]->data = tw_region_allocate(results, call->outputs[i]->bytes, 1);
    if (!call->outputs[i]->data) return tw_fail_memory(call->error);
  }
  if (tw_call_is_idle(call)) return true;
  tw_buffer scratch = {.budget = results->budget};
  if (!tw_buffer_reserve(&scratch, call->scratch_bytes)) return tw_fail_memory(call->error);
  bool done = tw_call_run(call, scratch.data);
  tw_buffer_free(&scratch);
  return done && tw_interrupt_check(call->interrupt, call->error);
}
