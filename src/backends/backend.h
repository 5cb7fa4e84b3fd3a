/* What a backend is: it claims operators when the network is made. Whenever shapes are known, it
 * says which nodes of the plan graph it accepts, and then lowers each run of its nodes to steps. */
#ifndef TW_BACKENDS_BACKEND_H
#define TW_BACKENDS_BACKEND_H

#include "backends/weight_cache.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "plan/graph.h"

/* Scratch memory is aligned, shared by all steps, and holds nothing from one to the next. */
typedef struct tw_workspace {
  tw_pool *pool;
  char *shared_scratch;
  char *thread_scratch;
  size_t thread_scratch_stride;
  twite_error *error;
  const tw_interrupt *interrupt; /* once it is due, a step may leave its work undone */
  struct tw_step *profiled;      /* the running step, or NULL unless the run is profiled */
} tw_workspace;

static inline void *tw_thread_scratch(const tw_workspace *workspace, int thread) {
  return workspace->thread_scratch + (size_t)thread * workspace->thread_scratch_stride;
}

/* Reads its tensors' `data` pointers afresh on every run. */
typedef bool tw_step_run(void *state, const tw_workspace *workspace);

typedef struct tw_step {
  tw_step_run *run;
  void *state;
  const tw_node *node; /* the one that names it in errors and profiles */
  const char *kernel;
  uint64_t multiply_adds;
  size_t shared_scratch_bytes;
  size_t thread_scratch_bytes;
  uint64_t nanoseconds; /* summed while profiling */
  /* A device's steps are timed by the device. These are from the latest profiled run, moved to the
   * host's clock. */
  bool is_on_device;
  uint64_t device_start, device_end;
} tw_step;

typedef struct tw_lowering {
  tw_region *region; /* lasts as long as the steps */
  tw_weight_cache *cache;
  tw_pool *pool;
  tw_isa isa;
  bool allow_fp16, builtin_rounding;
  void *shared; /* what the backend keeps for the whole network */
  /* What the host's backend, and what a device's, keeps for this plan. */
  void *host_plan, *device_plan;
  const tw_interrupt *interrupt;
  twite_error *error;
  const tw_call *calls; /* of the whole stage; they outlive the steps */
  size_t call_count;
  tw_step *steps;
  size_t step_count;
  size_t finished_count; /* of the steps that belong to nodes which have been lowered */
} tw_lowering;

/* For a backend whose work is not done by the host. */
typedef struct tw_device_hooks {
  /* Gives what it keeps for a network, or NULL. TWITE_DEVICE_ERROR says that there is no device. */
  void *(*open)(const twite_options *options, twite_error *error);
  void (*close)(void *shared);
  /* Whether consecutive calls save the host more time than the copies of these bytes take. */
  bool (*repays)(const tw_call *calls, size_t count, double copied_bytes);
  /* Serves `twite_inspect_device`. */
  const char *(*name)(const void *shared, bool *is_stand_in);
} tw_device_hooks;

typedef struct tw_backend {
  const char *name;
  /* NULL if it can run the node, whatever the shapes turn out to be; otherwise why not. */
  const char *(*decline)(const tw_subgraph *subgraph, const tw_node *node);
  /* Optional. Called first for each plan. Sets the error on failure. */
  bool (*begin)(tw_lowering *lowering);
  /* Optional. Whether it can run a call that it has claimed, now that the shapes are known. The
   * call has no empty input. */
  bool (*suits)(const tw_lowering *lowering, const void *shared, const tw_call *call);
  /* Whether it can run a node or a group that is made of calls that suit it, and gains by that. */
  bool (*accepts)(tw_lowering *lowering, const tw_plan_node *node);
  /* For consecutive nodes that it has accepted. `end` is the node after them, or NULL. The nodes do
   * not outlive the plan graph, but their calls and their tensors do. */
  bool (*lower)(tw_lowering *lowering, tw_plan_node *first, const tw_plan_node *end);
} tw_backend;

extern const tw_backend tw_backend_ref;
extern const tw_backend tw_backend_cpu;
extern const tw_backend tw_backend_opencl;
extern const tw_device_hooks tw_opencl_hooks;

/* The functions below set the error when they fail. */

/* Zeroed memory from the lowering's region. */
void *tw_lowering_allocate(tw_lowering *lowering, size_t count, size_t size);

/* Appends a step, which stays at the returned address until the next is appended. */
tw_step *tw_emit(tw_lowering *lowering, const tw_node *node, const char *kernel, tw_step_run *run,
                 void *state);

/* Appends a step that runs the operator's own kernel. */
bool tw_emit_reference(tw_lowering *lowering, tw_call *call);

/* For a backend on the host: the steps since the last such call are the node's, and its operands
 * need memory for all of them. */
void tw_finish_node(tw_lowering *lowering, tw_plan_node *node);

/* Applies the reference kernel of a call from bytes to bytes, with one input, to 256 values. */
bool tw_tabulate(const tw_call *call, uint8_t *values, uint8_t *results, twite_error *error);

#endif
