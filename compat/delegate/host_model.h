/* One of LiteRT's subgraphs as a twite model, which the importer then treats like a file's. */
#ifndef TW_DELEGATE_HOST_MODEL_H
#define TW_DELEGATE_HOST_MODEL_H

#include "model/model.h"
#include "tensorflow/lite/c/common.h"

/* Makes a model with one empty subgraph. Returns NULL for lack of memory. */
twite_model *new_bare_model(void);

/* The model has an operator for each node of `plan`, and no outputs. Its inputs are the tensors
 * that are read but neither written nor constant. Where a node has to stay with LiteRT whatever
 * the importer says, its entry of `refusals` is set to the reason. NULL on failure. */
twite_model *read_host_model(TfLiteContext *context, const TfLiteIntArray *plan,
                             const char **refusals, twite_error *error);

/* Sets the inputs of a subgraph that has its tensors and operators. Fails for lack of memory. */
bool find_inputs(tw_region *region, tw_model_subgraph *subgraph);

#endif
