#include "backends/cpu/conv/dense.h"

#include "backends/cpu/conv/few_channels.h"
#include "backends/cpu/pack/shared_rows.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"

/* One block of windows of one image. */
typedef struct block_of_work {
  size_t batch;
  tw_windows windows;
  const char *image;
  size_t first_line;    /* In bands, `image` may start with a later line than its first. */
  size_t pixel;         /* the number of the first output pixel */
  char *output;         /* where that goes */
  const char *shortcut; /* where its shortcut is, in a chain that has one */
  const tw_row_quantization *image_quantization;
  size_t first_column, end_column;
  bool prefetch;
} block_of_work;

/* The number of the output pixel at a position, counted over all images. */
static size_t pixel_at(const tw_convolution *shape, size_t batch, size_t z, size_t y, size_t x) {
  const tw_axis *axes = shape->axes;
  return ((batch * axes[TW_DEPTH].output + z) * axes[TW_HEIGHT].output + y) *
             axes[TW_WIDTH].output +
         x;
}

static size_t pixel_bytes_of(const tw_dense *dense) {
  return dense->layer.shape.output_channels * dense->layer.epilogue.element_size;
}

static size_t first_pixel(const tw_dense *dense, const block_of_work *block) {
  const tw_convolution *shape = &dense->layer.shape;
  size_t at[TW_WINDOW_AXES];
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    at[a] = block->windows.first[a] * (shape->transposed ? (size_t)shape->axes[a].stride : 1);
  }
  return pixel_at(shape, block->batch, at[TW_DEPTH], at[TW_HEIGHT], at[TW_WIDTH]);
}

static const tw_row_quantization *quantize_rows(const tw_dense *dense, const float *from,
                                                size_t count, char *scratch) {
  size_t channels = dense->layer.shape.input_channels;
  tw_row_quantization *rows = (tw_row_quantization *)(scratch + dense->packed_input_bytes);
  tw_map map = {count, channels,     scratch,  dense->sweeps[TW_WIDTH].stride,
                from,  4 * channels, .b = NULL};
  dense->kernels->quantize_rows(&map, dense->kernel->kind, rows);
  return rows;
}

static const int32_t *find_row_bias(const tw_dense *dense, const void *input, size_t count,
                                    char *scratch) {
  if (!dense->offset_gemm) return NULL;
  tw_gemm gemm = *dense->offset_gemm;
  gemm.rows = count;
  gemm.input = input;
  gemm.output = scratch + dense->packed_input_bytes;
  dense->kernel->run(&gemm);
  return gemm.output;
}

/* Fills in where the GEMM's rows come from. */
static void gather(const tw_dense *dense, const block_of_work *block, char *scratch,
                   tw_gemm *rows) {
  const tw_convolution *shape = &dense->layer.shape;
  rows->input = scratch;
  if (!dense->packs_input) {
    size_t offset = 0;
    for (int a = 0; a < TW_WINDOW_AXES; a++)
      offset += block->windows.first[a] * dense->sweeps[a].advance * dense->sweeps[a].stride;
    rows->input = block->image + (offset - block->first_line * dense->sweeps[TW_HEIGHT].stride);
  } else if (dense->quantizes_rows) {
    const float *from =
        (const float *)block->image + block->windows.first[TW_WIDTH] * shape->input_channels;
    rows->row_quantization = quantize_rows(dense, from, block->windows.count[TW_WIDTH], scratch);
  } else {
    tw_conversion conversion = dense->conversion;
    rows->row_quantization = block->image_quantization;
    if (rows->row_quantization)
      conversion = tw_conversion_to(dense->kernels, *rows->row_quantization, dense->kernel->kind);
    tw_sweep sweeps[TW_WINDOW_AXES];
    memcpy(sweeps, dense->sweeps, sizeof sweeps);
    sweeps[TW_HEIGHT].origin -= (int64_t)block->first_line;
    sweeps[TW_HEIGHT].input -= block->first_line;
    tw_pack_input(sweeps, &block->windows, &conversion, block->image, shape->input_channels,
                  shape->input_channels * tw_type_size(shape->input->type), scratch);
  }
}

static tw_gemm gemm_of(const tw_dense_part *part, const tw_gemm *rows) {
  tw_gemm gemm = part->gemm;
  gemm.input = rows->input;
  gemm.row_bias = rows->row_bias;
  if (rows->row_quantization) gemm.row_quantization = rows->row_quantization;
  return gemm;
}

/* Points a GEMM, whose rows are floats, at their scaled copies. */
static void scale_rows(const tw_dense *dense, const tw_dense_part *part, tw_gemm *gemm,
                       char *scratch) {
  static const uint32_t start = 0;
  tw_scaled_rows rows = {
      gemm->rows,           gemm->input,
      gemm->input_stride,   gemm->row_offsets,
      gemm->taps,           part->run_length,
      gemm->tap_offsets,    scratch + dense->scaled_at,
      dense->scaled_stride, (tw_row_quantization *)(scratch + dense->packed_input_bytes)};
  dense->kernels->scaling.rows(&rows);
  gemm->input = rows.output, gemm->input_stride = rows.output_stride, gemm->row_offsets = NULL;
  gemm->depth *= gemm->taps, gemm->taps = TW_MIN(gemm->taps, 1), gemm->tap_offsets = &start;
  gemm->row_quantization = rows.scales;
}

/* Computes columns [first, end) of one part. */
static void multiply(const tw_dense *dense, const tw_gemm *gemm, size_t first, size_t end,
                     bool prefetch, char *scratch) {
  if (TW_KEEPS_SPARSE && dense->sparse) {
    tw_sparse_multiply(dense->sparse, gemm, scratch);
    return;
  }
  bool widens = dense->widened_at && gemm->rows >= TW_FEWEST_WIDENING_ROWS;
  tw_multiply_columns(dense->kernels, dense->kernel, gemm, first, end, prefetch,
                      widens ? scratch + dense->widened_at : NULL);
  if (dense->layer.epilogue.fold > 1 && dense->kernel->kind == TW_F32)
    tw_mend_folded(dense->kernels, gemm);
}

/* A block's outputs are consecutive, as it is part of one line or else whole lines. */
static void multiply_forward(const tw_dense *dense, const block_of_work *block, const tw_gemm *rows,
                             char *scratch) {
  const tw_epilogue *epilogue = &dense->layer.epilogue;
  size_t count = block->windows.count[TW_HEIGHT] * block->windows.count[TW_WIDTH];
  size_t pixel = block->pixel, size = epilogue->element_size;
  size_t width = block->end_column - block->first_column;
  if (epilogue->length > 0 && !dense->sparse)
    width = tw_round_up(TW_EPILOGUE_BYTES / (count * size) + 1, dense->kernel->panel_width);
  for (const tw_dense_part *part = dense->parts; part < dense->parts + dense->part_count; part++) {
    tw_gemm gemm = gemm_of(part, rows);
    gemm.rows = count;
    if (!block->prefetch) gemm.upcoming_bytes = 0;
    gemm.output = block->output + part->first_channel * size;
    if (dense->residual) {
      const char *residual =
          dense->residual->is_shortcut
              ? block->shortcut
              : (const char *)dense->residual->tensor->data + pixel * pixel_bytes_of(dense);
      gemm.residual = residual + part->first_channel * size;
    }
    if (TW_KEEPS(SPECIAL_KERNELS) && dense->scales_rows) scale_rows(dense, part, &gemm, scratch);
    for (size_t column = block->first_column; column < block->end_column; column += width) {
      size_t end = TW_MIN(column + width, block->end_column);
      multiply(dense, &gemm, column, end, block->prefetch, scratch);
      tw_epilogue_apply_in_chain(epilogue, block->output, block->shortcut, pixel, count,
                                 part->first_channel + column, end - column);
    }
  }
}

/* Each phase writes every stride-th pixel of a line, so the GEMMs go line by line. */
static void multiply_transposed(const tw_dense *dense, const block_of_work *block,
                                const tw_gemm *rows, char *scratch) {
  const tw_convolution *shape = &dense->layer.shape;
  const tw_epilogue *epilogue = &dense->layer.epilogue;
  const tw_windows *windows = &block->windows;
  size_t stride = (size_t)shape->axes[TW_WIDTH].stride, pixel_bytes = pixel_bytes_of(dense);
  size_t x = windows->first[TW_WIDTH] * stride, origin = block->pixel;
  size_t pixels =
      TW_MIN(windows->count[TW_WIDTH] * stride, (size_t)shape->axes[TW_WIDTH].output - x);
  for (size_t line = 0; line < windows->count[TW_HEIGHT]; line++) {
    for (const tw_dense_part *part = dense->parts; part < dense->parts + dense->part_count;
         part++) {
      size_t z = windows->first[TW_DEPTH] * shape->axes[TW_DEPTH].stride + part->phases[TW_DEPTH];
      size_t y = (windows->first[TW_HEIGHT] + line) * shape->axes[TW_HEIGHT].stride +
                 part->phases[TW_HEIGHT];
      if (z >= (size_t)shape->axes[TW_DEPTH].output || y >= (size_t)shape->axes[TW_HEIGHT].output)
        continue;
      size_t pixel = pixel_at(shape, block->batch, z, y, x), phase = part->phases[TW_WIDTH];
      if (phase >= pixels) continue;
      char *output = block->output + (pixel - origin) * pixel_bytes;
      tw_gemm gemm = gemm_of(part, rows);
      gemm.input = (const char *)gemm.input + line * dense->sweeps[TW_HEIGHT].stride;
      gemm.rows = tw_divide_up(pixels - phase, stride);
      gemm.output = output + phase * pixel_bytes;
      if (TW_KEEPS(SPECIAL_KERNELS) && dense->scales_rows) scale_rows(dense, part, &gemm, scratch);
      multiply(dense, &gemm, block->first_column, block->end_column, false, scratch);
      if (phase + 1 < TW_MIN(stride, pixels)) continue; /* the line has more phases to come */
      tw_epilogue_apply(epilogue, output, pixel, pixels, block->first_column,
                        block->end_column - block->first_column);
    }
  }
}

static void compute(const tw_dense *dense, const block_of_work *block, char *scratch) {
  tw_gemm rows;
  rows.row_quantization = NULL;
  const tw_tensor *shared = dense->layer.shared_rows;
  if (shared) {
    size_t first = block->windows.first[TW_WIDTH], stride = dense->sweeps[TW_WIDTH].stride;
    rows.input = tw_shared_row(shared, dense->layer.shape.input_channels, stride, first);
    rows.row_quantization = tw_shared_quantization(shared) + first;
  } else {
    gather(dense, block, scratch, &rows);
  }
  rows.row_bias = find_row_bias(
      dense, rows.input, block->windows.count[TW_HEIGHT] * block->windows.count[TW_WIDTH], scratch);
  if (dense->layer.shape.transposed) {
    multiply_transposed(dense, block, &rows, scratch);
  } else {
    multiply_forward(dense, block, &rows, scratch);
  }
}

static size_t image_elements(const tw_convolution *shape) {
  const tw_axis *axes = shape->axes;
  return shape->input_channels * axes[TW_DEPTH].input * axes[TW_HEIGHT].input *
         axes[TW_WIDTH].input;
}

static const char *image_of(const tw_convolution *shape, size_t batch) {
  return (const char *)shape->input->data +
         batch * image_elements(shape) * tw_type_size(shape->input->type);
}

/* Computes the block that starts `done` pixels into a band. */
static void compute_in_band(const tw_dense *dense, const tw_dense_band *band, size_t done,
                            block_of_work *block, char *scratch) {
  size_t offset = done * pixel_bytes_of(dense);
  block->output = band->output + offset;
  if (band->shortcut) block->shortcut = band->shortcut + offset;
  compute(dense, block, scratch);
}

void tw_dense_pixels(const tw_dense *dense, const tw_dense_band *band, char *scratch) {
  const tw_convolution *shape = &dense->layer.shape;
  block_of_work block = {.windows.count = {1, 1},
                         .end_column = dense->parts->gemm.columns,
                         .prefetch = dense->streams_weights};
  size_t first = band->first / dense->layer.epilogue.fold,
         count = band->count / dense->layer.epilogue.fold;
  for (size_t done = 0; done < count; done += block.windows.count[TW_WIDTH]) {
    block.windows.count[TW_WIDTH] = TW_MIN(count - done, dense->sweeps[TW_WIDTH].block);
    block.image = band->input + done * shape->input_channels * tw_type_size(shape->input->type);
    block.pixel = first + done;
    compute_in_band(dense, band, done, &block, scratch);
  }
}

void tw_dense_lines(const tw_dense *dense, const tw_dense_band *band, char *scratch) {
  size_t height = dense->sweeps[TW_HEIGHT].windows, width = dense->sweeps[TW_WIDTH].windows;
  block_of_work block = {.windows.count = {1},
                         .image = band->input,
                         .first_line = band->first_input,
                         .end_column = dense->parts->gemm.columns};
  tw_windows *windows = &block.windows;
  for (size_t y = 0; y < band->count; y += windows->count[TW_HEIGHT]) {
    windows->first[TW_HEIGHT] = band->first % height + y;
    windows->count[TW_HEIGHT] = TW_MIN(band->count - y, dense->sweeps[TW_HEIGHT].block);
    for (size_t x = 0; x < width; x += windows->count[TW_WIDTH]) {
      windows->first[TW_WIDTH] = x;
      windows->count[TW_WIDTH] = TW_MIN(width - x, dense->sweeps[TW_WIDTH].block);
      block.pixel = (band->first + y) * width + x;
      compute_in_band(dense, band, y * width + x, &block, scratch);
    }
  }
}

static bool quantizes_images(const tw_dense *dense) {
  return dense->layer.arithmetic == TW_DYNAMIC_RANGE && !dense->quantizes_rows;
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_dense *dense = job->state;
  const tw_convolution *shape = &dense->layer.shape;
  const tw_epilogue *epilogue = &dense->layer.epilogue;
  size_t chunk = task / dense->block_count, rest = task % dense->block_count;
  block_of_work block = {.prefetch = dense->streams_weights || rest == 0};
  for (int a = TW_WIDTH; a >= 0; rest /= dense->blocks[a--]) {
    const tw_sweep *sweep = &dense->sweeps[a];
    block.windows.first[a] = rest % dense->blocks[a] * sweep->block;
    block.windows.count[a] = TW_MIN(sweep->block, sweep->windows - block.windows.first[a]);
  }
  block.batch = rest;
  block.image = dense->layer.shared_rows ? NULL : image_of(shape, block.batch);
  block.pixel = first_pixel(dense, &block);
  block.output = (char *)epilogue->output->data + block.pixel * pixel_bytes_of(dense);
  if (quantizes_images(dense)) {
    block.image_quantization =
        (const tw_row_quantization *)job->workspace->shared_scratch + block.batch;
  }
  size_t columns = dense->parts->gemm.columns, width = dense->kernel->panel_width;
  size_t panels = tw_divide_up(columns, width);
  block.first_column = tw_share_start(panels, dense->chunk_count, chunk) * width;
  block.end_column = TW_MIN(tw_share_start(panels, dense->chunk_count, chunk + 1) * width, columns);
  compute(dense, &block, tw_thread_scratch(job->workspace, thread));
}

/* A pointwise layer of one block can be so small that finding the block would double its time.
 */
bool tw_dense_run_small(void *state, const tw_workspace *workspace) {
  const tw_dense *dense = state;
  const tw_layer *layer = &dense->layer;
  size_t rows = dense->sweeps[TW_WIDTH].windows, channels = layer->shape.input_channels;
  tw_gemm gemm = dense->parts->gemm;
  gemm.rows = rows;
  gemm.input = dense->packs_input ? workspace->thread_scratch : layer->shape.input->data;
  gemm.output = layer->epilogue.output->data;
  gemm.residual = dense->residual ? dense->residual->tensor->data : NULL;
  if (dense->quantizes_rows) {
    gemm.row_quantization =
        quantize_rows(dense, layer->shape.input->data, rows, workspace->thread_scratch);
  } else if (dense->packs_input) {
    const tw_conversion *conversion = &dense->conversion;
    tw_map map = {1, rows * channels * conversion->units_per_element, workspace->thread_scratch,
                  .a = layer->shape.input->data};
    conversion->kernel(&map, &conversion->constants);
  }
  gemm.row_bias = find_row_bias(dense, gemm.input, rows, workspace->thread_scratch);
  if (TW_KEEPS(SPECIAL_KERNELS) && dense->scales_rows)
    scale_rows(dense, dense->parts, &gemm, workspace->thread_scratch);
  multiply(dense, &gemm, 0, gemm.columns, true, workspace->thread_scratch);
  tw_epilogue_apply(&layer->epilogue, gemm.output, 0, rows, 0, gemm.columns);
  return true;
}

bool tw_dense_run(void *state, const tw_workspace *workspace) {
  const tw_dense *dense = state;
  const tw_convolution *shape = &dense->layer.shape;
  for (size_t batch = 0; quantizes_images(dense) && batch < shape->batches; batch++) {
    const float *image = (const float *)shape->input->data + batch * image_elements(shape);
    ((tw_row_quantization *)workspace->shared_scratch)[batch] =
        tw_fit_quantization(dense->kernels, image, image_elements(shape));
  }
  return tw_run_tasks(dense, workspace, dense->parallel, dense->block_count * dense->chunk_count,
                      run_task);
}
