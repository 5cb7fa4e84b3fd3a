/* RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. */
#include "ops/nn/resize.h"

#include "backends/opencl/epilogue.h"

_Static_assert(sizeof(tw_resize_source) == 3 * sizeof(int32_t), "the kernel reads three words");

static bool lower(tw_cl_partition *partition, const tw_call *call) {
  const tw_resize *resize = call->state;
  const tw_tensor *result = call->outputs[0];
  const int32_t *from = call->inputs[0]->shape.dims, *to = result->shape.dims;
  size_t height = (size_t)to[1], width = (size_t)to[2], channels = (size_t)to[3];
  /* One more, since some drivers load three words as four. */
  size_t count = height + width + 1;
  tw_resize_source *sources = tw_cl_allocate(partition, count, sizeof *sources);
  if (!sources) return false;
  memcpy(sources, resize->rows, height * sizeof *sources);
  memcpy(sources + height, resize->columns, width * sizeof *sources);

  tw_cl_launch launch;
  tw_cl_parameters *p = &launch.parameters;
  tw_cl_begin(partition, &launch, TW_CL_RESIZE, tw_input_value(partition->current, 0));
  launch.values[TW_CL_EXTRA] = tw_cl_table(partition, sources, count * sizeof *sources);
  for (size_t i = 0; i < count; i++) p->blends |= sources[i].low != sources[i].high;
  p->height = (tw_cl_axis){from[1], .output = to[1]};
  p->width = (tw_cl_axis){from[2], .output = to[2]};
  p->range = tw_cl_stored_range(result, 0);
  p->items = (int)(tw_tensor_count(result) / channels * tw_cl_vec4s(channels));
  return tw_cl_finish(partition, &launch, channels);
}

const tw_cl_op tw_cl_resize = {.lower = lower};
