#include "base/tensor.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/numeric.h"
#include "os/mapping.h"

static const struct {
  const char *name;
  uint8_t bits;
  enum { OTHER, SIGNED, UNSIGNED } integer;
} types[TW_TYPE_COUNT] = {
    [TWITE_FLOAT32] = {"float32", 32, OTHER},
    [TWITE_FLOAT16] = {"float16", 16, OTHER},
    [TWITE_INT32] = {"int32", 32, SIGNED},
    [TWITE_UINT8] = {"uint8", 8, UNSIGNED},
    [TWITE_INT64] = {"int64", 64, SIGNED},
    [TWITE_STRING] = {"string", 8 * sizeof(twite_string), OTHER},
    [TWITE_BOOL] = {"bool", 8, OTHER},
    [TWITE_INT16] = {"int16", 16, SIGNED},
    [TWITE_COMPLEX64] = {"complex64", 64, OTHER},
    [TWITE_INT8] = {"int8", 8, SIGNED},
    [TWITE_FLOAT64] = {"float64", 64, OTHER},
    [TWITE_COMPLEX128] = {"complex128", 128, OTHER},
    [TWITE_UINT64] = {"uint64", 64, UNSIGNED},
    [TWITE_RESOURCE] = {"resource", 32, OTHER},
    [TWITE_VARIANT] = {"variant", 32, OTHER},
    [TWITE_UINT32] = {"uint32", 32, UNSIGNED},
    [TWITE_UINT16] = {"uint16", 16, UNSIGNED},
    [TWITE_INT4] = {"int4", 4, SIGNED},
    [TWITE_BFLOAT16] = {"bfloat16", 16, OTHER},
    [TWITE_INT2] = {"int2", 2, SIGNED},
    [TWITE_UINT4] = {"uint4", 4, UNSIGNED},
    [TWITE_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8, OTHER},
    [TWITE_FLOAT8_E5M2] = {"float8_e5m2", 8, OTHER},
};

const char *twite_type_name(twite_type type) {
  return (unsigned)type < TW_TYPE_COUNT ? types[type].name : "unknown";
}

size_t tw_type_bits(twite_type type) { return types[type].bits; }

size_t tw_type_alignment(twite_type type) {
  if (type == TWITE_STRING) return alignof(twite_string);
  bool is_pair = type == TWITE_COMPLEX64 || type == TWITE_COMPLEX128;
  return tw_divide_up(types[type].bits, is_pair ? 16 : 8);
}

bool tw_type_range(twite_type type, int64_t *low, int64_t *high) {
  if (types[type].integer == OTHER || types[type].bits > 32) return false;
  int64_t values = (int64_t)1 << types[type].bits;
  *low = types[type].integer == SIGNED ? -values / 2 : 0;
  *high = *low + values - 1;
  return true;
}

bool tw_shape_is_valid(const tw_shape *shape) {
  if (shape->rank < 0 || shape->rank > TWITE_MAX_RANK) return false;
  size_t count = 1;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) return false;
    count = tw_size_multiply(count, (size_t)TW_MAX(shape->dims[i], 1));
  }
  return count <= TW_MAX_ELEMENTS;
}

bool tw_shape_equal(const tw_shape *a, const tw_shape *b) {
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++) {
    if (a->dims[i] != b->dims[i]) return false;
  }
  return true;
}

const char *tw_shape_format(const tw_shape *shape, char text[TW_SHAPE_TEXT_SIZE]) {
  char *end = text;
  *end++ = '[';
  for (int i = 0; i < shape->rank && i < TWITE_MAX_RANK; i++) {
    end += sprintf(end, i ? ",%d" : "%d", (int)shape->dims[i]);
  }
  memcpy(end, "]", sizeof "]");
  return text;
}

static size_t bytes_for(twite_type type, const tw_shape *shape) {
  size_t count = tw_shape_count(shape), bits = tw_type_bits(type);
  return bits < 8 ? tw_divide_up(count, 8 / bits) : count * (bits / 8);
}

void tw_tensor_set_shape(tw_tensor *tensor, const tw_shape *shape) {
  tensor->bytes = bytes_for(tensor->type, shape);
  tensor->shape = *shape;
}

bool tw_tensor_resize(tw_tensor *tensor, const tw_shape *shape, twite_error *error) {
  size_t bytes = bytes_for(tensor->type, shape);
  if (tensor->binding.data && bytes > tensor->binding.capacity) {
    return tw_fail(error, TWITE_BAD_ARGUMENT,
                   "tensor %d ('" TW_NAME "') needs %zu bytes for shape %s, but its buffer has %zu",
                   (int)tensor->index, tensor->name, bytes, TW_SHAPE_TEXT(shape),
                   tensor->binding.capacity);
  }
  if (!tensor->binding.data && !tw_buffer_reserve(&tensor->storage, bytes)) {
    return tw_fail(error, TWITE_OUT_OF_MEMORY,
                   "out of memory for tensor %d ('" TW_NAME "') of shape %s", (int)tensor->index,
                   tensor->name, TW_SHAPE_TEXT(shape));
  }
  tensor->data = tensor->binding.data ? tensor->binding.data : tensor->storage.data;
  tw_tensor_set_shape(tensor, shape);
  return true;
}

int64_t tw_tensor_integer(const tw_tensor *tensor, size_t i) {
  const void *data = tensor->data;
  switch (tensor->type) {
    case TWITE_INT8: return ((const int8_t *)data)[i];
    case TWITE_UINT8: return ((const uint8_t *)data)[i];
    case TWITE_BOOL: return ((const uint8_t *)data)[i] != 0;
    case TWITE_INT16: return ((const int16_t *)data)[i];
    case TWITE_UINT16: return ((const uint16_t *)data)[i];
    case TWITE_INT32: return ((const int32_t *)data)[i];
    case TWITE_UINT32: return ((const uint32_t *)data)[i];
    case TWITE_INT64:
    case TWITE_UINT64: return ((const int64_t *)data)[i];
    case TWITE_UINT4: return ((const uint8_t *)data)[i / 2] >> i % 2 * 4 & 15;
    case TWITE_INT4: return ((((const uint8_t *)data)[i / 2] >> i % 2 * 4 & 15) ^ 8) - 8;
    case TWITE_INT2: return ((((const uint8_t *)data)[i / 4] >> i % 4 * 2 & 3) ^ 2) - 2;
    default: return 0;
  }
}

void tw_tensor_evict_if_packed(const tw_tensor *tensor) {
  if (tensor->is_packed && atomic_load_explicit(tensor->is_packed, memory_order_relaxed)) {
    tw_mapping_evict(tensor->mapping, tensor->data, tensor->bytes);
  }
}
