/* Detection post-processing reads every score of every box, which here the threads share. The
 * operator's own kernel does the rest. */
#include "backends/cpu/operators.h"
#include "ops/call.h"
#include "ops/nn/detection_postprocess.h"

typedef struct detection {
  tw_call *call;
  size_t boxes, tasks;
} detection;

static void run_task(const void *context, size_t task, int thread) {
  (void)thread;
  const detection *d = ((const tw_job *)context)->state;
  float *scores = d->call->state;
  size_t end = tw_share_start(d->boxes, d->tasks, task + 1);
  for (size_t box = tw_share_start(d->boxes, d->tasks, task); box < end; box++) {
    scores[box] = tw_best_score(d->call, box);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const detection *d = state;
  tw_run_tasks(d, workspace, d->tasks > 1, d->tasks, run_task);
  d->call->error = workspace->error;
  return tw_call_run(d->call, workspace->shared_scratch);
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_tensor *predictions = call->inputs[1];
  size_t boxes = (size_t)predictions->shape.dims[1];
  detection *d = TW_PLAN_NEW(partition, detection, 1);
  call->state = TW_PLAN_NEW(partition, float, boxes);
  if (!d || !call->state) return false;
  size_t tasks = tw_task_count(partition, 20 * (double)boxes + (double)predictions->bytes / 8);
  *d = (detection){call, boxes, TW_MIN(tasks, boxes)};
  tw_step *step = tw_emit(partition->lowering, call->node, "detection", run, d);
  if (!step) return false;
  step->shared_scratch_bytes = call->scratch_bytes;
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  (void)subgraph;
  return tw_node_integer(node, "use_regular_nms") ? "its boxes compete class by class" : NULL;
}

const tw_cpu_op tw_cpu_detection = {decline, .lower = lower};
