/* BATCH_MATMUL. One constant matrix on the right is a fully connected layer; any other right
 * operand is packed on every run, a panel at a time. */
#include <math.h>

#include "backends/cpu/columns.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/staging.h"
#include "backends/cpu/weights.h"
#include "ops/walk.h"

enum { LEFT, RIGHT };

typedef struct matmul {
  tw_layer layer; /* the left operand is its input, and the right its filter */
  const tw_kernels *kernels;
  tw_operands kind;
  tw_conversion conversion;
  bool left_is_transposed;
  tw_walk batches; /* each row is one pair of matrices */
  tw_weight_matrix right;
  tw_product product;
  size_t row_blocks, chunk_count, task_count;
  size_t panel_bytes;
  bool parallel;
} matmul;

/* Rows of the left operand in the product's format, which may mean a copy in `scratch`. */
static const void *left_rows(const matmul *m, const char *matrix, size_t first, size_t count,
                             char *scratch) {
  size_t depth = m->right.channels, size = tw_type_size(m->layer.shape.input->type);
  if (m->left_is_transposed) {
    m->kernels->transpose_words(depth, count, matrix + first * size, m->product.rows * size,
                                scratch, depth * size);
    return scratch;
  }
  if (m->kind == TW_FLOATS) return matrix + first * depth * size;
  m->conversion.kernel(&(tw_map){1, count * depth, scratch, .a = matrix + first * depth},
                       &m->conversion.constants);
  return scratch;
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const matmul *m = job->state;
  const tw_convolution *shape = &m->layer.shape;
  const tw_epilogue *epilogue = &m->layer.epilogue;
  size_t chunk = task % m->chunk_count, block = task / m->chunk_count % m->row_blocks;
  size_t batch = task / m->chunk_count / m->row_blocks, rows = m->product.rows,
         columns = m->right.columns;
  tw_cursor pair = tw_walk_some_rows(&m->batches, batch, 1);
  char *panel = tw_thread_scratch(job->workspace, thread);

  size_t first = tw_share_start(rows, m->row_blocks, block), size = epilogue->element_size;
  char *output = (char *)epilogue->output->data + (batch * rows + first) * columns * size;
  const char *left = (const char *)shape->input->data +
                     (size_t)pair.starts[LEFT] * rows * m->right.channels * size;
  tw_product product = m->product;
  product.rows = tw_share_start(rows, m->row_blocks, block + 1) - first;
  product.input = left_rows(m, left, first, product.rows, panel + m->panel_bytes);
  product.weights = panel;

  size_t width = m->kernels->panel_width, panels = tw_divide_up(columns, width);
  size_t start = tw_share_start(panels, m->chunk_count, chunk) * width;
  size_t end = TW_MIN(tw_share_start(panels, m->chunk_count, chunk + 1) * width, columns);
  for (size_t column = start; column < end; column += width) {
    tw_weight_matrix part = m->right;
    part.origin = pair.starts[RIGHT] * (ptrdiff_t)(columns * part.channels) +
                  (ptrdiff_t)column * part.column_stride;
    part.columns = product.columns = TW_MIN(end - column, width);
    tw_pack(m->kernels, shape->filter, &part, m->kind, panel);
    product.output = output + column * size;
    m->kernels->products[m->kind](&product);
  }
  tw_epilogue_apply(epilogue, output, batch * rows + first, product.rows, start, end - start);
}

static bool run(void *state, const tw_workspace *workspace) {
  const matmul *m = state;
  return tw_run_tasks(m, workspace, m->parallel, m->task_count, run_task);
}

static void plan_batches(matmul *m, const tw_call *call) {
  tw_shape shapes[3] = {call->inputs[0]->shape, call->inputs[1]->shape, call->outputs[0]->shape};
  for (int i = 0; i < 3; i++) shapes[i].rank -= 2;
  tw_walk_broadcast(&m->batches, &shapes[2], (const tw_shape *[]){&shapes[LEFT], &shapes[RIGHT]},
                    2);
  m->batches.extents[m->batches.rank++] = 1;
  m->task_count = tw_shape_count(&shapes[2]);
}

static bool lower_pairs(tw_partition *partition, tw_call *call, const tw_convolution *shape,
                        size_t rows) {
  static const uint32_t one_tap = 0;
  const tw_kernels *kernels = partition->kernels;
  matmul *m = TW_PLAN_NEW(partition, matmul, 1);
  float *scales = TW_PLAN_NEW(partition, float, 2 * kernels->panel_width);
  if (!m || !scales) return false;
  tw_layer *layer = &m->layer;
  *layer = (tw_layer){.node = call->node,
                      .shape = *shape,
                      .result = call->outputs[0],
                      .clamp = {-INFINITY, INFINITY}};
  m->kernels = kernels;
  m->kind = tw_is_byte(shape->input) ? TW_PAIRS : TW_FLOATS;
  m->conversion = tw_conversion_of(kernels, shape->input, m->kind);
  m->left_is_transposed = tw_node_integer(call->node, "adj_x");
  m->right = (tw_weight_matrix){.columns = shape->output_channels,
                                .column_stride = (ptrdiff_t)shape->output_stride,
                                .taps = {1, 1, 1},
                                .channels = shape->input_channels,
                                .channel_stride = (ptrdiff_t)shape->input_stride,
                                .joined_taps = 1};
  if (m->kind == TW_PAIRS) {
    layer->range = tw_byte_range_of(layer->result, TW_ACTIVATION_NONE);
    for (size_t c = 0; c < kernels->panel_width; c++)
      scales[c] = shape->input->scale * shape->filter->scale / layer->result->scale;
  }
  tw_take_epilogue(partition, call->outputs[0], &layer->epilogue);
  m->product = (tw_product){
      .rows = rows,
      .input_stride = shape->input_channels * tw_activation_size(m->kind),
      .taps = 1,
      .depth = tw_matrix_depth(&m->right, m->kind),
      .tap_offsets = &one_tap,
      .output_stride = shape->output_channels * layer->epilogue.element_size,
      .bias = scales + kernels->panel_width,
      .scales = scales,
      .low = layer->clamp.low,
      .high = layer->clamp.high,
      .range = layer->range,
  };

  plan_batches(m, call);
  double vectors = (double)m->task_count * (double)tw_packed_bytes(kernels, &m->right, m->kind) /
                   (double)(4 * kernels->lanes);
  size_t wanted = tw_task_count(partition, vectors * (double)(rows + 8)),
         cuts = tw_divide_up(wanted, m->task_count);
  m->parallel = wanted > 1;
  m->chunk_count = TW_MIN(cuts, tw_divide_up(shape->output_channels, kernels->panel_width));
  m->row_blocks =
      TW_MIN(tw_divide_up(cuts, m->chunk_count), tw_divide_up(rows, (size_t)4 * TW_TILE_ROWS));
  m->task_count *= m->chunk_count * m->row_blocks;
  m->panel_bytes = tw_packed_column_bytes(&m->right, m->kind) * kernels->panel_width;

  tw_step *step = tw_emit_layer(partition, layer,
                                m->kind == TW_FLOATS ? "matmul floats" : "matmul pairs", run, m);
  if (!step) return false;
  bool copies_left = m->left_is_transposed || m->kind != TW_FLOATS;
  step->thread_scratch_bytes =
      m->panel_bytes +
      (copies_left ? tw_divide_up(rows, m->row_blocks) * m->product.input_stride + 4 : 0);
  tw_use(partition->lowering, shape->filter);
  return true;
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_tensor *left = call->inputs[0], *right = call->inputs[1];
  const tw_shape *result = &call->outputs[0]->shape;
  bool right_is_transposed = tw_node_integer(call->node, "adj_y");
  size_t columns = (size_t)result->dims[result->rank - 1];
  size_t depth = (size_t)right->shape.dims[right->shape.rank - (right_is_transposed ? 1 : 2)];
  size_t all_rows = tw_shape_span(result, 0, result->rank - 1);
  tw_convolution shape = {
      .input = left,
      .filter = right,
      .batches = 1,
      .axes = {TW_UNIT_AXIS, TW_UNIT_AXIS, TW_UNIT_AXIS},
      .input_channels = depth,
      .output_channels = columns,
      .groups = 1,
      .output_stride = right_is_transposed ? depth : 1,
      .input_stride = right_is_transposed ? 1 : columns,
  };
  bool is_one_matrix = right->origin == TW_CONSTANT && tw_tensor_count(right) == depth * columns;
  if (!is_one_matrix || tw_node_integer(call->node, "adj_x") || all_rows > INT32_MAX) {
    return lower_pairs(partition, call, &shape, (size_t)result->dims[result->rank - 2]);
  }
  shape.axes[TW_WIDTH].input = shape.axes[TW_WIDTH].output = (int32_t)all_rows;
  return tw_lower_convolution(partition, call, &shape);
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *left = tw_node_input(subgraph, node, 0),
                  *right = tw_node_input(subgraph, node, 1);
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  if (right->quantization.count > 1 || right->blocks) return "its right operand has several scales";
  if (left->type == TWITE_FLOAT32 && right->type != TWITE_UINT8)
    return output->type == TWITE_FLOAT32 ? NULL : TW_DECLINE_TYPES;
  if (!tw_is_byte(left) || !tw_is_byte(right) || !tw_is_byte(output)) return TW_DECLINE_TYPES;
  return tw_node_integer(node, "adj_x") ? "its quantized left operand is transposed" : NULL;
}

const tw_cpu_op tw_cpu_matmul = {decline, lower};
