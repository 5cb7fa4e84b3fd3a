/* A convolution or a max pool does the PAD before it as it reads its windows. */
#include "ops/support/rearrange.h"
#include "plan/rewrite/rewrite.h"

/* A convolution pads with the zero point, which is what PAD, unlike PADV2, writes. */
static bool draft_convolution(tw_draft *draft, const tw_call *pad) {
  tw_convolution *shape = &draft->node.convolution;
  const tw_rearrangement *work = pad->state;
  const tw_tensor *input = pad->inputs[0], *padded = pad->outputs[0];
  int32_t code = tw_code_of(&draft->node);
  bool has_windows = code == TW_CONV_2D || code == TW_DEPTHWISE_CONV_2D || code == TW_CONV_3D;
  if (!has_windows || pad->node->code != TW_PAD || pad->input_count != 2 ||
      input->scale != padded->scale || input->zero_point != padded->zero_point) {
    return false;
  }
  for (int d = input->shape.rank - 2, a = TW_WIDTH; d > 0; d--, a--) {
    tw_axis *axis = &shape->axes[a];
    if (work->leading[d] > INT32_MAX - axis->padding) return false;
    axis->input = input->shape.dims[d];
    axis->padding += work->leading[d];
  }
  shape->input = input;
  return true;
}

static bool draft_pool(tw_draft *draft, const tw_call *pad) {
  int32_t code = tw_code_of(&draft->node);
  draft->node.padding = pad;
  return (code == TW_MAX_POOL_2D || code == TW_MAX_POOL_3D) &&
         tw_tensor_is_known(((const tw_rearrangement *)pad->state)->fill);
}

/* Whether the group puts a border around each image, and none around the batch or the channels. */
static bool pads_images(const tw_plan_node *fill) {
  if (!fill->is_fill || !((const tw_rearrangement *)fill->call->state)->is_border) return false;
  const tw_shape *inner = &fill->call->inputs[0]->shape, *outer = &fill->call->outputs[0]->shape;
  int last = inner->rank - 1;
  return inner->dims[0] == outer->dims[0] && inner->dims[last] == outer->dims[last];
}

static bool draft_reader(tw_draft *draft, const tw_operand *use, const tw_plan_node *pad) {
  const tw_plan_node *reader = use->reader;
  bool is_convolution = reader->kind == TW_NODE_CONVOLUTION;
  bool may_be_pool =
      reader->kind == TW_NODE_CALL && reader->input_count == 1 && reader->output_count == 1;
  if (use != reader->inputs || !(is_convolution || may_be_pool) || !tw_may_fuse(pad, reader)) {
    return false;
  }
  tw_draft_from(draft, reader);
  draft->inputs[0].value = tw_input_value(pad->next_member, 0);
  draft->inputs[0].view = tw_dense_view(&pad->call->inputs[0]->shape);
  return is_convolution ? draft_convolution(draft, pad->call) : draft_pool(draft, pad->call);
}

static void fold(tw_plan *plan, tw_plan_node *pad) {
  const tw_value *padded = tw_result_value(pad);
  tw_plan_node *reader = NULL;
  tw_draft draft;
  if (padded->escapes) return;
  TW_EACH_USE(use, padded) {
    if (!draft_reader(&draft, use, pad) || !tw_is_accepted(plan, &draft)) return;
  }
  while (padded->uses) {
    reader = padded->uses->reader;
    if (!draft_reader(&draft, padded->uses, pad) || !tw_commit(plan, reader, &draft)) return;
  }
  tw_absorb(plan, reader, pad);
}

void tw_fold_padding(tw_plan *plan) {
  TW_EACH_NODE(node, plan) {
    if (pads_images(node)) fold(plan, node);
  }
}
