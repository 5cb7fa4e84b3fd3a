/* What the lowering of all the CPU's nodes in one plan shares. */
#ifndef TW_BACKENDS_CPU_PARTITION_H
#define TW_BACKENDS_CPU_PARTITION_H

#include "backends/backend.h"
#include "kernels/kernels.h"
#include "ops/table.h"

typedef struct tw_partition {
  tw_lowering *lowering;
  const tw_kernels *kernels; /* the best level's */
  const tw_kernels *isas;    /* one for each width of vector, from the narrowest to the best */
  const tw_plan_node *node;  /* the one being lowered */
  const uint8_t **tables;    /* by call: its lookup table, once that has been made */
  tw_gemm *latest_gemm;      /* whose `upcoming` awaits the next weights */
  /* The plan has a pool that gives the places of its maxima. Flat parts of a picture are full of
   * near ties, which only LiteRT's own order of summation decides as LiteRT does. */
  bool decides_ties;
} tw_partition;

/* How the backend handles one operator. */
typedef struct tw_cpu_op {
  /* As a backend's `decline`; NULL stands for one that takes every node. */
  const char *(*decline)(const tw_subgraph *subgraph, const tw_node *node);
  /* For the partition's node, which is a call. NULL if the operator runs only as another kind. */
  bool (*lower)(tw_partition *partition, tw_call *call);
  /* As a backend's `suits`; NULL stands for one that takes every call. */
  bool (*suits)(const tw_partition *partition, const tw_call *call);
  bool has_epilogue;
  /* Whether the call can read its first input as float16, where the kernels can. NULL for never. */
  bool (*takes_halves)(const tw_partition *partition, const tw_call *call);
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

/* For the rare shapes that no kernel here suits, of a call that no rewrite has changed. */
bool tw_lower_on_reference(tw_partition *partition, tw_call *call);

/* ---- Threads ---- */

/* How many tasks to cut work of roughly that many cycles into: a multiple of the thread count, or 1
 * if threads would not pay. Very long work is cut even for one thread, so that it can be
 * interrupted. */
size_t tw_task_count(const tw_partition *partition, double cycles);

/* Where share `i` of `shares` nearly equal ones starts, in `total` items. */
static inline size_t tw_share_start(size_t total, size_t shares, size_t i) {
  if (shares == 1) return total * i; /* A division shows in a small step. */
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
