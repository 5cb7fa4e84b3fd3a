#include "backends/cpu/matmul/matrices.h"

#include <math.h>

/* The most TRANSPOSEs and RESHAPEs in a row that are absorbed. */
#define LONGEST_CHAIN 4
/* Further back than `tw_next_reader` looks ahead. */
#define LOOKBEHIND 64

static tw_matrices dense(tw_tensor *tensor) {
  tw_matrices m = {tensor, tensor->shape, .strides = {0}};
  for (int d = 0; d < m.shape.rank; d++)
    m.strides[d] = tw_shape_span(&m.shape, d + 1, m.shape.rank);
  return m;
}

/* Gives `m` the dimensions of `shape`, all but the last `kept`. */
static tw_matrices broadcast(const tw_matrices *m, const tw_shape *shape, int kept) {
  tw_matrices wide = {m->tensor, *shape, .strides = {0}};
  for (int i = 1; i <= m->shape.rank; i++) {
    int from = m->shape.rank - i, to = shape->rank - i;
    if (i <= kept) wide.shape.dims[to] = m->shape.dims[from];
    if (m->shape.dims[from] > 1 || i <= kept) wide.strides[to] = m->strides[from];
  }
  return wide;
}

tw_matrices tw_broadcast_matrices(tw_tensor *tensor, const tw_shape *shape) {
  tw_matrices m = dense(tensor);
  return broadcast(&m, shape, 0);
}

size_t tw_row_start(const tw_matrices *m, size_t matrix, size_t row) {
  size_t start = row * tw_row_stride(m);
  for (int d = m->shape.rank - 3; matrix > 0; d--) {
    start += matrix % (size_t)m->shape.dims[d] * m->strides[d];
    matrix /= (size_t)m->shape.dims[d];
  }
  return start;
}

/* False if some dimension of `shape` would span elements that are not evenly spaced. */
static bool reshape(tw_matrices *m, const tw_shape *shape) {
  const tw_matrices old = *m;
  size_t run = 1, stride = 1; /* the old dimensions that have been opened but not used up */
  m->shape = *shape;
  for (int to = shape->rank - 1, from = old.shape.rank - 1; to >= 0; to--) {
    size_t extent = (size_t)shape->dims[to];
    for (; run % extent != 0; from--) {
      if (old.shape.dims[from] == 1) continue;
      if (run == 1) stride = old.strides[from];
      if (old.strides[from] != stride * run) return false;
      run *= (size_t)old.shape.dims[from];
    }
    m->strides[to] = stride;
    stride *= extent, run /= extent;
  }
  return true;
}

/* From a call's input to its output, or `backwards`. */
static bool pass_through(const tw_call *call, bool backwards, tw_matrices *m) {
  const tw_shape *shape = backwards ? &call->inputs[0]->shape : &call->outputs[0]->shape;
  if (call->node->code != TW_TRANSPOSE) return reshape(m, shape);
  const tw_matrices old = *m;
  m->shape = *shape;
  for (int d = 0; d < shape->rank; d++) {
    int axis = (int)(tw_tensor_integer(call->inputs[1], (size_t)d) + shape->rank) % shape->rank;
    m->strides[backwards ? axis : d] = old.strides[backwards ? d : axis];
  }
  return true;
}

/* Applies an operand's adjoint option. A dimension with one index counts as contiguous. */
static void orient(tw_matrices *m, bool is_adjoint) {
  int32_t *dims = m->shape.dims + m->shape.rank - 2, extents[2] = {dims[0], dims[1]};
  size_t *strides = m->strides + m->shape.rank - 2, steps[2] = {strides[0], strides[1]};
  for (int i = 0; i < 2; i++) {
    dims[i] = extents[i ^ is_adjoint];
    strides[i] = dims[i] == 1 ? 1 : steps[i ^ is_adjoint];
  }
}

static bool is_adjoint(const tw_call *gemm, int input) {
  return input ? tw_node_integer(gemm->node, "adj_y") : tw_node_integer(gemm->node, "adj_x");
}

bool tw_is_one_constant_matrix(const tw_node *gemm, const tw_tensor *right) {
  return right->origin == TW_CONSTANT && !right->blocks && !tw_node_integer(gemm, "adj_x") &&
         tw_shape_span(&right->shape, 0, right->shape.rank - 2) == 1;
}

bool tw_has_one_constant_matrix(const tw_call *gemm) {
  const tw_shape *result = &gemm->outputs[0]->shape;
  return tw_is_one_constant_matrix(gemm->node, gemm->inputs[1]) &&
         tw_shape_span(result, 0, result->rank - 1) <= INT32_MAX;
}

/* Whether the call is a TRANSPOSE or a RESHAPE of `tensor` that changes no element's meaning. */
static bool rearranges(const tw_call *call, const tw_tensor *tensor) {
  if (!call || (call->node->code != TW_TRANSPOSE && call->node->code != TW_RESHAPE)) return false;
  const tw_tensor *output = call->outputs[0];
  return call->inputs[0] == tensor && tensor->scale == output->scale &&
         tensor->zero_point == output->zero_point && tensor->quantization.count <= 1 &&
         !tensor->blocks;
}

void tw_put_off_transpose(tw_partition *partition, const tw_call *call) {
  if (call->node->code != TW_TRANSPOSE) return;
  const tw_tensor *tensor = call->inputs[0];
  if (tensor->origin == TW_VARIABLE || (tensor->type != TWITE_FLOAT32 && !tw_is_byte(tensor))) {
    return;
  }
  const tw_call *chain[LONGEST_CHAIN];
  int length = 0;
  tw_matrices m = dense(call->inputs[0]);
  for (; length < LONGEST_CHAIN && rearranges(call, tensor); length++) {
    if (!pass_through(call, false, &m)) return;
    chain[length] = call;
    tensor = call->outputs[0];
    call = tw_sole_reader(partition, tensor);
  }
  if (!call || call->node->code != TW_BATCH_MATMUL || tw_has_one_constant_matrix(call)) return;
  int input = call->inputs[0] != tensor;
  orient(&m, is_adjoint(call, input));
  bool may_turn = input == 1 || tensor->type == TWITE_FLOAT32;
  if (tw_column_stride(&m) != 1 && !(may_turn && tw_row_stride(&m) == 1)) return;
  for (int i = 0; i < length; i++) tw_take(partition, chain[i]);
}

const tw_call *tw_put_off_writer(const tw_partition *partition, const tw_call *reader,
                                 const tw_tensor *tensor) {
  const tw_usage *usage = &partition->lowering->usages[tensor->index];
  if (usage->first_step || usage->parent) return NULL;
  for (const tw_call *call = reader; call > partition->calls && reader - call < LOOKBEHIND;) {
    call--;
    if (call->output_count == 1 && call->outputs[0] == tensor) return call;
  }
  return NULL;
}

static tw_matrices matrices_for(const tw_partition *partition, const tw_call *reader, int input) {
  const tw_call *chain[LONGEST_CHAIN];
  tw_tensor *tensor = reader->inputs[input];
  int length = 0;
  while (length < LONGEST_CHAIN && (reader = tw_put_off_writer(partition, reader, tensor))) {
    chain[length++] = reader;
    tensor = reader->inputs[0];
  }
  tw_matrices m = dense(tensor);
  while (length > 0) pass_through(chain[--length], false, &m);
  return m;
}

tw_matrices tw_operand_matrices(const tw_partition *partition, const tw_call *gemm, int input) {
  tw_matrices m = matrices_for(partition, gemm, input);
  orient(&m, is_adjoint(gemm, input));
  return broadcast(&m, &gemm->outputs[0]->shape, 2);
}

tw_matrices tw_take_result_matrices(tw_partition *partition, tw_tensor *result) {
  const tw_call *chain[LONGEST_CHAIN];
  int length = 0;
  for (const tw_tensor *tensor = result; length < LONGEST_CHAIN; length++) {
    chain[length] = tw_sole_reader(partition, tensor);
    if (!rearranges(chain[length], tensor)) break;
    tensor = chain[length]->outputs[0];
  }
  for (; length > 0; length--) {
    tw_matrices m = dense(chain[length - 1]->outputs[0]);
    bool fits = chain[length - 1]->node->code == TW_TRANSPOSE;
    for (int i = length - 1; fits && i >= 0; i--) fits = pass_through(chain[i], true, &m);
    if (!fits) continue;
    orient(&m, false);
    if (tw_column_stride(&m) != 1) continue;
    for (int i = 0; i < length; i++) tw_take(partition, chain[i]);
    return m;
  }
  return dense(result);
}

void tw_pack_columns(const tw_kernels *kernels, const tw_matrices *right, tw_operands kind,
                     size_t matrix, size_t first, size_t count, void *packed) {
  tw_weight_matrix part = {
      .origin = (ptrdiff_t)(tw_row_start(right, matrix, 0) + first * tw_column_stride(right)),
      .columns = count,
      .column_stride = (ptrdiff_t)tw_column_stride(right),
      .taps = {1, 1, 1},
      .channels = tw_rows(right),
      .channel_stride = (ptrdiff_t)tw_row_stride(right),
      .joined_taps = 1,
  };
  tw_pack(kernels, tw_tiled_kernel(kernels, kind), right->tensor, &part, packed);
}

void tw_read_float_rows(const tw_kernels *kernels, const tw_matrices *left, size_t matrix,
                        size_t first, void *scratch, tw_gemm *gemm) {
  const float *start = (const float *)left->tensor->data + tw_row_start(left, matrix, first);
  bool is_direct = tw_column_stride(left) == 1;
  gemm->input = is_direct ? start : scratch;
  gemm->input_stride = sizeof(float) * (is_direct ? tw_row_stride(left) : tw_columns(left));
  if (is_direct) return;
  kernels->transpose_words(tw_columns(left), gemm->rows, start,
                           sizeof(float) * tw_column_stride(left), scratch, gemm->input_stride);
}

tw_gemm tw_plain_gemm(tw_partition *partition, size_t depth) {
  static const uint32_t one_tap = 0;
  return (tw_gemm){.taps = 1,
                   .depth = depth,
                   .tap_offsets = &one_tap,
                   .bias = TW_PLAN_NEW(partition, float, partition->kernels->panel_width),
                   .low = -INFINITY,
                   .high = INFINITY};
}
