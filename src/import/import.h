/* Turns a model into a graph, which borrows the model's names and constants. */
#ifndef TW_IMPORT_IMPORT_H
#define TW_IMPORT_IMPORT_H

#include "graph/graph.h"
#include "model/model.h"
#include "ops/control/registered.h"

/* An operator that cannot run does not fail the import. Its node gets an obstacle instead. */
bool tw_import(const twite_model *model, tw_registry registry, tw_graph *graph, twite_error *error);

/* Returns the operator's name, whether or not there is a kernel for it. */
const char *tw_operator_name(const tw_model_operator *stored);

#endif
