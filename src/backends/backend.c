#include "backends/backend.h"

#include "ops/call.h"
#include "plan/schedule.h"

void *tw_lowering_allocate(tw_lowering *lowering, size_t count, size_t size) {
  void *block = tw_region_allocate(lowering->region, count, size);
  if (!block) (void)tw_fail_memory(lowering->error);
  return block;
}

tw_step *tw_emit(tw_lowering *lowering, const tw_node *node, const char *kernel, tw_step_run *run,
                 void *state) {
  if (!tw_interrupt_check(lowering->interrupt, lowering->error)) return NULL;
  tw_step *steps =
      tw_region_extend(lowering->region, lowering->steps, lowering->step_count, sizeof *steps);
  if (!steps) {
    (void)tw_fail_memory(lowering->error);
    return NULL;
  }
  lowering->steps = steps;
  steps[lowering->step_count] =
      (tw_step){.run = run, .state = state, .node = node, .kernel = kernel};
  return &steps[lowering->step_count++];
}

void tw_finish_node(tw_lowering *lowering, tw_plan_node *node) {
  node->first_step = lowering->finished_count;
  node->step_count = lowering->step_count - node->first_step;
  lowering->finished_count = lowering->step_count;
  if (node->step_count == 0) return;
  tw_keep_operands(node, (int32_t)node->first_step + 1, (int32_t)lowering->step_count);
}

bool tw_tabulate(const tw_call *call, uint8_t *values, uint8_t *results, twite_error *error) {
  tw_tensor operands[2] = {*call->inputs[0], *call->outputs[0]};
  tw_tensor *input = &operands[0], *output = &operands[1];
  tw_tensor_set_shape(input, &(tw_shape){1, {UINT8_MAX + 1}});
  input->data = values;
  tw_region region = {0};
  tw_call copy = *call;
  copy.inputs = &input, copy.outputs = &output, copy.region = &region, copy.error = error;
  bool evaluated = tw_call_prepare(&copy) && tw_call_evaluate(&copy, &region);
  if (evaluated) memcpy(results, output->data, output->bytes);
  tw_region_free(&region);
  return evaluated;
}
