/* DYNAMIC_UPDATE_SLICE. Where the result lies on top of the tensor, only the slice is written. */
#include "ops/shape/update.h"
#include "backends/cpu/move/move.h"
#include "backends/cpu/operators.h"

typedef struct update {
  tw_move whole, slice; /* the second as if the slice started at 0 */
  size_t whole_tasks, slice_tasks;
  tw_call *call;
  const tw_tensor *starts;
  int rank;
  int32_t last_starts[TWITE_MAX_RANK];
  ptrdiff_t strides[TWITE_MAX_RANK]; /* of the result, in bytes */
} update;

typedef struct shared_move {
  const tw_move *move;
  size_t tasks;
} shared_move;

static void run_task(const void *context, size_t task, int thread) {
  const shared_move *shared = ((const tw_job *)context)->state;
  tw_run_move(shared->move, task, shared->tasks);
  (void)thread;
}

/* A slice that would stick out is moved inside. */
static bool run(void *state, const tw_workspace *workspace) {
  const update *u = state;
  u->call->error = workspace->error;
  if (!tw_require_update_starts(u->call)) return false;
  if (u->whole.to->data != u->whole.from->data) {
    tw_run_tasks(&(shared_move){&u->whole, u->whole_tasks}, workspace, true, u->whole_tasks,
                 run_task);
  }
  tw_move slice = u->slice;
  for (int d = 0; d < u->rank; d++) {
    int64_t start = tw_tensor_integer(u->starts, (size_t)d);
    slice.to_origin += (ptrdiff_t)TW_CLAMP(start, 0, u->last_starts[d]) * u->strides[d];
  }
  return tw_run_tasks(&(shared_move){&slice, u->slice_tasks}, workspace, true, u->slice_tasks,
                      run_task);
}

static bool plan_move(tw_partition *partition, const tw_plan_node *node, int input,
                      const tw_view *to, tw_move *move, size_t *tasks) {
  *move = (tw_move){.to = tw_result_tensor(node), .from = tw_input_tensor(node, input)};
  tw_walk walk = tw_walk_between(to, &node->inputs[input].view);
  if (!tw_plan_move(partition, move, &walk, false)) return false;
  *tasks = tw_task_count(partition, tw_move_cycles(move));
  return true;
}

bool tw_lower_update(tw_partition *partition, const tw_plan_node *node) {
  update *u = TW_PLAN_NEW(partition, update, 1);
  if (!u) return false;
  const tw_view *whole = &node->outputs->view;
  tw_view slice = node->inputs[1].view;
  slice.offset = 0;
  u->starts = tw_input_tensor(node, 2);
  u->call = node->call, u->rank = whole->rank;
  for (int d = 0; d < whole->rank; d++) {
    slice.strides[d] = slice.extents[d] > 1 ? whole->strides[d] : 0;
    u->last_starts[d] = (int32_t)(whole->extents[d] - slice.extents[d]);
    u->strides[d] = whole->strides[d] * (ptrdiff_t)tw_type_size(tw_result_tensor(node)->type);
  }
  return plan_move(partition, node, 0, whole, &u->whole, &u->whole_tasks) &&
         plan_move(partition, node, 1, &slice, &u->slice, &u->slice_tasks) &&
         tw_emit(partition->lowering, node->call->node, "update", run, u);
}
