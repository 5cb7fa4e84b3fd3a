/* Changes to shapes, types, quantization and values. Many are made to all tensors that are alike,
 * since operators refuse operands that do not match. */
#include <math.h>

#include "base/numeric.h"
#include "base/tensor.h"
#include "mutate.h"

#define LARGEST_CONSTANT 48000
#define LARGEST_FEED 1024

static twite_type type_of(const part *tensor) {
  return (twite_type)((uint8_t)number_in(tensor, TENSOR_TYPE) % TW_TYPE_COUNT);
}

static size_t bytes_of(part *tensor) {
  const part *shape = field(tensor, TENSOR_SHAPE, 'i');
  size_t bits = tw_type_bits(type_of(tensor));
  for (size_t i = 0; i < shape->count; i++) bits = tw_size_multiply(bits, (size_t)item(shape, i));
  return bits / 8 + (bits % 8 != 0);
}

static part *data_of(const site *at, const part *tensor) {
  size_t buffer = (size_t)number_in(tensor, TENSOR_BUFFER);
  if (buffer == 0 || buffer >= at->buffers->count) return NULL;
  return field(at->buffers->children[buffer], 0, 'b');
}

static part *ensure_data(const site *at, part *tensor) {
  if (!data_of(at, tensor)) {
    set_item(field(tensor, TENSOR_BUFFER, '4'), 0, append_table(at->buffers, new_part('{', 0)));
  }
  return data_of(at, tensor);
}

/* Its place in the list of inputs, or the list's length. */
static size_t place_as_input(const site *at, const part *tensor) {
  size_t place = 0;
  for (; place < at->inputs->count; place++) {
    size_t index = (size_t)item(at->inputs, place);
    if (index < at->tensors->count && at->tensors->children[index] == tensor) break;
  }
  return place;
}

static bool is_input(const site *at, const part *tensor) {
  return place_as_input(at, tensor) < at->inputs->count;
}

static void refit_scales(part *tensor) {
  part *quantization = tensor->children[TENSOR_QUANTIZATION];
  if (!quantization || field(quantization, SCALES, 'r')->count < 2) return;
  const part *shape = field(tensor, TENSOR_SHAPE, 'i');
  size_t axis = (size_t)number_in(quantization, QUANTIZED_AXIS);
  size_t count = axis < shape->count ? (size_t)item(shape, axis) : 1;
  if (count == 0 || count > LARGEST_FEED) count = 1;
  set_count(field(quantization, SCALES, 'r'), count);
  set_count(field(quantization, ZERO_POINTS, 'l'), count);
}

/* Empty strings would be all that zeros give. */
static void invent_strings(part *data, size_t count) {
  part *words = new_part('i', count + 2);
  size_t end = 4 * words->count;
  set_item(words, 0, (int64_t)count);
  for (size_t i = 0; i <= count; i++, end += below(6)) set_item(words, i + 1, (int64_t)end);
  *data = *new_part('b', end);
  for (size_t i = 0; i < end; i++) data->bytes[i] = (uint8_t) "ab \0\xff"[below(5)];
  memcpy(data->bytes, words->bytes, 4 * words->count);
}

static void invent_data(part *data, twite_type type, size_t size) {
  *data = *new_part('b', size);
  size_t width = TW_CLAMP(tw_type_size(type), 1, 8);
  for (size_t at = 0; at + width <= size; at += width) {
    float real = (float)below(4096) / 1024 - 2;
    uint64_t bits = type == TWITE_FLOAT32   ? tw_float_bits(real)
                    : type == TWITE_FLOAT16 ? tw_half_from_float(real)
                    : type == TWITE_BOOL    ? below(2)
                                            : below(width > 2 ? 4 : 65536);
    memcpy(data->bytes + at, &bits, width);
  }
}

void refit(const site *at, part *tensor) {
  refit_scales(tensor);
  part *data = data_of(at, tensor);
  if (!data || tensor->children[TENSOR_SPARSITY]) return;
  size_t size = bytes_of(tensor);
  if (size > (is_input(at, tensor) ? LARGEST_FEED : LARGEST_CONSTANT)) {
    if (!is_input(at, tensor)) {
      size_t index = 0;
      while (at->tensors->children[index] != tensor) index++;
      append_number(at->inputs, (int64_t)index);
    }
    set_count(data, 0);
  } else if (type_of(tensor) == TWITE_STRING) {
    invent_strings(data, size / sizeof(twite_string));
  } else if (data->count == 0) {
    invent_data(data, type_of(tensor), size);
  } else {
    set_count(data, size);
  }
}

/* A view of a tensor's data as numbers of its type. */
static part elements_of(const part *tensor, const part *data) {
  size_t size = tw_type_alignment(type_of(tensor));
  char form = type_of(tensor) == TWITE_FLOAT32 ? 'r' : "bbhbibbbl"[TW_MIN(size, 8)];
  return (part){.form = form, .count = data->count / width_of(form), .bytes = data->bytes};
}

static bool replace_items(part *numbers, int64_t from, int64_t to) {
  bool found = false;
  for (size_t i = 0; i < numbers->count; i++) {
    if (item(numbers, i) != from) continue;
    set_item(numbers, i, to);
    found = true;
  }
  return found;
}

/* One extent becomes another wherever it stands: in any dimension, or only so far from the ends. */
void change_extents(const site *at) {
  const part *example = field(any_of(at->tensors), TENSOR_SHAPE, 'i');
  if (example->count == 0) return;
  size_t axis = below(example->count), from_end = example->count - axis;
  int32_t from = (int32_t)item(example, axis), to = odd_extent(from);
  bool anywhere = from > 1 && !one_in(4), in_values = from > 1 && one_in(2), by_end = one_in(2);
  for (size_t t = 0; t < at->tensors->count; t++) {
    part *tensor = at->tensors->children[t], *shape = field(tensor, TENSOR_SHAPE, 'i');
    part *data = data_of(at, tensor);
    bool is_index = type_of(tensor) == TWITE_INT32 || type_of(tensor) == TWITE_INT64;
    if (data && is_index && shape != example && !tensor->children[TENSOR_QUANTIZATION] &&
        data->count <= 64) {
      part values = elements_of(tensor, data);
      if (in_values) replace_items(&values, from, to);
      if (!one_in(4)) continue; /* it is more likely a list of axes or sizes than data */
    }
    size_t own = by_end ? shape->count - from_end : axis;
    if (anywhere) {
      if (replace_items(shape, from, to)) refit(at, tensor);
    } else if (own < shape->count && item(shape, own) == from) {
      set_item(shape, own, to);
      refit(at, tensor);
    }
  }
}

static bool same_bytes(const part *a, const part *b) {
  return a->count == b->count && memcmp(a->bytes, b->bytes, a->count * width_of(a->form)) == 0;
}

void change_shape(const site *at) {
  part *chosen = any_of(at->tensors);
  part *before = field(chosen, TENSOR_SHAPE, 'i'), *after = copy_part(before);
  size_t axis = below(after->count), kind = after->count ? below(8) : 0;
  if (kind == 0 && after->count < TWITE_MAX_RANK) {
    axis = below(after->count + 1);
    insert_item(after, axis);
    set_item(after, axis, one_in(2) ? 1 : odd_extent(1));
  } else if (kind == 1) {
    remove_item(after, axis);
  } else if (kind == 2) { /* no elements, so that no budget stands in the way of the extents */
    set_item(after, below(after->count), one_in(2) ? INT32_MAX : odd_integer(1, 4) & INT32_MAX);
    if (one_in(2)) set_item(after, below(after->count), (int64_t)1 << below(28));
    set_item(after, axis, 0);
  } else {
    set_item(after, axis, odd_extent((int32_t)item(after, axis)));
  }
  bool all = one_in(2);
  for (size_t t = 0; t < at->tensors->count; t++) {
    part *tensor = at->tensors->children[t];
    if (tensor != chosen && !(all && same_bytes(field(tensor, TENSOR_SHAPE, 'i'), before)))
      continue;
    tensor->children[TENSOR_SHAPE] = copy_part(after);
    refit(at, tensor);
  }
}

static part *ensure_quantization(part *tensor) {
  part *quantization = field(tensor, TENSOR_QUANTIZATION, '{');
  part *scales = field(quantization, SCALES, 'r');
  if (scales->count == 0) append_number(scales, tw_float_bits(1.0f / 128));
  set_count(field(quantization, ZERO_POINTS, 'l'), scales->count);
  return quantization;
}

void change_types(const site *at) {
  static const twite_type usual[] = {TWITE_FLOAT32, TWITE_INT8,  TWITE_UINT8,   TWITE_INT16,
                                     TWITE_INT32,   TWITE_INT64, TWITE_FLOAT16, TWITE_INT4};
  part *chosen = any_of(at->tensors);
  twite_type from = type_of(chosen);
  twite_type to = one_in(3) ? (twite_type)below(TW_TYPE_COUNT) : ONE_OF(usual);
  bool all = !one_in(3), quantized = tw_type_bits(to) <= 16 && !one_in(4);
  for (size_t t = 0; t < at->tensors->count; t++) {
    part *tensor = at->tensors->children[t], *data = data_of(at, tensor);
    if (all ? type_of(tensor) != from : tensor != chosen) continue;
    set_item(field(tensor, TENSOR_TYPE, '1'), 0, to);
    if (quantized) ensure_quantization(tensor);
    if (data && tw_type_bits(to) != tw_type_bits(from)) set_count(data, 0);
    refit(at, tensor);
  }
}

static void change_scaling(part *tensor) {
  part *quantization = ensure_quantization(tensor), *scales = field(quantization, SCALES, 'r');
  part *zero_points = field(quantization, ZERO_POINTS, 'l');
  size_t channel = below(scales->count), kind = below(8);
  if (kind == 0) {
    set_item(field(quantization, QUANTIZED_AXIS, '4'), 0, (int64_t)below(5));
    set_count(scales, scales->count > 1 && one_in(2) ? 1 : 2);
    set_count(zero_points, scales->count);
  } else if (kind < 4) {
    size_t width = one_in(4) ? 4 : TW_CLAMP(tw_type_size(type_of(tensor)), 1, 4);
    int32_t zero_point = (int32_t)odd_integer(item(zero_points, channel), width);
    if (type_of(tensor) == TWITE_UINT8 && width == 1) zero_point &= 0xff;
    set_item(zero_points, one_in(2) ? channel : 0, zero_point);
    for (size_t i = one_in(2) ? 0 : SIZE_MAX; i < zero_points->count; i++) {
      set_item(zero_points, i, zero_point);
    }
  } else {
    float scale = fabsf(odd_float(tw_float_from_bits((uint32_t)item(scales, channel))));
    set_item(scales, channel, tw_float_bits(isfinite(scale) ? scale : 1));
  }
}

void change_quantization(const site *at) {
  part *chosen = any_of(at->tensors);
  for (int tries = 0; tries < 4 && !chosen->children[TENSOR_QUANTIZATION]; tries++) {
    chosen = any_of(at->tensors);
  }
  if (one_in(12)) {
    chosen->children[TENSOR_QUANTIZATION] =
        copy_part(any_of(at->tensors)->children[TENSOR_QUANTIZATION]);
    refit_scales(chosen);
    return;
  }
  const part *before = copy_part(field(ensure_quantization(chosen), SCALES, 'r'));
  change_scaling(chosen);
  refit_scales(chosen);
  for (size_t t = one_in(2) ? 0 : SIZE_MAX; t < at->tensors->count; t++) {
    part *tensor = at->tensors->children[t], **own = &tensor->children[TENSOR_QUANTIZATION];
    if (!*own || !same_bytes(field(*own, SCALES, 'r'), before)) continue;
    *own = copy_part(chosen->children[TENSOR_QUANTIZATION]);
    refit_scales(tensor);
  }
}

void change_values(const site *at) {
  for (int tries = 0; tries < 8; tries++) {
    part *tensor = any_of(at->tensors), *data = data_of(at, tensor);
    if ((!data || !data->count) && is_input(at, tensor)) {
      data = ensure_data(at, tensor);
      refit(at, tensor);
    }
    if (!data || !data->count) continue;
    part values = elements_of(tensor, data); /* a change of length is lost with the view */
    disturb(&values);
    if (type_of(tensor) != TWITE_BOOL || one_in(4)) return;
    for (size_t i = 0; i < data->count; i++) data->bytes[i] &= 1;
    return;
  }
}

/* Between input, constant and variable. */
void change_origin(const site *at) {
  size_t index = below(at->tensors->count);
  part *tensor = at->tensors->children[index];
  if (one_in(6)) {
    set_item(field(tensor, TENSOR_IS_VARIABLE, '1'), 0, !number_in(tensor, TENSOR_IS_VARIABLE));
  } else if (is_input(at, tensor)) {
    remove_item(at->inputs, place_as_input(at, tensor));
    ensure_data(at, tensor);
    refit(at, tensor);
  } else if (data_of(at, tensor) || one_in(8)) {
    append_number(at->inputs, (int64_t)index);
  }
}
