/* What a runner offers to operators: its other subgraphs, and state that outlasts runs and plans.
 * A call has a host while it is prepared and run, but not while it is checked or folded. */
#ifndef TW_OPS_HOST_H
#define TW_OPS_HOST_H

#include "ops/op.h"

/* A record of state starts as zeros, and stays at its address for the life of the runner. */
typedef struct tw_state_kind {
  size_t size;
  bool is_local;                 /* to one instance of a subgraph, instead of shared by all */
  bool lasts_one_run;            /* so it is also reset when a run begins */
  void (*reset)(void *record);   /* NULL fills it with zeros */
  void (*release)(void *record); /* optional; frees what it points to */
} tw_state_kind;

/* Ways to run a subgraph in a loop. */
enum {
  /* A result may be written over the input of its position, and then has its data. */
  TW_IN_PLACE = 1,
  /* The turn before has changed some shapes, so a new plan would probably serve only once. */
  TW_SHAPES_CHANGE = 2,
};

/* All of these set the error when they fail. */
typedef struct tw_host {
  /* The tensors with which a subgraph is called. Its inputs may be pointed at the caller's data. */
  tw_tensor *(*tensors)(struct tw_host *host, int32_t subgraph, twite_error *error);
  /* Runs it on those tensors, whatever shapes its inputs now have. `manner` is a set of the above.
   */
  bool (*run)(struct tw_host *host, int32_t subgraph, int manner, twite_error *error);
  /* The record of this kind and key, which is made if it is new. */
  void *(*state)(struct tw_host *host, const tw_state_kind *kind, uint64_t key, twite_error *error);
} tw_host;

static inline void *tw_call_state(tw_call *call, const tw_state_kind *kind, uint64_t key) {
  return call->host->state(call->host, kind, key, call->error);
}

/* The record that a tensor of one resource or int32 element names. */
static inline void *tw_call_resource(tw_call *call, const tw_state_kind *kind,
                                     const tw_tensor *handle) {
  return tw_call_state(call, kind, *(const uint32_t *)handle->data);
}

#endif
