/* What a backend is: it claims nodes when the network is made, and whenever shapes are known it
 * lowers each run of its nodes to steps. */
#ifndef TW_BACKENDS_BACKEND_H
#define TW_BACKENDS_BACKEND_H

#include "backends/weight_cache.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "ops/nn/convolution.h"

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

/* How the steps use one tensor. */
typedef struct tw_usage {
  int32_t first_step, last_step; /* counted from 1; 0 if no step uses it */
  tw_tensor *parent;             /* the tensor that it is a view of, or NULL */
  size_t offset;                 /* of the view */
  const tw_tensor *owner;        /* of a view's memory; the one member that later stages see */
  tw_tensor *donor;              /* a tensor that it may overwrite, or NULL */
} tw_usage;

typedef struct tw_lowering {
  tw_region *region; /* lasts as long as the steps */
  tw_weight_cache *cache;
  tw_pool *pool;
  tw_isa isa;
  bool allow_fp16, builtin_rounding;
  void *shared;      /* what the backend keeps for the whole network */
  void *device_plan; /* what a device's partitions of this plan share; NULL at first */
  const tw_interrupt *interrupt;
  twite_error *error;
  int32_t tensor_count;
  /* Both by tensor index. The first counts the node inputs, in the whole subgraph, that read it. */
  const int32_t *reader_counts;
  tw_usage *usages;
  tw_step *steps;
  size_t step_count;
} tw_lowering;

/* For a backend whose work is not done by the host. */
typedef struct tw_device_hooks {
  /* Gives what it keeps for a network, or NULL. TWITE_DEVICE_ERROR says that there is no device. */
  void *(*open)(const twite_options *options, twite_error *error);
  void (*close)(void *shared);
  /* Whether it can run a call that it has claimed, now that the shapes are known. */
  bool (*suits)(const void *shared, const tw_call *call);
  /* Whether consecutive calls save the host more time than their copies take. */
  bool (*repays)(tw_lowering *lowering, const tw_call *calls, size_t count);
  /* Serves `twite_inspect_device`. */
  const char *(*name)(const void *shared, bool *is_stand_in);
} tw_device_hooks;

typedef struct tw_backend {
  const char *name;
  /* NULL if it can run the node, whatever the shapes turn out to be; otherwise why not. */
  const char *(*decline)(const tw_subgraph *subgraph, const tw_node *node);
  /* The calls are consecutive and prepared, and have no empty input. They outlive the steps. */
  bool (*lower)(tw_lowering *lowering, tw_call *calls, size_t count);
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

/* Declares that the latest step reads or writes a tensor, which may be NULL. A tensor that no step
 * uses gets no memory. */
void tw_use(tw_lowering *lowering, const tw_tensor *tensor);
/* The same for all of a call's inputs and outputs. */
void tw_use_operands(tw_lowering *lowering, const tw_call *call);

/* Declares that the latest step is right even if `output` lies exactly on top of `input`. */
void tw_allow_in_place(tw_lowering *lowering, const tw_tensor *output, tw_tensor *input);

/* Makes `view` the bytes of `parent` from `offset` on, with no step. False, with no error, if it
 * needs memory of its own. */
bool tw_make_view(tw_lowering *lowering, const tw_tensor *view, tw_tensor *parent, size_t offset);

/* If `reader` is a convolution of the result of a PAD, and can do that padding itself, describes it
 * as reading the PAD's input. Sets no error. */
bool tw_absorb_padding(const tw_call *padding, const tw_call *reader, tw_convolution *shape);

/* Applies the reference kernel of a call from bytes to bytes, with one input, to 256 values. */
bool tw_tabulate(const tw_call *call, uint8_t *values, uint8_t *results, twite_error *error);

#endif
