/* Derives a model in which some constants have other values. */
#include <stdlib.h>

#include "base/error.h"
#include "model/model.h"
#include "twite_inspect.h"

static void release_parent(void *model) { twite_model_release(model); }

/* Gives the subgraph tensors of its own. Block scales are tensors too, so their links follow. */
static bool copy_tensors(tw_region *region, tw_model_subgraph *subgraph) {
  size_t count = (size_t)subgraph->tensor_count;
  tw_tensor *tensors = tw_region_copy(region, subgraph->tensors, count, sizeof *tensors);
  if (!tensors) return false;
  subgraph->tensors = tensors;
  for (tw_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
    if (!tensor->blocks) continue;
    tw_blocks *blocks = tw_region_copy(region, tensor->blocks, 1, sizeof *blocks);
    if (!blocks) return false;
    blocks->scales = &tensors[blocks->scales->index];
    if (blocks->zero_points) blocks->zero_points = &tensors[blocks->zero_points->index];
    tensor->blocks = blocks;
  }
  return true;
}

static bool derive(twite_model *derived, twite_model *model) {
  atomic_init(&derived->references, 1);
  if (!tw_region_adopt(&derived->region, tw_model_retain(model), release_parent)) return false;
  derived->source = (tw_source){model->source.bytes, model->source.mapping, .is_borrowed = true};
  derived->description = model->description;
  derived->signatures = model->signatures;
  derived->signature_count = model->signature_count;
  derived->metadata = model->metadata;
  derived->metadata_count = model->metadata_count;
  derived->subgraph_count = model->subgraph_count;
  derived->subgraphs = tw_region_copy(&derived->region, model->subgraphs,
                                      (size_t)model->subgraph_count, sizeof *model->subgraphs);
  return derived->subgraphs && copy_tensors(&derived->region, &derived->subgraphs[0]);
}

twite_model *twite_inspect_with_constants(twite_model *model, size_t count, const int32_t *indices,
                                          const void *const *values, twite_error *error) {
  for (size_t i = 0; i < count; i++) {
    const tw_tensor *tensor = twite_model_tensor(model, 0, indices[i]);
    if (!twite_tensor_is_constant(tensor)) {
      tw_error_set(error, TWITE_BAD_ARGUMENT, "tensor %d is not a constant", (int)indices[i]);
      return NULL;
    }
    if (!values[i] || (uintptr_t)values[i] % tw_type_alignment(tensor->type) != 0) {
      tw_error_set(error, TWITE_BAD_ARGUMENT, "the values for tensor %d are NULL or misaligned",
                   (int)indices[i]);
      return NULL;
    }
  }
  twite_model *derived = calloc(1, sizeof *derived);
  if (!derived || !derive(derived, model)) {
    twite_model_release(derived);
    (void)tw_fail_memory(error);
    return NULL;
  }
  for (size_t i = 0; i < count; i++) {
    derived->subgraphs[0].tensors[indices[i]].data = (void *)values[i];
  }
  return derived;
}
