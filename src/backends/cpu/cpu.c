/* The `cpu` backend: which operators it takes, which nodes it accepts, and what lowers each. */
#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/map/epilogue.h"
#include "backends/cpu/map/plain_op.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pack/shared_rows.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"
#include "ops/support/rearrange.h"

static const char *decline_map(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *input = tw_node_input(subgraph, node, 0),
                  *output = tw_node_output(subgraph, node, 0);
  tw_map_op op;
  if (node->code == TW_CAST && input->type == output->type) return NULL;
  bool fits = tw_map_op_of_node(node, input, tw_node_input(subgraph, node, 1), output, 0, &op);
  return fits ? NULL : TW_DECLINE_TYPES;
}

/* For an element-wise operator that cannot be a term of a map. */
static bool lower_map_alone(tw_partition *partition, tw_call *call) {
  tw_map_op op;
  bool needs_check = TW_KEEPS(PLAIN_MAPS) && tw_map_op_of_call(partition, call, 0, &op) &&
                     tw_needs_check(&op, op.b);
  return needs_check ? tw_lower_checked(partition, call, &op)
                     : tw_lower_untabulated(partition, call);
}

#define IF_KEPT(name, op) (TW_KEEPS(name) ? &(op) : NULL)

/* `weights` is the second input, or NULL. */
static const tw_cpu_op *op_for(const tw_node *node, const tw_tensor *weights) {
  static const tw_cpu_op map = {decline_map, .lower = lower_map_alone};
  static const tw_cpu_op move = {.lower = NULL};
  if (node->code == TW_FULLY_CONNECTED && weights->origin != TW_CONSTANT) {
    return IF_KEPT(BATCH_MATMUL, tw_cpu_computed_weights);
  }
  if (tw_node_has_filter(node)) return IF_KEPT(CONVOLUTIONS, tw_cpu_convolution);
  switch (node->code) {
    case TW_BATCH_MATMUL: return IF_KEPT(BATCH_MATMUL, tw_cpu_matmul);
    case TW_ARG_MAX:
    case TW_ARG_MIN: return IF_KEPT(REDUCTIONS, tw_cpu_arg_extreme);
    case TW_CUMSUM: return IF_KEPT(CUMSUM, tw_cpu_cumsum);
    case TW_DETECTION_POSTPROCESS: return IF_KEPT(DETECTION_POSTPROCESS, tw_cpu_detection);
    case TW_ADD_N: return IF_KEPT(ADD_N, tw_cpu_add_n);
    case TW_AVERAGE_POOL_2D:
    case TW_AVERAGE_POOL_3D:
    case TW_L2_POOL_2D:
    case TW_MAX_POOL_2D:
    case TW_MAX_POOL_3D: return IF_KEPT(POOLS, tw_cpu_pooling);
    case TW_MAX_POOL_WITH_ARGMAX:
    case TW_MAX_UNPOOL: return TW_KEEPS(FLOATS) ? IF_KEPT(POOLS, tw_cpu_argmax_pooling) : NULL;
    case TW_BIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_BIDIRECTIONAL_SEQUENCE_RNN:
    case TW_LSTM:
    case TW_RNN:
    case TW_SVDF:
    case TW_UNIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_UNIDIRECTIONAL_SEQUENCE_RNN: return IF_KEPT(RECURRENCES, tw_cpu_recurrent);
    case TW_MEAN:
    case TW_REDUCE_ALL:
    case TW_REDUCE_ANY:
    case TW_REDUCE_MAX:
    case TW_REDUCE_MIN:
    case TW_REDUCE_PROD:
    case TW_SUM: return IF_KEPT(REDUCTIONS, tw_cpu_reduce);
    case TW_SEGMENT_SUM:
    case TW_UNSORTED_SEGMENT_MAX:
    case TW_UNSORTED_SEGMENT_MIN:
    case TW_UNSORTED_SEGMENT_PROD:
    case TW_UNSORTED_SEGMENT_SUM: return IF_KEPT(TOTALS, tw_cpu_segments);
    case TW_RESIZE_BILINEAR:
    case TW_RESIZE_NEAREST_NEIGHBOR: return IF_KEPT(RESIZES, tw_cpu_resize);
    case TW_LOG_SOFTMAX:
    case TW_SOFTMAX: return IF_KEPT(SOFTMAXES, tw_cpu_softmax);
    case TW_L2_NORMALIZATION: return IF_KEPT(L2_NORMALIZATION, tw_cpu_l2_normalization);
    case TW_DYNAMIC_UPDATE_SLICE: return &move;
    case TW_EMBEDDING_LOOKUP: return IF_KEPT(EMBEDDING_LOOKUP, tw_cpu_embedding);
    case TW_GATHER:
    case TW_GATHER_ND: return IF_KEPT(GATHERS, tw_cpu_gather);
    default:
      if (tw_may_be_map(node)) return IF_KEPT(MAPS, map);
      return tw_node_rearranges(node) ? &move : NULL;
  }
}

static const tw_cpu_op *op_of(const tw_call *call) {
  return op_for(call->node, tw_optional_input(call, 1));
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_cpu_op *op = op_for(node, tw_node_input(subgraph, node, 1));
  if (!op) return "it has no kernel for this operator";
  return op->decline ? op->decline(subgraph, node) : NULL;
}

static bool begin(tw_lowering *lowering) {
  tw_partition *partition = tw_lowering_allocate(lowering, 1, sizeof *partition);
  if (!partition) return false;
  partition->lowering = lowering;
  partition->tables = TW_PLAN_NEW(partition, const uint8_t *, lowering->call_count);
  if (!partition->tables || !tw_find_kernels(partition)) return false;
  for (size_t i = 0; i < lowering->call_count; i++)
    partition->decides_ties |= lowering->calls[i].node->code == TW_MAX_POOL_WITH_ARGMAX;
  lowering->host_plan = partition;
  return true;
}

static bool suits(const tw_lowering *lowering, const void *shared, const tw_call *call) {
  (void)shared;
  const tw_cpu_op *op = op_of(call);
  return !op->suits || op->suits(lowering->host_plan, call);
}

static bool accepts_call(const tw_partition *partition, const tw_plan_node *node) {
  const tw_cpu_op *op = op_of(node->call);
  if (TW_KEEPS(SPECIAL_KERNELS) && tw_reads_halves(node) &&
      !(partition->kernels->takes_halves && op->takes_halves &&
        op->takes_halves(partition, node->call))) {
    return false;
  }
  return op->lower && (node->term_count == 0 || (op->has_epilogue && tw_epilogue_suits(node)));
}

static bool accepts(tw_lowering *lowering, const tw_plan_node *node) {
  tw_partition *partition = lowering->host_plan;
  switch (node->kind) {
    case TW_NODE_CALL: return accepts_call(partition, node);
    case TW_NODE_CONVOLUTION:
      return TW_KEEPS(CONVOLUTIONS) && tw_convolution_suits(partition, node);
    case TW_NODE_MATMUL: return TW_KEEPS(BATCH_MATMUL) && tw_matmul_suits(node);
    case TW_NODE_ATTENTION: return TW_KEEPS_FUSED_ATTENTION && tw_attention_suits(node);
    case TW_NODE_NORM:
      return TW_KEEPS_NORMS && !tw_is_byte(tw_input_tensor(node, 0)) && tw_epilogue_suits(node);
    case TW_NODE_MAP:
      return TW_KEEPS(MAPS) && (node->term_count > 1 || tw_term_compiles(partition, node->terms));
    case TW_NODE_UPDATE:
      return TW_KEEPS(UPDATES) && tw_type_size(node->own_result->type) > 0 &&
             node->inputs[1].view.rank == node->outputs->view.rank;
    default: return tw_type_size(node->own_result->type) > 0;
  }
}

static bool lower_node(tw_partition *partition, const tw_plan_node *node) {
  switch (node->kind) {
    case TW_NODE_CALL: return op_of(node->call)->lower(partition, node->call);
    case TW_NODE_CONVOLUTION:
      return TW_KEEPS(CONVOLUTIONS) && tw_lower_convolution(partition, node);
    case TW_NODE_MATMUL: return TW_KEEPS(BATCH_MATMUL) && tw_lower_matmul(partition, node);
    case TW_NODE_ATTENTION: return TW_KEEPS_FUSED_ATTENTION && tw_lower_attention(partition, node);
    case TW_NODE_NORM: return TW_KEEPS_NORMS && tw_lower_norm(partition, node);
    case TW_NODE_MAP:
    case TW_NODE_COPY: return tw_lower_group(partition, node);
    case TW_NODE_UPDATE: return TW_KEEPS(UPDATES) && tw_lower_update(partition, node);
    case TW_NODE_QUANTIZE_ROWS: return TW_KEEPS(FLOATS) && tw_lower_shared_rows(partition, node);
    default: return true;
  }
}

static bool lower(tw_lowering *lowering, tw_plan_node *first, const tw_plan_node *end) {
  tw_partition *partition = lowering->host_plan;
  for (tw_plan_node *node = first; node != end; node = node->next) {
    partition->node = node;
    if (!lower_node(partition, node)) return false;
    tw_finish_node(lowering, node);
  }
  return true;
}

const tw_backend tw_backend_cpu = {"cpu", decline, begin, suits, accepts, lower};
