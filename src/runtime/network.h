/* The part of a loaded model that all its runners share. */
#ifndef TW_RUNTIME_NETWORK_H
#define TW_RUNTIME_NETWORK_H

#include "backends/backend.h"
#include "model/model.h"
#include "runtime/assign.h"
#include "runtime/stages.h"

struct twite_network {
  atomic_int references;
  twite_model *model;
  tw_budget budget;
  tw_graph graph;
  tw_staging *stagings; /* by subgraph */
  tw_backend_list backends;
  tw_isa isa;
  bool allow_fp16;
  tw_weight_cache cache;
};

/* Works like `twite_network_create`, but leaves obstacles on their nodes instead of failing. */
twite_network *tw_network_build(twite_model *model, const twite_options *options,
                                twite_error *error);
twite_network *tw_network_retain(twite_network *network);

/* Brings the options of a caller built against any release to this one's layout. */
bool tw_options_read(const twite_options *given, twite_options *options, twite_error *error);

#endif
