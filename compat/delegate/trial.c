#include "trial.h"

#include "messages.h"
#include "ops/call.h"
#include "runtime/stages.h"

/* This is larger than any usual window, and a multiple of the usual strides. */
#define LARGE_EXTENT 384
#define MOST_RETRIALS 8
/* This is enough for the arithmetic on shapes. */
#define LARGEST_RESULT 1024
#define LARGEST_STATE ((size_t)64 << 20)

typedef struct trial {
  const tw_graph *graph;
  tw_region region;
  int32_t open_extent;  /* 0 keeps the stored ones */
  tw_subgraph subgraph; /* with tensors of its own */
  bool *has_shape;
  bool *has_passed;      /* by node */
  const char **failures; /* by node; one that could not be tried has neither */
} trial;

/* A stored scalar can also mean an unknown rank. */
static void assume_stored_shape(trial *t, int32_t index) {
  tw_tensor *tensor = &t->subgraph.tensors[index];
  *tensor = t->graph->subgraphs->tensors[index];
  tw_shape shape = tensor->shape;
  for (int d = 0; t->open_extent && d < shape.rank; d++) {
    if (tensor->signature->dims[d] == -1) shape.dims[d] = t->open_extent;
  }
  bool is_constant = tensor->origin == TW_CONSTANT;
  t->has_shape[index] = is_constant || (shape.rank > 0 && tw_shape_is_valid(&shape));
  if (t->has_shape[index] && !is_constant) tw_tensor_set_shape(tensor, &shape);
}

static bool can_try(const trial *t, const tw_node *node) {
  if (node->obstacle || node->op->flags & TW_OP_HOSTED) return false;
  for (int i = 0; i < node->inputs.count; i++) {
    int32_t index = node->inputs.items[i];
    if (index >= 0 && !t->has_shape[index]) return false;
    if (tw_input_is_awaited(&t->subgraph, node, i)) return false;
  }
  return true;
}

static bool settle(trial *t, tw_call *call) {
  if (!tw_node_is_settled(&t->subgraph, call->node)) return true;
  for (int i = 0; i < call->output_count; i++) {
    if (call->outputs[i]->bytes > LARGEST_RESULT) return true;
  }
  for (int i = 0; i < call->output_count; i++) call->outputs[i]->origin = TW_SETTLED;
  return tw_call_evaluate(call, &t->region);
}

static bool try_node(trial *t, const tw_node *node, twite_error *cause) {
  tw_budget budget = {.limit = LARGEST_STATE};
  tw_region state = {.budget = &budget};
  tw_call call;
  bool passed = tw_call_init(&call, node, t->subgraph.tensors, &state, cause);
  call.graph = t->graph;
  passed = passed && tw_call_prepare(&call) && settle(t, &call);
  tw_region_free(&state);
  return passed;
}

/* Fails only for lack of memory. */
static bool run_trial(trial *t) {
  t->subgraph = *t->graph->subgraphs;
  t->subgraph.tensors = TW_NEW(&t->region, tw_tensor, (size_t)t->subgraph.tensor_count);
  t->has_shape = TW_NEW(&t->region, bool, (size_t)t->subgraph.tensor_count);
  t->has_passed = TW_NEW(&t->region, bool, (size_t)t->subgraph.node_count);
  t->failures = TW_NEW(&t->region, const char *, (size_t)t->subgraph.node_count);
  if (!t->subgraph.tensors || !t->has_shape || !t->has_passed || !t->failures) return false;
  for (int32_t i = 0; i < t->subgraph.tensor_count; i++) assume_stored_shape(t, i);
  for (int32_t n = 0; n < t->subgraph.node_count; n++) {
    const tw_node *node = &t->subgraph.nodes[n];
    if (!can_try(t, node)) continue;
    twite_error cause;
    bool passed = t->has_passed[n] = try_node(t, node, &cause);
    if (!passed && cause.status != TWITE_OUT_OF_MEMORY) {
      t->failures[n] = keep_message(&t->region, &cause);
      if (!t->failures[n]) return false;
    }
    for (int i = 0; i < node->outputs.count; i++) {
      if (passed && !(node->op->flags & TW_OP_DATA_SHAPED)) {
        t->has_shape[node->outputs.items[i]] = true;
      } else {
        assume_stored_shape(t, node->outputs.items[i]);
      }
    }
  }
  return true;
}

typedef struct retrials {
  int32_t extents[MOST_RETRIALS];
  int count;
} retrials;

/* Forgives the failures that go away where open dimensions have this extent. */
static bool retry(trial *first, retrials *tried, int32_t extent) {
  for (int i = 0; i < tried->count; i++) {
    if (tried->extents[i] == extent) return true;
  }
  if (extent < 2 || tried->count == MOST_RETRIALS) return true;
  tried->extents[tried->count++] = extent;
  trial again = {.graph = first->graph, .open_extent = extent};
  bool done = run_trial(&again);
  for (int32_t n = 0; done && n < first->subgraph.node_count; n++) {
    if (again.has_passed[n]) first->failures[n] = NULL;
  }
  tw_region_free(&again.region);
  return done;
}

/* An open dimension may have to be large, or to match one of another operand. */
static bool retry_node(trial *first, retrials *tried, int32_t n) {
  const tw_node *node = &first->subgraph.nodes[n];
  bool done = retry(first, tried, LARGE_EXTENT);
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = tw_node_input(&first->subgraph, node, i);
    for (int d = 0; done && first->failures[n] && input && d < input->shape.rank; d++) {
      done = retry(first, tried, input->shape.dims[d]);
    }
  }
  return done;
}

bool try_shapes(tw_graph *graph, twite_error *error) {
  trial first = {.graph = graph};
  retrials tried = {0};
  bool done = run_trial(&first);
  for (int32_t n = 0; done && n < first.subgraph.node_count; n++) {
    done = !first.failures[n] || retry_node(&first, &tried, n);
    if (!done || !first.failures[n]) continue;
    twite_error cause;
    tw_error_set(&cause, TWITE_BAD_SHAPE, "%s", first.failures[n]);
    done = tw_obstruct_node(graph, &graph->subgraphs->nodes[n], &cause, NULL);
  }
  tw_region_free(&first.region);
  return done || tw_fail_memory(error);
}
