/* A new shape for the same elements costs nothing, unless the result needs memory of its own. */
#include "backends/cpu/operators.h"

static bool lower(tw_partition *partition, tw_call *call) {
  return tw_make_view(partition->lowering, call->outputs[0], call->inputs[0], 0) ||
         tw_lower_on_reference(partition, call);
}

const tw_cpu_op tw_cpu_reshape = {NULL, lower};
