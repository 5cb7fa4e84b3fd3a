/* CUMSUM of floats, forwards along rows. The operator's own loops suit the other forms as well. */
#include "backends/cpu/operators.h"

/* A shorter row would leave most of a vector empty. */
#define SHORTEST_ROW 8

typedef struct cumsum {
  const tw_tensor *input, *output;
  const tw_kernels *kernels;
  size_t rows, count, tasks;
  bool is_exclusive;
} cumsum;

static void run_task(const void *context, size_t task, int thread) {
  const cumsum *c = ((const tw_job *)context)->state;
  size_t first = tw_share_start(c->rows, c->tasks, task);
  size_t rows = tw_share_start(c->rows, c->tasks, task + 1) - first;
  const float *from = (const float *)c->input->data + first * c->count;
  float *to = (float *)c->output->data + first * c->count;
  if (!c->is_exclusive) c->kernels->reduce.running_sums(rows, c->count, from, to);
  for (size_t at = 0; c->is_exclusive && at < rows * c->count; at += c->count) {
    to[at] = 0;
    c->kernels->reduce.running_sums(1, c->count - 1, from + at, to + at + 1);
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const cumsum *c = state;
  return tw_run_tasks(c, workspace, c->tasks > 1, c->tasks, run_task);
}

/* The length of a row, or 0 if the sums may not run along rows. */
static size_t row_length(const tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  if (!tw_tensor_is_known(call->inputs[1])) return 0;
  int64_t axis = tw_tensor_integer(call->inputs[1], 0);
  if (axis < -shape->rank || axis >= shape->rank) return 0;
  if (axis < 0) axis += shape->rank;
  return tw_shape_span(shape, (int)axis + 1, shape->rank) == 1 ? (size_t)shape->dims[axis] : 0;
}

static bool suits(const tw_partition *partition, const tw_call *call) {
  (void)partition;
  return row_length(call) >= SHORTEST_ROW;
}

static bool lower(tw_partition *partition, tw_call *call) {
  size_t count = row_length(call), total = tw_tensor_count(call->inputs[0]);
  size_t rows = total / TW_MAX(count, 1), tasks = tw_task_count(partition, (double)total / 2);
  cumsum *c = TW_PLAN_NEW(partition, cumsum, 1);
  if (!c) return false;
  *c = (cumsum){call->inputs[0],
                call->outputs[0],
                partition->kernels,
                rows,
                count,
                TW_MIN(tasks, rows),
                tw_node_integer(call->node, "exclusive")};
  return tw_emit(partition->lowering, call->node, "running sums", run, c);
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  if (tw_node_input(subgraph, node, 0)->type != TWITE_FLOAT32) return TW_DECLINE_TYPES;
  return tw_node_integer(node, "reverse") ? "its sums run backwards" : NULL;
}

const tw_cpu_op tw_cpu_cumsum = {decline, .lower = lower, .suits = suits};
