/* What --input_layer and its companions say on each input. Each function reports its own failure.
 */
#ifndef CLI_BENCHMARK_LAYERS_H
#define CLI_BENCHMARK_LAYERS_H

#include "flags.h"

typedef struct input_layer {
  const char *name; /* as the flags call it; NULL for an input that they leave out */
  const char *file;
  bool has_range;
  number_range range;
} input_layer;

/* Start from zeros. */
typedef struct input_layers {
  input_layer *items; /* by position */
  int count;
  text_list shapes; /* for the session's options */
} input_layers;

bool read_layers(const benchmark_job *job, const twite_model *model, int subgraph,
                 input_layers *layers);
bool feed_layers(const input_layers *layers, session *open);
void free_layers(input_layers *layers);

#endif
