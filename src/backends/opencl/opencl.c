/* The `opencl` backend: which nodes it takes, when that pays, and what lowers each. */
#include "backends/opencl/epilogue.h"
#include "backends/opencl/movement.h"
#include "ops/support/rearrange.h"

/* Costs, as the multiply-adds that a CPU core does in the same time, at some 30 per nanosecond. */
#define COST_OF_WAITING 2e6 /* for a queue to start and to drain */
#define COST_OF_A_LAUNCH 5e4
#define COST_OF_A_COPIED_BYTE 4
#define WORTH_OF_A_RESULT 8 /* apart from the GEMMs in it */

static const tw_cl_op *op_for(const tw_node *node) {
  static const tw_cl_op rearrangement = {.lower = NULL};
  switch (node->code) {
    case TW_CONV_2D:
    case TW_DEPTHWISE_CONV_2D:
    case TW_CONV_3D:
    case TW_TRANSPOSE_CONV:
    case TW_TRANSPOSE_CONV_BIAS:
    case TW_CONV_3D_TRANSPOSE:
    case TW_FULLY_CONNECTED: return &tw_cl_convolution;
    case TW_BATCH_MATMUL: return &tw_cl_matmul;
    case TW_AVERAGE_POOL_2D:
    case TW_MAX_POOL_2D:
    case TW_L2_POOL_2D:
    case TW_AVERAGE_POOL_3D:
    case TW_MAX_POOL_3D: return &tw_cl_pooling;
    case TW_MEAN:
    case TW_SUM:
    case TW_REDUCE_MAX:
    case TW_REDUCE_MIN: return &tw_cl_reduce;
    case TW_SOFTMAX: return &tw_cl_softmax;
    case TW_RESIZE_BILINEAR:
    case TW_RESIZE_NEAREST_NEIGHBOR: return &tw_cl_resize;
    default:
      if (tw_cl_is_elementwise(node)) return &tw_cl_elementwise;
      return tw_node_rearranges(node) ? &rearrangement : NULL;
  }
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_cl_op *op = node->obstacle ? NULL : op_for(node);
  if (!op) return "it has no kernel for this operator";
  for (int i = 0; i < node->outputs.count; i++) {
    const tw_tensor *output = tw_node_output(subgraph, node, i);
    if (output->type != TWITE_FLOAT32 && !tw_cl_is_byte(output)) return TW_CL_DECLINE_TYPES;
  }
  return op->decline ? op->decline(subgraph, node) : NULL;
}

static bool fits_a_buffer(const tw_cl_device *device, size_t bytes) {
  return tw_size_add(bytes, 2 * TW_CL_SLACK) <=
         device->largest_buffer; /* rounding takes some too */
}

static bool suits(const tw_lowering *lowering, const void *device, const tw_call *call) {
  (void)lowering;
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    const tw_tensor *tensor =
        i < call->input_count ? call->inputs[i] : call->outputs[i - call->input_count];
    if (!tensor) continue;
    if (tw_tensor_count(tensor) > TW_CL_MOST_ELEMENTS || !fits_a_buffer(device, tensor->bytes)) {
      return false;
    }
  }
  const tw_cl_op *op = op_for(call->node);
  if (op->largest_buffer && !fits_a_buffer(device, op->largest_buffer(call))) return false;
  return !op->suits || op->suits(call);
}

static bool repays(const tw_call *calls, size_t count, double copied_bytes) {
  double gain = -COST_OF_WAITING - COST_OF_A_COPIED_BYTE * copied_bytes;
  for (const tw_call *call = calls; call < calls + count; call++) {
    const tw_cl_op *op = op_for(call->node);
    int32_t code = call->node->code;
    if (code == TW_RESHAPE || code == TW_EXPAND_DIMS || code == TW_SQUEEZE) continue;
    gain += WORTH_OF_A_RESULT * (double)tw_tensor_count(call->outputs[0]) - COST_OF_A_LAUNCH;
    if (op->multiply_adds) gain += (double)op->multiply_adds(call);
  }
  return gain > 0;
}

/* Buffers are the device's own, so no value lies in or on top of another on the host. */
static bool accepts(tw_lowering *lowering, const tw_plan_node *node) {
  (void)lowering;
  if (node->output_count != 1 || tw_result_value(node)->donor) return false;
  switch (node->kind) {
    case TW_NODE_CALL:
      return op_for(node->call->node)->lower && !node->padding && !tw_reads_halves(node) &&
             tw_cl_expression_suits(node);
    case TW_NODE_CONVOLUTION:
      return !node->next_member && !node->reads_flipped && tw_cl_axes_fit(node->convolution.axes) &&
             tw_cl_expression_suits(node);
    case TW_NODE_MATMUL:
      return tw_input_tensor(node, 0) == node->call->inputs[0] &&
             tw_input_tensor(node, 1) == node->call->inputs[1] && tw_cl_expression_suits(node);
    case TW_NODE_MAP: return tw_cl_expression_suits(node);
    case TW_NODE_COPY: return true;
    default: return false;
  }
}

static bool lower_node(tw_cl_partition *partition, const tw_plan_node *node) {
  switch (node->kind) {
    case TW_NODE_MAP: return tw_cl_lower_map(partition);
    case TW_NODE_COPY: return tw_cl_lower_copies(partition);
    case TW_NODE_CONVOLUTION: return tw_cl_convolution.lower(partition, node->call);
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): `accepts` has seen the function. */
    default: return op_for(node->call->node)->lower(partition, node->call);
  }
}

static bool lower(tw_lowering *lowering, tw_plan_node *first, const tw_plan_node *end) {
  if (!lowering->device_plan)
    lowering->device_plan = tw_lowering_allocate(lowering, 1, sizeof(tw_cl_queues));
  if (!lowering->device_plan || !tw_cl_require_own_process(lowering->shared, lowering->error))
    return false;
  tw_cl_partition partition = {lowering, lowering->shared, first, .end = end};
  for (tw_plan_node *node = first; node != end; node = node->next) {
    size_t earlier = partition.command_count;
    partition.current = node;
    if (!tw_interrupt_check(lowering->interrupt, lowering->error) ||
        !lower_node(&partition, node)) {
      return false;
    }
    /* Each command becomes a step. */
    node->first_step = lowering->step_count + earlier;
    node->step_count = partition.command_count - earlier;
  }
  return tw_cl_emit(lowering, lowering->device_plan, partition.commands, partition.command_count);
}

static void *open_device(const twite_options *options, twite_error *error) {
  return tw_cl_device_open(options, error);
}

static void close_device(void *shared) { tw_cl_device_close(shared); }

static const char *name_device(const void *shared, bool *is_stand_in) {
  const tw_cl_device *device = shared;
  *is_stand_in = device->is_stand_in;
  return device->name;
}

const tw_device_hooks tw_opencl_hooks = {open_device, close_device, repays, name_device};
const tw_backend tw_backend_opencl = {"opencl", decline, .suits = suits, accepts, lower};
