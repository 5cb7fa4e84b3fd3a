#include "backends/cpu/operators.h"

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  (void)subgraph, (void)node;
  return TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_softmax = {decline, tw_lower_on_reference};
