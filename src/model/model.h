/* A validated, read-only view of a .tflite file. Every index in it is in range, and every constant
 * has at least the bytes that its shape needs, aligned for its type. */
#ifndef TW_MODEL_MODEL_H
#define TW_MODEL_MODEL_H

#include <stdatomic.h>

#include "base/flatbuffer.h"
#include "base/tensor.h"
#include "model/source.h"

typedef struct tw_model_operator {
  int32_t code;
  int32_t version;
  const char *custom_name; /* NULL for a builtin */
  tw_indices inputs, outputs, intermediates;
  /* These are the options table and its tag in one of the schema's two unions. The table's fields
   * are checked by whoever knows their types. */
  bool in_second_union;
  int32_t options_tag;
  tw_fb_table options;
  tw_bytes custom_options;
  /* In a model that has no file, this is the struct that the operator's layout describes. */
  const void *ready_options;
} tw_model_operator;

typedef struct tw_model_subgraph {
  const char *name;
  tw_tensor *tensors;
  /* For each tensor, this says why no operator can use it, or is NULL. Such a constant may lack its
   * data. */
  const char **obstacles;
  int32_t tensor_count;
  tw_model_operator *operators;
  int32_t operator_count;
  tw_indices inputs, outputs;
} tw_model_subgraph;

typedef struct tw_model_metadata {
  const char *name;
  tw_bytes bytes;
} tw_model_metadata;

struct twite_model {
  atomic_int references;
  tw_source source;
  twite_bundle *bundle; /* that the source is a part of, or NULL */
  tw_region region;
  tw_region expanded; /* sparse constants, made dense */
  tw_flatbuffer flatbuffer;
  const char *description;
  tw_model_subgraph *subgraphs;
  int32_t subgraph_count;
  twite_signature *signatures;
  int32_t signature_count;
  tw_model_metadata *metadata;
  int32_t metadata_count;
};

twite_model *tw_model_retain(twite_model *model);

#endif
