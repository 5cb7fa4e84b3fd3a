#include "tensor.h"

#include <string.h>

#include "arrays.h"
#include "packed_strings.h"
#include "types.h"

/* TensorFlow Lite promises this alignment for its arena. */
#define ALIGNMENT 64

static bool describe_quantization(TfLiteTensor *tensor, const twite_quantization *source) {
  if (source->count == 0) return true;
  if (source->count == 1) {
    tensor->params = (TfLiteQuantizationParams){source->scales[0], source->zero_points[0]};
  }
  TfLiteAffineQuantization *affine = malloc(sizeof *affine);
  if (!affine) return false;
  size_t scale_bytes = (size_t)source->count * sizeof(float);
  *affine = (TfLiteAffineQuantization){
      .scale = malloc(sizeof(TfLiteFloatArray) + scale_bytes),
      .zero_point = lite_int_array(source->count, source->zero_points),
      .quantized_dimension = source->axis,
  };
  tensor->quantization = (TfLiteQuantization){kTfLiteAffineQuantization, affine};
  if (!affine->scale || !affine->zero_point) return false;
  affine->scale->size = source->count;
  memcpy(affine->scale->data, source->scales, scale_bytes);
  return true;
}

static TfLiteAllocationType allocation_type_of(const twite_tensor *source) {
  if (twite_tensor_type(source) == TWITE_STRING) return kTfLiteDynamic;
  if (twite_tensor_is_constant(source)) return kTfLiteMmapRo;
  return twite_tensor_is_variable(source) ? kTfLiteArenaRwPersistent : kTfLiteArenaRw;
}

bool lite_tensor_describe(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error) {
  int rank;
  const int32_t *signature = twite_tensor_shape_signature(source, &rank);
  *tensor = (TfLiteTensor){
      .type = lite_type(twite_tensor_type(source)),
      .allocation_type = allocation_type_of(source),
      .name = twite_tensor_name(source),
      .buffer_handle = kTfLiteNullBufferHandle,
      .is_variable = twite_tensor_is_variable(source),
      .dims_signature = lite_int_array(rank, signature),
  };
  if (!tensor->dims_signature ||
      !describe_quantization(tensor, twite_tensor_quantization(source))) {
    return lite_fail_memory(error);
  }
  return lite_tensor_follow(tensor, source, error);
}

void lite_tensor_release(TfLiteTensor *tensor) {
  TfLiteTensorFree(tensor);
  free((void *)tensor->allocation);
}

bool lite_tensor_follow(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error) {
  if (tensor->type != kTfLiteString) tensor->bytes = twite_tensor_bytes(source);
  return lite_int_array_assign(&tensor->dims, twite_tensor_rank(source),
                               twite_tensor_shape(source)) ||
         lite_fail_memory(error);
}

void *lite_tensor_storage(TfLiteTensor *tensor) {
  size_t *capacity = (size_t *)tensor->allocation; /* at the head of the block */
  if (!capacity || *capacity < tensor->bytes) {
    capacity =
        tensor->bytes < PTRDIFF_MAX - ALIGNMENT ? calloc(ALIGNMENT + tensor->bytes, 1) : NULL;
    if (!capacity) return NULL;
    *capacity = tensor->bytes;
    free((void *)tensor->allocation);
    tensor->allocation = capacity;
  }
  return (char *)capacity + (ALIGNMENT - (uintptr_t)capacity % ALIGNMENT);
}

TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor *tensor) {
  if (!tensor) return kTfLiteError;
  if (!lite_tensor_is_dynamic(tensor)) return kTfLiteOk;
  if (!tensor->data.data || bytes > tensor->bytes) {
    void *data = realloc(tensor->data.data, bytes ? bytes : 1);
    if (!data) return kTfLiteError;
    tensor->data.data = data;
  }
  tensor->bytes = bytes;
  return kTfLiteOk;
}

void TfLiteTensorDataFree(TfLiteTensor *tensor) {
  if (!tensor) return;
  if (lite_tensor_is_dynamic(tensor)) free(tensor->data.data);
  tensor->data.data = NULL;
}

TfLiteType TfLiteTensorType(const TfLiteTensor *tensor) {
  return tensor ? tensor->type : kTfLiteNoType;
}

int32_t TfLiteTensorNumDims(const TfLiteTensor *tensor) {
  return tensor && tensor->dims ? tensor->dims->size : -1;
}

int32_t TfLiteTensorDim(const TfLiteTensor *tensor, int32_t dimension) {
  return lite_int_array_at(tensor ? tensor->dims : NULL, dimension);
}

size_t TfLiteTensorByteSize(const TfLiteTensor *tensor) { return tensor ? tensor->bytes : 0; }

void *TfLiteTensorData(const TfLiteTensor *tensor) { return tensor ? tensor->data.data : NULL; }

const char *TfLiteTensorName(const TfLiteTensor *tensor) { return tensor ? tensor->name : NULL; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor *tensor) {
  return tensor ? tensor->params : (TfLiteQuantizationParams){0};
}

static TfLiteStatus copy(void *to, const void *from, size_t size) {
  if (size == 0) return kTfLiteOk;
  if (!to || !from) return kTfLiteError;
  memmove(to, from, size);
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor *tensor, const void *buffer, size_t size) {
  if (!tensor || tensor->allocation_type == kTfLiteMmapRo) return kTfLiteError;
  if (tensor->type == kTfLiteString &&
      (!lite_strings_are_valid(buffer, size) || TfLiteTensorRealloc(size, tensor) != kTfLiteOk)) {
    return kTfLiteError;
  }
  return size == tensor->bytes ? copy(tensor->data.data, buffer, size) : kTfLiteError;
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor *tensor, void *buffer, size_t size) {
  return tensor && size == tensor->bytes ? copy(buffer, tensor->data.data, size) : kTfLiteError;
}
