/* The `opencl` backend: which nodes it takes, when that pays, and the pass that lowers them. */
#include "backends/opencl/stages.h"
#include "ops/support/rearrange.h"

/* Costs, as the multiply-adds that a CPU core does in the same time, at some 30 per nanosecond. */
#define COST_OF_WAITING 2e6 /* for a queue to start and to drain */
#define COST_OF_A_LAUNCH 5e4
#define COST_OF_A_COPIED_BYTE 4
#define WORTH_OF_A_RESULT 8 /* apart from the GEMMs in it */

static const tw_cl_op *op_for(const tw_node *node) {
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
    case TW_RESHAPE:
    case TW_EXPAND_DIMS:
    case TW_SQUEEZE: return &tw_cl_reshape;
    default:
      if (tw_cl_is_elementwise(node)) return &tw_cl_elementwise;
      return tw_node_rearranges(node) ? &tw_cl_rearrange : NULL;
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

static bool suits(const void *device, const tw_call *call) {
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

/* What the partitions of one plan share. */
typedef struct plan {
  tw_cl_queues queues;
  tw_cl_binding bindings[]; /* zeros between partitions */
} plan;

static plan *plan_of(tw_lowering *lowering) {
  size_t size = sizeof(plan) + (size_t)lowering->tensor_count * sizeof(tw_cl_binding);
  if (!lowering->device_plan) lowering->device_plan = tw_lowering_allocate(lowering, 1, size);
  return lowering->device_plan;
}

static void count_reads(plan *p, const tw_call *calls, size_t count) {
  for (const tw_call *call = calls; call < calls + count; call++) {
    for (int i = 0; i < call->input_count; i++) {
      if (call->inputs[i]) p->bindings[call->inputs[i]->index].reads++;
    }
  }
}

/* Clears the bindings, and returns how many bytes pass between the host and the device. */
static double settle_bindings(const tw_lowering *lowering, plan *p, const tw_call *calls,
                              size_t count) {
  double bytes = 0;
  for (const tw_call *call = calls; call < calls + count; call++) {
    for (int i = 0; i < call->input_count; i++) {
      const tw_tensor *input = call->inputs[i];
      if (!input) continue;
      /* Those that were made here, or met before, have been cleared. */
      if (p->bindings[input->index].reads && !tw_tensor_is_known(input)) bytes += input->bytes;
      p->bindings[input->index] = (tw_cl_binding){0};
    }
    for (int i = 0; i < call->output_count; i++) {
      const tw_tensor *output = call->outputs[i];
      if (tw_cl_is_seen_outside(lowering, p->bindings, output)) bytes += output->bytes;
      p->bindings[output->index] = (tw_cl_binding){0};
    }
  }
  return bytes;
}

static bool repays(tw_lowering *lowering, const tw_call *calls, size_t count) {
  plan *p = plan_of(lowering);
  if (!p) return false;
  count_reads(p, calls, count);
  double gain =
      -COST_OF_WAITING - COST_OF_A_COPIED_BYTE * settle_bindings(lowering, p, calls, count);
  for (const tw_call *call = calls; call < calls + count; call++) {
    const tw_cl_op *op = op_for(call->node);
    if (op == &tw_cl_reshape) continue;
    gain += WORTH_OF_A_RESULT * (double)tw_tensor_count(call->outputs[0]) - COST_OF_A_LAUNCH;
    if (op->multiply_adds) gain += (double)op->multiply_adds(call);
  }
  return gain > 0;
}

static bool lower(tw_lowering *lowering, tw_call *calls, size_t count) {
  plan *p = plan_of(lowering);
  if (!p || !tw_cl_require_own_process(lowering->shared, lowering->error)) return false;
  tw_cl_partition partition = {lowering, lowering->shared, calls, calls + count,
                               .bindings = p->bindings};
  count_reads(p, calls, count);
  for (; partition.current < partition.end; partition.current++) {
    partition.node = partition.current->node;
    if (!tw_interrupt_check(lowering->interrupt, lowering->error) ||
        !op_for(partition.node)->lower(&partition, partition.current)) {
      return false;
    }
  }
  settle_bindings(lowering, p, calls, count);
  return tw_cl_emit(lowering, &p->queues, partition.commands, partition.command_count);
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

const tw_device_hooks tw_opencl_hooks = {open_device, close_device, suits, repays, name_device};
const tw_backend tw_backend_opencl = {"opencl", decline, lower};
