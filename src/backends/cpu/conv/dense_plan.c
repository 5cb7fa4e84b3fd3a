/* Plans the implicit GEMM that dense.h describes. */
#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/few_channels.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"

/* Offsets within a packed block have 32 bits. */
#define MOST_WINDOW_BYTES ((size_t)64 << 20)
#define MOST_PACKED_INPUT_BYTES ((size_t)256 << 20)
#define MOST_PHASES 4096

bool tw_dense_suits(const tw_convolution *shape) {
  double pixels = 1, useful = 1, phases = 1;
  for (const tw_axis *axis = shape->axes; axis < shape->axes + TW_WINDOW_AXES; axis++) {
    pixels *= shape->transposed ? (double)tw_sweep_of(axis, true).reach : axis->filter;
    useful *= TW_MAX(axis->input, axis->filter);
    if (shape->transposed) phases *= axis->stride;
  }
  double bytes = pixels * (double)shape->input_channels * sizeof(float);
  bool is_mostly_padding = bytes > (double)TW_GEMM_L2_BLOCK_BYTES && pixels > 16 * useful;
  return bytes <= (double)MOST_WINDOW_BYTES && !is_mostly_padding && phases <= MOST_PHASES;
}

/* The pixels of a pointwise layer might as well all be one line. */
static bool flatten(tw_convolution *shape) {
  size_t pixels = shape->batches;
  for (int a = 0; a < TW_WINDOW_AXES; a++) pixels *= (size_t)shape->axes[a].output;
  if (!tw_is_pointwise(shape) || pixels > INT32_MAX) return false;
  shape->axes[TW_DEPTH] = shape->axes[TW_HEIGHT] = shape->axes[TW_WIDTH] = TW_UNIT_AXIS;
  shape->axes[TW_WIDTH].input = shape->axes[TW_WIDTH].output = (int32_t)pixels;
  shape->transposed = false;
  shape->batches = 1;
  return true;
}

static size_t row_count(const tw_dense *dense) {
  const tw_sweep *sweeps = dense->sweeps;
  return dense->layer.shape.batches * sweeps[TW_DEPTH].windows * sweeps[TW_HEIGHT].windows *
         sweeps[TW_WIDTH].windows;
}

/* The operands of the input, where it lies or as it is packed. */
static tw_operands input_kind(const tw_dense *dense) {
  return dense->scales_rows ? TW_F32 : dense->kernel->kind;
}

/* Sets the strides of the sweeps for their current blocks, and returns the size of a block. */
static size_t lay_out_packed_input(tw_dense *dense) {
  size_t stride = dense->layer.shape.input_channels * tw_activation_size(input_kind(dense));
  if (dense->packs_input) return tw_lay_out_sweeps(dense->sweeps, stride);
  for (int a = TW_WIDTH; a >= 0; a--) {
    tw_sweep *sweep = &dense->sweeps[a];
    sweep->stride = stride * sweep->skip;
    stride = tw_size_multiply(stride, sweep->input);
  }
  return stride;
}

/* Cuts blocks of about `rows` windows, in a number that is a multiple of `multiple` where that is
 * easy.
 */
static void cut_blocks(tw_dense *dense, size_t rows, size_t multiple) {
  tw_sweep *height = &dense->sweeps[TW_HEIGHT], *width = &dense->sweeps[TW_WIDTH];
  bool whole_lines = height->windows > 1 && width->windows <= 2 * rows;
  tw_sweep *cut = whole_lines ? height : width;
  size_t count = tw_divide_up(cut->windows * (whole_lines ? width->windows : 1), rows);
  if (row_count(dense) == cut->windows * (whole_lines ? width->windows : 1))
    count = tw_round_up(count, multiple);
  height->block = 1;
  width->block = width->windows;
  cut->block = tw_divide_up(cut->windows, count);
  /* Blocks are whole tiles, unless that would leave the threads with uneven shares. */
  if (dense->sparse) {
    cut->block = TW_MIN(tw_round_up(cut->block, dense->kernels->lanes), cut->windows);
  } else if (!whole_lines &&
             (multiple == 1 || count > 2 * multiple || cut->block > 2 * TW_FEWEST_BLOCK_ROWS)) {
    cut->block = TW_MIN(tw_round_up(cut->block, TW_TILE_ROWS), cut->windows);
  }
  dense->block_count = dense->layer.shape.batches;
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    dense->blocks[a] = tw_divide_up(dense->sweeps[a].windows, dense->sweeps[a].block);
    dense->block_count *= dense->blocks[a];
  }
}

/* Threads that share out the rows each read all the weights, and the other way about. */
static size_t choose_chunks(const tw_dense *dense, size_t threads, size_t weight_bytes,
                            size_t input_bytes) {
  const tw_convolution *shape = &dense->layer.shape;
  size_t panels = tw_divide_up(shape->output_channels / shape->groups, dense->kernel->panel_width);
  size_t rows = row_count(dense);
  if (rows < threads * 2 * TW_TILE_ROWS) return TW_MIN(panels, threads);
  if (rows >= threads * TW_FEWEST_BLOCK_ROWS || weight_bytes < 2 * input_bytes ||
      !dense->streams_weights)
    return 1;
  if (panels >= 8 * threads) return threads;
  while (panels % threads != 0) threads--;
  return threads;
}

static void plan_tasks(const tw_partition *partition, bool in_bands, tw_dense *dense) {
  const tw_convolution *shape = &dense->layer.shape;
  size_t rows = row_count(dense), size = tw_activation_size(dense->kernel->kind);
  size_t weight_bytes =
      tw_tensor_count(shape->filter) * (dense->kernel->kind == TW_I16X2_W8 ? 1 : size);
  size_t input_bytes = shape->input_channels * size * dense->sweeps[TW_HEIGHT].advance *
                       dense->sweeps[TW_WIDTH].advance;
  if (dense->scales_rows) input_bytes = weight_bytes / shape->output_channels;
  size_t output_bytes = shape->output_channels * dense->layer.epilogue.element_size;
  dense->streams_weights = weight_bytes > TW_GEMM_RESIDENT_BYTES;
  size_t block = dense->streams_weights
                     ? TW_GEMM_L2_BLOCK_BYTES / TW_MAX(input_bytes, 1)
                     : TW_GEMM_L1_BLOCK_BYTES / TW_MAX(input_bytes + output_bytes, 1);
  block = TW_CLAMP(block, dense->streams_weights ? 2 * TW_FEWEST_BLOCK_ROWS : TW_FEWEST_BLOCK_ROWS,
                   TW_MOST_BLOCK_ROWS);

  if (dense->kernel->kind == TW_I16X2_W8) block = TW_MAX(block, TW_FEWEST_W8_BLOCK_ROWS);
  if (dense->sparse) block = tw_round_up(block, TW_SPARSE_VECTORS * dense->kernels->lanes);

  double vectors =
      (double)(weight_bytes + 4 * output_bytes) / (double)(4 * partition->kernels->lanes);
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  dense->parallel = !in_bands && tw_task_count(partition, vectors * (double)(rows + 3)) > 1;
  dense->chunk_count = dense->parallel && !dense->sparse
                           ? choose_chunks(dense, threads, weight_bytes, rows * input_bytes)
                           : 1;
  size_t multiple = dense->parallel ? tw_divide_up(threads, dense->chunk_count) : 1;
  cut_blocks(dense, block, multiple);
  while (lay_out_packed_input(dense) > MOST_PACKED_INPUT_BYTES) {
    dense->packs_input = true;
    tw_sweep *cut = &dense->sweeps[dense->sweeps[TW_HEIGHT].block > 1 ? TW_HEIGHT : TW_WIDTH];
    dense->block_count /= dense->blocks[cut - dense->sweeps];
    cut->block = tw_divide_up(cut->block, 2);
    dense->block_count *= dense->blocks[cut - dense->sweeps] =
        tw_divide_up(cut->windows, cut->block);
  }
  /* The last unit of a run may reach past the packed pixels, where it meets zero weights. */
  if (dense->packs_input)
    dense->packed_input_bytes = tw_round_up(lay_out_packed_input(dense) + 4, TW_ALIGNMENT);
}

/* The taps that one part has along one axis: their place in the filter and in a packed window. */
typedef struct taps {
  size_t count;
  ptrdiff_t first, step;
  size_t first_offset, offset_stride;
} taps;

/* Output o of a transposed convolution takes the taps t for which o + padding - t * dilation is a
 * multiple of the stride. They are listed from the last, so that their inputs ascend. */
static taps taps_of(const tw_axis *axis, const tw_sweep *sweep, bool transposed, size_t phase) {
  if (!transposed) return (taps){(size_t)axis->filter, 0, 1, 0, (size_t)axis->dilation};
  taps found = {.step = -1, .offset_stride = 1};
  for (int64_t t = axis->filter - 1; t >= 0; t--) {
    int64_t distance = (int64_t)phase + axis->padding - t * axis->dilation;
    if (distance % axis->stride != 0) continue;
    size_t offset = (size_t)(distance / axis->stride - sweep->origin);
    if (found.count == 0) found.first = (ptrdiff_t)t, found.first_offset = offset;
    if (found.count == 1)
      found.step = (ptrdiff_t)t - found.first, found.offset_stride = offset - found.first_offset;
    found.count++;
  }
  return found;
}

static tw_weight_matrix matrix_of(const tw_convolution *shape, const taps along[TW_WINDOW_AXES],
                                  size_t group) {
  size_t columns = shape->output_channels / shape->groups;
  bool joins =
      shape->groups == 1 && along[TW_WIDTH].offset_stride == 1 && along[TW_WIDTH].count > 0;
  tw_weight_matrix matrix = {
      .origin = (ptrdiff_t)(group * columns * shape->output_stride),
      .first_column = group * columns,
      .columns = columns,
      .column_stride = (ptrdiff_t)shape->output_stride,
      .channels = shape->input_channels / shape->groups,
      .channel_stride = (ptrdiff_t)shape->input_stride,
      .joined_taps = joins ? along[TW_WIDTH].count : 1,
  };
  ptrdiff_t stride = (ptrdiff_t)shape->tap_stride;
  for (int a = TW_WIDTH; a >= 0; stride *= shape->axes[a--].filter) {
    matrix.origin += along[a].first * stride;
    matrix.taps[a] = along[a].count;
    matrix.tap_strides[a] = along[a].step * stride;
  }
  return matrix;
}

static const uint32_t *tap_offsets_of(tw_partition *partition, const tw_dense *dense,
                                      const taps along[TW_WINDOW_AXES],
                                      const tw_weight_matrix *matrix, size_t group) {
  size_t runs = tw_matrix_runs(matrix);
  uint32_t *offsets = TW_PLAN_NEW(partition, uint32_t, runs);
  for (size_t run = 0; offsets && run < runs; run++) {
    size_t offset = group * matrix->channels * tw_activation_size(input_kind(dense)),
           rest = run * matrix->joined_taps;
    for (int a = TW_WIDTH; a >= 0; rest /= along[a--].count) {
      offset +=
          tw_sweep_offset(&dense->sweeps[a],
                          along[a].first_offset + rest % along[a].count * along[a].offset_stride);
    }
    offsets[run] = (uint32_t)offset;
  }
  return offsets;
}

/* Makes a column that has the weights' offset wherever the others have a weight. */
static bool plan_offset_gemm(tw_partition *partition, tw_dense *dense,
                             const tw_weight_matrix *matrix, const tw_gemm *main, uint32_t *bias) {
  size_t length = matrix->joined_taps * matrix->channels, unit_bytes = 4 * dense->kernels->lanes;
  int32_t offset = tw_weight_offset(dense->layer.shape.filter);
  tw_gemm *gemm = TW_PLAN_NEW(partition, tw_gemm, 1);
  int8_t *zeros = TW_PLAN_NEW(partition, int8_t, (1 + main->taps * main->depth) * unit_bytes);
  if (!gemm || !zeros) return false;
  int8_t *weights = zeros + unit_bytes;
  for (size_t tap = 0; tap < main->taps; tap++) {
    for (size_t i = 0; i < length; i++)
      weights[(tap * main->depth + i / 4) * unit_bytes + i % 4] = (int8_t)offset;
  }
  if (dense->kernel->arrange) dense->kernel->arrange(weights, main->taps, main->depth, 1);
  *gemm = *main;
  gemm->columns = 1;
  gemm->weights = weights;
  gemm->bias = zeros;
  gemm->scales = NULL;
  gemm->multipliers = NULL;
  gemm->output_stride = sizeof(int32_t);
  dense->offset_gemm = gemm;
  uint32_t zero = (uint32_t)tw_activation_byte(TW_I8X4, dense->conversion.padding);
  for (size_t c = 0; c < main->columns; c++)
    bias[c] -= zero * (uint32_t)offset * (uint32_t)(main->taps * length);
  return true;
}

static bool pack_part(tw_partition *partition, const tw_dense *dense, const tw_tensor *filter,
                      const tw_weight_matrix *matrix, tw_panels *panels) {
  bool is_transient = tw_winograd_may_replace(&dense->layer, dense->kernel);
  if (dense->sparse) return true;
  return TW_KEEPS(SPECIAL_KERNELS) && dense->scales_rows
             ? tw_pack_scaled(partition, dense->kernels, dense->kernel, filter, matrix,
                              is_transient, panels)
             : tw_pack_layer(partition, dense->kernels, dense->kernel, filter, matrix, is_transient,
                             panels);
}

/* `part->gemm` starts with what all parts have in common. */
static bool plan_part(tw_partition *partition, tw_dense *dense, size_t index, tw_dense_part *part) {
  const tw_convolution *shape = &dense->layer.shape;
  taps along[TW_WINDOW_AXES];
  size_t group = index;
  for (int a = TW_WIDTH; a >= 0; a--) {
    size_t phases = shape->transposed ? (size_t)shape->axes[a].stride : 1;
    part->phases[a] = group % phases;
    group /= phases;
    along[a] = taps_of(&shape->axes[a], &dense->sweeps[a], shape->transposed, part->phases[a]);
  }
  tw_weight_matrix matrix = matrix_of(shape, along, group);
  tw_tensor filter = *shape->filter;
  bool is_offset = dense->kernel->kind == TW_I8X4 && !tw_weights_are_symmetric(&filter);
  if (is_offset) {
    filter.zero_point += tw_weight_offset(&filter);
    filter.quantization.zero_points = &filter.zero_point;
  }
  tw_panels panels = {0};
  tw_column_terms columns;
  tw_gemm *gemm = &part->gemm;
  gemm->tap_offsets = tap_offsets_of(partition, dense, along, &matrix, group);
  if (!gemm->tap_offsets ||
      !pack_part(partition, dense, is_offset ? &filter : shape->filter, &matrix, &panels) ||
      !tw_columns_of(partition, &dense->layer, matrix.first_column, matrix.columns, panels.sums,
                     tw_activation_byte(dense->kernel->kind, dense->conversion.padding),
                     &columns)) {
    return false;
  }
  part->first_channel = matrix.first_column;
  part->run_length = matrix.joined_taps * matrix.channels;
  gemm->columns = matrix.columns;
  gemm->taps = tw_matrix_runs(&matrix);
  gemm->depth = tw_matrix_depth(&matrix, dense->kernel->kind);
  gemm->has_odd_runs = part->run_length % 2;
  gemm->weights = panels.weights;
  gemm->weight_sums = panels.sums;
  gemm->bias = columns.bias;
  gemm->scales = dense->scales_rows ? panels.scales : columns.scales;
  gemm->multipliers = columns.multipliers;
  if (dense->sparse) return true;
  tw_announce_weights(partition, gemm, panels.weights, tw_packed_bytes(dense->kernel, &matrix));
  return !is_offset || plan_offset_gemm(partition, dense, &matrix, gemm, columns.bias);
}

static bool plan_parts(tw_partition *partition, tw_dense *dense) {
  const tw_layer *layer = &dense->layer;
  const tw_convolution *shape = &layer->shape;
  const tw_sweep *height = &dense->sweeps[TW_HEIGHT], *width = &dense->sweeps[TW_WIDTH];
  tw_gemm common = {
      .input_stride = width->advance * width->stride,
      .output_stride = shape->output_channels * layer->epilogue.element_size,
      .row_quantization_stride = dense->quantizes_rows || dense->scales_rows,
      .low = layer->clamp.low,
      .high = layer->clamp.high,
      .range = layer->range,
  };
  if (layer->arithmetic == TW_IN_I16) {
    static const tw_row_quantization as_they_are = {1, 0};
    common.row_quantization = &as_they_are;
    common.gives_i16 = true;
  }
  dense->part_count = shape->groups;
  if (shape->transposed) {
    common.output_stride *= (size_t)shape->axes[TW_WIDTH].stride;
    for (int a = 0; a < TW_WINDOW_AXES; a++) dense->part_count *= (size_t)shape->axes[a].stride;
  } else if (height->block > 1) {
    uint32_t *offsets = TW_PLAN_NEW(partition, uint32_t, height->block * width->block);
    if (!offsets) return false;
    common.row_offsets = offsets;
    for (size_t y = 0; y < height->block; y++) {
      for (size_t x = 0; x < width->block; x++) {
        *offsets++ = (uint32_t)(y * height->advance * height->stride + x * common.input_stride);
      }
    }
  }
  dense->parts = TW_PLAN_NEW(partition, tw_dense_part, dense->part_count);
  for (size_t i = 0; dense->parts && i < dense->part_count; i++) {
    dense->parts[i].gemm = common;
    if (!plan_part(partition, dense, i, &dense->parts[i])) return false;
  }
  return dense->parts != NULL;
}

/* An i8x4 GEMM must not read past the end of its input. */
static bool has_whole_units(const tw_convolution *shape) {
  return tw_is_byte(shape->input) && shape->input_channels / shape->groups % 4 == 0;
}

/* Whether the GEMM can read the input as it is. */
static bool reads_in_place(const tw_dense *dense) {
  if (dense->kernel->kind != TW_I8X4) return input_kind(dense) == TW_F32;
  return has_whole_units(&dense->layer.shape) && dense->conversion.constants.range.flip == 0;
}

bool tw_dense_gains_by_flip(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  if (!has_whole_units(shape) || tw_dense_operands(partition, layer) != TW_I8X4) return false;
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    tw_sweep sweep = tw_sweep_of(&shape->axes[a], shape->transposed);
    if (tw_sweep_is_padded(&sweep)) return false;
  }
  return tw_conversion_of(partition->kernels, shape->input, TW_I8X4).constants.range.flip != 0;
}

static size_t block_rows(const tw_dense *dense) {
  return dense->sweeps[TW_HEIGHT].block * dense->sweeps[TW_WIDTH].block;
}

static size_t longest_row_bytes(const tw_dense *dense) {
  size_t units = 0;
  for (const tw_dense_part *part = dense->parts; part < dense->parts + dense->part_count; part++)
    units = TW_MAX(units, part->gemm.taps * part->gemm.depth);
  return 4 * units;
}

/* The size of the largest panel of i16x2_w8, once it is widened. */
static size_t widened_bytes(const tw_dense *dense) {
  return longest_row_bytes(dense) * dense->kernel->panel_width;
}

/* Long rows are an odd number of cache lines apart, so that they do not compete for a set. */
static void plan_scaling(tw_dense *dense) {
  size_t bytes = longest_row_bytes(dense), lines = tw_divide_up(bytes, TW_ALIGNMENT);
  dense->scaled_stride = (lines > 4 ? lines | 1 : lines) * TW_ALIGNMENT;
  dense->scaled_at =
      tw_aligned_size(dense->packed_input_bytes + block_rows(dense) * sizeof(tw_row_quantization));
}

static void plan_widening(tw_dense *dense) {
  if (dense->kernel->kind == TW_I16X2_W8 && block_rows(dense) >= TW_FEWEST_WIDENING_ROWS &&
      widened_bytes(dense) <= TW_MOST_WIDENED_BYTES) {
    dense->widened_at = tw_aligned_size(tw_dense_scratch_bytes(dense));
  }
}

bool tw_plan_dense(tw_partition *partition, const tw_layer *layer, bool in_bands, tw_dense *dense) {
  dense->layer = *layer;
  size_t fold = tw_best_fold(partition, layer);
  if (fold > 1 && !tw_fold_pixels(partition, fold, &dense->layer)) return false;
  tw_convolution *shape = &dense->layer.shape;
  bool is_dynamic = layer->arithmetic == TW_DYNAMIC_RANGE;
  dense->is_pointwise = flatten(shape);
  dense->quantizes_rows = is_dynamic && dense->is_pointwise;
  if (!tw_choose_dense_kernel(partition, dense)) return false;
  if (!shape->transposed && !dense->sparse)
    dense->residual = tw_epilogue_yield_residual(&dense->layer.epilogue, &dense->layer.clamp);
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    dense->sweeps[a] = tw_sweep_of(&shape->axes[a], shape->transposed);
    dense->packs_input |= tw_sweep_is_padded(&dense->sweeps[a]);
  }
  if (!is_dynamic)
    dense->conversion = tw_conversion_of(partition->kernels, shape->input, input_kind(dense));
  if (!dense->packs_input) dense->packs_input = !reads_in_place(dense);
  plan_tasks(partition, in_bands, dense);
  if (!plan_parts(partition, dense)) return false;
  plan_widening(dense);
  if (TW_KEEPS(SPECIAL_KERNELS) && dense->scales_rows) plan_scaling(dense);
  return true;
}

/* Scratch memory holds the packed input, a term for each row, and a widened panel or the scaled
 * rows. */
size_t tw_dense_scratch_bytes(const tw_dense *dense) {
  if (TW_KEEPS_SPARSE && dense->sparse) return tw_sparse_scratch_bytes(dense->sparse);
  if (dense->scales_rows) return dense->scaled_at + block_rows(dense) * dense->scaled_stride;
  if (dense->widened_at) return dense->widened_at + widened_bytes(dense);
  size_t row_bytes = dense->quantizes_rows ? sizeof(tw_row_quantization)
                     : dense->offset_gemm  ? sizeof(int32_t)
                                           : 0;
  return dense->packed_input_bytes + block_rows(dense) * row_bytes;
}

bool tw_lower_dense(tw_partition *partition, const tw_layer *layer) {
  static const char *const names[TW_OPERAND_KINDS] = {[TW_F32] = "dense f32",
                                                      [TW_F16X2] = "dense f16",
                                                      [TW_I16X2] = "dense i16x2",
                                                      [TW_I16X2_W8] = "dense i16x2 w8",
                                                      [TW_I8X4] = "dense i8x4"};
  tw_dense *dense = TW_PLAN_NEW(partition, tw_dense, 1);
  if (!dense || !tw_plan_dense(partition, layer, false, dense)) return false;
  const char *name = dense->kernel->form == TW_GEMM_DOT ? "dense dots" : names[dense->kernel->kind];
  if (dense->layer.epilogue.fold > 1) name = "dense folded";
  if (dense->scales_rows) name = "dense scaled i16";
  if (dense->sparse) name = "sparse f32";
  bool is_small = dense->is_pointwise && !layer->shared_rows &&
                  dense->block_count * dense->chunk_count * dense->part_count == 1;
  tw_step *step =
      tw_emit_layer(partition, layer, name, is_small ? tw_dense_run_small : tw_dense_run, dense);
  if (!step) return false;
  step->thread_scratch_bytes = tw_dense_scratch_bytes(dense);
  if (layer->arithmetic == TW_DYNAMIC_RANGE)
    step->shared_scratch_bytes = layer->shape.batches * sizeof(tw_row_quantization);
  return true;
}
