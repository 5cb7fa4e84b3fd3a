/* DENSIFY. Sparse constants are expanded as the file is read, so only a copy is left to do. */
#include "ops/op.h"

static bool run_densify(tw_call *call) {
  const tw_tensor *dense = call->inputs[0];
  memcpy(call->outputs[0]->data, dense->data, dense->bytes);
  return true;
}

const tw_op tw_op_DENSIFY = {
    .types = "T > T: float32 float16 int8",
    .prepare = tw_prepare_same_shape,
    .run = run_densify,
};
