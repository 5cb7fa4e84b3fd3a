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
} lite_subgraph;

/* Each function that takes the runner leaves this subgraph selected. */
lite_subgraph *lite_subgraph_open(twite_runner *runner, int index, twite_error *error);
void lite_subgraph_close(lite_subgraph *subgraph);

/* Returns NULL for an index out of range. For inputs, outputs and variables it changes nothing. */
TfLiteTensor *lite_subgraph_tensor(lite_subgraph *subgraph, twite_runner *runner, int index);

bool lite_subgraph_resize(lite_subgraph *subgraph, twite_runner *runner, int input_index,
                          const int *shape, int rank, twite_error *error);
/* Puts an input or an output in the client's buffer from now on. */
bool lite_subgraph_set_buffer(lite_subgraph *subgraph, twite_runner *runner, int index,
                              TfLiteCustomAllocation buffer, twite_error *error);
bool lite_subgraph_allocate(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);
bool lite_subgraph_invoke(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);

/* These move a subgraph to another runner of the same network. The first copies the inputs to that
 * runner and changes nothing here. The second points the records at its tensors. */
bool lite_subgraph_replay(const lite_subgraph *subgraph, twite_runner *runner, twite_error *error);
bool lite_subgraph_follow(lite_subgraph *subgraph, twite_runner *runner, twite_error *error);

#endif
