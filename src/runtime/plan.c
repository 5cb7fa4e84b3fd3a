#include "runtime/plan.h"

#include "ops/call.h"
#include "plan/build.h"
#include "plan/rewrite/rewrite.h"
#include "runtime/overlaps.h"
#include "runtime/placement.h"

typedef struct node_range {
  const tw_node *first, *end;
} node_range;

static node_range nodes_of(const tw_frame *frame, int32_t stage) {
  const int32_t *starts = frame->staging->stage_starts;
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
    /* A loop's condition gets all of the state, but mostly reads only a counter. */
    int32_t input = subgraph->inputs.items[i];
    if (frame->is_called && !frame->staging->is_read[input]) continue;
    if (!add_premise(stage, &frame->tensors[input], false)) return false;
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
    if (node->backend) ++*count;
  }
  return true;
}

static bool accepts(void *lowering, const tw_plan_node *node) {
  return node->backend->accepts(lowering, node);
}

static bool build_graph(tw_frame *frame, int32_t index, tw_lowering *lowering, tw_call *calls,
                        tw_plan *plan) {
  const tw_backend_list *list = &frame->context->network->backends;
  for (int i = 0; i < list->count; i++) {
    if (list->items[i]->begin && !list->items[i]->begin(lowering)) return false;
  }
  const tw_backend **chosen = TW_NEW(&plan->region, const tw_backend *, lowering->call_count);
  if (!chosen) return tw_fail_memory(lowering->error);
  tw_choose_backends(list, frame->subgraph, frame->staging, frame->marks, lowering, chosen);
  tw_build_plan(
      plan, &(tw_plan_source){calls, lowering->call_count, chosen, &tw_backend_ref, frame->values,
                              frame->owners, frame->lent, frame->staging->last_readers,
                              frame->staging->stage_starts[index + 1]});
  for (const tw_value *value = plan->values; value; value = value->next) {
    frame->values[value->tensor->index] = NULL;
  }
  tw_rewrite_plan(plan);
  return !plan->is_out_of_memory || tw_fail_memory(lowering->error);
}

/* Each backend gets the longest runs of its nodes that there are. */
static bool lower_graph(const tw_backend_list *list, tw_lowering *lowering, const tw_plan *plan) {
  for (tw_plan_node *first = plan->first, *end = first; first; first = end) {
    while (end && end->backend == first->backend) end = end->next;
    lowering->shared = tw_backend_shared(list, first->backend);
    if (!first->backend->lower(lowering, first, end)) return false;
  }
  return true;
}

static bool plan_stage(tw_frame *frame, int32_t index, tw_lowering *lowering, tw_plan *plan,
                       twite_error *error) {
  tw_stage *stage = &frame->stages[index];
  tw_context *context = frame->context;
  node_range nodes = nodes_of(frame, index);
  tw_call *calls = TW_NEW(&stage->region, tw_call, (size_t)(nodes.end - nodes.first));
  if (!calls || !record_premises(frame, index)) return tw_fail_memory(error);
  *lowering = (tw_lowering){
      .region = &stage->region,
      .cache = &context->network->cache,
      .pool = context->pool,
      .isa = context->network->isa,
      .allow_fp16 = context->network->allow_fp16,
      .builtin_rounding = context->builtin_rounding,
      .interrupt = &context->interrupt,
      .error = error,
      .calls = calls,
  };
  plan->accepts = accepts, plan->context = lowering;
  if (!prepare_calls(frame, nodes, lowering, calls, &lowering->call_count) ||
      !build_graph(frame, index, lowering, calls, plan) ||
      !lower_graph(&context->network->backends, lowering, plan)) {
    return false;
  }
  stage->steps = lowering->steps;
  stage->step_count = lowering->step_count;
  if (!tw_place_values(stage, plan, context->pool, error)) return false;
  stage->workspace.interrupt = lowering->interrupt;
  tw_refresh_aliases(stage);
  for (const tw_value *value = plan->values; value; value = value->next) {
    if (value->parent && !value->is_added) frame->owners[value->tensor->index] = value->owner;
  }
  if (!tw_record_overlays(frame, index, plan)) return tw_fail_memory(error);
  if (context->plan_watch) context->plan_watch(context->plan_watcher, frame, index, plan);
  return true;
}

bool tw_plan_stage(tw_frame *frame, int32_t stage, twite_error *error) {
  tw_lowering lowering; /* The plan points to it. */
  tw_plan plan = {.region.budget = frame->region.budget, .lasting = &frame->stages[stage].region};
  uint64_t mode = tw_flush_denormals(); /* A settled value must not depend on who asks for it. */
  bool planned = plan_stage(frame, stage, &lowering, &plan, error);
  tw_restore_float_mode(mode);
  tw_region_free(&plan.region);
  if (!planned) tw_discard_stage(frame, stage);
  return planned;
}

void tw_discard_stage(tw_frame *frame, int32_t index) {
  node_range nodes = nodes_of(frame, index);
  for (const tw_node *node = nodes.first; node < nodes.end; node++) {
    for (int i = 0; i < node->outputs.count; i++) {
      frame->tensors[node->outputs.items[i]].data = NULL;
      frame->owners[node->outputs.items[i]] = NULL;
    }
  }
  tw_stage *stage = &frame->stages[index];
  tw_region_free(&stage->region);
  *stage = (tw_stage){.region = stage->region, .arena = stage->arena};
}
