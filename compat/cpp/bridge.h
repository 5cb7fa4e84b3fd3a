/* What the C++ classes need from inside a twite model. */
#ifndef TW_CPP_BRIDGE_H
#define TW_CPP_BRIDGE_H

#include "tensorflow/lite/c/common.h"
#include "twite.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The pointers belong to the model. */
typedef struct lite_stored_operator {
  int32_t code, version;
  const char *custom_name; /* NULL for a builtin */
  const void *custom_options;
  size_t custom_options_size;
  const int32_t *intermediates;
  int intermediate_count;
} lite_stored_operator;

/* These take indices that are in range. */
const char *lite_stored_subgraph_name(const twite_model *model, int subgraph);
lite_stored_operator lite_stored_operator_at(const twite_model *model, int subgraph, int index);
/* A block from malloc with a builtin's options, as builtin_op_data.h has them, or NULL. */
void *lite_stored_builtin_data(const twite_model *model, int subgraph, int index);

/* Makes a model of the context's tensors and of the nodes in `plan`. It borrows their names and
 * constants. NULL on failure. */
twite_model *lite_model_of_graph(TfLiteContext *context, const TfLiteIntArray *plan,
                                 const TfLiteIntArray *inputs, const TfLiteIntArray *outputs,
                                 twite_error *error);

#ifdef __cplusplus
}
#endif

#endif
