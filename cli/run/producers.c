#include "producers.h"

#include <string.h>

static bool is_carrier(const char *name) {
  static const char *const carriers[] = {"RESHAPE",
                                         "SQUEEZE",
                                         "EXPAND_DIMS",
                                         "QUANTIZE",
                                         "DEQUANTIZE",
                                         "CAST",
                                         "RESIZE_NEAREST_NEIGHBOR"};
  for (size_t i = 0; i < COUNT(carriers); i++) {
    if (strcmp(name, carriers[i]) == 0) return true;
  }
  return false;
}

producer producer_of(const session *open, int position) {
  int32_t tensor = twite_tensor_index(twite_runner_output(open->runner, position));
  for (int i = twite_model_operator_count(open->model, open->subgraph) - 1; i >= 0; i--) {
    int input_count, output_count, output = 0;
    const int32_t *reads =
        twite_model_operator_inputs(open->model, open->subgraph, i, &input_count);
    const int32_t *writes =
        twite_model_operator_outputs(open->model, open->subgraph, i, &output_count);
    while (output < output_count && writes[output] != tensor) output++;
    if (output == output_count) continue;
    const char *name = twite_model_operator_name(open->model, open->subgraph, i);
    if (input_count < 1 || !is_carrier(name)) return (producer){name, i, output};
    tensor = reads[0];
  }
  return (producer){"", -1, 0};
}

bool is_softmax(producer source) {
  return strcmp(source.name, "SOFTMAX") == 0 || strcmp(source.name, "LOG_SOFTMAX") == 0;
}

size_t argmax_classes(const session *open, producer source) {
  if (strcmp(source.name, "ARG_MAX") != 0) return 0;
  int count;
  const int32_t *reads =
      twite_model_operator_inputs(open->model, open->subgraph, source.index, &count);
  if (count != 2) return 0;
  array axis = view_of(twite_model_tensor(open->model, open->subgraph, reads[1]));
  shape scores = shape_of(twite_runner_tensor(open->runner, reads[0]));
  if (!axis.data || !is_integer_type(axis.type)) return 0;
  double along = stored_value(axis.type, axis.data, 0);
  if (along < 0) along += scores.rank;
  return along >= 0 && along < scores.rank ? (size_t)scores.dims[(int)along] : 0;
}
