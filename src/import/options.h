/* Reads an operator's options from the file into the struct that its layout describes. */
#ifndef TW_IMPORT_OPTIONS_H
#define TW_IMPORT_OPTIONS_H

#include "graph/graph.h"
#include "model/model.h"

/* Reads an operator's options into the graph's region. Returns NULL on failure. */
const void *tw_import_options(tw_graph *graph, const tw_model_operator *stored,
                              const tw_options_layout *layout, twite_error *error);

/* Fails if an option is set that changes the result, and that no layout describes. */
bool tw_require_known_options(const tw_model_operator *stored, twite_error *error);

#endif
