#include "backends/cpu/map/epilogue.h"

#include <math.h>

#include "base/selection.h"

static size_t channels_of(const tw_plan_node *node) {
  /* A group norm's result has its channels cut in two dimensions. */
  if (node->kind == TW_NODE_NORM && node->norm.group > 1) return node->norm.inner;
  const tw_shape *shape = &node->own_result->shape;
  return shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1;
}

/* A gather would cost more on the narrow blocks of a GEMM than in a pass of its own. */
bool tw_epilogue_suits(const tw_plan_node *node) {
  for (int i = node->own_input_count; i < node->input_count; i++) {
    tw_view matrix;
    if (!tw_view_as_matrix(&node->inputs[i].view, channels_of(node), &matrix) ||
        tw_access_of(matrix.strides[0], matrix.strides[1]) == TW_SCATTERED) {
      return false;
    }
  }
  return node->term_count == 0 ||
         (tw_is_dense(node->outputs) &&
          tw_type_size(tw_result_tensor(node)->type) == tw_type_size(node->own_result->type));
}

static tw_access describe_input(tw_partition *partition, const tw_operand *operand, size_t channels,
                                tw_epilogue_input *input) {
  const tw_tensor *tensor = operand->value->tensor;
  ptrdiff_t size = (ptrdiff_t)tw_type_size(tensor->type);
  tw_view matrix;
  tw_view_as_matrix(&operand->view, channels, &matrix);
  /* With one channel, elements that follow one another can count as a row. */
  ptrdiff_t row_stride = matrix.strides[0],
            stride = channels > 1 ? matrix.strides[1] : row_stride == 1;
  *input = (tw_epilogue_input){
      tensor,        matrix.offset * size, row_stride * size,
      stride * size, .repeats = 1,         .is_shortcut = operand->value->is_internal};
  size_t row_bytes = channels * (size_t)size;
  if (row_stride == 0 && stride == 1 && matrix.extents[0] > 1 && tw_tensor_is_known(tensor)) {
    input->repeats = tw_row_repeats(partition->kernels, row_bytes);
  }
  if (input->repeats > 1) { /* Without the memory, it only runs slower. */
    char *copies = tw_region_allocate(partition->lowering->region, input->repeats, row_bytes);
    if (copies)
      tw_repeat_row((char *)tensor->data + input->offset, row_bytes, input->repeats, copies);
    input->repeated = copies;
  }
  return tw_access_of(row_stride, stride);
}

void tw_outline_epilogue(const tw_plan_node *node, tw_epilogue *epilogue) {
  *epilogue = (tw_epilogue){tw_result_tensor(node), channels_of(node),
                            tw_type_size(node->own_result->type), .fold = 1};
}

bool tw_plan_epilogue(tw_partition *partition, const tw_plan_node *node, tw_epilogue *epilogue) {
  tw_outline_epilogue(node, epilogue);
  if (!TW_KEEPS(MAPS) || node->term_count == 0) return true;
  epilogue->input_count = node->input_count - node->own_input_count;
  tw_epilogue_input *inputs =
      TW_PLAN_NEW(partition, tw_epilogue_input, (size_t)epilogue->input_count);
  if (!inputs) return false;
  tw_access accesses[TW_FIRST_TEMPORARY] = {TW_IN_ROWS};
  for (int i = 0; i < epilogue->input_count; i++) {
    accesses[TW_FIRST_INPUT_REGISTER + i] = describe_input(
        partition, &node->inputs[node->own_input_count + i], epilogue->channels, &inputs[i]);
  }
  epilogue->inputs = inputs;
  if (!tw_compile(partition, node, tw_last_term(node), accesses, &epilogue->program)) return false;
  epilogue->length = epilogue->program.length;
  return true;
}

/* The first instruction, if it is of that kind and changes the result in place. Otherwise NULL. */
static const tw_instruction *opening(const tw_epilogue *epilogue, int kind) {
  const tw_instruction *first = epilogue->program.instructions;
  bool fits = epilogue->length > 0 && first->kind == kind && first->a == TW_RESULT_REGISTER &&
              first->output == TW_RESULT_REGISTER;
  return fits ? first : NULL;
}

/* Clamping twice is clamping once, to the first limits as the second clamp leaves them. */
static void yield_first(tw_epilogue *epilogue, tw_float_range *clamp) {
  const tw_map_constants *constants = &epilogue->program.instructions++->constants;
  tw_float_range next = {constants->low, constants->high};
  *clamp = (tw_float_range){tw_clamp_float(clamp->low, next), tw_clamp_float(clamp->high, next)};
  epilogue->length = --epilogue->program.length;
}

void tw_epilogue_yield_clamp(tw_epilogue *epilogue, tw_float_range *clamp) {
  while (opening(epilogue, TW_MAP_CLAMP)) yield_first(epilogue, clamp);
}

const tw_epilogue_input *tw_epilogue_yield_residual(tw_epilogue *epilogue, tw_float_range *clamp) {
  const tw_instruction *sum = opening(epilogue, TW_MAP_ADD);
  const tw_epilogue_input *residual = NULL;
  if (sum && sum->b >= TW_FIRST_INPUT_REGISTER && sum->b < TW_FIRST_TEMPORARY &&
      clamp->low == -INFINITY && clamp->high == INFINITY) {
    const tw_epilogue_input *input = &epilogue->inputs[sum->b - TW_FIRST_INPUT_REGISTER];
    size_t row_bytes = epilogue->channels * sizeof(float);
    bool has_all_rows =
        (size_t)input->row_stride == row_bytes || epilogue->output->bytes == row_bytes;
    if (input->offset == 0 && input->stride != 0 && has_all_rows) residual = input;
  }
  if (residual) yield_first(epilogue, clamp);
  tw_epilogue_yield_clamp(epilogue, clamp);
  return residual;
}

void tw_epilogue_apply_in_chain(const tw_epilogue *epilogue, void *rows_start, const void *shortcut,
                                size_t first_row, size_t rows, size_t first_channel,
                                size_t channels) {
  if (!TW_KEEPS(MAPS) || epilogue->length == 0) return;
  if (epilogue->fold > 1) {
    first_row *= epilogue->fold, rows *= epilogue->fold;
    channels = epilogue->channels;
  }
  ptrdiff_t size = (ptrdiff_t)epilogue->element_size;
  tw_tile tiles[TW_REGISTERS];
  tiles[TW_RESULT_REGISTER] = (tw_tile){(char *)rows_start + first_channel * epilogue->element_size,
                                        (ptrdiff_t)epilogue->channels * size, .stride = size};
  for (int i = 0; i < epilogue->input_count; i++) {
    const tw_epilogue_input *input = &epilogue->inputs[i];
    tw_tile *tile = &tiles[TW_FIRST_INPUT_REGISTER + i];
    char *row = input->is_shortcut ? (char *)shortcut
                                   : (char *)input->tensor->data + input->offset +
                                         (ptrdiff_t)first_row * input->row_stride;
    *tile = (tw_tile){row + (ptrdiff_t)first_channel * input->stride, input->row_stride,
                      .stride = input->stride};
    if (input->repeated && channels == epilogue->channels) {
      tile->data = (char *)input->repeated, tile->repeats = input->repeats;
    }
  }
  tw_run_program(&epilogue->program, tiles, 1 + epilogue->input_count, rows, channels);
}
