/* One runner's instance of a subgraph: its own tensors, and a plan for each stage. */
#ifndef TW_RUNTIME_FRAME_H
#define TW_RUNTIME_FRAME_H

#include "base/interrupt.h"
#include "runtime/network.h"
#include "runtime/state.h"

/* A tensor that is part of another's memory. */
typedef struct tw_alias {
  tw_tensor *tensor;
  const tw_tensor *parent;
  size_t offset;
} tw_alias;

/* A result of a loop's body that may be written over the input which it replaces. */
typedef struct tw_overlay {
  tw_tensor *result;
  const tw_tensor *input;
  void *own_data;
} tw_overlay;

/* How the first stage uses an input or a bound result. */
typedef struct tw_lifetime {
  int32_t step;             /* the last that reads an input, or the first that writes a result */
  const tw_tensor *overlay; /* the input that a result may lie exactly on top of, or NULL */
} tw_lifetime;

/* The inputs that a run must read from copies, since results are bound to their memory. */
typedef struct tw_protection {
  const tw_tensor **results; /* all that can be bound */
  size_t result_count;
  struct tw_protected {
    tw_tensor *tensor;
    void *own_data;
  } * inputs;
  size_t count;
  tw_buffer copies;
  bool is_current; /* no binding and no plan has changed since the inputs were listed */
} tw_protection;

/* Something that a plan took for granted about a tensor from outside its stage. */
typedef struct tw_premise {
  const tw_tensor *tensor;
  tw_shape shape;
  const void *values; /* NULL if only the shape matters */
} tw_premise;

typedef struct tw_stage {
  tw_region region;
  tw_buffer arena; /* kept from plan to plan */
  tw_workspace workspace;
  tw_step *steps;
  size_t step_count;
  tw_alias *aliases;
  size_t alias_count;
  tw_overlay *overlays;
  size_t overlay_count;
  tw_premise *premises;
  size_t premise_count;
} tw_stage;

/* Each is made when it is first needed. They are apart so that a call never disturbs the shapes,
 * inputs and bindings that the runner's user has set. */
typedef struct tw_frame_pair {
  struct tw_frame *selected, *called;
} tw_frame_pair;

/* Hears of what has just ended: a step, else the planning of a stage, else a whole subgraph. */
typedef void tw_watch(const struct tw_frame *frame, const tw_stage *stage, const tw_step *step,
                      uint64_t start);

/* Sees the plan graph of a stage, once that has been lowered. */
typedef void tw_plan_watch(const void *watcher, const struct tw_frame *frame, int32_t stage,
                           const tw_plan *plan);

/* What all frames of a runner share. */
typedef struct tw_context {
  twite_network *network;
  tw_pool *pool;
  tw_frame_pair *frames; /* by subgraph */
  tw_state_store state;
  tw_interrupt interrupt;
  atomic_bool busy; /* with a prepare or a run */
  bool builtin_rounding;
  bool profiling;
  tw_watch *watch; /* only while profiling */
  const void *watcher;
  tw_plan_watch *plan_watch; /* or NULL */
  const void *plan_watcher;
} tw_context;

typedef struct tw_frame {
  tw_host host; /* first, so that it leads back to the frame */
  tw_context *context;
  const tw_subgraph *subgraph;
  const tw_staging *staging;
  tw_region region;
  tw_tensor *tensors;
  /* These five are by tensor index. */
  const tw_tensor **owners; /* of the memory of a planned stage's results, or NULL */
  tw_value **values;        /* all NULL, except while a stage is planned */
  bool *marks;              /* all false, except while backends are chosen */
  bool *lent;               /* whether a result, or a later stage, may see its memory */
  tw_lifetime *lifetimes;
  tw_stage *stages;
  tw_protection protection;
  bool is_called;
  bool may_go_unplanned; /* as `tw_may_go_unplanned` says */
  int32_t planned_count; /* a plan rests on those before it, so the valid ones are a prefix */
} tw_frame;

/* Variables get memory, at their stored shapes. So do inputs, unless a call is to pass them. NULL
 * on failure. */
tw_frame *tw_frame_create(tw_context *context, int32_t subgraph, bool is_called,
                          twite_error *error);
void tw_frame_destroy(tw_frame *frame);

/* Discards the plans from `stage` on, and the results in their memory. */
void tw_frame_unplan(tw_frame *frame, int32_t stage);

/* After a selected frame's run has failed for lack of memory, gives back what the run has grown, in
 * it and in all called frames. */
void tw_frame_shed(tw_frame *frame);

/* Plans as far as is possible without running. Data-shaped tensors are guessed to keep their
 * shapes, and a failure that rests on such a guess is left for the run to confirm. */
bool tw_frame_prepare(tw_frame *frame, twite_error *error);

/* Plans again wherever a premise no longer holds. `manner` is as for a host's `run`. */
bool tw_frame_run(tw_frame *frame, int manner, twite_error *error);

/* Gives variable tensors their first values. */
void tw_frame_reset(tw_frame *frame);

/* Empties the strings among the results, whose bytes may be about to go or never have come. */
void tw_frame_forget_strings(tw_frame *frame);

/* Fills an input or a variable with its first value. */
void tw_tensor_clear(tw_tensor *tensor);

#endif
