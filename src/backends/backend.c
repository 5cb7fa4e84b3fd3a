#include "backends/backend.h"

#include "ops/call.h"
#include "ops/table.h"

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

void tw_use(tw_lowering *lowering, const tw_tensor *tensor) {
  if (!tensor) return;
  tw_usage *usage = &lowering->usages[tensor->index];
  if (usage->parent) usage = &lowering->usages[usage->parent->index];
  usage->last_step = (int32_t)lowering->step_count;
  if (!usage->first_step) usage->first_step = usage->last_step;
}

void tw_use_operands(tw_lowering *lowering, const tw_call *call) {
  for (int i = 0; i < call->input_count; i++) tw_use(lowering, call->inputs[i]);
  for (int i = 0; i < call->output_count; i++) tw_use(lowering, call->outputs[i]);
}

void tw_allow_in_place(tw_lowering *lowering, const tw_tensor *output, tw_tensor *input) {
  tw_tensor *parent = lowering->usages[input->index].parent;
  tw_tensor *donor = parent ? parent : input;
  if (donor->bytes == output->bytes) lowering->usages[output->index].donor = donor;
}

bool tw_make_view(tw_lowering *lowering, const tw_tensor *view, tw_tensor *parent, size_t offset) {
  const tw_usage *above = &lowering->usages[parent->index];
  tw_tensor *root = above->parent ? above->parent : parent;
  const tw_tensor *owner = above->owner ? above->owner : parent;
  /* A variable changes under its readers, and an input under the caller who reads a result. */
  if (owner->origin == TW_VARIABLE || (view->readable && owner->origin == TW_INPUT)) return false;
  if (view->binding.data || (view->readable && owner->binding.data)) return false;
  /* A reset or a failure empties the strings among the results, and must spare their source. */
  if (view->readable && view->type == TWITE_STRING) return false;
  lowering->usages[view->index] =
      (tw_usage){.parent = root, .offset = above->offset + offset, .owner = owner};
  return true;
}

bool tw_absorb_padding(const tw_call *padding, const tw_call *reader, tw_convolution *shape) {
  int32_t code = reader->node->code;
  bool is_convolution = code == TW_CONV_2D || code == TW_DEPTHWISE_CONV_2D || code == TW_CONV_3D;
  if (padding->node->code != TW_PAD || padding->input_count != 2 || !is_convolution) return false;
  const tw_tensor *input = padding->inputs[0], *padded = padding->outputs[0];
  *shape = *(const tw_convolution *)reader->state;
  if (shape->input != padded || input->origin == TW_VARIABLE || input->scale != padded->scale ||
      input->zero_point != padded->zero_point) {
    return false;
  }
  int rank = input->shape.rank;
  for (int d = 0; d < rank; d++) {
    int32_t added = padded->shape.dims[d] - input->shape.dims[d];
    if (added == 0) continue;
    if (d == 0 || d == rank - 1) return false;
    tw_axis *axis = &shape->axes[TW_WINDOW_AXES - (rank - 1 - d)];
    int64_t before = axis->padding + tw_tensor_integer(padding->inputs[1], 2 * (size_t)d);
    if (before > INT32_MAX) return false;
    axis->input -= added;
    axis->padding = (int32_t)before;
  }
  shape->input = input;
  return true;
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
