#include "work.h"

#include <string.h>

#include "tensors.h"

/* Counting from the end if `axis` is negative. 1 for a dimension that is missing or empty. */
static double extent(const twite_tensor *tensor, int axis) {
  shape dims = shape_of(tensor);
  if (axis < 0) axis += dims.rank;
  return axis >= 0 && axis < dims.rank && dims.dims[axis] ? dims.dims[axis] : 1;
}

static double size(const twite_tensor *tensor) {
  return tensor ? (double)shape_count(shape_of(tensor)) : 0;
}

/* Every matrix of weights is applied once to each vector of the input. */
static double recurrent_work(const char *name, const twite_tensor *const *inputs, int count) {
  bool is_basic_cell = strcmp(name, "LSTM") == 0 && count == 5; /* whose state is not variable */
  double weights = is_basic_cell ? size(inputs[2]) : 0;
  for (int i = 1; !is_basic_cell && i < count; i++) {
    if (twite_tensor_rank(inputs[i]) == 2 && !twite_tensor_is_variable(inputs[i])) {
      weights += size(inputs[i]);
    }
  }
  return size(inputs[0]) / extent(inputs[0], -1) * weights;
}

static double work_of(const char *name, const twite_tensor *const *inputs, int count,
                      const twite_tensor *output) {
  const twite_tensor *filter = inputs[1];
  if (!strcmp(name, "CONV_2D")) return size(output) * size(filter) / extent(filter, 0);
  if (!strcmp(name, "DEPTHWISE_CONV_2D") || !strcmp(name, "CONV_3D")) {
    return size(output) * size(filter) / extent(filter, -1);
  }
  if (!strcmp(name, "FULLY_CONNECTED")) return size(output) * extent(filter, -1);
  if ((!strcmp(name, "TRANSPOSE_CONV") || !strcmp(name, "CONV_3D_TRANSPOSE")) && count > 2) {
    return size(inputs[2]) * size(filter) / extent(filter, -1);
  }
  if (!strcmp(name, "Convolution2DTransposeBias")) {
    return size(inputs[0]) * size(filter) / extent(filter, -1);
  }
  if (!strcmp(name, "BATCH_MATMUL")) {
    return size(output) * extent(inputs[0], -1) * extent(inputs[0], -2) / extent(output, -2);
  }
  bool is_recurrent = strstr(name, "LSTM") || strstr(name, "RNN") || !strcmp(name, "SVDF");
  return is_recurrent ? recurrent_work(name, inputs, count) : 0;
}

uint64_t operator_multiply_adds(const char *name, const twite_tensor *const *inputs,
                                int input_count, const twite_tensor *output) {
  double work = input_count >= 2 ? work_of(name, inputs, input_count, output) : 0;
  return work < 0x1p64 ? (uint64_t)(work + 0.5) : UINT64_MAX;
}
