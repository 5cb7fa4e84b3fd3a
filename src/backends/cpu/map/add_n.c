/* ADD_N, a block at a time, so that the running sum stays in L1. */
#include <math.h>

#include "backends/cpu/map/elements.h"
#include "backends/cpu/operators.h"

#define BLOCK_BYTES ((size_t)8192)

typedef struct add_n {
  const tw_call *call;
  tw_map_kernel *add;
  tw_map_constants constants;
  size_t blocks, tasks;
} add_n;

static void run_task(const void *context, size_t task, int thread) {
  const add_n *s = ((const tw_job *)context)->state;
  const tw_tensor *output = s->call->outputs[0];
  size_t end = tw_share_start(s->blocks, s->tasks, task + 1);
  for (size_t block = tw_share_start(s->blocks, s->tasks, task); block < end; block++) {
    size_t at = block * BLOCK_BYTES;
    tw_map map = {1, TW_MIN(output->bytes - at, BLOCK_BYTES) / tw_type_size(output->type),
                  (char *)output->data + at, .a = (const char *)s->call->inputs[0]->data + at};
    for (int i = 1; i < s->call->input_count; i++, map.a = map.output) {
      map.b = (const char *)s->call->inputs[i]->data + at;
      s->add(&map, &s->constants);
    }
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const add_n *s = state;
  return tw_run_tasks(s, workspace, true, s->tasks, run_task);
}

static bool lower(tw_partition *partition, tw_call *call) {
  add_n *s = TW_PLAN_NEW(partition, add_n, 1);
  if (!s) return false;
  size_t bytes = call->outputs[0]->bytes;
  tw_element element = tw_element_of(call->outputs[0]->type);
  tw_map_kind kind = element == TW_ELEMENT_FLOAT32 ? TW_MAP_ADD : TW_MAP_PLAIN;
  *s = (add_n){call,
               partition->kernels->maps[kind],
               {-INFINITY, INFINITY, .element = (uint8_t)element, .operation = TW_PLAIN_ADD},
               .blocks = tw_divide_up(bytes, BLOCK_BYTES)};
  double vectors = (double)bytes / (double)(4 * partition->kernels->lanes);
  s->tasks = tw_task_count(partition, 2 * vectors * call->input_count);
  if (!tw_emit(partition->lowering, call->node, "map", run, s)) return false;
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  twite_type type = tw_node_output(subgraph, node, 0)->type;
  return type == TWITE_FLOAT32 || type == TWITE_INT32 || type == TWITE_INT64 ? NULL
                                                                             : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_add_n = {decline, .lower = lower};
