#include "runtime/frame.h"

#include "base/selection.h"
#include "runtime/host.h"
#include "runtime/overlaps.h"
#include "runtime/plan.h"
#include "runtime/unplanned.h"

void tw_tensor_clear(tw_tensor *tensor) {
  bool at_zero_point = tensor->origin == TW_VARIABLE && tensor->type == TWITE_INT8;
  memset(tensor->data, at_zero_point ? tensor->zero_point : 0, tensor->bytes);
}

/* An input that has data in the file starts with it. */
static bool provide_memory(tw_tensor *tensor, twite_error *error) {
  const void *initial = tensor->data;
  if (!tw_buffer_reserve(&tensor->storage, tensor->bytes)) {
    return tw_fail(error, TWITE_OUT_OF_MEMORY, "out of memory for " TW_TENSOR, TW_OF(tensor));
  }
  tensor->data = tensor->storage.data;
  if (initial) memcpy(tensor->data, initial, tensor->bytes);
  /* Zeros are there already, and writing them would take time in proportion to a mere claim. */
  if (tensor->origin == TW_VARIABLE && tensor->zero_point) tw_tensor_clear(tensor);
  return true;
}

static bool fill(tw_frame *frame, bool is_called, twite_error *error) {
  size_t count = (size_t)frame->subgraph->tensor_count;
  frame->owners = TW_NEW(&frame->region, const tw_tensor *, count);
  frame->values = TW_NEW(&frame->region, tw_value *, count);
  frame->marks = TW_NEW(&frame->region, bool, count);
  frame->stages = TW_NEW(&frame->region, tw_stage, (size_t)frame->staging->stage_count);
  frame->lent = TW_NEW(&frame->region, bool, count);
  frame->lifetimes = TW_NEW(&frame->region, tw_lifetime, count);
  if (!frame->owners || !frame->values || !frame->marks || !frame->stages || !frame->lent ||
      !frame->lifetimes) {
    return tw_fail_memory(error);
  }
  for (int32_t i = 0; i < frame->subgraph->outputs.count; i++) {
    frame->lent[frame->subgraph->outputs.items[i]] = true;
  }
  frame->tensors =
      tw_region_copy(&frame->region, frame->subgraph->tensors, count, sizeof(tw_tensor));
  if (!frame->tensors) return tw_fail_memory(error);
  for (tw_tensor *tensor = frame->tensors; tensor < frame->tensors + count; tensor++) {
    tensor->storage.budget = frame->region.budget;
    bool owns_memory = (tensor->origin == TW_INPUT && !is_called) || tensor->origin == TW_VARIABLE;
    if (owns_memory && !provide_memory(tensor, error)) return false;
  }
  return is_called || tw_prepare_protection(frame) || tw_fail_memory(error);
}

tw_frame *tw_frame_create(tw_context *context, int32_t subgraph, bool is_called,
                          twite_error *error) {
  tw_region region = {.budget = &context->network->budget};
  tw_frame *frame = TW_NEW(&region, tw_frame, 1);
  if (!frame) {
    (void)tw_fail_memory(error);
    return NULL;
  }
  *frame = (tw_frame){
      .host = tw_frame_host,
      .context = context,
      .subgraph = &context->network->graph.subgraphs[subgraph],
      .staging = &context->network->stagings[subgraph],
      .region = region,
      .is_called = is_called,
  };
  frame->may_go_unplanned = TW_KEEPS(WHILE) && is_called && tw_may_go_unplanned(frame->subgraph);
  if (fill(frame, is_called, error)) return frame;
  tw_frame_destroy(frame);
  return NULL;
}

void tw_frame_destroy(tw_frame *frame) {
  if (!frame) return;
  for (int32_t s = 0; frame->stages && s < frame->staging->stage_count; s++) {
    tw_region_free(&frame->stages[s].region);
    tw_buffer_free(&frame->stages[s].arena);
  }
  for (int32_t i = 0; frame->tensors && i < frame->subgraph->tensor_count; i++) {
    tw_buffer_free(&frame->tensors[i].storage);
  }
  tw_buffer_free(&frame->protection.copies);
  tw_region region = frame->region;
  tw_region_free(&region);
}

void tw_frame_unplan(tw_frame *frame, int32_t stage) {
  while (frame->planned_count > stage) tw_discard_stage(frame, --frame->planned_count);
}

static bool drop_storage(tw_tensor *tensor) {
  if (!tensor->storage.data) return false;
  if (tensor->data == tensor->storage.data) tensor->data = NULL;
  tw_buffer_free(&tensor->storage);
  return true;
}

/* Frees the arenas that unplanned stages keep for their next plans, and the data-shaped results
 * from `stage` on, of which no plan may have an alias. Returns whether there were any. */
static bool shed(tw_frame *frame, int32_t stage) {
  bool had_memory = false;
  for (int32_t s = frame->planned_count; s < frame->staging->stage_count; s++) {
    had_memory |= frame->stages[s].arena.data != NULL;
    tw_buffer_free(&frame->stages[s].arena);
  }
  const tw_subgraph *subgraph = frame->subgraph;
  for (int32_t n = frame->staging->stage_starts[stage]; n < subgraph->node_count; n++) {
    tw_indices outputs = subgraph->nodes[n].outputs;
    for (int i = 0; i < outputs.count; i++)
      had_memory |= drop_storage(&frame->tensors[outputs.items[i]]);
  }
  return had_memory;
}

void tw_frame_shed(tw_frame *frame) {
  shed(frame, TW_MAX(frame->planned_count - 1, 0));
  for (int32_t s = 0; s < frame->context->network->graph.subgraph_count; s++) {
    tw_frame *callee = frame->context->frames[s].called;
    if (!callee) continue;
    tw_frame_unplan(callee, 0);
    shed(callee, 0);
    for (int32_t i = 0; i < callee->subgraph->inputs.count; i++) {
      tw_tensor *parameter = &callee->tensors[callee->subgraph->inputs.items[i]];
      if (parameter->origin == TW_INPUT) drop_storage(parameter);
    }
  }
}

static bool premises_hold(const tw_stage *stage) {
  for (size_t i = 0; i < stage->premise_count; i++) {
    const tw_premise *p = &stage->premises[i];
    if (!tw_shape_equal(&p->tensor->shape, &p->shape)) return false;
    if (p->values && memcmp(p->tensor->data, p->values, p->tensor->bytes) != 0) return false;
  }
  return true;
}

static uint64_t start_time(const tw_frame *frame) {
  return frame->context->profiling ? tw_nanoseconds() : 0;
}

static void record(const tw_frame *frame, const tw_stage *stage, tw_step *step, uint64_t start) {
  if (step) {
    step->nanoseconds +=
        step->is_on_device ? step->device_end - step->device_start : tw_nanoseconds() - start;
  }
  if (frame->context->watch) frame->context->watch(frame, stage, step, start);
}

/* Out of line, so that nested calls do not each hold an error on the stack. */
__attribute__((noinline)) static bool plan_within_budget(tw_frame *frame, int32_t stage,
                                                         twite_error *error) {
  twite_error first;
  if (tw_plan_stage(frame, stage, &first)) return true;
  if (first.status == TWITE_OUT_OF_MEMORY) {
    bool dropped_weights = tw_weight_cache_trim(&frame->context->network->cache);
    if (shed(frame, stage) || dropped_weights) return tw_plan_stage(frame, stage, error);
  }
  *error = first;
  return false;
}

static bool ensure_planned(tw_frame *frame, int32_t stage, twite_error *error) {
  if (stage < frame->planned_count && premises_hold(&frame->stages[stage])) return true;
  uint64_t start = start_time(frame);
  tw_frame_unplan(frame, stage);
  frame->stages[stage].region.budget = frame->stages[stage].arena.budget = frame->region.budget;
  if (!plan_within_budget(frame, stage, error)) return false;
  frame->planned_count++;
  record(frame, &frame->stages[stage], NULL, start);
  return true;
}

bool tw_frame_prepare(tw_frame *frame, twite_error *error) {
  for (int32_t s = 0; s < frame->staging->stage_count && !tw_stage_awaits_values(frame, s); s++) {
    twite_error unconfirmed;
    if (ensure_planned(frame, s, s == 0 ? error : &unconfirmed)) continue;
    return tw_interrupt_check(&frame->context->interrupt, error) && s > 0;
  }
  return true;
}

static bool run_stage(const tw_frame *frame, tw_stage *stage, bool in_place, twite_error *error) {
  tw_place_overlays(stage, in_place);
  tw_refresh_aliases(stage);
  stage->workspace.error = error;
  bool profiling = frame->context->profiling;
  for (size_t i = 0; i < stage->step_count; i++) {
    tw_step *step = &stage->steps[i];
    uint64_t start = profiling ? tw_nanoseconds() : 0;
    stage->workspace.profiled = profiling ? step : NULL;
    bool done = step->run(step->state, &stage->workspace);
    /* A step that was cut short may have succeeded, or failed on what it had left undone. */
    if (!tw_interrupt_check(&frame->context->interrupt, error)) return false;
    if (!done) {
      tw_blame_node(error, frame->subgraph, step->node);
      return false;
    }
    if (profiling) record(frame, stage, step, start);
  }
  return true;
}

static bool run_stages(tw_frame *frame, bool in_place, twite_error *error) {
  for (int32_t s = 0; s < frame->staging->stage_count; s++) {
    if ((s == 0 || ensure_planned(frame, s, error)) &&
        run_stage(frame, &frame->stages[s], in_place, error)) {
      continue;
    }
    tw_frame_unplan(frame, s + 1); /* later stages may have aliases of results that have moved */
    return false;
  }
  return true;
}

/* A profile needs the steps. */
static bool goes_unplanned(const tw_frame *frame, int manner) {
  return TW_KEEPS(WHILE) && manner & TW_SHAPES_CHANGE && frame->may_go_unplanned &&
         !frame->context->profiling && !(frame->planned_count > 0 && premises_hold(frame->stages));
}

bool tw_frame_run(tw_frame *frame, int manner, twite_error *error) {
  if (!tw_interrupt_check(&frame->context->interrupt, error)) return false;
  if (goes_unplanned(frame, manner)) {
    tw_frame_unplan(frame, 0);
    tw_outcome outcome = tw_run_unplanned(frame, error);
    if (outcome != TW_TOO_LARGE) return outcome == TW_DONE;
  }
  uint64_t start = start_time(frame);
  if (!ensure_planned(frame, 0, error) || !(frame->is_called || tw_protect_inputs(frame, error))) {
    return false;
  }
  bool succeeded = run_stages(frame, manner & TW_IN_PLACE, error);
  tw_restore_inputs(frame);
  if (succeeded) record(frame, NULL, NULL, start);
  return succeeded;
}

void tw_frame_reset(tw_frame *frame) {
  for (int32_t i = 0; i < frame->subgraph->tensor_count; i++) {
    if (frame->tensors[i].origin == TW_VARIABLE) tw_tensor_clear(&frame->tensors[i]);
  }
}

void tw_frame_forget_strings(tw_frame *frame) {
  for (int32_t i = 0; i < frame->subgraph->tensor_count; i++) {
    tw_tensor *tensor = &frame->tensors[i];
    bool is_result = tensor->origin == TW_COMPUTED && tensor->readable && tensor->data;
    if (is_result && tensor->type == TWITE_STRING) tw_tensor_clear(tensor);
  }
}
