/* Decides whether Winograd's algorithm pays, and plans the blocks that winograd.h describes. */
#include <math.h>

#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/pack/weights.h"

/* Offsets within a block have 32 bits. */
#define MOST_TERMS ((size_t)1 << 20)

/* Costs are counted in multiply-adds of one vector. Besides its use, a vector of weights has to be
 * fetched on every run, and costs memory and time to start. */
#define WEIGHT_COST 12.0
#define INPUT_POINT_COST 5.0
#define OUTPUT_POINT_COST 9.0
#define REQUIRED_GAIN 1.2

static size_t planes_of(const tw_convolution *shape) {
  return shape->batches * (size_t)shape->axes[TW_DEPTH].output;
}

static size_t units_of(size_t channels, tw_operands kind) {
  return tw_divide_up(channels * tw_activation_size(kind), 4);
}

static double dense_cost(const tw_partition *partition, const tw_layer *layer) {
  const tw_kernels *kernels = partition->kernels;
  const tw_convolution *shape = &layer->shape;
  const tw_axis *axes = shape->axes;
  tw_operands kind = tw_dense_operands(partition, layer);
  double weights = 3.0 * axes[TW_DEPTH].filter * (double)units_of(3 * shape->input_channels, kind) *
                   (double)tw_divide_up(shape->output_channels, kernels->lanes);
  double rows = (double)planes_of(shape) * axes[TW_HEIGHT].output * axes[TW_WIDTH].output;
  tw_row_cost row = tw_dense_float_cost(partition, shape);
  if (kind == TW_F32 && row.kind == TW_I16X2) return rows * row.cost + weights / 2 * WEIGHT_COST;
  return weights * (rows * tw_tiled_kernel(kernels, kind)->unit_cost + WEIGHT_COST);
}

/* The cost of one tile at one point. Points are scaled in place, which takes a single run. */
static tw_row_cost point_cost(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  tw_operands kind = tw_winograd_operands(layer);
  if (kind == TW_F32 && shape->axes[TW_DEPTH].filter == 1)
    return tw_float_gemm_cost(partition, 1, shape->input_channels, shape->output_channels);
  size_t vectors = (size_t)shape->axes[TW_DEPTH].filter * units_of(shape->input_channels, kind) *
                   tw_divide_up(shape->output_channels, partition->kernels->lanes);
  return (tw_row_cost){kind,
                       (double)vectors * tw_tiled_kernel(partition->kernels, kind)->unit_cost};
}

static double winograd_cost(const tw_partition *partition, const tw_layer *layer, int size) {
  const tw_kernels *kernels = partition->kernels;
  const tw_convolution *shape = &layer->shape;
  size_t n = tw_winograd_outputs(size);
  size_t units = units_of(shape->input_channels, tw_winograd_operands(layer));
  double depth = shape->axes[TW_DEPTH].filter;
  double input_vectors = depth * (double)tw_divide_up(units, kernels->lanes);
  double output_vectors = (double)tw_divide_up(shape->output_channels, kernels->lanes);
  double tiles =
      (double)(planes_of(shape) * tw_divide_up((size_t)shape->axes[TW_HEIGHT].output, n) *
               tw_divide_up((size_t)shape->axes[TW_WIDTH].output, n));
  tw_row_cost point = point_cost(partition, layer);
  double weights = depth * (double)units_of(shape->input_channels, point.kind) * output_vectors;
  double products = tiles * point.cost + weights * WEIGHT_COST;
  double transforms =
      tiles * (input_vectors * INPUT_POINT_COST + output_vectors * OUTPUT_POINT_COST);
  return (double)((n + 2) * (n + 2)) * (products + transforms);
}

static bool is_possible(const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  for (const tw_axis *axis = &shape->axes[TW_HEIGHT]; axis <= &shape->axes[TW_WIDTH]; axis++) {
    if (axis->filter != 3 || axis->stride != 1 || axis->dilation != 1) return false;
  }
  return shape->groups == 1 && !shape->transposed &&
         tw_layer_taps(layer) * shape->input_channels <= MOST_TERMS;
}

/* Winograd hardly ever beats a fast i8x4 kernel, so those weights can have a lasting layout. */
bool tw_winograd_may_replace(const tw_layer *layer, const tw_gemm_kernel *dense) {
  return is_possible(layer) && layer->arithmetic != TW_IN_I16 &&
         (dense->kind != TW_I8X4 || dense->unit_cost > 1);
}

int tw_winograd_choice(const tw_partition *partition, const tw_layer *layer) {
  if (!is_possible(layer)) return -1;
  const tw_convolution *shape = &layer->shape;
  double most = dense_cost(partition, layer) / REQUIRED_GAIN, costs[TW_WINOGRAD_SIZES];
  for (int size = 0; size < TW_WINOGRAD_SIZES; size++) {
    costs[size] = winograd_cost(partition, layer, size);
  }
  /* The smaller tile is exact wherever the larger one is. */
  for (int size = TW_WINOGRAD_SIZES - 1; size >= 0; size--) {
    if (costs[size] >= most || (size > 0 && costs[size] >= costs[size - 1])) continue;
    if (layer->arithmetic != TW_IN_I8 || tw_winograd_is_exact(shape, size)) return size;
  }
  return -1;
}

static void plan_tasks(const tw_partition *partition, tw_winograd *w) {
  size_t panels = tw_divide_up(w->layer.shape.output_channels, w->kernels->panel_width);
  size_t weight_bytes = tw_winograd_weight_bytes(w);
  size_t tile_bytes = w->points * (w->gemm.taps * w->input.tile_stride + w->output.tile_stride);
  w->streams_weights = weight_bytes > TW_WINOGRAD_RESIDENT_BYTES;
  double vectors = (double)(weight_bytes + 4 * tile_bytes) / (double)(4 * w->kernels->lanes);
  w->parallel = tw_task_count(partition, (double)w->tile_count * vectors) > 1;
  size_t threads = w->parallel ? (size_t)tw_pool_size(partition->lowering->pool) : 1;

  size_t block = TW_CLAMP(TW_WINOGRAD_BLOCK_BYTES / tile_bytes,
                          (size_t)(w->streams_weights ? 4 : 2) * TW_TILE_ROWS, TW_MOST_BLOCK_TILES);
  size_t blocks = TW_MAX((w->tile_count + block / 2) / block, 1);
  w->chunk_count = blocks < 2 * threads && w->streams_weights ? TW_MIN(panels, threads) : 1;
  blocks = tw_round_up(blocks, tw_divide_up(threads, w->chunk_count));
  w->block = TW_MIN(tw_round_up(tw_divide_up(w->tile_count, blocks), TW_TILE_ROWS), w->tile_count);
  w->block_count = tw_divide_up(w->tile_count, w->block);
}

/* An odd number of cache lines apart, rows do not compete for a cache set. */
static size_t stride_for(size_t bytes) {
  return (tw_divide_up(bytes, TW_ALIGNMENT) | 1) * TW_ALIGNMENT;
}

static const tw_winograd_transforms *transforms_of(const tw_kernels *level, const tw_winograd *w,
                                                   int size) {
  return w->kind == TW_F32 ? &level->winograd[size].floats : &level->winograd[size].integers;
}

/* Sets what does not depend on the size of a block. */
static void describe_tiles(const tw_partition *partition, tw_winograd *w, int size) {
  const tw_convolution *shape = &w->layer.shape;
  const tw_kernels *narrow = w->kernels;
  size_t units = units_of(shape->input_channels, w->kind);
  while (narrow > partition->isas && narrow[-1].lanes >= units) narrow--;
  w->transforms = transforms_of(w->kernels, w, size);
  w->input_transforms = transforms_of(narrow, w, size);
  w->outputs = tw_winograd_outputs(size);
  w->points = (w->outputs + 2) * (w->outputs + 2);
  w->tiles[0] = tw_divide_up((size_t)shape->axes[TW_HEIGHT].output, w->outputs);
  w->tiles[1] = tw_divide_up((size_t)shape->axes[TW_WIDTH].output, w->outputs);
  w->tile_count = planes_of(shape) * w->tiles[0] * w->tiles[1];

  w->input.channels = shape->input_channels;
  w->input.pixel_stride = shape->input_channels * tw_activation_size(w->kind);
  w->input.tile_stride = w->gemm.input_stride = 4 * tw_round_up(units, narrow->lanes);
  w->output.pixel_stride = shape->output_channels * w->layer.epilogue.element_size;
  w->output.line_stride = w->output.pixel_stride * (size_t)shape->axes[TW_WIDTH].output;
  w->output.tile_stride =
      4 * TW_MIN(tw_round_up(shape->output_channels, w->kernels->lanes), w->kernels->panel_width);
}

/* Returns the size of a thread's scratch. */
static size_t lay_out_scratch(tw_winograd *w) {
  size_t side = w->outputs + 2, longest = TW_MIN(w->block, w->tiles[1]);
  w->input.tiles =
      TW_CLAMP(TW_WINOGRAD_STRIP_BYTES / (side * w->outputs * w->input.pixel_stride), 1, longest);
  w->output.tiles =
      TW_CLAMP(TW_WINOGRAD_STRIP_BYTES / (w->points * w->output.tile_stride), 1, longest);
  w->input.line_stride =
      stride_for((w->input.tiles * w->outputs + 2) * w->input.pixel_stride + 4 * w->kernels->lanes);
  w->input.point_stride = stride_for(w->gemm.taps * w->block * w->input.tile_stride);
  w->output.point_stride = stride_for(w->block * w->output.tile_stride);
  w->row_scales_at = w->points * w->input.point_stride +
                     TW_MAX(w->points * w->output.point_stride,
                            (side + TW_WINOGRAD_ENERGY_LINES) * w->input.line_stride);
  return w->row_scales_at + w->scales_rows * w->points * w->block * sizeof(tw_row_quantization);
}

bool tw_lower_winograd(tw_partition *partition, const tw_layer *layer, int size) {
  static const char *const names[][TW_WINOGRAD_SIZES] = {
      [TW_F32] = {"winograd 2x2", "winograd 4x4"},
      [TW_I16X2] = {"winograd i16x2 2x2", "winograd i16x2 4x4"}};
  static const char *const scaled_names[] = {"winograd scaled i16 2x2", "winograd scaled i16 4x4"};
  const tw_convolution *shape = &layer->shape;
  tw_winograd *w = TW_PLAN_NEW(partition, tw_winograd, 1);
  if (!w) return false;
  w->layer = *layer;
  w->kernels = partition->kernels;
  w->kind = tw_winograd_operands(layer);
  w->kernel = tw_tiled_kernel(w->kernels, point_cost(partition, layer).kind);
  w->scales_rows = w->kernel->kind != w->kind;
  w->gemm = (tw_gemm){.taps = (size_t)shape->axes[TW_DEPTH].filter,
                      .depth = units_of(shape->input_channels, w->kernel->kind),
                      .row_quantization_stride = 1,
                      .low = -INFINITY,
                      .high = INFINITY};
  describe_tiles(partition, w, size);
  plan_tasks(partition, w);
  size_t scratch_bytes = lay_out_scratch(w);

  uint32_t *tap_offsets = TW_PLAN_NEW(partition, uint32_t, w->gemm.taps);
  char *padding = TW_PLAN_NEW(partition, char, w->input.line_stride);
  w->gemm.bias = TW_PLAN_NEW(partition, int32_t, w->kernels->panel_width);
  w->weights = tw_winograd_weights(partition, w, size);
  if (!tap_offsets || !padding || !w->gemm.bias || !w->weights ||
      !tw_columns_of(partition, layer, 0, shape->output_channels, NULL, 0, &w->columns)) {
    return false;
  }
  for (size_t t = 0; t < w->gemm.taps; t++) {
    tap_offsets[t] = (uint32_t)(t * w->block * w->input.tile_stride);
  }
  w->gemm.tap_offsets = tap_offsets;
  tw_announce_weights(partition, &w->gemm, w->weights, tw_winograd_weight_bytes(w));
  w->padding = padding;
  const char *after = w->weights + tw_winograd_weight_bytes(w);
  if (w->kind == TW_F32) w->channel_weights = (const void *)after;
  if (w->scales_rows) w->weight_scales = (const void *)(after + tw_winograd_channel_bytes(w));
  if (w->kind == TW_I16X2) {
    uint8_t flip = shape->input->type == TWITE_UINT8 ? 128 : 0;
    w->bytes = (tw_winograd_bytes){flip, (int8_t)(shape->input->zero_point - flip)};
    memset(padding, shape->input->zero_point, w->input.line_stride);
  }
  const char *name = w->scales_rows ? scaled_names[size] : names[w->kind][size];
  tw_step *step = tw_emit_layer(partition, layer, name, tw_winograd_run, w);
  if (step) step->thread_scratch_bytes = scratch_bytes;
  return step != NULL;
}
