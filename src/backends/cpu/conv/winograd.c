#include "backends/cpu/conv/winograd.h"

#include "backends/cpu/pack/weights.h"

/* A run is some tiles that lie side by side. */
typedef struct run {
  size_t plane;       /* of the output, over all images */
  size_t y, x;        /* of the first output */
  size_t tiles, left; /* in this run, and in the block from its start */
} run;

static run first_run(const tw_winograd *w, size_t tile, size_t count) {
  size_t line = tile / w->tiles[1], place = tile % w->tiles[1];
  return (run){line / w->tiles[0], line % w->tiles[0] * w->outputs, place * w->outputs,
               TW_MIN(count, w->tiles[1] - place), count};
}

static void next_run(const tw_winograd *w, run *r) {
  r->left -= r->tiles;
  r->tiles = TW_MIN(r->left, w->tiles[1]);
  r->x = 0;
  if ((r->y += w->outputs) < (size_t)w->layer.shape.axes[TW_HEIGHT].output) return;
  r->y = 0;
  r->plane++;
}

/* `lines` has the start of each of the input's lines, or NULL. The strip starts at pixel `x`. */
static void transform_down(const tw_winograd *w, const char *const lines[], int64_t x, size_t tiles,
                           char *to) {
  const tw_convolution *shape = &w->layer.shape;
  size_t side = w->outputs + 2, channels = shape->input_channels, lanes = 2 * w->kernels->lanes;
  int64_t pixels = (int64_t)(tiles * w->outputs + 2), first = TW_CLAMP(-x, 0, pixels);
  int64_t ends[] = {0, first, TW_CLAMP(shape->axes[TW_WIDTH].input - x, first, pixels), pixels};
  size_t offset = (size_t)(x + first) * channels * w->layer.epilogue.element_size;
  for (int part = 0; part < 3; part++) {
    size_t count = (size_t)(ends[part + 1] - ends[part]) * channels;
    if (count == 0) continue;
    const void *from[TW_WINOGRAD_LONGEST_SIDE];
    for (size_t y = 0; y < side; y++)
      from[y] = part == 1 && lines[y] ? lines[y] + offset : w->padding;
    /* Less than a vector is slow, and what padding writes too much is overwritten or never used. */
    if (part != 1) count = TW_MAX(count, w->kind == TW_F32 ? lanes / 2 : lanes);
    w->transforms->down(from, count, w->bytes, to + (size_t)ends[part] * w->input.pixel_stride,
                        w->input.line_stride);
  }
}

void tw_winograd_lines(const tw_winograd *w, size_t plane, size_t y, size_t t,
                       const char *lines[TW_WINOGRAD_LONGEST_SIDE]) {
  const tw_convolution *shape = &w->layer.shape;
  const tw_axis *depth = &shape->axes[TW_DEPTH], *height = &shape->axes[TW_HEIGHT];
  size_t line_bytes =
      (size_t)shape->axes[TW_WIDTH].input * shape->input_channels * w->layer.epilogue.element_size;
  int64_t z = tw_axis_position(depth, (int64_t)(plane % (size_t)depth->output), (int32_t)t);
  size_t first =
      (plane / (size_t)depth->output * (size_t)depth->input + (size_t)z) * (size_t)height->input;
  for (size_t i = 0; i < TW_WINOGRAD_LONGEST_SIDE; i++) {
    int64_t line = (int64_t)(y + i) - height->padding;
    bool exists = z >= 0 && z < depth->input && line >= 0 && line < height->input;
    lines[i] =
        exists ? (const char *)shape->input->data + (first + (size_t)line) * line_bytes : NULL;
  }
}

/* Transforms a run's input for tap `t` along the filter's depth, and marks its suspect tiles. */
static void transform_input(const tw_winograd *w, const run *r, size_t t, char *scratch,
                            char *points, bool *suspects) {
  const tw_axis *width = &w->layer.shape.axes[TW_WIDTH];
  const char *lines[TW_WINOGRAD_LONGEST_SIDE];
  tw_winograd_lines(w, r->plane, r->y, t, lines);
  tw_winograd_strip strip = w->input;
  for (size_t done = 0; done < r->tiles; done += strip.tiles) {
    strip.tiles = TW_MIN(strip.tiles, r->tiles - done);
    int64_t x = (int64_t)(r->x + done * w->outputs) - width->padding;
    transform_down(w, lines, x, strip.tiles, scratch);
    w->input_transforms->across(&strip, scratch, points + done * strip.tile_stride);
    if (w->kind == TW_F32)
      w->input_transforms->screen(&strip, scratch, w->channel_weights, suspects + done);
  }
}

/* `strip` has the channels of the panel that starts at `column`. */
static void transform_output(const tw_winograd *w, const run *r, tw_winograd_strip strip,
                             size_t column, char *points) {
  const tw_layer *layer = &w->layer;
  size_t height = (size_t)layer->shape.axes[TW_HEIGHT].output,
         width = (size_t)layer->shape.axes[TW_WIDTH].output;
  size_t pixel = (r->plane * height + r->y) * width + r->x;
  size_t pixels = TW_MIN(r->tiles * w->outputs, width - r->x);
  char *image = (char *)layer->epilogue.output->data + pixel * strip.pixel_stride;
  tw_winograd_result result = {
      .lines = TW_MIN(w->outputs, height - r->y),
      .bias = (const int32_t *)w->columns.bias + column,
      .scales = w->columns.scales ? w->columns.scales + column : NULL,
      .multipliers = w->columns.multipliers,
      .first_multiplier = column,
      .low = layer->clamp.low,
      .high = layer->clamp.high,
      .range = layer->range,
  };
  for (size_t done = 0; done < r->tiles; done += strip.tiles) {
    size_t x = done * w->outputs;
    strip.tiles = TW_MIN(strip.tiles, r->tiles - done);
    result.pixels = TW_MIN(strip.tiles * w->outputs, pixels - x);
    w->transforms->output(&strip, points + done * strip.tile_stride, &result,
                          image + x * strip.pixel_stride + column * layer->epilogue.element_size);
  }
  for (size_t y = 0; layer->epilogue.length > 0 && y < result.lines; y++) {
    tw_epilogue_apply(&layer->epilogue, image + y * strip.line_stride, pixel + y * width, pixels,
                      column, strip.channels);
  }
}

static void scale_point(const tw_winograd *w, size_t tiles, char *point,
                        tw_row_quantization *scales) {
  size_t stride = w->input.tile_stride;
  w->kernels->scaling.rows(&(tw_scaled_rows){tiles, point, stride, NULL, 1, w->input.channels,
                                             w->gemm.tap_offsets, point, stride, scales});
}

tw_winograd_strip tw_winograd_multiply(const tw_winograd *w, size_t tiles, size_t column,
                                       char *inputs, bool is_fresh, char *outputs, bool prefetch) {
  tw_winograd_strip strip = w->output;
  tw_gemm gemm = w->gemm;
  strip.channels = TW_MIN(w->layer.shape.output_channels - column, w->kernels->panel_width);
  gemm.rows = tiles;
  gemm.columns = tw_round_up(strip.channels, w->kernels->lanes);
  gemm.output_stride = strip.tile_stride = 4 * gemm.columns;
  size_t units = gemm.taps * gemm.depth, point_bytes = gemm.output_stride * units;
  const char *weights = w->weights + 4 * column * w->points * units;
  gemm.upcoming_bytes = prefetch ? point_bytes : 0;
  for (size_t point = 0; point < w->points; point++) {
    gemm.input = inputs + point * w->input.point_stride;
    if (w->scales_rows) {
      tw_row_quantization *scales =
          (tw_row_quantization *)(inputs + w->row_scales_at) + point * tiles;
      if (is_fresh) scale_point(w, tiles, inputs + point * w->input.point_stride, scales);
      gemm.row_quantization = scales;
      gemm.scales = w->weight_scales + column * w->points + point * gemm.columns;
    }
    gemm.output = outputs + point * strip.point_stride;
    gemm.weights = weights;
    gemm.upcoming = weights += point_bytes;
    if (point + 1 == w->points && column + strip.channels == w->layer.shape.output_channels) {
      gemm.upcoming = w->gemm.upcoming;
      gemm.upcoming_bytes = TW_MIN(gemm.upcoming_bytes, w->gemm.upcoming_bytes);
    }
    w->kernel->run(&gemm);
  }
  return strip;
}

static void compute_panel(const tw_winograd *w, run r, size_t column, char *inputs, bool is_fresh,
                          char *outputs) {
  bool is_first = r.plane == 0 && r.y == 0 && r.x == 0;
  tw_winograd_strip strip = tw_winograd_multiply(w, r.left, column, inputs, is_fresh, outputs,
                                                 w->streams_weights || is_first);
  for (; r.left > 0; outputs += r.tiles * strip.tile_stride, next_run(w, &r)) {
    transform_output(w, &r, strip, column, outputs);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_winograd *w = job->state;
  size_t first = task % w->block_count * w->block, chunk = task / w->block_count;
  char *inputs = tw_thread_scratch(job->workspace, thread),
       *outputs = inputs + w->points * w->input.point_stride;
  const run start = first_run(w, first, TW_MIN(w->block, w->tile_count - first));
  bool suspects[TW_WINOGRAD_BLOCK_LIMIT] = {false};
  for (run r = start; r.left > 0; next_run(w, &r)) {
    char *points = inputs + (start.left - r.left) * w->input.tile_stride;
    for (size_t t = 0; t < w->gemm.taps; t++) {
      transform_input(w, &r, t, outputs, points + w->gemm.tap_offsets[t],
                      suspects + (start.left - r.left));
    }
  }
  size_t width = w->kernels->panel_width,
         panels = tw_divide_up(w->layer.shape.output_channels, width);
  size_t first_column = tw_share_start(panels, w->chunk_count, chunk) * width;
  size_t end = TW_MIN(tw_share_start(panels, w->chunk_count, chunk + 1) * width,
                      w->layer.shape.output_channels);
  for (size_t column = first_column; column < end; column += width) {
    compute_panel(w, start, column, inputs, column == first_column, outputs);
  }
  if (memchr(suspects, true, start.left))
    tw_winograd_repair(w, first, start.left, suspects, first_column, end, inputs);
}

bool tw_winograd_run(void *state, const tw_workspace *workspace) {
  const tw_winograd *w = state;
  return tw_run_tasks(w, workspace, w->parallel, w->block_count * w->chunk_count, run_task);
}
