/* Winograd's transforms mix all inputs of a tile, and only in exact arithmetic do those outside an
 * output's window cancel again. In floats, an outlier leaves its rounding errors in the other
 * outputs of its tile, and an infinity or a NaN leaves NaNs.
 *
 * An output does not depend on the pixels outside its window. So a spoilt one is computed again
 * from a copy of its tile in which they are zeros, with the same weights and kernels. Outputs whose
 * windows have similar energies share a copy, and the copies of a block share their GEMMs. */
#include <math.h>

#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/pack/weights.h"

#define MOST_OUTPUTS 16
#define WIDEST_PANEL 64
/* The direct sums convert this many weights at a time. */
#define DIRECT_LENGTH 256
#define PARTIAL_SUMS 8

/* A tile, and a set of its outputs. Bit y * n + x stands for output (y, x) of n by n. */
typedef struct tile {
  size_t plane, y, x;
  uint32_t outputs;
} tile;

typedef struct repairs {
  const tw_winograd *w;
  size_t first_column, end_column;
  char *inputs, *outputs; /* in scratch memory, laid out as for a block */
  size_t count;
  tile waiting[TW_WINOGRAD_BLOCK_LIMIT];
} repairs;

static bool has(uint64_t set, size_t member) { return set >> member & 1; }

/* Returns the pixels under some outputs' windows. Bit y * (n + 2) + x stands for pixel (y, x). */
static uint64_t windows_of(const tw_winograd *w, uint32_t outputs) {
  size_t n = w->outputs, side = n + 2;
  uint64_t first_window = 7 | 7 << side | 7 << 2 * side, pixels = 0;
  for (size_t y = 0; y < n; y++) {
    for (size_t x = 0; x < n; x++) {
      if (has(outputs, y * n + x)) pixels |= first_window << (y * side + x);
    }
  }
  return pixels;
}

/* Returns the pixel in column `x` of a tile, or NULL for padding. */
static const float *input_pixel(const tw_winograd *w, const tile *t, const char *line, size_t x) {
  const tw_axis *width = &w->layer.shape.axes[TW_WIDTH];
  int64_t at = (int64_t)(t->x + x) - width->padding;
  if (!line || at < 0 || at >= width->input) return NULL;
  return (const float *)(const void *)(line + (size_t)at * w->input.pixel_stride);
}

static size_t pixel_number(const tw_winograd *w, const tile *t, size_t output) {
  const tw_axis *axes = w->layer.shape.axes;
  size_t line = t->plane * (size_t)axes[TW_HEIGHT].output + t->y + output / w->outputs;
  return line * (size_t)axes[TW_WIDTH].output + t->x + output % w->outputs;
}

/* Overwrites some channels of an output, and applies the epilogue to them. */
static void store(const tw_winograd *w, const tile *t, size_t output, size_t column, size_t count,
                  const float *values) {
  size_t pixel = pixel_number(w, t, output);
  char *to = (char *)w->layer.epilogue.output->data + pixel * w->output.pixel_stride;
  memcpy(to + 4 * column, values, 4 * count);
  tw_epilogue_apply(&w->layer.epilogue, to, pixel, 1, column, count);
}

/* ---- Windows that hold an infinity ---- */

static float dot(const float *a, const float *b, size_t count) {
  float sums[PARTIAL_SUMS] = {0}, total = 0;
  size_t at = 0;
  for (; at + PARTIAL_SUMS <= count; at += PARTIAL_SUMS) {
    for (size_t i = 0; i < PARTIAL_SUMS; i++) sums[i] += a[at + i] * b[at + i];
  }
  for (; at < count; at++) total += a[at] * b[at];
  for (size_t i = 0; i < PARTIAL_SUMS; i++) total += sums[i];
  return total;
}

/* Adds one tap of one output channel to the sums of the tile's outputs. */
static void add_tap(const tw_winograd *w, const tile *t, const char *const lines[], size_t column,
                    size_t tap, float sums[MOST_OUTPUTS]) {
  const tw_convolution *shape = &w->layer.shape;
  for (size_t first = 0; first < shape->input_channels; first += DIRECT_LENGTH) {
    float weights[DIRECT_LENGTH];
    size_t count = TW_MIN(shape->input_channels - first, DIRECT_LENGTH), n = w->outputs;
    size_t origin =
        column * shape->output_stride + tap * shape->tap_stride + first * shape->input_stride;
    tw_weights_real(shape->filter, column, (ptrdiff_t)origin, (ptrdiff_t)shape->input_stride, count,
                    weights);
    for (size_t o = 0; o < n * n; o++) {
      if (!has(t->outputs, o)) continue;
      const float *pixel = input_pixel(w, t, lines[o / n + tap % 9 / 3], o % n + tap % 3);
      if (pixel) sums[o] += dot(pixel + first, weights, count);
    }
  }
}

/* The transforms would turn an infinity into NaNs, so these outputs take the model's own filter. */
static void compute_directly(const repairs *r, const tile *t) {
  const tw_winograd *w = r->w;
  tw_float_range clamp = w->layer.clamp;
  for (size_t column = r->first_column; column < r->end_column; column++) {
    float sums[MOST_OUTPUTS] = {0};
    for (size_t z = 0; z < w->gemm.taps; z++) {
      const char *lines[TW_WINOGRAD_LONGEST_SIDE];
      tw_winograd_lines(w, t->plane, t->y, z, lines);
      for (size_t tap = 9 * z; tap < 9 * z + 9; tap++) add_tap(w, t, lines, column, tap, sums);
    }
    for (size_t o = 0; o < MOST_OUTPUTS; o++) {
      float sum = sums[o] + ((const float *)w->columns.bias)[column];
      sum = sum < clamp.low ? clamp.low : sum > clamp.high ? clamp.high : sum;
      if (has(t->outputs, o)) store(w, t, o, column, 1, &sum);
    }
  }
}

/* ---- Finite windows ---- */

/* Transforms the pixels under a tile's chosen outputs, and zeros for the rest, to row `row`. */
static void transform_masked(const repairs *r, const tile *t, size_t row) {
  const tw_winograd *w = r->w;
  size_t side = w->outputs + 2;
  uint64_t kept = windows_of(w, t->outputs);
  tw_winograd_strip strip = w->input;
  strip.tiles = 1;
  for (size_t z = 0; z < w->gemm.taps; z++) {
    const char *lines[TW_WINOGRAD_LONGEST_SIDE];
    tw_winograd_lines(w, t->plane, t->y, z, lines);
    for (size_t x = 0; x < side; x++) {
      const void *from[TW_WINOGRAD_LONGEST_SIDE];
      for (size_t y = 0; y < side; y++) {
        const float *pixel = has(kept, y * side + x) ? input_pixel(w, t, lines[y], x) : NULL;
        from[y] = pixel ? pixel : w->padding;
      }
      w->input_transforms->down(from, strip.channels, w->bytes, r->outputs + x * strip.pixel_stride,
                                strip.line_stride);
    }
    w->input_transforms->across(&strip, r->outputs,
                                r->inputs + row * strip.tile_stride + w->gemm.tap_offsets[z]);
  }
}

static void compute_waiting(repairs *r) {
  const tw_winograd *w = r->w;
  size_t n = w->outputs;
  for (size_t i = 0; i < r->count; i++) transform_masked(r, &r->waiting[i], i);
  for (size_t column = r->first_column; column < r->end_column; column += w->kernel->panel_width) {
    float pixels[MOST_OUTPUTS][WIDEST_PANEL];
    tw_winograd_strip strip = tw_winograd_multiply(
        w, r->count, column, r->inputs, column == r->first_column, r->outputs, w->streams_weights);
    strip.tiles = 1, strip.pixel_stride = sizeof *pixels, strip.line_stride = n * sizeof *pixels;
    tw_winograd_result result = {n, n, (const float *)w->columns.bias + column,
                                 .low = w->layer.clamp.low, .high = w->layer.clamp.high};
    for (size_t i = 0; i < r->count; i++) {
      const tile *t = &r->waiting[i];
      w->transforms->output(&strip, r->outputs + i * strip.tile_stride, &result, pixels);
      for (size_t o = 0; o < n * n; o++) {
        if (has(t->outputs, o)) store(w, t, o, column, strip.channels, pixels[o]);
      }
    }
  }
  r->count = 0;
}

/* Queues copies of a tile until each of its chosen outputs is in one. A copy has at most 16
 * windows, and their energies are close enough that together they stay within the ratio of each. */
static void queue_copies(repairs *r, tile t, const float energies[MOST_OUTPUTS]) {
  for (uint32_t left = t.outputs; left; left &= ~t.outputs) {
    float most = 0;
    for (size_t o = 0; o < MOST_OUTPUTS; o++) {
      if (has(left, o)) most = TW_MAX(most, energies[o]);
    }
    t.outputs = 0;
    for (size_t o = 0; o < MOST_OUTPUTS; o++) {
      if (has(left, o) && energies[o] >= most * (MOST_OUTPUTS / TW_WINOGRAD_ENERGY_RATIO))
        t.outputs |= 1u << o;
    }
    r->waiting[r->count++] = t;
    if (r->count == r->w->block) compute_waiting(r);
  }
}

/* ---- Finding the spoilt outputs ---- */

/* Gives the energy of each pixel of a tile, over all taps along the depth, and returns the total.
 */
static float measure(const tw_winograd *w, const tile *t,
                     float pixels[][TW_WINOGRAD_LONGEST_SIDE]) {
  size_t side = w->outputs + 2;
  float total = 0;
  for (size_t z = 0; z < w->gemm.taps; z++) {
    const char *lines[TW_WINOGRAD_LONGEST_SIDE];
    tw_winograd_lines(w, t->plane, t->y, z, lines);
    for (size_t y = 0; y < side; y++) {
      for (size_t x = 0; x < side; x++) {
        const float *pixel = input_pixel(w, t, lines[y], x);
        float energy = pixel ? w->kernels->energy(pixel, w->channel_weights, w->input.channels) : 0;
        pixels[y][x] += energy, total += energy;
      }
    }
  }
  return total;
}

static void check_tile(repairs *r, tile t) {
  const tw_winograd *w = r->w;
  const tw_axis *axes = w->layer.shape.axes;
  float pixels[TW_WINOGRAD_LONGEST_SIDE][TW_WINOGRAD_LONGEST_SIDE] = {{0}},
        energies[MOST_OUTPUTS] = {0};
  float least_allowed = measure(w, &t, pixels) / TW_WINOGRAD_ENERGY_RATIO;
  size_t n = w->outputs;
  tile infinite = t;
  for (size_t y = 0; y < TW_MIN(n, (size_t)axes[TW_HEIGHT].output - t.y); y++) {
    for (size_t x = 0; x < TW_MIN(n, (size_t)axes[TW_WIDTH].output - t.x); x++) {
      float energy = 0;
      for (size_t i = y; i < y + 3; i++)
        energy += pixels[i][x] + pixels[i][x + 1] + pixels[i][x + 2];
      energies[y * n + x] = energy;
      /* A window that holds a NaN already has the NaNs that it should. */
      if (isinf(energy)) {
        infinite.outputs |= 1u << (y * n + x);
      } else if (!isnan(energy) && !(energy >= least_allowed)) {
        t.outputs |= 1u << (y * n + x);
      }
    }
  }
  if (infinite.outputs) compute_directly(r, &infinite);
  queue_copies(r, t, energies);
}

void tw_winograd_repair(const tw_winograd *w, size_t first_tile, size_t count, const bool *suspects,
                        size_t first_column, size_t end_column, char *scratch) {
  repairs r;
  r.w = w, r.first_column = first_column, r.end_column = end_column, r.count = 0;
  r.inputs = scratch, r.outputs = scratch + w->points * w->input.point_stride;
  for (size_t i = 0; i < count; i++) {
    if (!suspects[i]) continue;
    size_t line = (first_tile + i) / w->tiles[1], place = (first_tile + i) % w->tiles[1];
    check_tile(&r,
               (tile){line / w->tiles[0], line % w->tiles[0] * w->outputs, place * w->outputs, 0});
  }
  if (r.count) compute_waiting(&r);
}
