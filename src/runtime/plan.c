#include "runtime/plan.h"

#include "ops/call.h"
#include "runtime/placement.h"

typedef struct node_range {
  const tw_node *first, *end;
} node_range;

static node_range nodes_of(const tw_frame *frame, int32_t stage) {
  const int32_t *starts = frame->schedule->stage_starts;
  return (node_range){frame->subgraph->nodes + starts[stage],
                      frame->subgraph->nodes + starts[stage + 1]};
}

bool tw_stage_awaits_values(const tw_frame *frame, int32_t stage) {
  node_range nodes = nodes_of(frame, stage);
  for (int i = 0; nodes.first < nodes.end && i < nodes.first->inputs.count; i++) {
    if (tw_input_is_awaited(frame->subgraph, nodes.first, i)) return true;
  }
  return false;
}

static bool add_premise(tw_stage *stage, const tw_tensor *tensor, bool with_values) {
  tw_premise *premises =
      tw_region_extend(&stage->region, stage->premises, stage->premise_count, sizeof *premises);
  if (!premises) return false;
  stage->premises = premises;
  void *values =
      with_values ? tw_region_copy(&stage->region, tensor->data, tensor->bytes, 1) : NULL;
  premises[stage->premise_count++] = (tw_premise){tensor, tensor->shape, values};
  return values || !with_values;
}

/* What is new since the stage before: the inputs or that stage's data-shaped results, and the
 * values that the first node awaits. Fails only for lack of memory. */
static bool record_premises(tw_frame *frame, int32_t index) {
  tw_stage *stage = &frame->stages[index];
  const tw_subgraph *subgraph = frame->subgraph;
  for (int32_t i = 0; index == 0 && i < subgraph->inputs.count; i++) {
    if (!add_premise(stage, &frame->tensors[subgraph->inputs.items[i]], false)) return false;
  }
  node_range nodes = nodes_of(frame, index);
  const tw_node *earlier = index > 0 ? nodes_of(frame, index - 1).first : nodes.first;
  for (const tw_node *node = earlier; node < nodes.first; node++) {
    for (int i = 0; node->op->flags & TW_OP_DATA_SHAPED && i < node->outputs.count; i++) {
      if (!add_premise(stage, &frame->tensors[node->outputs.items[i]], false)) return false;
    }
  }
  for (int i = 0; nodes.first < nodes.end && i < nodes.first->inputs.count; i++) {
    if (!tw_input_is_awaited(subgraph, nodes.first, i)) continue;
    if (!add_premise(stage, &frame->tensors[nodes.first->inputs.items[i]], true)) return false;
  }
  return true;
}

/* Applies every shape rule and computes the settled nodes. The rest are left in `calls`. */
static bool prepare_calls(tw_frame *frame, node_range nodes, tw_lowering *lowering, tw_call *calls,
                          size_t *count) {
  for (const tw_node *node = nodes.first; node < nodes.end; node++) {
    tw_call *call = &calls[*count];
    if (!tw_call_init(call, node, frame->tensors, lowering->region, lowering->error)) return false;
    call->graph = &frame->context->network->graph;
    call->host = &frame->host;
    call->interrupt = &frame->context->interrupt;
    if (!tw_call_prepare(call) || (!node->backend && !tw_call_evaluate(call, lowering->region))) {
      tw_blame_node(lowering->error, frame->subgraph, node);
      return false;
    }
    if (node->backend && !tw_call_is_idle(call)) ++*count;
  }
  return true;
}

static bool lower_calls(const tw_frame *frame, tw_lowering *lowering, tw_call *calls,
                        size_t count) {
  const tw_backend_list *backends = &frame->context->network->backends;
  const tw_backend **chosen = tw_lowering_allocate(lowering, count, sizeof *chosen);
  if (!chosen) return false;
  tw_choose_backends(backends, frame->subgraph, lowering, calls, count, chosen);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && chosen[end] == chosen[first]) end++;
    lowering->shared = tw_backend_shared(backends, chosen[first]);
    if (!chosen[first]->lower(lowering, calls + first, end - first)) return false;
  }
  return true;
}

static bool plan(tw_frame *frame, int32_t index, twite_error *error) {
  tw_stage *stage = &frame->stages[index];
  node_range nodes = nodes_of(frame, index);
  tw_lowering lowering = {
      .region = &stage->region,
      .cache = &frame->context->network->cache,
      .pool = frame->context->pool,
      .isa = frame->context->network->isa,
      .allow_fp16 = frame->context->network->allow_fp16,
      .builtin_rounding = frame->context->builtin_rounding,
      .interrupt = &frame->context->interrupt,
      .error = error,
      .tensor_count = frame->subgraph->tensor_count,
      .reader_counts = frame->schedule->reader_counts,
      .usages = frame->usages,
  };
  tw_call *calls = TW_NEW(&stage->region, tw_call, (size_t)(nodes.end - nodes.first));
  size_t count = 0;
  if (!calls || !record_premises(frame, index)) return tw_fail_memory(error);
  if (!prepare_calls(frame, nodes, &lowering, calls, &count) ||
      !lower_calls(frame, &lowering, calls, count)) {
    return false;
  }
  stage->steps = lowering.steps;
  stage->step_count = lowering.step_count;
  if (!tw_place_stage(frame, index, error)) return false;
  stage->workspace.interrupt = lowering.interrupt;
  tw_refresh_views(stage);
  return true;
}

static void forget_usages(tw_frame *frame, tw_indices indices) {
  for (int32_t i = 0; i < indices.count; i++) {
    if (indices.items[i] < 0) continue;
    tw_usage *usage = &frame->usages[indices.items[i]];
    *usage = (tw_usage){.owner = usage->owner};
  }
}

bool tw_plan_stage(tw_frame *frame, int32_t stage, twite_error *error) {
  uint64_t mode = tw_flush_denormals(); /* a settled value must not depend on who asks for it */
  bool planned = plan(frame, stage, error);
  tw_restore_float_mode(mode);
  node_range nodes = nodes_of(frame, stage);
  for (const tw_node *node = nodes.first; node < nodes.end; node++) {
    forget_usages(frame, node->inputs);
    forget_usages(frame, node->outputs);
  }
  if (!planned) tw_discard_stage(frame, stage);
  return planned;
}

void tw_discard_stage(tw_frame *frame, int32_t index) {
  node_range nodes = nodes_of(frame, index);
  for (const tw_node *node = nodes.first; node < nodes.end; node++) {
    for (int i = 0; i < node->outputs.count; i++) {
      frame->tensors[node->outputs.items[i]].data = NULL;
      frame->usages[node->outputs.items[i]].owner = NULL;
    }
  }
  tw_stage *stage = &frame->stages[index];
  tw_region_free(&stage->region);
  *stage = (tw_stage){.region = stage->region, .arena = stage->arena};
}
