#include "runtime/unplanned.h"

#include "backends/backend.h"
#include "ops/call.h"
#include "ops/support/elementwise.h"
#include "ops/support/rearrange.h"
#include "ops/table.h"

/* With more elements in a result, a backend's kernel saves more time than its plan costs. */
#define MOST_MOVED 8192
#define MOST_COMPUTED 512

static bool moves(const tw_node *node) {
  return tw_node_rearranges(node) || node->code == TW_GATHER ||
         node->code == TW_DYNAMIC_UPDATE_SLICE;
}

/* Whether every backend gives the bits that the operator's own kernel does. */
static bool is_exact(const tw_subgraph *subgraph, const tw_node *node) {
  if (!node->backend || node->backend == &tw_backend_ref || moves(node)) return true;
  if (!tw_is_elementwise(node->code)) return false;
  twite_type from = tw_node_input(subgraph, node, 0)->type,
             to = tw_node_output(subgraph, node, 0)->type;
  if (from == TWITE_INT32 || from == TWITE_INT64 || from == TWITE_BOOL) return true;
  bool rounds_once =
      node->code == TW_ADD || node->code == TW_SUB || node->code == TW_MUL || node->code == TW_DIV;
  return from == TWITE_FLOAT32 && (rounds_once || to == TWITE_BOOL);
}

bool tw_may_go_unplanned(const tw_subgraph *subgraph) {
  for (const tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count;
       node++) {
    if (node->obstacle || node->op->flags & ~TW_OP_READS_SHAPES || !is_exact(subgraph, node))
      return false;
  }
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    if (subgraph->tensors[i].type == TWITE_STRING || subgraph->tensors[i].origin == TW_VARIABLE)
      return false;
  }
  return true;
}

static tw_outcome run_node(tw_frame *frame, const tw_node *node, tw_region *region,
                           twite_error *error) {
  tw_call call;
  if (!tw_call_init(&call, node, frame->tensors, region, error)) return TW_FAILED;
  call.graph = &frame->context->network->graph;
  call.host = &frame->host;
  call.interrupt = &frame->context->interrupt;
  if (!tw_call_prepare(&call)) return TW_FAILED;
  for (int i = 0; i < call.output_count; i++) {
    tw_tensor *output = call.outputs[i];
    if (tw_tensor_count(output) > (moves(node) ? MOST_MOVED : MOST_COMPUTED)) return TW_TOO_LARGE;
    if (!tw_tensor_resize(output, &output->shape, error)) return TW_FAILED;
  }
  if (tw_call_is_idle(&call)) return TW_DONE;
  void *scratch = tw_call_allocate(&call, call.scratch_bytes, 1);
  return scratch && tw_call_run(&call, scratch) ? TW_DONE : TW_FAILED;
}

tw_outcome tw_run_unplanned(tw_frame *frame, twite_error *error) {
  const tw_subgraph *subgraph = frame->subgraph;
  tw_region region = {.budget = frame->region.budget};
  tw_outcome outcome = TW_DONE;
  for (int32_t n = 0; outcome == TW_DONE && n < subgraph->node_count; n++) {
    outcome = run_node(frame, &subgraph->nodes[n], &region, error);
    if (!tw_interrupt_check(&frame->context->interrupt, error)) {
      outcome = TW_FAILED;
    } else if (outcome == TW_FAILED) {
      tw_blame_node(error, subgraph, &subgraph->nodes[n]);
    }
  }
  tw_region_free(&region);
  return outcome;
}
