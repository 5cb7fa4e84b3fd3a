/* BATCH_MATMUL. One constant matrix on the right is a fully connected layer; any other right
 * operand is packed on every run, a panel at a time. So are the computed weights of a
 * FULLY_CONNECTED, which is how older converters write attention. */
#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/conv/convolution.h"
#include "backends/cpu/matmul/attention.h"
#include "backends/cpu/matmul/matrices.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pack/columns.h"
#include "backends/cpu/pack/input.h"

typedef struct matmul {
  const tw_kernels *kernels;
  tw_operands kind;
  tw_conversion conversion;
  tw_matrices left, right, result;
  const tw_tensor *bias; /* or NULL */
  tw_epilogue epilogue;  /* empty unless the result's rows follow one another */
  tw_gemm gemm;
  size_t row_blocks, chunk_count, task_count;
  size_t panel_bytes; /* with a last row for its bias */
  bool parallel;
} matmul;

/* Points the GEMM at its rows in its own format, which may mean a copy in `scratch`. */
static void read_rows(const matmul *m, size_t batch, size_t first, char *scratch, tw_gemm *gemm) {
  if (m->kind == TW_F32) {
    tw_read_float_rows(m->kernels, &m->left, batch, first, scratch, gemm);
    return;
  }
  size_t depth = tw_columns(&m->left);
  const char *start = (const char *)m->left.tensor->data + tw_row_start(&m->left, batch, first);
  gemm->input = scratch;
  gemm->input_stride = depth * tw_activation_size(m->kind);
  tw_map rows = {gemm->rows, depth, scratch, gemm->input_stride, .a = start};
  rows.a_stride = tw_row_stride(&m->left);
  if (rows.a_stride == depth) rows.count *= rows.rows, rows.rows = 1;
  m->conversion.kernel(&rows, &m->conversion.constants);
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const matmul *m = job->state;
  size_t chunk = task % m->chunk_count, block = task / m->chunk_count % m->row_blocks;
  size_t batch = task / m->chunk_count / m->row_blocks;
  size_t rows = tw_rows(&m->result), columns = tw_columns(&m->result);
  char *panel = tw_thread_scratch(job->workspace, thread);

  size_t first = tw_share_start(rows, m->row_blocks, block), size = m->epilogue.element_size;
  char *output = (char *)m->result.tensor->data + tw_row_start(&m->result, batch, first) * size;
  tw_gemm gemm = m->gemm;
  gemm.rows = tw_share_start(rows, m->row_blocks, block + 1) - first;
  gemm.weights = panel;
  read_rows(m, batch, first, panel + m->panel_bytes, &gemm);

  size_t width = m->kernels->panel_width, panels = tw_divide_up(columns, width);
  size_t start = tw_share_start(panels, m->chunk_count, chunk) * width;
  size_t end = TW_MIN(tw_share_start(panels, m->chunk_count, chunk + 1) * width, columns);
  uint32_t *bias = (uint32_t *)(panel + m->panel_bytes) - width;
  if (m->bias) gemm.bias = bias;
  for (size_t column = start; column < end; column += width) {
    gemm.columns = TW_MIN(end - column, width);
    if (m->bias) memcpy(bias, (const uint32_t *)m->bias->data + column, 4 * gemm.columns);
    tw_pack_columns(m->kernels, &m->right, m->kind, batch, column, gemm.columns, panel);
    gemm.output = output + column * size;
    tw_multiply_columns(m->kernels, tw_tiled_kernel(m->kernels, m->kind), &gemm, 0, gemm.columns,
                        false, NULL);
  }
  tw_epilogue_apply(&m->epilogue, output, batch * rows + first, gemm.rows, start, end - start);
}

static bool run(void *state, const tw_workspace *workspace) {
  const matmul *m = state;
  return tw_run_tasks(m, workspace, m->parallel, m->task_count, run_task);
}

static void plan_tasks(const tw_partition *partition, matmul *m) {
  const tw_kernels *kernels = m->kernels;
  size_t rows = tw_rows(&m->result), columns = tw_columns(&m->result);
  size_t batches = tw_shape_span(&m->result.shape, 0, m->result.shape.rank - 2);
  double vectors = (double)(batches * tw_divide_up(columns, kernels->lanes));
  size_t wanted = tw_task_count(partition, vectors * (double)m->gemm.depth * (double)(rows + 8));
  size_t cuts = tw_divide_up(wanted, batches);
  m->parallel = wanted > 1;
  m->chunk_count = TW_MIN(cuts, tw_divide_up(columns, kernels->panel_width));
  m->row_blocks =
      TW_MIN(tw_divide_up(cuts, m->chunk_count), tw_divide_up(rows, (size_t)4 * TW_TILE_ROWS));
  m->task_count = batches * m->chunk_count * m->row_blocks;
}

static bool plan_quantization(tw_partition *partition, const tw_call *call, int32_t activation,
                              matmul *m) {
  m->gemm.range = tw_byte_range_of(call->outputs[0], activation);
  m->conversion = tw_conversion_of(m->kernels, call->inputs[0], m->kind);
  size_t width = m->kernels->panel_width;
  if (partition->lowering->builtin_rounding) {
    tw_layer layer = {.shape = {.input = call->inputs[0], .filter = call->inputs[1]},
                      .result = call->outputs[0],
                      .epilogue.channels = width,
                      .upward_channels = call->node->code == TW_FULLY_CONNECTED ? width : 0};
    m->gemm.multipliers = tw_layer_multipliers(partition, &layer, 0, width);
    return m->gemm.multipliers != NULL;
  }
  float *scales = TW_PLAN_NEW(partition, float, width);
  for (size_t c = 0; scales && c < width; c++)
    scales[c] = call->inputs[0]->scale * call->inputs[1]->scale / call->outputs[0]->scale;
  m->gemm.scales = scales;
  return scales != NULL;
}

/* For an `m` that has its matrices and its epilogue. */
static bool emit(tw_partition *partition, tw_call *call, int32_t activation, matmul *m) {
  m->kernels = partition->kernels;
  m->kind = tw_is_byte(call->inputs[0]) ? TW_I16X2 : TW_F32;
  size_t depth = tw_columns(&m->left), row_bytes = depth * tw_activation_size(m->kind);
  m->gemm = tw_plain_gemm(partition, tw_divide_up(row_bytes, 4));
  m->gemm.output_stride = tw_row_stride(&m->result) * m->epilogue.element_size;
  tw_float_range clamp = tw_activation_range(activation);
  m->gemm.low = clamp.low, m->gemm.high = clamp.high;
  if (!m->gemm.bias ||
      (m->kind == TW_I16X2 && !plan_quantization(partition, call, activation, m))) {
    return false;
  }
  plan_tasks(partition, m);
  m->panel_bytes = tw_size_multiply(m->gemm.depth + 1, 4 * m->kernels->panel_width);

  const char *kernel = m->kind == TW_F32 ? "matmul f32" : "matmul i16x2";
  tw_step *step = tw_emit(partition->lowering, call->node, kernel, run, m);
  if (!step) return false;
  bool copies_left = m->kind != TW_F32 || tw_column_stride(&m->left) != 1;
  size_t copied_rows = copies_left ? tw_divide_up(tw_rows(&m->left), m->row_blocks) : 0;
  step->thread_scratch_bytes =
      tw_size_add(m->panel_bytes, tw_size_add(tw_size_multiply(copied_rows, row_bytes), 4));
  step->multiply_adds = (uint64_t)tw_tensor_count(call->outputs[0]) * depth;
  tw_use(partition->lowering, m->left.tensor);
  tw_use(partition->lowering, m->right.tensor);
  tw_use(partition->lowering, m->bias);
  tw_use_epilogue(partition, &m->epilogue);
  return true;
}

static bool lower_pairs(tw_partition *partition, tw_call *call) {
  matmul *m = TW_PLAN_NEW(partition, matmul, 1);
  if (!m) return false;
  m->left = tw_operand_matrices(partition, call, 0);
  m->right = tw_operand_matrices(partition, call, 1);
  tw_take_epilogue(partition, call->outputs[0], &m->epilogue);
  m->result = tw_take_result_matrices(partition, call->outputs[0]);
  if (m->epilogue.length > 0) m->result.tensor = m->epilogue.output;
  m->epilogue.output = m->result.tensor;
  return emit(partition, call, TW_ACTIVATION_NONE, m);
}

static bool lower_computed_weights(tw_partition *partition, tw_call *call) {
  const tw_convolution *shape = call->state;
  int32_t rows = shape->axes[TW_WIDTH].output;
  size_t depth = shape->input_channels, columns = shape->output_channels;
  matmul *m = TW_PLAN_NEW(partition, matmul, 1);
  if (!m) return false;
  tw_take_epilogue(partition, call->outputs[0], &m->epilogue);
  m->left = (tw_matrices){call->inputs[0], {2, {rows, (int32_t)depth}}, {depth, 1}};
  m->right = (tw_matrices){call->inputs[1], {2, {(int32_t)depth, (int32_t)columns}}, {1, depth}};
  m->result = (tw_matrices){m->epilogue.output, {2, {rows, (int32_t)columns}}, {columns, 1}};
  m->bias = shape->bias;
  return emit(partition, call, shape->activation, m);
}

static bool lower_fully_connected(tw_partition *partition, tw_call *call) {
  const tw_shape *result = &call->outputs[0]->shape;
  bool right_is_transposed = tw_node_integer(call->node, "adj_y");
  size_t columns = (size_t)result->dims[result->rank - 1];
  size_t depth = tw_tensor_count(call->inputs[1]) / columns;
  tw_convolution shape = {
      .input = call->inputs[0],
      .filter = call->inputs[1],
      .batches = 1,
      .axes = {TW_UNIT_AXIS, TW_UNIT_AXIS, TW_UNIT_AXIS},
      .input_channels = depth,
      .output_channels = columns,
      .groups = 1,
      .output_stride = right_is_transposed ? depth : 1,
      .input_stride = right_is_transposed ? 1 : columns,
  };
  shape.axes[TW_WIDTH].input = shape.axes[TW_WIDTH].output =
      (int32_t)tw_shape_span(result, 0, result->rank - 1);
  return tw_lower_convolution(partition, call, &shape);
}

static bool lower(tw_partition *partition, tw_call *call) {
  if (tw_has_one_constant_matrix(call)) return lower_fully_connected(partition, call);
  if (tw_is_one_constant_matrix(call->node, call->inputs[1]))
    return tw_lower_on_reference(partition, call);
  if (tw_ends_attention(partition, call)) return tw_lower_attention(partition, call);
  return tw_put_off_attention(partition, call) || lower_pairs(partition, call);
}

static const char *decline_operands(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *left = tw_node_input(subgraph, node, 0),
                  *right = tw_node_input(subgraph, node, 1);
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  if (right->quantization.count > 1 || right->blocks) return "its right operand has several scales";
  if (left->type == TWITE_FLOAT32 && right->type != TWITE_UINT8)
    return output->type == TWITE_FLOAT32 ? NULL : TW_DECLINE_TYPES;
  if (!tw_is_byte(left) || !tw_is_byte(right) || !tw_is_byte(output)) return TW_DECLINE_TYPES;
  /* The kernels need scaled sums to fit 32 bits. */
  if (!(left->scale * right->scale / output->scale < 0.99f))
    return "its output's scale is too fine";
  return tw_node_integer(node, "adj_x") ? "its quantized left operand is transposed" : NULL;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  bool is_layer = tw_is_one_constant_matrix(node, tw_node_input(subgraph, node, 1));
  return is_layer ? tw_cpu_convolution.decline(subgraph, node) : decline_operands(subgraph, node);
}

static const char *decline_computed_weights(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *input = tw_node_input(subgraph, node, 0),
                  *bias = tw_node_input(subgraph, node, 2);
  if (tw_node_integer(node, "weights_format")) return "its weights are shuffled";
  bool in_floats = input->type == TWITE_FLOAT32;
  if (in_floats && tw_node_input(subgraph, node, 1)->type != TWITE_FLOAT32) return TW_DECLINE_TYPES;
  if (bias && bias->type != (in_floats ? TWITE_FLOAT32 : TWITE_INT32)) return TW_DECLINE_TYPES;
  return decline_operands(subgraph, node);
}

const tw_cpu_op tw_cpu_matmul = {decline, lower};
const tw_cpu_op tw_cpu_computed_weights = {decline_computed_weights, lower_computed_weights};
