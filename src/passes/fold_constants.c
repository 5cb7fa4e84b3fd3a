#include <stdlib.h>

#include "ops/call.h"
#include "passes/passes.h"

/* A unit of work is a byte written, a word read, or a pass through an inner loop. */
#define WORK_PER_CONSTANT_BYTE 32
#define WORK_ALLOWANCE ((uint64_t)16 << 20)
#define TABLE_ALLOWANCE ((size_t)1 << 20)

static int lower_first(const void *a, const void *b) {
  uintptr_t x = (uintptr_t)((const tw_bytes *)a)->data, y = (uintptr_t)((const tw_bytes *)b)->data;
  return (x > y) - (x < y);
}

/* Bytes that several constants share count once. */
static bool measure_constants(const tw_graph *graph, uint64_t *total) {
  size_t count = 0;
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    count += (size_t)graph->subgraphs[s].tensor_count;
  }
  tw_buffer list = {.budget = graph->region.budget};
  if (!tw_buffer_reserve(&list, count * sizeof(tw_bytes))) return false;
  tw_bytes *spans = list.data;
  count = 0;
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    const tw_subgraph *subgraph = &graph->subgraphs[s];
    for (int32_t i = 0; i < subgraph->tensor_count; i++) {
      const tw_tensor *tensor = &subgraph->tensors[i];
      if (tensor->data) spans[count++] = (tw_bytes){tensor->data, tensor->bytes};
    }
  }
  qsort(spans, count, sizeof *spans, lower_first);
  *total = 0;
  for (uintptr_t i = 0, reached = 0; i < count; i++) {
    uintptr_t start = TW_MAX((uintptr_t)spans[i].data, reached);
    reached = TW_MAX((uintptr_t)spans[i].data + spans[i].size, reached);
    *total += reached - start;
  }
  tw_buffer_free(&list);
  return true;
}

static bool is_foldable(const tw_subgraph *subgraph, const tw_node *node) {
  if (node->obstacle || node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED)) return false;
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = tw_node_input(subgraph, node, i);
    if (input && input->origin != TW_CONSTANT) return false;
  }
  return true;
}

typedef enum outcome { FOLDED, TOO_COSTLY, FAILED } outcome;

static size_t bytes_of(tw_tensor *const *tensors, int count) {
  size_t bytes = 0;
  for (int i = 0; i < count; i++) bytes = tw_size_add(bytes, tensors[i] ? tensors[i]->bytes : 0);
  return bytes;
}

/* A node that exceeds the allowance is not charged, so that cheaper nodes are still folded. */
static bool afford(tw_interrupt *ration, size_t cost) {
  if (cost > ration->allowance || ration->spent + cost > ration->allowance) return false;
  ration->spent += cost;
  return true;
}

static outcome evaluate(tw_graph *graph, tw_call *call) {
  tw_interrupt *ration = call->interrupt;
  if (!afford(ration, bytes_of(call->inputs, call->input_count) / 8)) return TOO_COSTLY;
  bool prepared = tw_call_prepare(call);
  if (!tw_may_spend(ration, call->region->total) || !prepared) return FAILED;
  size_t written = tw_size_add(bytes_of(call->outputs, call->output_count), call->scratch_bytes);
  if (!afford(ration, written)) return TOO_COSTLY;
  return tw_call_evaluate(call, &graph->region) ? FOLDED : FAILED;
}

static outcome fold(tw_graph *graph, tw_subgraph *subgraph, const tw_node *node,
                    tw_interrupt *ration, twite_error *cause) {
  /* Some operators fill tables while they are prepared. */
  tw_budget tables = {.limit = TABLE_ALLOWANCE};
  tw_region state = {.budget = &tables};
  tw_call call;
  bool ready = tw_call_init(&call, node, subgraph->tensors, &state, cause);
  call.graph = graph;
  call.interrupt = ration;
  outcome result = ready ? evaluate(graph, &call) : FAILED;
  if (result == FAILED && (tables.refused || tw_interrupt_is_due(ration))) result = TOO_COSTLY;
  tw_region_free(&state);
  for (int i = 0; i < node->outputs.count; i++) {
    tw_tensor *output = tw_node_output(subgraph, node, i);
    if (result == FOLDED) output->origin = TW_CONSTANT;
    if (result != FOLDED) output->data = NULL;
  }
  return result;
}

static bool fold_subgraph(tw_graph *graph, tw_subgraph *subgraph, tw_interrupt *ration,
                          twite_error *error) {
  int32_t kept = 0;
  for (int32_t i = 0; i < subgraph->node_count; i++) {
    tw_node *node = &subgraph->nodes[i];
    if (is_foldable(subgraph, node)) {
      if (!ration->allowance) {
        uint64_t constant_bytes;
        if (!measure_constants(graph, &constant_bytes)) return tw_fail_memory(error);
        ration->allowance = WORK_ALLOWANCE + WORK_PER_CONSTANT_BYTE * constant_bytes;
      }
      twite_error cause;
      outcome result = fold(graph, subgraph, node, ration, &cause);
      if (result == FOLDED) continue;
      if (result == FAILED && !tw_obstruct_node(graph, node, &cause, error)) return false;
    }
    subgraph->nodes[kept++] = *node;
  }
  subgraph->node_count = kept;
  return true;
}

bool tw_fold_constants(tw_graph *graph, twite_error *error) {
  tw_interrupt ration = {0};
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    if (!fold_subgraph(graph, &graph->subgraphs[s], &ration, error)) return false;
  }
  return true;
}
