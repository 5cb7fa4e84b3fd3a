#include "runtime/overlaps.h"

/* A time in the first stage is a step's number, and this is any time after that stage. */
#define LATER INT32_MAX

/* ---- Plans ---- */

static void forget_first_stage(tw_frame *frame) {
  for (int32_t i = 0; i < frame->subgraph->tensor_count; i++) {
    bool is_unread = frame->tensors[i].origin == TW_INPUT && frame->staging->last_readers[i] < 0;
    frame->lifetimes[i].step = is_unread ? 0 : LATER;
    frame->lifetimes[i].overlay = NULL;
  }
}

static void record_lifetime(tw_frame *frame, int32_t stage, const tw_value *value) {
  tw_lifetime *lifetime = &frame->lifetimes[value->tensor->index];
  if (value->parent && value->escapes) frame->lent[value->owner->index] = true;
  if (stage > 0) return;
  if (value->tensor->origin == TW_INPUT) {
    lifetime->step = value->escapes ? LATER : value->last_step;
  } else if (value->tensor->binding.data) {
    *lifetime = (tw_lifetime){value->first_step, value->overlay ? value->overlay->tensor : NULL};
  }
}

/* A loop passes each result to the input of the same position. */
static bool record_loop_state(tw_frame *frame, tw_stage *stage) {
  const tw_subgraph *body = frame->subgraph;
  for (int32_t i = 0; i < TW_MIN(body->inputs.count, body->outputs.count); i++) {
    tw_value *result = frame->values[body->outputs.items[i]];
    if (!result || !result->is_local) continue;
    const tw_value *root = tw_root_of(result);
    if (!root->overlay || root->overlay->tensor->index != body->inputs.items[i] ||
        root->tensor->bytes != result->tensor->bytes) {
      continue;
    }
    stage->overlays = tw_region_extend(&stage->region, stage->overlays, stage->overlay_count,
                                       sizeof *stage->overlays);
    if (!stage->overlays) return false;
    stage->overlays[stage->overlay_count++] =
        (tw_overlay){root->tensor, root->overlay->tensor, root->tensor->data};
  }
  return true;
}

bool tw_record_overlays(tw_frame *frame, int32_t stage, const tw_plan *plan) {
  if (stage == 0) forget_first_stage(frame);
  for (tw_value *value = plan->values; value; value = value->next) {
    if (value->tensor != &frame->tensors[value->tensor->index]) continue;
    record_lifetime(frame, stage, value);
    frame->values[value->tensor->index] = value;
  }
  bool recorded = !frame->is_called || record_loop_state(frame, &frame->stages[stage]);
  for (const tw_value *value = plan->values; value; value = value->next) {
    frame->values[value->tensor->index] = NULL;
  }
  frame->protection.is_current = false;
  return recorded;
}

/* ---- Bound buffers ---- */

static bool can_be_bound_result(const tw_tensor *tensor) {
  return tensor->origin == TW_COMPUTED && tensor->readable;
}

bool tw_prepare_protection(tw_frame *frame) {
  const tw_tensor *end = frame->tensors + frame->subgraph->tensor_count;
  tw_protection *p = &frame->protection;
  size_t count = 0;
  for (const tw_tensor *t = frame->tensors; t < end; t++) count += can_be_bound_result(t);
  p->copies.budget = frame->region.budget;
  p->inputs = TW_NEW(&frame->region, struct tw_protected, (size_t)frame->subgraph->inputs.count);
  p->results = TW_NEW(&frame->region, const tw_tensor *, count);
  for (const tw_tensor *t = frame->tensors; p->results && t < end; t++) {
    if (can_be_bound_result(t)) p->results[p->result_count++] = t;
  }
  return p->inputs && p->results;
}

static bool spoils(const tw_frame *frame, const tw_tensor *result, const tw_tensor *input) {
  uintptr_t written = (uintptr_t)result->binding.data, read = (uintptr_t)input->data;
  if (written <= read ? read - written >= result->binding.capacity
                      : written - read >= input->bytes) {
    return false;
  }
  const tw_lifetime *writing = &frame->lifetimes[result->index];
  return frame->lifetimes[input->index].step >= writing->step &&
         !(writing->overlay == input && written == read);
}

static bool find_spoilt_inputs(tw_frame *frame, twite_error *error) {
  tw_protection *p = &frame->protection;
  tw_indices inputs = frame->subgraph->inputs;
  size_t bytes = 0, bound = 0;
  for (size_t i = 0; i < p->result_count; i++) {
    const tw_tensor *result = p->results[i];
    if (result->binding.data) p->results[i] = p->results[bound], p->results[bound++] = result;
  }
  p->count = 0;
  for (int32_t i = 0; i < inputs.count; i++) {
    tw_tensor *input = &frame->tensors[inputs.items[i]];
    size_t at = 0;
    while (at < bound && !spoils(frame, p->results[at], input)) at++;
    if (at == bound || input->origin != TW_INPUT) continue;
    p->inputs[p->count++].tensor = input;
    bytes = tw_size_add(bytes, tw_aligned_size(input->bytes));
  }
  p->is_current = p->count == 0 || tw_buffer_reserve(&p->copies, bytes);
  return p->is_current || tw_fail_memory(error);
}

bool tw_protect_inputs(tw_frame *frame, twite_error *error) {
  tw_protection *p = &frame->protection;
  if (!p->is_current && !find_spoilt_inputs(frame, error)) return false;
  char *copy = p->copies.data;
  for (struct tw_protected *input = p->inputs; input < p->inputs + p->count; input++) {
    input->own_data = input->tensor->data;
    input->tensor->data = memcpy(copy, input->own_data, input->tensor->bytes);
    copy += tw_aligned_size(input->tensor->bytes);
  }
  return true;
}

/* Going backwards is right even for an input that the subgraph lists twice. */
void tw_restore_inputs(tw_frame *frame) {
  const tw_protection *p = &frame->protection;
  for (size_t i = p->count; i-- > 0;) p->inputs[i].tensor->data = p->inputs[i].own_data;
}
