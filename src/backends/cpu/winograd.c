/* Winograd's algorithm for float 3x3 convolutions of stride 1: blocks of tiles are transformed,
 * multiplied point by point, and transformed back. A filter's depth only lengthens the products. */
#include <math.h>

#include "backends/cpu/columns.h"
#include "backends/cpu/weights.h"

/* Of the points of one block, before and after the products. */
#define BLOCK_BYTES ((size_t)384 << 10)
#define MOST_BLOCK_TILES ((size_t)8 * TW_TILE_ROWS)
#define RESIDENT_WEIGHT_BYTES ((size_t)256 << 10)

/* For the cost model, in which a vector multiply-add takes a cycle. */
#define STREAMED_LANES_PER_CYCLE 1.0
#define TRANSFORM_CYCLES_PER_POINT 4.0
#define REQUIRED_GAIN 1.2

/* Input channels of the filter that are transformed at a time. */
#define FILTER_CHUNK 8
#define WIDEST_PANEL 64

typedef struct winograd {
  tw_layer layer;
  const tw_kernels *kernels;
  const tw_winograd_kernels *transforms;
  size_t outputs, points; /* along one side of a tile, and in all of it */
  size_t tiles[2], tile_count;
  size_t channels; /* of the input, in whole vectors */
  size_t depth;    /* of a product */
  const char *weights;
  const float *bias, *zeros;
  const uint32_t *tap_offsets;
  size_t block, block_count, chunk_count;
  size_t input_point_stride, output_point_stride;
  bool parallel, streams_weights;
} winograd;

static size_t outputs_of(int size) { return size == TW_WINOGRAD_2X2 ? 2 : 4; }

static size_t planes_of(const tw_convolution *shape) {
  return shape->batches * (size_t)shape->axes[TW_DEPTH].output;
}

/* Of one way to compute the layer: whichever is slower, multiplying or streaming the weights. */
static double product_cycles(double rows, double weight_vectors, double lanes) {
  return weight_vectors * TW_MAX(rows, lanes / STREAMED_LANES_PER_CYCLE);
}

int tw_winograd_choice(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  const tw_axis *height = &shape->axes[TW_HEIGHT], *width = &shape->axes[TW_WIDTH];
  for (const tw_axis *axis = height; axis <= width; axis++) {
    if (axis->filter != 3 || axis->stride != 1 || axis->dilation != 1) return -1;
  }
  if (layer->arithmetic != TW_IN_FLOATS || shape->groups != 1 || shape->transposed) return -1;
  size_t lanes = partition->kernels->lanes;
  double depth = shape->axes[TW_DEPTH].filter, planes = (double)planes_of(shape);
  double input_vectors = depth * (double)tw_divide_up(shape->input_channels, lanes);
  double output_vectors = (double)tw_divide_up(shape->output_channels, lanes);
  double tap_vectors = depth * (double)shape->input_channels * output_vectors;
  double best =
      product_cycles(planes * height->output * width->output, 9 * tap_vectors, (double)lanes);
  int choice = -1;
  for (int size = 0; size < TW_WINOGRAD_SIZES; size++) {
    size_t n = outputs_of(size);
    double points = (double)((n + 2) * (n + 2));
    double tiles = planes * (double)(tw_divide_up((size_t)height->output, n) *
                                     tw_divide_up((size_t)width->output, n));
    double transforms =
        tiles * points * (input_vectors + output_vectors) * TRANSFORM_CYCLES_PER_POINT;
    double cycles =
        REQUIRED_GAIN * (product_cycles(tiles, points * tap_vectors, (double)lanes) + transforms);
    if (cycles < best) best = cycles, choice = size;
  }
  return choice;
}

/* Bit i: whether position `first` + i is within `extent`. */
static unsigned present(int64_t first, size_t count, int64_t extent) {
  int64_t from = TW_CLAMP(-first, 0, (int64_t)count),
          to = TW_CLAMP(extent - first, from, (int64_t)count);
  return (1u << to) - (1u << from);
}

typedef struct place {
  size_t plane; /* of the output, over all images */
  int64_t y, x; /* of the first output */
} place;

static place place_of(const winograd *w, size_t tile) {
  size_t line = tile / w->tiles[1];
  return (place){line / w->tiles[0], (int64_t)(line % w->tiles[0] * w->outputs),
                 (int64_t)(tile % w->tiles[1] * w->outputs)};
}

static void advance(const winograd *w, place *at) {
  const tw_axis *axes = w->layer.shape.axes;
  if ((at->x += (int64_t)w->outputs) < axes[TW_WIDTH].output) return;
  at->x = 0;
  if ((at->y += (int64_t)w->outputs) < axes[TW_HEIGHT].output) return;
  at->y = 0;
  at->plane++;
}

static void transform_inputs(const winograd *w, place at, size_t count, char *points) {
  const tw_convolution *shape = &w->layer.shape;
  const tw_axis *depth = &shape->axes[TW_DEPTH], *height = &shape->axes[TW_HEIGHT],
                *width = &shape->axes[TW_WIDTH];
  tw_winograd_tile tile = {.pixel_stride = 4 * shape->input_channels,
                           .channels = shape->input_channels,
                           .point_stride = w->input_point_stride};
  tile.line_stride = tile.pixel_stride * (size_t)width->input;
  for (size_t i = 0; i < count; i++, advance(w, &at)) {
    int64_t y = at.y - height->padding, x = at.x - width->padding;
    int64_t first_plane = (int64_t)(at.plane / (size_t)depth->output) * depth->input;
    tile.pixels = present(x, w->outputs + 2, width->input);
    for (int32_t t = 0; t < depth->filter; t++, points += 4 * w->channels) {
      int64_t z = tw_axis_position(depth, (int64_t)(at.plane % (size_t)depth->output), t);
      tile.lines = z >= 0 && z < depth->input ? present(y, w->outputs + 2, height->input) : 0;
      tile.origin = 0;
      if (tile.lines && tile.pixels) {
        tile.origin = (ptrdiff_t)((((first_plane + z) * height->input + y) * width->input + x) *
                                  (int64_t)tile.pixel_stride);
      }
      w->transforms->input(&tile, shape->input->data, points);
    }
  }
}

static size_t first_pixel(const winograd *w, place at) {
  const tw_axis *axes = w->layer.shape.axes;
  return (at.plane * (size_t)axes[TW_HEIGHT].output + (size_t)at.y) *
             (size_t)axes[TW_WIDTH].output +
         (size_t)at.x;
}

static void transform_outputs(const winograd *w, place at, size_t count, size_t column,
                              size_t columns, const char *points) {
  const tw_layer *layer = &w->layer;
  const tw_axis *height = &layer->shape.axes[TW_HEIGHT], *width = &layer->shape.axes[TW_WIDTH];
  char *output = layer->epilogue.output->data;
  tw_winograd_tile tile = {.pixel_stride = 4 * layer->shape.output_channels,
                           .channels = columns,
                           .point_stride = w->output_point_stride};
  tile.line_stride = tile.pixel_stride * (size_t)width->output;
  place run = at; /* the first tile of this line that the epilogue has not seen */
  for (size_t i = 0; i < count; i++, points += 4 * tw_round_up(columns, w->kernels->lanes)) {
    tile.origin = (ptrdiff_t)(first_pixel(w, at) * tile.pixel_stride + 4 * column);
    tile.lines = present(at.y, w->outputs, height->output);
    tile.pixels = present(at.x, w->outputs, width->output);
    w->transforms->output(&tile, points, w->bias + column, layer->clamp.low, layer->clamp.high,
                          output);
    int64_t end = TW_MIN(at.x + (int64_t)w->outputs, width->output);
    advance(w, &at);
    if (layer->epilogue.length == 0 || (at.x > 0 && i + 1 < count)) continue;
    for (size_t pixel = first_pixel(w, run); tile.lines;
         tile.lines >>= 1, pixel += (size_t)width->output) {
      tw_epilogue_apply(&layer->epilogue, output + pixel * tile.pixel_stride, pixel,
                        (size_t)(end - run.x), column, columns);
    }
    run = at;
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const winograd *w = job->state;
  const tw_convolution *shape = &w->layer.shape;
  size_t first = task % w->block_count * w->block, count = TW_MIN(w->block, w->tile_count - first);
  char *inputs = tw_thread_scratch(job->workspace, thread),
       *outputs = inputs + w->points * w->input_point_stride;
  place at = place_of(w, first);
  transform_inputs(w, at, count, inputs);

  size_t width = w->kernels->panel_width, panels = tw_divide_up(shape->output_channels, width),
         chunk = task / w->block_count;
  tw_product product = {
      .rows = count,
      .input_stride = 4 * w->channels * (size_t)shape->axes[TW_DEPTH].filter,
      .taps = (size_t)shape->axes[TW_DEPTH].filter,
      .depth = shape->input_channels,
      .tap_offsets = w->tap_offsets,
      .bias = w->zeros,
      .low = -INFINITY,
      .high = INFINITY,
  };
  for (size_t panel = tw_share_start(panels, w->chunk_count, chunk);
       panel < tw_share_start(panels, w->chunk_count, chunk + 1); panel++) {
    size_t column = panel * width, columns = TW_MIN(shape->output_channels - column, width);
    const char *weights = w->weights + 4 * column * w->points * w->depth;
    product.columns = tw_round_up(columns, w->kernels->lanes);
    product.output_stride = 4 * product.columns;
    size_t point_bytes = product.output_stride * w->depth;
    for (size_t point = 0; point < w->points; point++, weights += point_bytes) {
      product.input = inputs + point * w->input_point_stride;
      product.output = outputs + point * w->output_point_stride;
      product.weights = weights;
      product.upcoming = weights + point_bytes;
      product.upcoming_bytes = w->streams_weights ? point_bytes : 0;
      w->kernels->products[TW_FLOATS](&product);
    }
    transform_outputs(w, at, count, column, columns, outputs);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const winograd *w = state;
  return tw_run_tasks(w, workspace, w->parallel, w->block_count * w->chunk_count, run_task);
}

static tw_weight_matrix plane_of_filter(const tw_convolution *shape) {
  ptrdiff_t tap = (ptrdiff_t)shape->tap_stride;
  return (tw_weight_matrix){.columns = shape->output_channels,
                     .column_stride = (ptrdiff_t)shape->output_stride,
                     .taps = {1, 3, 3},
                     .tap_strides = {0, 3 * tap, tap},
                     .channels = shape->input_channels,
                     .channel_stride = (ptrdiff_t)shape->input_stride,
                     .joined_taps = 1};
}

/* For each panel and point, the weights of a whole product. */
static void pack(const void *context, void *packed) {
  const winograd *w = context;
  const tw_convolution *shape = &w->layer.shape;
  tw_weight_matrix chunk = plane_of_filter(shape);
  for (size_t column = 0; column < shape->output_channels; column += chunk.columns) {
    float taps[9 * FILTER_CHUNK * WIDEST_PANEL] = {0};
    chunk.first_column = column;
    chunk.columns = TW_MIN(shape->output_channels - column, w->kernels->panel_width);
    size_t width = tw_round_up(chunk.columns, w->kernels->lanes);
    float *panel = (float *)packed + column * w->points * w->depth;
    for (size_t row = 0; row < w->depth; row += chunk.channels) {
      size_t plane = row / shape->input_channels, channel = row % shape->input_channels;
      chunk.channels = TW_MIN(shape->input_channels - channel, FILTER_CHUNK);
      chunk.origin = (ptrdiff_t)(column * shape->output_stride + plane * 9 * shape->tap_stride +
                                 channel * shape->input_stride);
      tw_pack(w->kernels, shape->filter, &chunk, TW_FLOATS, taps);
      w->transforms->filter(chunk.channels * width, taps, 4 * chunk.channels * width,
                            panel + row * width, 4 * width * w->depth);
    }
  }
}

static void plan_tasks(const tw_partition *partition, winograd *w, size_t weight_bytes) {
  const tw_convolution *shape = &w->layer.shape;
  size_t columns =
      TW_MIN(tw_round_up(shape->output_channels, w->kernels->lanes), w->kernels->panel_width);
  size_t input_bytes = 4 * w->channels * (size_t)shape->axes[TW_DEPTH].filter;
  size_t panels = tw_divide_up(shape->output_channels, w->kernels->panel_width);
  w->streams_weights = weight_bytes > RESIDENT_WEIGHT_BYTES;
  w->parallel = tw_task_count(partition, (double)w->tile_count * (double)weight_bytes /
                                             (double)(4 * w->kernels->lanes)) > 1;
  size_t threads = w->parallel ? (size_t)tw_pool_size(partition->lowering->pool) : 1;

  size_t block = BLOCK_BYTES / (w->points * (input_bytes + 4 * columns));
  block = TW_CLAMP(block, (size_t)(w->streams_weights ? 4 : 2) * TW_TILE_ROWS, MOST_BLOCK_TILES);
  size_t blocks = TW_MAX((w->tile_count + block / 2) / block, 1);
  w->chunk_count = blocks < 2 * threads && w->streams_weights ? TW_MIN(panels, threads) : 1;
  blocks = tw_round_up(blocks, tw_divide_up(threads, w->chunk_count));
  w->block = TW_MIN(tw_round_up(tw_divide_up(w->tile_count, blocks), TW_TILE_ROWS), w->tile_count);
  w->block_count = tw_divide_up(w->tile_count, w->block);
  /* An odd number of cache lines apart, the points of a tile do not compete for a cache set. */
  w->input_point_stride = (tw_divide_up(w->block * input_bytes, TW_ALIGNMENT) | 1) * TW_ALIGNMENT;
  w->output_point_stride = (tw_divide_up(w->block * 4 * columns, TW_ALIGNMENT) | 1) * TW_ALIGNMENT;
}

bool tw_lower_winograd(tw_partition *partition, const tw_layer *layer, int size) {
  const tw_convolution *shape = &layer->shape;
  const tw_kernels *kernels = partition->kernels;
  size_t planes = (size_t)shape->axes[TW_DEPTH].filter, n = outputs_of(size);
  winograd *w = TW_PLAN_NEW(partition, winograd, 1);
  uint32_t *tap_offsets = TW_PLAN_NEW(partition, uint32_t, planes);
  const float *zeros = TW_PLAN_NEW(partition, float, kernels->panel_width);
  tw_columns columns;
  if (!w || !tap_offsets || !zeros ||
      !tw_columns_of(partition, layer, 0, shape->output_channels, NULL, 0, &columns)) {
    return false;
  }
  *w = (winograd){
      .layer = *layer,
      .kernels = kernels,
      .transforms = &kernels->winograd[size],
      .outputs = n,
      .points = (n + 2) * (n + 2),
      .tiles = {tw_divide_up((size_t)shape->axes[TW_HEIGHT].output, n),
                tw_divide_up((size_t)shape->axes[TW_WIDTH].output, n)},
      .channels = tw_round_up(shape->input_channels, kernels->lanes),
      .depth = planes * shape->input_channels,
      .bias = columns.bias,
      .zeros = zeros,
      .tap_offsets = tap_offsets,
  };
  w->tile_count = planes_of(shape) * w->tiles[0] * w->tiles[1];
  for (size_t t = 0; t < planes; t++) tap_offsets[t] = (uint32_t)(4 * t * w->channels);

  size_t weight_bytes = tw_size_multiply(
      4 * w->points * tw_round_up(shape->output_channels, kernels->lanes), w->depth);
  tw_weight_matrix key = plane_of_filter(shape);
  key.taps[TW_DEPTH] = planes;
  w->weights = tw_cached(partition, kernels, shape->filter, &key, TW_LAYOUT_WINOGRAD + (size_t)size,
                         weight_bytes, pack, w);
  if (!w->weights) return false;
  plan_tasks(partition, w, weight_bytes);
  tw_step *step = tw_emit_layer(partition, layer, n == 2 ? "winograd 2x2" : "winograd 4x4", run, w);
  if (step)
    step->thread_scratch_bytes = w->points * (w->input_point_stride + w->output_point_stride);
  return step != NULL;
}
