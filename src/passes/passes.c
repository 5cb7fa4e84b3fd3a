#include "passes/passes.h"

#include "base/numeric.h"
#include "base/selection.h"

bool tw_optimize(tw_graph *graph, twite_error *error) {
  static bool (*const passes[])(tw_graph *, tw_subgraph *, twite_error *) = {
      TW_KEEPS(DENSIFY) ? tw_drop_densify : NULL,
      TW_KEEPS(DEQUANTIZE) ? tw_read_narrow_filters : NULL,
      TW_KEEPS(CAST) ? tw_compute_halves_in_floats : NULL,
      tw_prune_dead_nodes,
  };
  if (TW_KEEPS(STABLEHLO_COMPOSITE) && !tw_inline_composites(graph, error)) return false;
  for (size_t p = 0; p < TW_COUNT(passes); p++) {
    for (int32_t s = 0; passes[p] && s < graph->subgraph_count; s++) {
      if (!passes[p](graph, &graph->subgraphs[s], error)) return false;
    }
  }
  if (!tw_fold_constants(graph, error)) return false;
  for (int32_t s = 0; TW_KEEPS(CONCATENATION) && s < graph->subgraph_count; s++) {
    if (!tw_find_row_updates(graph, &graph->subgraphs[s], error)) return false;
  }
  return true;
}
