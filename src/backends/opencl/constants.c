#include "backends/opencl/constants.h"

/* Columns that are packed together, so that both sides stay in cache. */
#define STRIP 16

/* All that decides the packed bytes. It has no padding, so it is compared as bytes. */
typedef struct key {
  const void *data;
  const int32_t *zero_points; /* NULL unless they are subtracted */
  uint32_t type, format;
  tw_cl_layout layout;
} key;

typedef struct tw_cl_constant {
  struct tw_cl_constant *next;
  key key;
  tw_cl_handle memory;
} constant;

static int32_t zero_point_of(const tw_tensor *tensor, size_t output) {
  return tensor->quantization.count > 1 ? tensor->quantization.zero_points[output]
                                        : tensor->zero_point;
}

static float real_at(const tw_tensor *tensor, size_t i) {
  return tensor->type == TWITE_FLOAT16 ? tw_float_from_half(((const uint16_t *)tensor->data)[i])
                                       : ((const float *)tensor->data)[i];
}

static void pack_element(const tw_tensor *tensor, size_t from, size_t output, tw_cl_format format,
                         void *packed, size_t to) {
  switch (format) {
    case TW_CL_FLOAT: ((float *)packed)[to] = real_at(tensor, from); break;
    case TW_CL_HALF: ((uint16_t *)packed)[to] = tw_half_from_float(real_at(tensor, from)); break;
    case TW_CL_SHORT:
      ((int16_t *)packed)[to] =
          (int16_t)(tw_tensor_integer(tensor, from) - zero_point_of(tensor, output));
      break;
    default: ((uint8_t *)packed)[to] = (uint8_t)tw_tensor_integer(tensor, from);
  }
}

static void pack(const tw_tensor *tensor, const key *k, void *packed) {
  const tw_cl_layout *l = &k->layout;
  size_t width = tw_round_up(l->outputs, 4), rows = l->taps * l->inputs;
  for (size_t group = 0; group < l->groups; group++) {
    for (size_t first = 0; first < l->outputs; first += STRIP) {
      for (size_t row = 0; row < rows; row++) {
        size_t start = row / l->inputs * l->tap_stride + row % l->inputs * l->input_stride;
        for (size_t column = first; column < TW_MIN(first + STRIP, l->outputs); column++) {
          size_t output = group * l->outputs + column;
          pack_element(tensor, start + output * l->output_stride, output, k->format, packed,
                       (group * rows + row) * width + column);
        }
      }
    }
  }
}

static tw_cl_handle upload(tw_cl_partition *partition, tw_region *region, const tw_tensor *tensor,
                           const key *k) {
  const tw_cl_layout *l = &k->layout;
  size_t count = l->groups * l->taps * l->inputs * tw_round_up(l->outputs, 4);
  size_t size = tw_size_add(tw_size_multiply(count, tw_cl_format_size(k->format)), TW_CL_SLACK);
  twite_error *error = partition->lowering->error;
  tw_buffer packed = {.budget = region->budget};
  if (!tw_buffer_reserve(&packed, size)) return (void)tw_fail_memory(error), NULL;
  pack(tensor, k, packed.data);
  tw_cl_handle memory = tw_cl_buffer(partition->device, region, size, packed.data, error);
  tw_buffer_free(&packed);
  return memory;
}

static tw_cl_handle find_or_upload(tw_cl_partition *partition, const tw_tensor *tensor,
                                   const key *k) {
  tw_cl_device *device = partition->device;
  constant **bucket = &device->constants[(uintptr_t)k->data % TW_CL_CONSTANT_BUCKETS];
  for (const constant *known = *bucket; known; known = known->next) {
    if (memcmp(&known->key, k, sizeof *k) == 0) return known->memory;
  }
  device->constant_region.budget = partition->lowering->region->budget; /* the network's */
  constant *added = TW_NEW(&device->constant_region, constant, 1);
  if (!added) return (void)tw_fail_memory(partition->lowering->error), NULL;
  *added = (constant){*bucket, *k, upload(partition, &device->constant_region, tensor, k)};
  if (!added->memory) return NULL;
  *bucket = added;
  tw_weight_cache_release(partition->lowering->cache, tensor);
  return added->memory;
}

static tw_cl_value *value_of(tw_cl_partition *partition, const tw_tensor *tensor,
                             const tw_cl_layout *layout, tw_cl_format format) {
  tw_cl_value *value = tw_cl_new_value(partition, format, tw_tensor_count(tensor));
  if (!value) return NULL;
  key k = {tensor->data, format == TW_CL_SHORT ? tensor->quantization.zero_points : NULL,
           tensor->type, format, *layout};
  /* A single element may be a fill that was made up for this plan, and ends with it. */
  if (tensor->origin != TW_CONSTANT || tw_tensor_count(tensor) == 1) {
    value->memory = upload(partition, partition->lowering->region, tensor, &k);
  } else {
    tw_mutex_lock(&partition->device->lock);
    value->memory = find_or_upload(partition, tensor, &k);
    tw_mutex_unlock(&partition->device->lock);
  }
  partition->has_failed = !value->memory;
  return value->memory ? value : NULL;
}

tw_cl_value *tw_cl_weights(tw_cl_partition *partition, const tw_tensor *weights,
                           const tw_cl_layout *layout) {
  if (weights->type == TWITE_FLOAT32 || weights->type == TWITE_FLOAT16) {
    return value_of(partition, weights, layout, tw_cl_format_of(partition, weights));
  }
  bool is_offset = weights->type == TWITE_UINT8;
  for (int32_t i = 0; i < weights->quantization.count; i++) {
    is_offset |= weights->quantization.zero_points[i] != 0;
  }
  return value_of(partition, weights, layout, is_offset ? TW_CL_SHORT : TW_CL_CHAR);
}

tw_cl_value *tw_cl_known_tensor(tw_cl_partition *partition, const tw_tensor *tensor) {
  tw_cl_layout one_row = {1, 1, 1, tw_tensor_count(tensor), .output_stride = 1};
  return value_of(partition, tensor, &one_row, tw_cl_format_of(partition, tensor));
}
