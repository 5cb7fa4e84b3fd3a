#include "ops/control/callees.h"

#include <stdlib.h>

#include "ops/op.h"

/* Subgraph `i` of those that a node runs, or -1 beyond the last. */
static int32_t callee_of(const tw_node *node, size_t i) {
  if (!node->options || !(node->op->flags & TW_OP_CALLS)) return -1;
  const tw_options_layout *layout = node->op->options;
  for (int f = 0; f < layout->field_count; f++) {
    const void *value = (const char *)node->options + layout->fields[f].offset;
    if (layout->fields[f].kind == TW_OPTION_SUBGRAPH && i-- == 0) return *(const int32_t *)value;
    if (layout->fields[f].kind != TW_OPTION_SUBGRAPHS) continue;
    const tw_integers *list = value;
    if (i < list->count) return (int32_t)list->items[i];
    i -= list->count;
  }
  return -1;
}

/* What is known of a subgraph. It is all zeros until that has been visited. */
typedef struct visit_record {
  bool is_open;
  int height;    /* 1 more than its highest callee's */
  int32_t nodes; /* with each call replaced by its largest callee */
} visit_record;

static bool visit(const tw_graph *graph, int32_t index, int depth, visit_record *records,
                  twite_error *error) {
  visit_record *own = &records[index];
  if (own->is_open) {
    return tw_fail(error, TWITE_BAD_MODEL, "subgraph %d calls itself, directly or through others",
                   (int)index);
  }
  if (depth + TW_MAX(own->height, 1) - 1 > TW_MAX_NESTING) {
    return tw_fail(error, TWITE_UNSUPPORTED, "calls through subgraph %d nest more than %d deep",
                   (int)index, TW_MAX_NESTING);
  }
  if (own->height) return true;
  own->is_open = true;
  const tw_subgraph *subgraph = &graph->subgraphs[index];
  int highest = 0;
  for (int32_t n = 0; n < subgraph->node_count; n++) {
    int32_t callee, largest = 0;
    for (size_t i = 0; (callee = callee_of(&subgraph->nodes[n], i)) >= 0; i++) {
      if (!visit(graph, callee, depth + 1, records, error)) return false;
      highest = TW_MAX(highest, records[callee].height);
      largest = TW_MAX(largest, records[callee].nodes);
    }
    own->nodes += 1 + largest;
    if (own->nodes <= TW_MAX_EXPANDED_NODES) continue;
    return tw_fail(error, TWITE_UNSUPPORTED,
                   "the calls of subgraph %d multiply to more than %d operators", (int)index,
                   TW_MAX_EXPANDED_NODES);
  }
  own->is_open = false;
  own->height = highest + 1;
  return true;
}

bool tw_check_nesting(const tw_graph *graph, twite_error *error) {
  visit_record *records = calloc((size_t)graph->subgraph_count, sizeof *records);
  bool sound = records || tw_fail_memory(error);
  for (int32_t s = 0; sound && s < graph->subgraph_count; s++) {
    sound = visit(graph, s, 0, records, error);
  }
  free(records);
  return sound;
}

static int count_obstacles(const tw_subgraph *subgraph) {
  int count = 0;
  for (int32_t n = 0; n < subgraph->node_count; n++) count += subgraph->nodes[n].obstacle != NULL;
  return count;
}

static bool require_clear(const tw_graph *graph, const visit_record *records, twite_error *error) {
  int count = 0;
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    if (records[s].height) count += count_obstacles(&graph->subgraphs[s]);
  }
  if (count == 0) return true;
  tw_error_set(error, TWITE_UNSUPPORTED, "%d of the model's operators cannot run:", count);
  for (int32_t s = 0; error && s < graph->subgraph_count; s++) {
    if (records[s].height) tw_list_obstacles(&graph->subgraphs[s], error);
  }
  return false;
}

bool tw_require_runnable(const tw_graph *graph, int32_t subgraph, twite_error *error) {
  visit_record *records = calloc((size_t)graph->subgraph_count, sizeof *records);
  if (!records) return tw_fail_memory(error);
  bool runnable = visit(graph, subgraph, 0, records, error) && require_clear(graph, records, error);
  free(records);
  return runnable;
}
