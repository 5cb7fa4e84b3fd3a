/* The helpers of common.h for tensor records, which need no interpreter. */
#include <string.h>

#include "arrays.h"
#include "tensor.h"
#include "tensorflow/lite/c/c_api_opaque.h"

int TfLiteFloatArrayGetSizeInBytes(int size) { return (int)TfLiteIntArrayGetSizeInBytes(size); }

TfLiteFloatArray *TfLiteFloatArrayCreate(int size) {
  void *block = size < 0 ? NULL : calloc((size_t)size + 1, sizeof(float));
  TfLiteFloatArray *array = block;
  if (array) array->size = size;
  return array;
}

TfLiteFloatArray *TfLiteFloatArrayCopy(const TfLiteFloatArray *array) {
  TfLiteFloatArray *copy = array ? TfLiteFloatArrayCreate(array->size) : NULL;
  if (copy) memcpy(copy->data, array->data, (size_t)array->size * sizeof(float));
  return copy;
}

void TfLiteFloatArrayFree(TfLiteFloatArray *array) { free(array); }

void TfLiteQuantizationFree(TfLiteQuantization *quantization) {
  if (!quantization) return;
  if (quantization->type == kTfLiteAffineQuantization && quantization->params) {
    TfLiteAffineQuantization *affine = quantization->params;
    free(affine->scale);
    free(affine->zero_point);
  }
  free(quantization->params);
  *quantization = (TfLiteQuantization){kTfLiteNoQuantization, NULL};
}

void TfLiteSparsityFree(TfLiteSparsity *sparsity) {
  if (!sparsity) return;
  for (int i = 0; sparsity->dim_metadata && i < sparsity->dim_metadata_size; i++) {
    if (sparsity->dim_metadata[i].format != kTfLiteDimSparseCSR) continue;
    free(sparsity->dim_metadata[i].array_segments);
    free(sparsity->dim_metadata[i].array_indices);
  }
  free(sparsity->dim_metadata);
  free(sparsity->traversal_order);
  free(sparsity->block_map);
  free(sparsity);
}

void TfLiteTensorFree(TfLiteTensor *tensor) {
  if (!tensor) return;
  TfLiteTensorDataFree(tensor);
  TfLiteQuantizationFree(&tensor->quantization);
  TfLiteSparsityFree(tensor->sparsity);
  free(tensor->dims);
  free((void *)tensor->dims_signature);
  tensor->sparsity = NULL;
  tensor->dims_signature = tensor->dims = NULL;
}

void TfLiteTensorReset(TfLiteType type, const char *name, TfLiteIntArray *dims,
                       TfLiteQuantizationParams quantization, char *buffer, size_t size,
                       TfLiteAllocationType allocation_type, const void *allocation,
                       bool is_variable, TfLiteTensor *tensor) {
  if (!tensor) return;
  TfLiteTensorFree(tensor);
  tensor->type = type;
  tensor->name = name;
  tensor->dims = dims;
  tensor->params = quantization;
  tensor->data.raw = buffer;
  tensor->bytes = size;
  tensor->allocation_type = allocation_type;
  tensor->allocation = allocation;
  tensor->is_variable = is_variable;
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor *tensor, bool preserve_data) {
  (void)preserve_data;
  return TfLiteTensorRealloc(bytes, tensor);
}

TfLiteStatus TfLiteTensorCopy(const TfLiteTensor *from, TfLiteTensor *to) {
  if (!from || !to || from == to) return kTfLiteOk;
  if (TfLiteTensorCopyToBuffer(from, to->data.data, to->bytes) != kTfLiteOk ||
      (from->dims && !lite_int_array_assign(&to->dims, from->dims->size, from->dims->data))) {
    return kTfLiteError;
  }
  to->type = from->type;
  return kTfLiteOk;
}

const TfLiteIntArray *TfLiteTensorGetDimsSignature(const TfLiteTensor *tensor) {
  if (!tensor) return NULL;
  const TfLiteIntArray *signature = tensor->dims_signature;
  return signature && signature->size > 0 ? signature : tensor->dims;
}

/* ---- What follows from an allocation type ---- */

typedef struct lifetime {
  TfLiteAllocationStrategy strategy;
  TfLiteRunStability address, data;
  TfLiteRunStep data_known, shape_known;
} lifetime;

#define LIFETIME(strategy, address, data, data_known, shape_known) \
  (lifetime) { \
    kTfLiteAllocationStrategy##strategy, kTfLiteRunStability##address, kTfLiteRunStability##data, \
        kTfLiteRunStep##data_known, kTfLiteRunStep##shape_known \
  }

static lifetime lifetime_of(const TfLiteTensor *tensor) {
  switch (tensor ? tensor->allocation_type : kTfLiteCustom) {
    case kTfLiteMemNone: return LIFETIME(None, AcrossRuns, AcrossRuns, Init, Init);
    case kTfLiteMmapRo: return LIFETIME(MMap, AcrossRuns, AcrossRuns, Init, Init);
    case kTfLiteArenaRw: return LIFETIME(Arena, Unstable, SingleRun, Eval, Prepare);
    case kTfLiteArenaRwPersistent: return LIFETIME(Arena, Unstable, AcrossRuns, Eval, Prepare);
    case kTfLiteDynamic: return LIFETIME(Malloc, SingleRun, SingleRun, Eval, Eval);
    case kTfLitePersistentRo: return LIFETIME(Malloc, SingleRun, SingleRun, Prepare, Prepare);
    case kTfLiteVariantObject: return LIFETIME(New, AcrossRuns, SingleRun, Eval, Eval);
    default: return LIFETIME(Unknown, Unknown, Unknown, Unknown, Unknown);
  }
}

#define DEFINE_GETTERS(type, name, member) \
  type TfLiteTensorGet##name(const TfLiteTensor *t) { return lifetime_of(t).member; } \
  type TfLiteOpaqueTensorGet##name(const TfLiteOpaqueTensor *tensor) { \
    return lifetime_of((const TfLiteTensor *)tensor).member; \
  }
DEFINE_GETTERS(TfLiteAllocationStrategy, AllocationStrategy, strategy)
DEFINE_GETTERS(TfLiteRunStability, BufferAddressStability, address)
DEFINE_GETTERS(TfLiteRunStability, DataStability, data)
DEFINE_GETTERS(TfLiteRunStep, DataKnownStep, data_known)
DEFINE_GETTERS(TfLiteRunStep, ShapeKnownStep, shape_known)
