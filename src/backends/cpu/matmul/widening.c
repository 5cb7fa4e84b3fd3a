/* Float16 and weight-only integer matrices are packed at their stored width, as the panels of
 * kernels/widening.h. The panels' scales follow all the weights, and then their zero points.
 *
 *   for each block of rows, and each chunk of the panels       one task
 *     for each panel
 *       with few rows: multiply each by the narrow panel
 *       with more, for each piece of K: widen it, and add its product by the f32 microkernel
 *     apply the fused element-wise nodes */
#include "backends/cpu/matmul/widening.h"

#include <math.h>

#include "backends/cpu/matmul/tasks.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"

typedef struct narrow_matrix {
  const tw_kernels *kernels;
  const tw_tensor *filter;
  tw_weight_format format;
  size_t columns, depth, blocks;
  bool has_zero_points;
} narrow_matrix;

typedef struct widening {
  tw_layer layer;
  narrow_matrix matrix;
  const char *packed;
  const float *bias, *no_bias;
  size_t piece_depth;
  tw_gemm_tasks tasks;
} widening;

bool tw_widening_suits(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  const tw_tensor *filter = shape->filter;
  if (layer->node->code != TW_FULLY_CONNECTED || layer->arithmetic != TW_IN_F32) return false;
  /* Scaled int16 weights are as narrow as float16, and faster. */
  bool is_narrow = filter->type == TWITE_FLOAT16
                       ? !partition->lowering->allow_fp16
                       : filter->type == TWITE_INT8 || filter->type == TWITE_INT4;
  size_t block_size = filter->blocks ? (size_t)filter->blocks->size : shape->input_channels;
  size_t padded = tw_round_up(shape->output_channels, partition->kernels->panel_width);
  return is_narrow && block_size % TW_WIDENING_GROUP == 0 &&
         padded - padded / 4 <= shape->output_channels &&
         4 * tw_tensor_count(filter) > TW_GEMM_RESIDENT_BYTES;
}

/* ---- Packing ---- */

static size_t padded_columns(const narrow_matrix *m) {
  return tw_round_up(m->columns, m->kernels->panel_width);
}

static size_t column_bytes(const narrow_matrix *m) {
  return m->depth / 8 * tw_weight_bits(m->format);
}

static size_t packed_bytes(const narrow_matrix *m) {
  size_t terms = m->format == TW_W16 ? 0 : m->blocks << m->has_zero_points;
  return tw_size_multiply(padded_columns(m), column_bytes(m) + sizeof(float) * terms);
}

/* Gives the panel that starts at `column`. */
static tw_narrow_panel panel_at(const narrow_matrix *m, const char *packed, size_t column) {
  tw_narrow_panel panel = {m->depth, packed + column * column_bytes(m),
                           .block_size = m->depth / m->blocks};
  if (m->format == TW_W16) return panel;
  const void *terms = packed + padded_columns(m) * column_bytes(m);
  panel.scales = (const float *)terms + column * m->blocks;
  if (m->has_zero_points) panel.zero_points = panel.scales + padded_columns(m) * m->blocks;
  return panel;
}

static void pack(const void *context, void *packed) {
  const narrow_matrix *m = context;
  size_t width = m->kernels->panel_width, bytes = column_bytes(m);
  for (size_t first = 0; first < m->columns; first += width) {
    tw_narrow_panel panel = panel_at(m, packed, first);
    size_t columns = TW_MIN(m->columns - first, width);
    const char *from = (const char *)m->filter->data + first * bytes;
    if (m->format == TW_W16) {
      m->kernels->movement.transpose(2, columns, m->depth, from, bytes, (void *)panel.weights,
                                     2 * width);
      continue;
    }
    m->kernels->transpose_words(columns, bytes / 4, from, bytes, (void *)panel.weights, 4 * width);
    for (size_t i = 0; i < columns * m->blocks; i++) {
      size_t at = i % m->blocks * width + i / m->blocks;
      tw_weight_terms terms = tw_weight_terms_at(m->filter, first + i / m->blocks,
                                                 first * m->depth + i * panel.block_size);
      ((float *)panel.scales)[at] = terms.scale;
      if (m->has_zero_points) ((float *)panel.zero_points)[at] = terms.zero_point;
    }
  }
}

static narrow_matrix matrix_of(const tw_kernels *kernels, const tw_convolution *shape) {
  const tw_tensor *filter = shape->filter;
  narrow_matrix m = {kernels, filter, TW_W16, shape->output_channels, shape->input_channels,
                     1,       false};
  if (filter->type == TWITE_FLOAT16) return m;
  m.format = filter->type == TWITE_INT8 ? TW_W8 : TW_W4;
  if (filter->blocks) m.blocks = m.depth / (size_t)filter->blocks->size;
  m.has_zero_points =
      filter->blocks ? filter->blocks->zero_points != NULL : !tw_weights_are_symmetric(filter);
  return m;
}

/* ---- Running ---- */

/* Each piece after the first adds to the output, and only the last one clamps. */
static void multiply_widened(const widening *w, const tw_narrow_panel *panel, tw_gemm gemm,
                             bool has_next, float *widened) {
  static const uint32_t start = 0;
  const narrow_matrix *m = &w->matrix;
  const tw_float_range clamp = w->layer.clamp, open = {-INFINITY, INFINITY};
  size_t group_bytes = m->kernels->panel_width * tw_weight_bits(m->format);
  gemm.taps = 1, gemm.tap_offsets = &start, gemm.weights = widened;
  for (size_t k = 0; k < m->depth; k += gemm.depth) {
    gemm.depth = TW_MIN(m->depth - k, w->piece_depth);
    bool is_last = k + gemm.depth == m->depth;
    gemm.low = (is_last ? clamp : open).low, gemm.high = (is_last ? clamp : open).high;
    size_t next = is_last ? has_next * w->piece_depth : m->depth - k - gemm.depth;
    gemm.upcoming = (const char *)panel->weights + (k + gemm.depth) / 8 * group_bytes;
    gemm.upcoming_bytes = TW_MIN(next, w->piece_depth) / 8 * group_bytes;
    m->kernels->widening[m->format].widen(panel, k, gemm.depth, gemm.columns, widened);
    tw_tiled_kernel(m->kernels, TW_F32)->run(&gemm);
    gemm.input = (const float *)gemm.input + gemm.depth;
    gemm.bias = w->no_bias, gemm.residual = gemm.output;
  }
}

static void run_task(const void *context, size_t number, int thread) {
  const tw_job *job = context;
  const widening *w = job->state;
  const narrow_matrix *m = &w->matrix;
  const tw_layer *layer = &w->layer;
  tw_gemm_task task = tw_gemm_task_at(&w->tasks, number);
  float *rows = (float *)layer->epilogue.output->data + task.first_row * m->columns;
  tw_gemm gemm = {.rows = task.rows,
                  .input = (const float *)layer->shape.input->data + task.first_row * m->depth,
                  .input_stride = 4 * m->depth,
                  .output_stride = 4 * m->columns,
                  .low = layer->clamp.low,
                  .high = layer->clamp.high};
  for (size_t column = task.first_column, done = column; column < task.end_column;) {
    tw_narrow_panel panel = panel_at(m, w->packed, column);
    gemm.columns = TW_MIN(task.end_column - column, m->kernels->panel_width);
    gemm.bias = w->bias + column, gemm.output = rows + column;
    column += gemm.columns;
    if (task.rows <= TW_MOST_NARROW_ROWS) {
      m->kernels->widening[m->format].multiply(&panel, &gemm);
    } else {
      multiply_widened(w, &panel, gemm, column < task.end_column,
                       (float *)(void *)tw_thread_scratch(job->workspace, thread));
    }
    if (column < task.end_column && 4 * task.rows * (column - done) < TW_EPILOGUE_BYTES) continue;
    tw_epilogue_apply(&layer->epilogue, rows, task.first_row, task.rows, done, column - done);
    done = column;
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const widening *w = state;
  return tw_run_tasks(w, workspace, w->tasks.parallel, w->tasks.count, run_task);
}

bool tw_lower_widening(tw_partition *partition, const tw_layer *layer) {
  static const char *const names[] = {
      [TW_W16] = "dense f32 w16", [TW_W8] = "dense f32 w8", [TW_W4] = "dense f32 w4"};
  const tw_convolution *shape = &layer->shape;
  narrow_matrix m = matrix_of(partition->kernels, shape);
  size_t width = m.kernels->panel_width, rows = (size_t)shape->axes[TW_WIDTH].output;
  widening *w = TW_PLAN_NEW(partition, widening, 1);
  float *bias = TW_PLAN_NEW(partition, float, padded_columns(&m) + width);
  if (!w || !bias) return false;
  if (shape->bias) memcpy(bias, shape->bias->data, m.columns * sizeof *bias);
  tw_layout layout = {TW_LAYOUT_NARROW, TW_F32, .width = width};
  tw_weight_matrix key = {.columns = m.columns, .channels = m.depth};
  const char *packed = tw_cached(partition, m.filter, &key, layout, packed_bytes(&m), pack, &m);
  if (!packed) return false;

  size_t pieces = tw_divide_up(m.depth, TW_MOST_WIDENED_BYTES / (4 * width));
  size_t piece_depth = tw_round_up(tw_divide_up(m.depth, pieces), TW_WIDENING_GROUP);
  double vectors = (double)m.depth * (double)m.columns / (double)m.kernels->lanes;
  *w = (widening){*layer,
                  m,
                  packed,
                  bias,
                  bias + padded_columns(&m),
                  piece_depth,
                  tw_plan_gemm_tasks(partition, rows, m.columns, TW_FEWEST_W8_BLOCK_ROWS,
                                     vectors * (double)(rows + 4) / 2)};
  tw_step *step = tw_emit_layer(partition, &w->layer, names[m.format], run, w);
  if (step && rows > TW_MOST_NARROW_ROWS) step->thread_scratch_bytes = 4 * width * piece_depth;
  return step != NULL;
}
