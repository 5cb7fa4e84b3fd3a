/* Expansion replaces a node by builtin nodes when the model is imported, so that backends and their
 * fusions need to know only builtins. The new nodes keep the index and the name of the old one.
 *
 * The first failure sticks, and makes every later call do nothing and return TW_NO_REF. An `expand`
 * function therefore checks only what it needs for its own memory safety. */
#ifndef TW_OPS_EXPANSION_H
#define TW_OPS_EXPANSION_H

#include "ops/table.h"

/* The index of a tensor in the subgraph. */
typedef int32_t tw_ref;
#define TW_NO_REF (-1)

#define TW_REFS(...) \
  ((tw_indices){(tw_ref[]){__VA_ARGS__}, sizeof((tw_ref[]){__VA_ARGS__}) / sizeof(tw_ref)})

typedef struct tw_expansion {
  /* The node that is being replaced. Its operands fit its operator's `types`. */
  const tw_node *node;
  const tw_ref *in;
  int variant;
  tw_bytes node_def; /* its custom options */

  tw_graph *graph;
  tw_subgraph subgraph; /* as far as it has been rebuilt */
  int32_t tensor_room, node_room;
  int32_t first_tensor, first_node; /* that this expansion has added */
  int32_t latest;                   /* the node whose options `tw_set_option` changes */
  twite_error *error;
  bool failed;
} tw_expansion;

/* Expands every node whose operator has `expand`. One that cannot be expanded stays, with an
 * obstacle. `custom_options` gives those of an operator by its index. */
typedef tw_bytes tw_custom_options(const void *context, int32_t index);
bool tw_expand_nodes(tw_graph *graph, tw_subgraph *subgraph, tw_custom_options *custom_options,
                     const void *context, twite_error *error);

/* The same for the nodes of any other kind. `applies` is not asked about those with obstacles. */
typedef struct tw_expander {
  bool (*applies)(tw_expansion *x, const tw_node *node);
  void (*expand)(tw_expansion *x);
  tw_custom_options *custom_options; /* optional */
  const void *context;
} tw_expander;
bool tw_apply_expander(tw_graph *graph, tw_subgraph *subgraph, const tw_expander *expander,
                       twite_error *error);

/* Whether a node's operator takes the types of its operands. */
bool tw_has_kernel(tw_expansion *x, const tw_node *node);

#define tw_refuse(x, ...) \
  ((x)->failed ? (void)0 : tw_error_set((x)->error, TWITE_UNSUPPORTED, __VA_ARGS__), \
   (void)((x)->failed = true))

/* Memory that lasts as long as the graph, or NULL. */
void *tw_expansion_allocate(tw_expansion *x, size_t count, size_t size);

/* Never NULL. Only constants have their true shapes; the others have the stored ones. */
const tw_tensor *tw_tensor_at(const tw_expansion *x, tw_ref ref);
static inline twite_type tw_type_at(const tw_expansion *x, tw_ref ref) {
  return tw_tensor_at(x, ref)->type;
}
static inline const tw_tensor *tw_stored_output(const tw_expansion *x, int i) {
  return tw_tensor_at(x, x->node->outputs.items[i]);
}

/* A tensor for a new node to write. */
tw_ref tw_new_result(tw_expansion *x, twite_type type);
/* A constant of zeros, whose data the caller may fill in. */
tw_ref tw_new_constant(tw_expansion *x, twite_type type, const tw_shape *shape);

/* Adds a builtin node with default options. If the builtin lacks float16 or bfloat16, it computes
 * in float32, between casts. */
void tw_add_builtin(tw_expansion *x, tw_opcode code, tw_indices inputs, tw_indices outputs);
/* Adds a node as it is. Its lists must last as long as the graph. */
void tw_add_node(tw_expansion *x, const tw_node *node);
/* Adds a node for an operator that has no code. `options` must last as long as the graph. */
void tw_add_kernel(tw_expansion *x, const tw_op *op, const void *options, tw_indices inputs,
                   tw_indices outputs);
/* `tw_add_builtin` for one new result. */
tw_ref tw_compute(tw_expansion *x, tw_opcode code, twite_type type, tw_indices inputs);

/* These set an option of the builtin that was added last. */
void tw_set_option(tw_expansion *x, const char *name, double value);
void tw_set_list_option(tw_expansion *x, const char *name, tw_integers list);
void tw_set_text_option(tw_expansion *x, const char *name, const char *text);

/* Makes `value` output `i` of the node. Later nodes must not read `value`. */
void tw_yield(tw_expansion *x, int i, tw_ref value);

#endif
