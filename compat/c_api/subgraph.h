/* A subgraph of a runner as TensorFlow Lite shows it: records that follow its tensors, and that
 * have data only between an allocation and the next resize. */
#ifndef TW_C_API_SUBGRAPH_H
#define TW_C_API_SUBGRAPH_H

#include "tensor.h"

typedef struct lite_subgraph {
  int index;
  int tensor_count;
  struct lite_slot **slots; /* by tensor index, each made when it is first asked for */
  struct lite_slot *made;   /* the same, as a list */
  TfLiteIntArray *inputs, *outputs, *variables;
  bool is_allocated;
  bool outputs_may_move;
  bool pins_data; /* as in lite_setup */
} lite_subgraph;

/* Each function that takes the runner leaves this subgraph selected. */
lite_subgraph *lite_subgraph_open(twite_runner *runner, int index, bool pins_data,
                                  twite_error *error);
void lite_subgraph_close(lite_subgraph *subgraph);

/* Returns NULL for an index out of range. For inputs, outputs and variables it changes nothing. */
TfLiteTensor *lite_subgraph_tensor(lite_subgraph *subgraph, twite_runner *runner, int index);

/* These take tensors that have been asked for. The runner must keep those that become outputs. */
bool lite_subgraph_is_intermediate(const lite_subgraph *subgraph, int index);
bool lite_subgraph_add_outputs(lite_subgraph *subgraph, const int32_t *indices, size_t count,
                               twite_error *error);

/* From now on, an input or an output lives in the caller's memory. */
bool lite_subgraph_bind(lite_subgraph *subgraph, twite_runner *runner, int index,
                        TfLiteCustomAllocation memory, twite_error *error);
bool lite_subgraph_resize(lite_subgraph *subgraph, twite_runner *runner, int input_index,
                          const int *shape, int rank, twite_error *error);
bool lite_subgraph_allocate(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);
bool lite_subgraph_invoke(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);

/* To move to another runner of the same model: first give that the present inputs and variables,
 * which changes nothing here, and then follow it. The second also serves a runner that has lost its
 * plans. */
bool lite_subgraph_replay(const lite_subgraph *subgraph, twite_runner *runner, twite_error *error);
bool lite_subgraph_follow(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);

#endif
