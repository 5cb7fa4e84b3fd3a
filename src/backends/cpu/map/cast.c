/* Casts between float32 and the common integers, with the element-wise nodes that follow. */
#include "backends/cpu/map/epilogue.h"
#include "backends/cpu/operators.h"

/* Elements that stay in L1 for the epilogue. */
#define BLOCK 2048

typedef struct cast {
  const tw_tensor *input;
  tw_map_kernel *kernel;
  tw_map_constants constants;
  tw_epilogue epilogue;
  size_t input_size, count, block, blocks, tasks;
} cast;

static void run_task(const void *context, size_t task, int thread) {
  const cast *c = ((const tw_job *)context)->state;
  const tw_epilogue *epilogue = &c->epilogue;
  size_t end = tw_share_start(c->blocks, c->tasks, task + 1);
  for (size_t block = tw_share_start(c->blocks, c->tasks, task); block < end; block++) {
    size_t at = block * c->block, channels = epilogue->channels;
    tw_map map = {.rows = 1, .count = TW_MIN(c->block, c->count - at)};
    map.output = (char *)epilogue->output->data + at * epilogue->element_size;
    map.a = (const char *)c->input->data + at * c->input_size;
    c->kernel(&map, &c->constants);
    if (epilogue->length == 0) continue;
    tw_epilogue_apply(epilogue, map.output, at / channels, map.count / channels, 0, channels);
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const cast *c = state;
  return tw_run_tasks(c, workspace, true, c->tasks, run_task);
}

static tw_map_kernel *kernel_for(const tw_kernels *kernels, twite_type from, twite_type to) {
  tw_map_kernel *const *casts = kernels->movement.casts;
  switch (from) {
    case TWITE_FLOAT32:
      return casts[to == TWITE_INT32 ? TW_CAST_FLOAT_TO_INT32 : TW_CAST_FLOAT_TO_BYTE];
    case TWITE_BOOL: return casts[TW_CAST_BOOL_TO_FLOAT];
    case TWITE_INT32: return casts[TW_CAST_INT32_TO_FLOAT];
    case TWITE_INT16: return kernels->maps[TW_MAP_DEQUANTIZE_I16];
    default: return kernels->maps[TW_MAP_DEQUANTIZE];
  }
}

static bool lower(tw_partition *partition, tw_call *call) {
  tw_tensor *input = call->inputs[0], *result = call->outputs[0];
  if (input->type == result->type) return tw_cpu_reshape.lower(partition, call);
  cast *c = TW_PLAN_NEW(partition, cast, 1);
  if (!c) return false;
  float lowest = result->type == TWITE_INT8 ? INT8_MIN : 0;
  c->input = input;
  c->kernel = kernel_for(partition->kernels, input->type, result->type);
  c->constants = (tw_map_constants){
      .low = lowest, .high = lowest + 255, .a_scale = 1, .is_unsigned = input->type == TWITE_UINT8};
  tw_take_epilogue(partition, result, &c->epilogue);
  c->input_size = tw_type_size(input->type);
  c->count = tw_tensor_count(result);
  c->block = tw_round_up(BLOCK, c->epilogue.length ? c->epilogue.channels : 1);
  c->blocks = tw_divide_up(c->count, c->block);
  double vectors = (double)c->count / (double)partition->kernels->lanes;
  c->tasks = tw_task_count(partition, 3 * vectors * (1 + c->epilogue.length));
  if (!tw_emit(partition->lowering, call->node, "cast", run, c)) return false;
  tw_use(partition->lowering, input);
  tw_use_epilogue(partition, &c->epilogue);
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *from = tw_node_input(subgraph, node, 0), *to = tw_node_output(subgraph, node, 0);
  if (from->type == to->type) return NULL;
  if (from->type == TWITE_FLOAT32) {
    return tw_is_byte(to) || to->type == TWITE_INT32 ? NULL : TW_DECLINE_TYPES;
  }
  bool is_common = tw_is_byte(from) || from->type == TWITE_BOOL || from->type == TWITE_INT16 ||
                   from->type == TWITE_INT32;
  return is_common && to->type == TWITE_FLOAT32 ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_cast = {decline, lower};
