/* WHERE: the coordinates of the elements that are not zero. */
#include "ops/support/accumulate.h"

/* Returns how many there are. With null `coordinates` it only counts. */
static size_t find_nonzero(const tw_tensor *input, int64_t *coordinates) {
  const tw_shape *shape = &input->shape;
  size_t count = tw_shape_count(shape), rank = (size_t)shape->rank, found = 0;
  bool real = tw_holds_reals(input);
  int64_t position[TWITE_MAX_RANK] = {0};
  tw_number values[TW_NUMBER_BATCH];
  for (size_t done = 0; done < count; done += TW_NUMBER_BATCH) {
    size_t batch = TW_MIN(count - done, TW_NUMBER_BATCH);
    tw_numbers_read(input, done, batch, values);
    for (size_t i = 0; i < batch; i++) {
      if (real ? values[i].real != 0 : values[i].integer != 0) {
        if (coordinates) memcpy(coordinates + found * rank, position, rank * sizeof *position);
        found++;
      }
      for (size_t d = rank; d-- > 0 && ++position[d] == shape->dims[d];) position[d] = 0;
    }
  }
  return found;
}

static bool run_where(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  tw_shape shape = {0};
  if (!tw_append_dim(call, &shape, (int64_t)find_nonzero(input, NULL)) ||
      !tw_append_dim(call, &shape, input->shape.rank) || !tw_resize_output(call, 0, &shape)) {
    return false;
  }
  if (call->outputs[0]->bytes > 0) find_nonzero(input, call->outputs[0]->data);
  return true;
}

const tw_op tw_op_WHERE = {
    .types = "bool|float32|int8|uint8|int16|int32|uint32|int64 > int64",
    .wider_types = "float64 > int64",
    .flags = TW_OP_DATA_SHAPED,
    .run = run_where,
};
