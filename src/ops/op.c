#include "ops/op.h"

void *tw_call_allocate(tw_call *call, size_t count, size_t size) {
  void *block = tw_region_allocate(call->region, count, size);
  if (!block) (void)tw_fail_memory(call->error);
  return block;
}

static bool require_valid(tw_call *call, const tw_tensor *output, const tw_shape *shape) {
  TW_REQUIRE(call, tw_shape_is_valid(shape),
             "tensor %d ('" TW_NAME "') would have shape %s, which is negative or too large",
             (int)output->index, output->name, TW_SHAPE_TEXT(shape));
  return true;
}

bool tw_set_output(tw_call *call, int output, const tw_shape *shape) {
  if (!require_valid(call, call->outputs[output], shape)) return false;
  tw_tensor_set_shape(call->outputs[output], shape);
  return true;
}

bool tw_resize_output(tw_call *call, int output, const tw_shape *shape) {
  return require_valid(call, call->outputs[output], shape) &&
         tw_tensor_resize(call->outputs[output], shape, call->error);
}

bool tw_prepare_same_shape(tw_call *call) {
  return tw_set_output(call, 0, &call->inputs[0]->shape);
}

/* The text goes behind the records in the tensor's storage. */
static bool copy_strings(tw_tensor *to, const tw_tensor *from, twite_error *error) {
  const twite_string *source = from->data;
  size_t count = tw_tensor_count(from), size = from->bytes;
  for (size_t i = 0; i < count; i++) size = tw_size_add(size, source[i].size);
  if (!tw_buffer_reserve(&to->storage, size)) return tw_fail_memory(error);
  to->data = NULL; /* the storage may have moved */
  if (!tw_tensor_resize(to, &from->shape, error)) return false;
  char *text = (char *)to->storage.data + from->bytes;
  for (size_t i = 0; i < count; text += source[i++].size) {
    if (source[i].size) memcpy(text, source[i].bytes, source[i].size);
    ((twite_string *)to->data)[i] = (twite_string){text, source[i].size};
  }
  return true;
}

bool tw_copy_tensor(tw_tensor *to, const tw_tensor *from, twite_error *error) {
  if (from->type == TWITE_STRING) return copy_strings(to, from, error);
  if (!tw_tensor_resize(to, &from->shape, error)) return false;
  if (from->bytes) memcpy(to->data, from->data, from->bytes);
  return true;
}

bool tw_shape_from_caller(int rank, const int32_t *dims, tw_shape *shape, twite_error *error) {
  if (rank < 0 || rank > TWITE_MAX_RANK || (rank > 0 && !dims)) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "a shape needs 0 to %d extents; got %d",
                   TWITE_MAX_RANK, dims ? rank : -1);
  }
  *shape = (tw_shape){.rank = rank};
  if (rank > 0) memcpy(shape->dims, dims, (size_t)rank * sizeof *dims);
  return tw_shape_is_valid(shape) ||
         tw_fail(error, TWITE_BAD_ARGUMENT, "shape %s is negative or too large",
                 TW_SHAPE_TEXT(shape));
}

bool tw_append_dim(tw_call *call, tw_shape *shape, int64_t extent) {
  TW_REQUIRE(call, shape->rank < TWITE_MAX_RANK, "the result's rank would exceed the limit of %d",
             TWITE_MAX_RANK);
  TW_REQUIRE(call, extent >= 0 && extent <= INT32_MAX, "dimension %d would have extent %lld",
             (int)shape->rank, (long long)extent);
  shape->dims[shape->rank++] = (int32_t)extent;
  return true;
}

bool tw_shape_from_values(tw_call *call, const tw_tensor *values, tw_shape *shape) {
  *shape = (tw_shape){0};
  for (size_t i = 0; i < tw_tensor_count(values); i++) {
    if (!tw_append_dim(call, shape, tw_tensor_integer(values, i))) return false;
  }
  TW_REQUIRE(call, tw_shape_is_valid(shape), "shape %s is too large", TW_SHAPE_TEXT(shape));
  return true;
}

bool tw_resolve_axis(tw_call *call, int64_t axis, int rank, int *resolved) {
  TW_REQUIRE(call, axis >= -rank && axis < rank, "axis %lld is out of range for rank %d",
             (long long)axis, rank);
  *resolved = (int)(axis < 0 ? axis + rank : axis);
  return true;
}

bool tw_require_rank(tw_call *call, const tw_tensor *tensor, int lowest, int highest) {
  if (tensor->shape.rank >= lowest && tensor->shape.rank <= highest) return true;
  if (lowest == highest)
    return tw_reject(call, TW_TENSOR " must have rank %d", TW_OF(tensor), lowest);
  return tw_reject(call, TW_TENSOR " must have rank %d to %d", TW_OF(tensor), lowest, highest);
}

bool tw_require_count(tw_call *call, const tw_tensor *tensor, size_t count) {
  TW_REQUIRE(call, tw_tensor_count(tensor) == count, TW_TENSOR " must have %zu element%s",
             TW_OF(tensor), count, count == 1 ? "" : "s");
  return true;
}

bool tw_require_shape(tw_call *call, const tw_tensor *tensor, const tw_shape *shape) {
  TW_REQUIRE(call, tw_shape_equal(&tensor->shape, shape), TW_TENSOR " must have shape %s",
             TW_OF(tensor), TW_SHAPE_TEXT(shape));
  return true;
}

bool tw_require_same_quantization(tw_call *call, const tw_tensor *a, const tw_tensor *b) {
  TW_REQUIRE(call, a->scale == b->scale && a->zero_point == b->zero_point,
             "tensors %d ('" TW_NAME "') and %d ('" TW_NAME
             "') must be quantized alike, but have scales %g and %g "
             "and zero points %d and %d",
             (int)a->index, a->name, (int)b->index, b->name, a->scale, b->scale, (int)a->zero_point,
             (int)b->zero_point);
  return true;
}

void tw_store_option(const tw_option_field *field, double number, void *into) {
  if (field->kind == TW_OPTION_BOOL) {
    *(bool *)into = number != 0;
  } else if (field->kind == TW_OPTION_FLOAT) {
    *(float *)into = (float)number;
  } else if (field->kind == TW_OPTION_INT64) {
    *(int64_t *)into = (int64_t)number;
  } else {
    *(int32_t *)into = (int32_t)number;
  }
}

static const tw_option_field *find_field(const tw_node *node, const char *name) {
  const tw_options_layout *layout = node->op->options;
  for (int i = 0; layout && i < layout->field_count; i++) {
    const tw_option_field *field = &layout->fields[i];
    if (field->name[0] == name[0] && strcmp(field->name, name) == 0) return field;
  }
  return NULL;
}

int64_t tw_read_integer_option(const tw_node *node, const char *name) {
  const tw_option_field *field = find_field(node, name);
  if (!field) return 0;
  const void *value = (const char *)node->options + field->offset;
  if (field->kind == TW_OPTION_BOOL) return *(const bool *)value;
  return field->kind == TW_OPTION_INT64 ? *(const int64_t *)value : *(const int32_t *)value;
}

float tw_read_float_option(const tw_node *node, const char *name) {
  const tw_option_field *field = find_field(node, name);
  return field ? *(const float *)((const char *)node->options + field->offset) : 0;
}
