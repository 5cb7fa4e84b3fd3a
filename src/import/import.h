/* Turns a model into a graph, which borrows the model's names and constants. */
#ifndef TW_IMPORT_IMPORT_H
#define TW_IMPORT_IMPORT_H

#include "graph/graph.h"
#include "model/model.h"
#include "ops/control/registered.h"

/* An operator that cannot run is no failure: its node gets an obstacle. */
bool tw_import(const twite_model *model, tw_registry registry, tw_graph *graph, twite_error *error);

/* What the operator is called, whether or not there is a kernel for it. */
const char *tw_operator_name(const tw_model_operator *stored);

#endif
