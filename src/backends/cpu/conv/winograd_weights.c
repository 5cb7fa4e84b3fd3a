/* Transforms the weights for Winograd's algorithm, and finds where integers stay exact in it. */
#include <math.h>

#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/pack/weights.h"

/* This many bytes of each of the nine taps are transformed at a time. */
#define CHUNK_BYTES 4096
#define SCAN_LENGTH 64

/* This keeps every channel's infinities and NaNs in sight, even if all its weights are zeros. */
#define LEAST_CHANNEL_WEIGHT 1e-30f

/* These describe the weights of one output channel, less their zero point. */
typedef struct extremes {
  int64_t positive, negative; /* the sums of the magnitudes of each sign */
  int32_t largest;            /* magnitude */
} extremes;

static void scan(const tw_convolution *shape, size_t channel, size_t tap, extremes *e) {
  size_t origin = channel * shape->output_stride + tap * shape->tap_stride;
  for (size_t i = 0; i < shape->input_channels; i += SCAN_LENGTH) {
    int16_t weights[SCAN_LENGTH] = {0}, lowest = 0, highest = 0;
    tw_weights_centred(shape->filter, channel, (ptrdiff_t)(origin + i * shape->input_stride),
                       (ptrdiff_t)shape->input_stride,
                       TW_MIN(shape->input_channels - i, SCAN_LENGTH), weights);
    int32_t sum = 0, positive = 0;
    for (size_t j = 0; j < SCAN_LENGTH; j++) { /* a fixed length, which compilers vectorise */
      int16_t weight = weights[j];
      sum += weight, positive += (int16_t)TW_MAX(weight, 0);
      lowest = (int16_t)TW_MIN(lowest, weight), highest = (int16_t)TW_MAX(highest, weight);
    }
    e->positive += positive, e->negative += positive - sum;
    e->largest = TW_MAX(e->largest, TW_MAX(highest, -lowest));
  }
}

bool tw_winograd_is_exact(const tw_convolution *shape, int size) {
  /* How far an input can lie on either side of its zero point. */
  int64_t below = (int64_t)shape->input->zero_point + (shape->input->type == TWITE_INT8 ? 128 : 0);
  int64_t above = 255 - below, limit = tw_winograd_sum_limit(size);
  if (below < 0 || above < 0) return false;
  size_t taps = 9 * (size_t)shape->axes[TW_DEPTH].filter;
  if (tw_weights_are_symmetric(shape->filter) &&
      (int64_t)(taps * shape->input_channels) * 128 * TW_MAX(below, above) < limit) {
    return true;
  }
  for (size_t channel = 0; channel < shape->output_channels; channel++) {
    extremes e = {0};
    for (size_t tap = 0; tap < taps; tap++) scan(shape, channel, tap, &e);
    if (e.largest > tw_winograd_largest_weight(size) ||
        e.positive * above + e.negative * below >= limit ||
        e.positive * below + e.negative * above > limit) {
      return false;
    }
  }
  return true;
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

static void transform_chunk(const tw_winograd *w, const char *taps, size_t bytes, char *points,
                            size_t point_stride) {
  size_t side = w->outputs + 2, row_stride = side * point_stride;
  for (size_t x = 0; x < 3; x++) {
    w->transforms->filter(bytes, taps + x * bytes, 3 * bytes, points + x * point_stride,
                          row_stride);
  }
  for (size_t y = 0; y < side; y++, points += row_stride) {
    w->transforms->filter(bytes, points, point_stride, points, point_stride);
  }
}

/* Adds the squares of a chunk's weights, which are [tap][input channel][column], to their channels.
 */
static void weigh_channels(const tw_winograd *w, const float *taps, size_t channels, size_t columns,
                           float *channel_weights) {
  for (size_t tap = 0; tap < 9; tap++) {
    for (size_t c = 0; c < channels; c++, taps += columns)
      channel_weights[c] += w->kernels->energy(taps, NULL, columns);
  }
}

/* Only the ratios matter, so the largest becomes 1. */
static void normalize(float *channel_weights, size_t count) {
  float most = 0;
  for (size_t c = 0; c < count; c++) most = TW_MAX(most, channel_weights[c]);
  for (size_t c = 0; c < count; c++) {
    float ratio = channel_weights[c] / most;
    channel_weights[c] = isfinite(ratio) ? TW_MAX(ratio, LEAST_CHANNEL_WEIGHT) : 1;
  }
}

/* Packs and transforms the panel that starts at `column`, in the operands of the transforms. */
static void pack_panel(const tw_winograd *w, size_t column, char *to, float *channel_weights) {
  const tw_convolution *shape = &w->layer.shape;
  _Alignas(TW_ALIGNMENT) char taps[9 * CHUNK_BYTES];
  tw_weight_matrix chunk = plane_of_filter(shape);
  size_t units = w->gemm.taps * tw_matrix_depth(&chunk, w->kind);
  chunk.first_column = column;
  chunk.columns = TW_MIN(shape->output_channels - column, w->kernels->panel_width);
  size_t unit_stride = 4 * tw_round_up(chunk.columns, w->kernels->lanes);
  size_t most_channels = CHUNK_BYTES / unit_stride * 4 / tw_activation_size(w->kind);
  if (unit_stride > 4 * chunk.columns) memset(taps, 0, sizeof taps);
  for (size_t row = 0; row < w->gemm.taps * shape->input_channels; row += chunk.channels) {
    size_t plane = row / shape->input_channels, channel = row % shape->input_channels;
    chunk.channels = TW_MIN(shape->input_channels - channel, most_channels);
    chunk.origin = (ptrdiff_t)(column * shape->output_stride + plane * 9 * shape->tap_stride +
                               channel * shape->input_stride);
    tw_pack(w->kernels, tw_tiled_kernel(w->kernels, w->kind), shape->filter, &chunk, taps);
    if (w->kind == TW_F32)
      weigh_channels(w, (const float *)(void *)taps, chunk.channels, unit_stride / 4,
                     channel_weights + channel);
    size_t bytes = tw_matrix_depth(&chunk, w->kind) * unit_stride;
    transform_chunk(w, taps, bytes, to, units * unit_stride);
    to += bytes;
  }
}

typedef struct packer {
  const tw_winograd *w;
  void *floats; /* A panel that is to be scaled passes through this memory. */
} packer;

static void pack(const void *context, void *packed) {
  const packer *p = context;
  const tw_winograd *w = p->w;
  size_t channels = w->layer.shape.input_channels, columns = w->layer.shape.output_channels;
  size_t units = w->gemm.taps * w->gemm.depth, width = w->kernels->panel_width;
  float *channel_weights = (float *)(void *)((char *)packed + tw_winograd_weight_bytes(w));
  float *scales = channel_weights + tw_winograd_channel_bytes(w) / 4;
  for (size_t column = 0; column < columns; column += width) {
    char *to = (char *)packed + 4 * column * w->points * units;
    pack_panel(w, column, w->scales_rows ? p->floats : to, channel_weights);
    size_t padded = tw_round_up(TW_MIN(columns - column, width), w->kernels->lanes);
    for (size_t point = 0; w->scales_rows && point < w->points; point++, scales += padded) {
      w->kernels->scaling.panel((const float *)p->floats + point * channels * padded, 1, channels,
                                padded, to + 4 * point * units * padded, scales);
    }
  }
  if (w->kind == TW_F32) normalize(channel_weights, channels);
}

size_t tw_winograd_channel_bytes(const tw_winograd *w) {
  return 4 * tw_round_up(w->layer.shape.input_channels, w->kernels->lanes);
}

size_t tw_winograd_weight_bytes(const tw_winograd *w) {
  size_t columns = tw_round_up(w->layer.shape.output_channels, w->kernels->lanes);
  return tw_size_multiply(tw_size_multiply(4 * w->points, columns), w->gemm.taps * w->gemm.depth);
}

const void *tw_winograd_weights(tw_partition *partition, const tw_winograd *w, int size) {
  tw_weight_matrix key = plane_of_filter(&w->layer.shape);
  key.taps[TW_DEPTH] = w->gemm.taps;
  packer p = {w, NULL};
  tw_layout layout = {TW_LAYOUT_WINOGRAD, w->kind, w->kernel->panel_width, (size_t)size,
                      .is_transient = true};
  size_t extra = tw_winograd_channel_bytes(w);
  if (w->scales_rows) {
    layout.family = TW_LAYOUT_SCALED_WINOGRAD;
    layout.scratch = (tw_packing_scratch){&p.floats, 4 * w->points * key.channels * layout.width};
    extra += 4 * w->points * tw_round_up(key.columns, w->kernels->lanes);
  }
  return tw_cached(partition, w->layer.shape.filter, &key, layout,
                   tw_size_add(tw_winograd_weight_bytes(w), extra), pack, &p);
}
