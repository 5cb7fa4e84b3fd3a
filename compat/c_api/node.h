/* One node of a custom operator, and the context that its functions see. */
#ifndef TW_C_API_NODE_H
#define TW_C_API_NODE_H

#include "tensor.h"

typedef struct lite_node {
  /* This comes first, so that a pointer to it is also a pointer to the node. Its tensors are the
   * node's inputs, then its outputs, then those that the operator has added. */
  TfLiteContext context;
  TfLiteNode node;
  size_t tensor_capacity;
  const twite_model *model;
  const TfLiteOperator *op;
  twite_call *call; /* NULL outside `init`, `prepare` and `invoke` */
  bool is_running;
} lite_node;

/* Mirrors the call's operands, without their data. NULL on failure, with the call's error set. */
lite_node *lite_node_create(twite_call *call, const twite_model *model, int threads);
void lite_node_destroy(lite_node *node);

static inline TfLiteTensor *lite_node_output(const lite_node *node, int position) {
  return &node->context.tensors[node->node.inputs->size + position];
}

/* Operators hold pointers to tensors while they add a few, so there must be room beforehand. */
bool lite_node_make_room(lite_node *node);
/* Gives the call's output the shape of its mirror. */
bool lite_node_shape_output(lite_node *node, int position);
/* Gives an added tensor the memory that its type and shape call for, unless it is dynamic. */
bool lite_node_provide(lite_node *node, TfLiteTensor *tensor);

void lite_node_report(TfLiteContext *context, const char *format, va_list arguments);

#endif
