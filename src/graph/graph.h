/* A network's dataflow, free of any file format. Nodes are in an order in which they can run, and
 * each computed tensor has one writer. The shapes of tensors that are not constant are only hints
 * here: every runner works out its own. */
#ifndef TW_GRAPH_GRAPH_H
#define TW_GRAPH_GRAPH_H

#include "base/tensor.h"
#include "graph/options.h"

typedef struct tw_node {
  int32_t code;  /* a tw_opcode */
  int32_t index; /* of the operator that it came from, for messages */
  const char *name;
  const struct tw_op *op; /* NULL if there is no kernel */
  const void *options;
  tw_indices inputs, outputs, intermediates;
  const char *obstacle;             /* why it cannot run, or NULL */
  const struct tw_backend *backend; /* NULL for a node that is computed when the plan is made */
  const char *declined;             /* why a preferred backend did not take it, or NULL */
  bool is_weight_only; /* Its integer filter stands for floats, so its input is not quantized. */
} tw_node;

typedef struct tw_subgraph {
  int32_t index;
  /* `readable` marks those that the caller may read, which no rewrite may remove. */
  tw_tensor *tensors;
  int32_t tensor_count;
  tw_node *nodes;
  int32_t node_count;
  tw_indices inputs, outputs;
} tw_subgraph;

typedef struct tw_graph {
  tw_region region;
  tw_subgraph *subgraphs;
  int32_t subgraph_count;
} tw_graph;

/* NULL for an input that is absent. */
static inline tw_tensor *tw_node_input(const tw_subgraph *subgraph, const tw_node *node, int i) {
  bool present = i < node->inputs.count && node->inputs.items[i] >= 0;
  return present ? &subgraph->tensors[node->inputs.items[i]] : NULL;
}

static inline tw_tensor *tw_node_output(const tw_subgraph *subgraph, const tw_node *node, int i) {
  return &subgraph->tensors[node->outputs.items[i]];
}

/* Puts the node's place in front of a message. */
void tw_blame_node(twite_error *error, const tw_subgraph *subgraph, const tw_node *node);

/* Makes the text of `cause` the node's obstacle. Fails only for lack of memory. */
bool tw_obstruct_node(tw_graph *graph, tw_node *node, const twite_error *cause, twite_error *error);

/* Appends a line to the message for each kind of obstacle in the subgraph. */
void tw_list_obstacles(const tw_subgraph *subgraph, twite_error *error);

#endif
