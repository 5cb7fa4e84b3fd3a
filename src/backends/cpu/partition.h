/* A run of nodes being lowered for the CPU. Calls are lowered in order, and each may take later
 * ones into its own step. */
#ifndef TW_BACKENDS_CPU_PARTITION_H
#define TW_BACKENDS_CPU_PARTITION_H

#include "backends/backend.h"
#include "kernels/kernels.h"
#include "ops/table.h"

typedef struct tw_partition {
  tw_lowering *lowering;
  const tw_kernels *kernels; /* the best level's */
  const tw_kernels *isas;    /* one for each width of vector, from the narrowest to the best */
  tw_call *calls, *end;
  tw_call *current;
  bool *taken; /* by position: whether some step does that call's work already */
  /* The latest byte result whose writer would as readily flip its bits, and the flip that it uses.
   */
  const tw_tensor *flippable;
  uint8_t *flip;
  tw_gemm *latest_gemm; /* whose `upcoming` awaits the next weights */
} tw_partition;

/* How the backend handles one operator. */
typedef struct tw_cpu_op {
  /* As a backend's `decline`; NULL stands for one that takes every node. */
  const char *(*decline)(const tw_subgraph *subgraph, const tw_node *node);
  bool (*lower)(tw_partition *partition, tw_call *call);
} tw_cpu_op;

#define TW_DECLINE_TYPES "it has no kernel for these types"

static inline bool tw_is_byte(const tw_tensor *tensor) {
  return tensor->type == TWITE_INT8 || tensor->type == TWITE_UINT8;
}

/* How values that are already in a quantized byte tensor's LSBs are stored in it. */
tw_byte_range tw_byte_range_of(const tw_tensor *tensor, int32_t activation);

/* Zeroed memory that lasts as long as the steps. Sets the error on failure. */
#define TW_PLAN_NEW(partition, type, count) \
  ((type *)tw_lowering_allocate((partition)->lowering, count, sizeof(type)))

/* For the rare shapes that no kernel here suits. */
bool tw_lower_on_reference(tw_partition *partition, tw_call *call);

/* ---- Fusion ---- */

/* The first call after `after`, not far on and not taken, that reads `tensor`, or NULL. */
tw_call *tw_next_reader(const tw_partition *partition, const tw_call *after,
                        const tw_tensor *tensor);

/* Whether `reads` node inputs are all that anyone sees of it, so that it need never exist. */
bool tw_is_private(const tw_partition *partition, const tw_tensor *tensor, int reads);

/* The one reader of a private tensor, if `tw_next_reader` finds it after the current call. */
tw_call *tw_sole_reader(const tw_partition *partition, const tw_tensor *tensor);

/* Whether an input of `reader` will have been written by the time that the current step runs. */
bool tw_is_ready(const tw_partition *partition, const tw_call *reader, const tw_tensor *input);

static inline void tw_take(tw_partition *partition, const tw_call *call) {
  partition->taken[call - partition->calls] = true;
}

/* ---- Threads ---- */

/* How many tasks to cut work of roughly that many cycles into: a multiple of the thread count, or 1
 * if threads would not pay. Very long work is cut even for one thread, so that it can be
 * interrupted. */
size_t tw_task_count(const tw_partition *partition, double cycles);

/* Where share `i` of `shares` nearly equal ones starts, in `total` items. */
static inline size_t tw_share_start(size_t total, size_t shares, size_t i) {
  return total / shares * i + TW_MIN(i, total % shares);
}

/* What a task gets: the step's state, and the workspace of this run. */
typedef struct tw_job {
  const void *state;
  const tw_workspace *workspace;
} tw_job;

/* Runs the tasks, with a `tw_job` as their context, on the pool if `parallel`. Returns true. */
static inline bool tw_run_tasks(const void *state, const tw_workspace *workspace, bool parallel,
                                size_t count, tw_task *task) {
  tw_job job = {state, workspace};
  tw_pool_run(parallel ? workspace->pool : NULL, workspace->interrupt, count, task, &job);
  return true;
}

#endif
