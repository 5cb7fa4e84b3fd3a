/* The `cpu` backend: which operators it takes, and the pass that lowers them. */
#include "backends/cpu/conv/convolution.h"
#include "backends/cpu/matmul/matrices.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/normalization.h"
#include "backends/cpu/tuning.h"
#include "ops/support/rearrange.h"

/* `weights` is the second input, or NULL. */
static const tw_cpu_op *op_for(const tw_node *node, const tw_tensor *weights) {
  if (node->code == TW_FULLY_CONNECTED && weights->origin != TW_CONSTANT)
    return &tw_cpu_computed_weights;
  if (tw_node_has_filter(node)) return &tw_cpu_convolution;
  switch (node->code) {
    case TW_BATCH_MATMUL: return &tw_cpu_matmul;
    case TW_ARG_MAX:
    case TW_ARG_MIN: return &tw_cpu_arg_extreme;
    case TW_DETECTION_POSTPROCESS: return &tw_cpu_detection;
    case TW_ADD_N: return &tw_cpu_add_n;
    case TW_CAST: return &tw_cpu_cast;
    case TW_AVERAGE_POOL_2D:
    case TW_AVERAGE_POOL_3D:
    case TW_MAX_POOL_2D:
    case TW_MAX_POOL_3D: return &tw_cpu_pooling;
    case TW_MAX_POOL_WITH_ARGMAX:
    case TW_MAX_UNPOOL: return &tw_cpu_argmax_pooling;
    case TW_BIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_BIDIRECTIONAL_SEQUENCE_RNN:
    case TW_LSTM:
    case TW_RNN:
    case TW_SVDF:
    case TW_UNIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_UNIDIRECTIONAL_SEQUENCE_RNN: return &tw_cpu_recurrent;
    case TW_MEAN:
    case TW_REDUCE_MAX:
    case TW_REDUCE_MIN:
    case TW_SUM: return &tw_cpu_reduce;
    case TW_RESIZE_BILINEAR:
    case TW_RESIZE_NEAREST_NEIGHBOR: return &tw_cpu_resize;
    case TW_LOG_SOFTMAX:
    case TW_SOFTMAX: return &tw_cpu_softmax;
    case TW_EXPAND_DIMS:
    case TW_RESHAPE:
    case TW_SQUEEZE: return &tw_cpu_reshape;
    default:
      if (tw_may_be_map(node)) return &tw_cpu_elementwise;
      return tw_node_rearranges(node) ? &tw_cpu_rearrange : NULL;
  }
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_cpu_op *op = op_for(node, tw_node_input(subgraph, node, 1));
  if (!op) return "it has no kernel for this operator";
  return op->decline ? op->decline(subgraph, node) : NULL;
}

static bool lower(tw_lowering *lowering, tw_call *calls, size_t count) {
  tw_partition partition = {.lowering = lowering, .calls = calls, .end = calls + count};
  partition.taken = TW_PLAN_NEW(&partition, bool, count);
  if (!partition.taken || !tw_find_kernels(&partition)) return false;
  for (size_t i = 0; i < count; i++) {
    partition.current = &calls[i];
    if (partition.taken[i] || tw_fold_padding(&partition, &calls[i])) continue;
    tw_put_off_transpose(&partition, &calls[i]);
    if (!tw_try_normalization(&partition, &calls[i])) return false;
    const tw_cpu_op *op = op_for(calls[i].node, tw_optional_input(&calls[i], 1));
    if (!partition.taken[i] && !op->lower(&partition, &calls[i])) return false;
  }
  return true;
}

const tw_backend tw_backend_cpu = {"cpu", decline, lower};
