/* Establishes that each tensor of a subgraph has one source, which comes before its readers. */
#ifndef TW_IMPORT_DATAFLOW_H
#define TW_IMPORT_DATAFLOW_H

#include "graph/graph.h"

/* Sets the tensors' origins. A node that reads a tensor without a value gets an obstacle. */
bool tw_trace_dataflow(tw_graph *graph, tw_subgraph *subgraph, twite_error *error);

#endif
