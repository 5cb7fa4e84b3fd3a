#include "producers.h"

#include <string.h>

static bool is_carrier(const char *name) {
  static const char *const carriers[] = {"RESHAPE",  "SQUEEZE",    "EXPAND_DIMS",
                                         "QUANTIZE", "DEQUANTIZE", "CAST"};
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
