/* A matrix multiplication whose right operand is computed, and is therefore packed on every run:
 *
 *   for each matrix, block of rows and chunk of columns (a task, or a run of small matrices)
 *     bring the rows into the GEMM's format, unless they are floats that lie in rows
 *     for each panel of the chunk
 *       pack the panel, and multiply
 *     apply the epilogue */
#include <math.h>

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/matmul/integers.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pack/input.h"
#include "backends/cpu/pack/weights.h"
#include "base/selection.h"
#include "ops/support/fixed_point.h"
#include "plan/build.h"

/* A stack of matrices. Positions count elements. */
typedef struct matrices {
  const tw_tensor *tensor;
  size_t rows, columns;
  ptrdiff_t row_stride, column_stride; /* A dimension with one index counts as consecutive. */
  tw_view stack; /* of the matrices' first elements, with its dimensions merged */
} matrices;

typedef struct matmul {
  const tw_kernels *kernels;
  tw_operands kind;
  tw_conversion conversion;
  matrices left, right, result;
  const tw_tensor *bias; /* or NULL */
  tw_epilogue epilogue;
  tw_gemm gemm;
  tw_multiplier multiplier; /* only for 16-bit integers */
  size_t batches, row_blocks, chunk_count, task_count;
  size_t panel_bytes; /* with a last row for its bias */
  size_t turned_at;   /* in the scratch: where bytes of a transposed left operand are put in rows */
  bool parallel;
} matmul;

static matrices matrices_of(const tw_operand *operand) {
  const tw_view *view = &operand->view;
  size_t rows = view->extents[view->rank - 2], columns = view->extents[view->rank - 1];
  matrices m = {operand->value->tensor,
                rows,
                columns,
                rows > 1 ? view->strides[view->rank - 2] : 1,
                columns > 1 ? view->strides[view->rank - 1] : 1,
                *view};
  m.stack.rank -= 2;
  tw_coalesce_views(&m.stack, 1);
  return m;
}

static ptrdiff_t row_start(const matrices *m, size_t matrix, size_t row) {
  const tw_view *stack = &m->stack;
  ptrdiff_t start = stack->rank == 1 ? stack->offset + (ptrdiff_t)matrix * stack->strides[0]
                                     : tw_view_position(stack, stack->rank, matrix);
  return start + (ptrdiff_t)row * m->row_stride;
}

static bool is_in_i16(const tw_tensor *left) {
  return TW_KEEPS(INT16) && left->type == TWITE_INT16;
}

/* Points the GEMM at its rows in its own format, which may mean a copy in `scratch`. */
static void read_rows(const matmul *m, size_t batch, size_t first, char *scratch, tw_gemm *gemm) {
  size_t depth = m->left.columns;
  if (is_in_i16(m->left.tensor)) {
    gemm->input = scratch + m->panel_bytes, gemm->input_stride = 4 * gemm->depth;
    tw_split_rows(&(tw_lines){m->left.tensor, row_start(&m->left, batch, first), m->left.row_stride,
                              gemm->rows, m->left.column_stride, depth},
                  (int16_t *)(scratch + m->panel_bytes));
    return;
  }
  ptrdiff_t size = (ptrdiff_t)tw_type_size(m->left.tensor->type);
  tw_tile rows = {(char *)m->left.tensor->data + row_start(&m->left, batch, first) * size,
                  m->left.row_stride * size, .stride = m->left.column_stride * size};
  if (m->left.column_stride != 1) {
    tw_tile turned = {scratch + m->turned_at, (ptrdiff_t)depth * size, .stride = size};
    tw_move_tile(m->kernels, (size_t)size, gemm->rows, depth, &rows, &turned);
    rows = turned;
  }
  gemm->input = rows.data, gemm->input_stride = (size_t)rows.row_stride;
  if (m->kind == TW_F32) return;
  gemm->input = scratch + m->panel_bytes;
  gemm->input_stride = depth * tw_activation_size(m->kind);
  tw_map map = {gemm->rows, depth, scratch + m->panel_bytes, gemm->input_stride, .a = rows.data};
  map.a_stride = (size_t)rows.row_stride;
  if (map.a_stride == depth) map.count *= map.rows, map.rows = 1;
  m->conversion.kernel(&map, &m->conversion.constants);
}

static void pack_panel(const matmul *m, size_t matrix, size_t first, size_t count, void *packed) {
  const matrices *right = &m->right;
  ptrdiff_t origin = row_start(right, matrix, 0) + (ptrdiff_t)first * right->column_stride;
  if (m->kind == TW_I16X2) {
    tw_pack_pairs(m->kernels,
                  &(tw_lines){right->tensor, origin, right->column_stride, count, right->row_stride,
                              right->rows},
                  packed);
    return;
  }
  if (right->tensor->type == TWITE_FLOAT32 && right->column_stride == 1) {
    size_t width = (count + m->kernels->lanes - 1) & -m->kernels->lanes;
    m->kernels->movement.copy(right->rows, 4 * count, (const float *)right->tensor->data + origin,
                              4 * right->row_stride, packed, 4 * (ptrdiff_t)width);
    return;
  }
  tw_weight_matrix part = {
      .origin = origin,
      .columns = count,
      .column_stride = right->column_stride,
      .taps = {1, 1, 1},
      .channels = right->rows,
      .channel_stride = right->row_stride,
      .joined_taps = 1,
  };
  tw_pack(m->kernels, tw_tiled_kernel(m->kernels, m->kind), right->tensor, &part, packed);
}

/* Columns [start, end) of as many rows from `first` as the GEMM has. */
static void multiply(const matmul *m, tw_gemm *gemm, size_t batch, size_t first, size_t start,
                     size_t end, char *panel) {
  size_t width = m->kernels->panel_width, size = m->epilogue.element_size;
  char *output =
      (char *)m->result.tensor->data + (size_t)row_start(&m->result, batch, first) * size;
  read_rows(m, batch, first, panel, gemm);
  uint32_t *bias = (uint32_t *)(panel + m->panel_bytes) - width;
  if (m->bias) gemm->bias = bias;
  for (size_t column = start; column < end; column += width) {
    gemm->columns = TW_MIN(end - column, width);
    if (m->bias) memcpy(bias, (const uint32_t *)m->bias->data + column, 4 * gemm->columns);
    pack_panel(m, batch, column, gemm->columns, panel);
    gemm->output = output + column * size;
    if (is_in_i16(m->left.tensor)) {
      tw_multiply_split_rows(m->kernels, gemm, m->multiplier);
    } else {
      tw_tiled_kernel(m->kernels, m->kind)->run(gemm);
    }
  }
  tw_epilogue_apply(&m->epilogue, output, batch * m->result.rows + first, gemm->rows, start,
                    end - start);
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const matmul *m = job->state;
  size_t chunk = task % m->chunk_count, block = task / m->chunk_count % m->row_blocks;
  size_t cuts = m->chunk_count * m->row_blocks, share = task / cuts, shares = m->task_count / cuts;
  size_t rows = m->result.rows, columns = m->result.columns;
  char *panel = tw_thread_scratch(job->workspace, thread);

  size_t first = tw_share_start(rows, m->row_blocks, block);
  tw_gemm gemm = m->gemm;
  gemm.rows = tw_share_start(rows, m->row_blocks, block + 1) - first;
  gemm.weights = panel;

  size_t width = m->kernels->panel_width, panels = tw_divide_up(columns, width);
  size_t start = tw_share_start(panels, m->chunk_count, chunk) * width;
  size_t end = TW_MIN(tw_share_start(panels, m->chunk_count, chunk + 1) * width, columns);
  for (size_t batch = tw_share_start(m->batches, shares, share),
              last = tw_share_start(m->batches, shares, share + 1);
       batch < last; batch++) {
    multiply(m, &gemm, batch, first, start, end, panel);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const matmul *m = state;
  return tw_run_tasks(m, workspace, m->parallel, m->task_count, run_task);
}

static void plan_tasks(const tw_partition *partition, matmul *m) {
  const tw_kernels *kernels = m->kernels;
  size_t rows = m->result.rows, columns = m->result.columns;
  size_t batches = m->batches = tw_view_count(&m->result.stack);
  double vectors = (double)(batches * tw_divide_up(columns, kernels->lanes));
  size_t wanted = tw_task_count(partition, vectors * (double)m->gemm.depth * (double)(rows + 8));
  size_t cuts = tw_divide_up(wanted, batches);
  m->parallel = wanted > 1;
  m->chunk_count = TW_MIN(cuts, tw_divide_up(columns, kernels->panel_width));
  m->row_blocks =
      TW_MIN(tw_divide_up(cuts, m->chunk_count), tw_divide_up(rows, (size_t)4 * TW_TILE_ROWS));
  m->task_count = TW_MIN(batches, wanted) * m->chunk_count * m->row_blocks;
}

static bool plan_quantization(tw_partition *partition, const tw_call *call, int32_t activation,
                              matmul *m) {
  m->gemm.range = tw_byte_range_of(call->outputs[0], activation);
  m->conversion = tw_conversion_of(m->kernels, call->inputs[0], m->kind);
  size_t width = m->kernels->panel_width;
  if (partition->lowering->builtin_rounding) {
    tw_layer layer = {.shape = {.input = call->inputs[0], .filter = call->inputs[1]},
                      .result = call->outputs[0],
                      .range = m->gemm.range,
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

/* Returns the bytes of a thread's scratch. */
static size_t lay_out_scratch(matmul *m) {
  size_t elements = tw_size_multiply(tw_divide_up(m->left.rows, m->row_blocks), m->left.columns);
  size_t converted =
      m->kind == TW_F32 ? 0 : tw_size_multiply(elements, tw_activation_size(m->kind));
  if (is_in_i16(m->left.tensor))
    converted = tw_size_multiply(tw_divide_up(m->left.rows, m->row_blocks), 8 * m->gemm.depth);
  size_t turned = m->left.column_stride == 1 ? 0 : tw_type_size(m->left.tensor->type);
  m->panel_bytes = tw_size_multiply(m->gemm.depth + 1, 4 * m->kernels->panel_width);
  /* The last unit of a row may reach past it, where it meets zero weights. */
  m->turned_at = tw_aligned_size(tw_size_add(m->panel_bytes, tw_size_add(converted, 4)));
  return tw_size_add(m->turned_at, tw_size_multiply(elements, turned));
}

bool tw_lower_matmul(tw_partition *partition, const tw_plan_node *node) {
  static const uint32_t one_tap = 0;
  matmul *m = TW_PLAN_NEW(partition, matmul, 1);
  float *zeros = TW_PLAN_NEW(partition, float, partition->kernels->panel_width);
  if (!m || !zeros || !tw_plan_epilogue(partition, node, &m->epilogue)) return false;
  m->kernels = partition->kernels;
  m->left = matrices_of(&node->inputs[0]);
  m->right = matrices_of(&node->inputs[1]);
  m->result = matrices_of(node->outputs);
  m->bias = node->own_input_count > 2 ? tw_input_tensor(node, 2) : NULL;
  m->kind = m->left.tensor->type == TWITE_FLOAT32 ? TW_F32 : TW_I16X2;
  tw_float_range clamp = tw_activation_range(node->activation);
  m->gemm = (tw_gemm){.taps = 1,
                      .depth = tw_divide_up(m->left.columns * tw_activation_size(m->kind), 4),
                      .tap_offsets = &one_tap,
                      .output_stride = (size_t)m->result.row_stride * m->epilogue.element_size,
                      .bias = zeros,
                      .low = clamp.low,
                      .high = clamp.high};
  if (is_in_i16(m->left.tensor)) {
    const tw_call *call = node->call;
    m->multiplier = tw_multiplier_from((double)call->inputs[0]->scale * call->inputs[1]->scale /
                                       call->outputs[0]->scale);
  } else if (m->kind == TW_I16X2 &&
             !plan_quantization(partition, node->call, node->activation, m)) {
    return false;
  }
  plan_tasks(partition, m);
  const char *kernel = m->kind == TW_F32 ? "matmul f32" : "matmul i16x2";
  tw_step *step = tw_emit(partition->lowering, node->call->node, kernel, run, m);
  if (!step) return false;
  step->thread_scratch_bytes = lay_out_scratch(m);
  step->multiply_adds = (uint64_t)tw_view_count(&node->outputs->view) * m->left.columns;
  return true;
}

/* The packer takes the quantization from the tensor, which a reshape need not have kept. */
static bool is_quantized_as_in_model(const tw_plan_node *node, int input) {
  const tw_tensor *read = tw_input_tensor(node, input), *named = node->call->inputs[input];
  return read == named || (read->scale == named->scale && read->zero_point == named->zero_point &&
                           read->quantization.count == named->quantization.count && !read->blocks);
}

bool tw_matmul_suits(const tw_plan_node *node) {
  for (int i = 0; i < 2; i++) {
    matrices m = matrices_of(&node->inputs[i]);
    bool has_lines = m.row_stride == 1 || m.column_stride == 1;
    if (!has_lines || m.row_stride <= 0 || m.column_stride <= 0 ||
        !is_quantized_as_in_model(node, i)) {
      return false;
    }
  }
  return matrices_of(node->outputs).column_stride == 1 && tw_epilogue_suits(node);
}

static bool suits(const tw_partition *partition, const tw_call *call) {
  return !tw_is_one_constant_matrix(call->node, call->inputs[1]) ||
         tw_cpu_convolution.suits(partition, call);
}

static const char *decline_operands(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *left = tw_node_input(subgraph, node, 0),
                  *right = tw_node_input(subgraph, node, 1);
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  if (right->quantization.count > 1 || right->blocks) return "its right operand has several scales";
  if (left->type == TWITE_FLOAT32 && right->type != TWITE_UINT8)
    return output->type == TWITE_FLOAT32 ? NULL : TW_DECLINE_TYPES;
  if (is_in_i16(left) && node->code == TW_BATCH_MATMUL) {
    bool is_centred = !left->zero_point && !right->zero_point && !output->zero_point;
    if (right->type != TWITE_INT16 && right->type != TWITE_INT8) return TW_DECLINE_TYPES;
    return is_centred ? NULL : "its 16-bit arithmetic has a zero point";
  }
  if (!tw_is_byte(left) || !tw_is_byte(right) || !tw_is_byte(output)) return TW_DECLINE_TYPES;
  /* The kernels need scaled sums to fit 32 bits. */
  if (!(left->scale * right->scale / output->scale < 0.99f))
    return "its output's scale is too fine";
  return NULL;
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

const tw_cpu_op tw_cpu_matmul = {decline, .suits = suits};
const tw_cpu_op tw_cpu_computed_weights = {decline_computed_weights, .suits = NULL};
