#include "ops/support/rearrange.h"

#include "ops/types.h"

bool tw_check_one_scale(tw_call *call) {
  twite_type type = call->outputs[0]->type;
  const tw_tensor *first = NULL;
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    const tw_tensor *tensor =
        i < call->input_count ? call->inputs[i] : call->outputs[i - call->input_count];
    if (!tensor || !tw_is_quantized(tensor) || tensor->type != type) continue;
    if (!first) first = tensor;
    if (!tw_require_same_quantization(call, first, tensor)) return false;
  }
  return true;
}

bool tw_begin_rearrangement(tw_call *call, const tw_shape *shape) {
  return tw_set_output(call, 0, shape) && TW_NEW_STATE(call, tw_rearrangement);
}

bool tw_add_copy(tw_call *call, int input, int output, const tw_walk *walk) {
  if (tw_walk_rows(walk).left == 0) return true;
  tw_rearrangement *work = call->state;
  tw_copy *copies = tw_region_extend(call->region, work->copies, work->copy_count, sizeof *copies);
  if (!copies) return tw_fail_memory(call->error);
  work->copies = copies;
  copies[work->copy_count++] = (tw_copy){.input = input, .output = output, .walk = *walk};
  return true;
}

bool tw_fill_with_input(tw_call *call, int input) {
  ((tw_rearrangement *)call->state)->fill = call->inputs[input];
  return tw_require_count(call, call->inputs[input], 1);
}

bool tw_fill_with_integer(tw_call *call, int32_t value) {
  struct {
    tw_tensor tensor;
    int64_t words[2]; /* the widest element */
  } *fill = tw_call_allocate(call, 1, sizeof *fill);
  if (!fill) return false;
  fill->words[0] = value;
  fill->tensor = (tw_tensor){
      .data = fill->words, .type = call->outputs[0]->type, .origin = TW_CONSTANT, .name = ""};
  tw_tensor_set_shape(&fill->tensor, &(tw_shape){0});
  ((tw_rearrangement *)call->state)->fill = &fill->tensor;
  return true;
}

bool tw_fill_with_zero_point(tw_call *call) {
  const tw_tensor *output = call->outputs[0];
  int64_t low, high;
  if (tw_type_bits(output->type) > 16 || !tw_type_range(output->type, &low, &high)) {
    return tw_fill_with_integer(call, 0);
  }
  TW_REQUIRE(call, output->zero_point >= low && output->zero_point <= high,
             TW_TENSOR " cannot hold its zero point %d", TW_OF(output), (int)output->zero_point);
  return tw_fill_with_integer(call, output->zero_point);
}

bool tw_insert_dim(tw_call *call, const tw_shape *shape, int axis, int64_t extent,
                   tw_shape *result) {
  *result = (tw_shape){0};
  for (int d = 0; d <= shape->rank; d++) {
    if (!tw_append_dim(call, result, d == axis ? extent : shape->dims[d - (d > axis)]))
      return false;
  }
  return true;
}

void tw_walk_add_steps(tw_walk *walk, int64_t count, tw_stepping to, tw_stepping from) {
  ptrdiff_t strides[TW_WALK_OPERANDS] = {0};
  if (count > 0) {
    walk->origins[0] += (ptrdiff_t)to.first * to.stride;
    walk->origins[1] += (ptrdiff_t)from.first * from.stride;
  }
  if (count > 1) {
    strides[0] = (ptrdiff_t)to.step * to.stride;
    strides[1] = (ptrdiff_t)from.step * from.stride;
  }
  tw_walk_add(walk, (size_t)TW_MAX(count, 0), strides);
}

static bool nest_pieces(tw_call *call, const tw_walk *outer, const tw_pieces *dimensions,
                        int count) {
  if (count == 0) return tw_add_copy(call, 0, 0, outer);
  for (const tw_walk *piece = dimensions->walks; piece < dimensions->walks + dimensions->count;
       piece++) {
    if (tw_walk_rows(piece).left == 0) continue;
    tw_walk walk = *outer;
    for (int k = 0; k < 2; k++) walk.origins[k] += piece->origins[k];
    for (int d = 0; d < piece->rank; d++) tw_walk_add(&walk, piece->extents[d], piece->strides[d]);
    if (!nest_pieces(call, &walk, dimensions + 1, count - 1)) return false;
  }
  return true;
}

bool tw_add_nested_copies(tw_call *call, const tw_pieces *dimensions, int count) {
  return nest_pieces(call, &(tw_walk){0}, dimensions, count);
}

static void copy_packed(tw_tensor *to, size_t to_at, const tw_tensor *from, size_t from_at,
                        size_t count, size_t bits) {
  uint8_t *output = to->data;
  const uint8_t *input = from->data;
  size_t to_bit = to_at * bits, from_bit = from_at * bits, end = to_bit + count * bits;
  if (to_bit % 8 == 0 && from_bit % 8 == 0) {
    size_t whole = count * bits / 8;
    memcpy(output + to_bit / 8, input + from_bit / 8, whole);
    to_bit += 8 * whole;
    from_bit += 8 * whole;
  }
  unsigned mask = (1u << bits) - 1;
  for (; to_bit < end; to_bit += bits, from_bit += bits) {
    unsigned value = input[from_bit / 8] >> from_bit % 8 & mask;
    unsigned others = output[to_bit / 8] & ~(mask << to_bit % 8);
    output[to_bit / 8] = (uint8_t)(others | value << to_bit % 8);
  }
}

void tw_copy_elements(tw_tensor *to, size_t to_at, const tw_tensor *from, size_t from_at,
                      size_t count) {
  size_t bits = tw_type_bits(to->type), size = bits / 8;
  if (size == 0) {
    copy_packed(to, to_at, from, from_at, count, bits);
  } else {
    memcpy((char *)to->data + to_at * size, (const char *)from->data + from_at * size,
           count * size);
  }
}

void tw_copy_walk(const tw_walk *walk, tw_tensor *to, const tw_tensor *from) {
  size_t bits = tw_type_bits(to->type);
  if (bits >= 8) {
    tw_walk_copy(walk, bits / 8, to->data, from->data);
    return;
  }
  for (tw_cursor row = tw_walk_rows(walk); row.left; tw_walk_next(walk, &row)) {
    size_t length = row.steps[0] == 1 && row.steps[1] == 1 ? row.length : 1;
    for (size_t i = 0; i < row.length; i += length) {
      copy_packed(to, (size_t)tw_at(&row, 0, i), from, (size_t)tw_at(&row, 1, i), length, bits);
    }
  }
}

void tw_fill_tensor(tw_tensor *tensor, const tw_tensor *element) {
  size_t bits = tw_type_bits(tensor->type), size = bits / 8;
  const uint8_t *value = element->data;
  if (size == 0) {
    int mask = (1 << bits) - 1;
    memset(tensor->data, (*value & mask) * (0xff / mask), tensor->bytes);
  } else if (memcmp(value, value + 1, size - 1) == 0) {
    memset(tensor->data, *value, tensor->bytes);
  } else {
    /* What is there is doubled, up to a piece that stays in L1. */
    char *to = tensor->data;
    if (tensor->bytes) memcpy(to, value, size);
    for (size_t done = size, piece = size; done < tensor->bytes; done += piece) {
      if (done <= 4096) piece = done;
      memcpy(to + done, to, TW_MIN(piece, tensor->bytes - done));
    }
  }
}

static void copy_through_table(const tw_copy *copy, uint8_t *to, const uint8_t *from) {
  for (tw_cursor row = tw_walk_rows(&copy->walk); row.left; tw_walk_next(&copy->walk, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      to[tw_at(&row, 0, i)] = copy->table[from[tw_at(&row, 1, i)]];
    }
  }
}

bool tw_run_rearrangement(tw_call *call) {
  const tw_rearrangement *work = call->state;
  if (work->fill) tw_fill_tensor(call->outputs[0], work->fill);
  for (size_t i = 0; i < work->copy_count; i++) {
    const tw_copy *copy = &work->copies[i];
    tw_tensor *to = call->outputs[copy->output];
    const tw_tensor *from = call->inputs[copy->input];
    if (copy->table) {
      copy_through_table(copy, to->data, from->data);
    } else {
      tw_copy_walk(&copy->walk, to, from);
    }
  }
  return true;
}
