/* The wide depthwise kernel for bytes. kernels/depthwise.h has its contract.
 *
 *   for each four vectors of channels
 *     for each output of the line
 *       for each of its pixels that no earlier output has seen
 *         interleave the pixel's filter rows into units
 *         add their products to the accumulators of this output and the next few
 *       epilogue, and move the accumulators up by one output */
#include "kernels/requantize.h"

/* It needs dot products of bytes that take their weights from memory, and 32 registers. */
#if HAS_I8X4 && TILE_VECTORS == 4 && LANES > 4

#define WIDEST 5
#define FOR_FOUR UNROLLED for (size_t v = 0; v < 4; v++)

/* The fourth byte of each unit meets a zero weight, and so does the third if there are two rows. */
INLINE void interleave(const vb *rows, int count, vi units[4]) {
  UNROLLED for (int half = 0; half < 2; half++) {
    vb pairs = vb_zip_groups(1, rows[0], rows[1], half);
    vb third = count > 2 ? vb_zip_groups(1, rows[2], rows[2], half) : pairs;
    UNROLLED for (int i = 0; i < 2; i++) units[2 * half + i] =
        (vi)vb_zip_groups(2, pairs, third, i);
  }
}

/* The pixel is tap `tap` of the current output, and so an earlier tap of the outputs after it. */
INLINE void add_pixel(const vb *rows, const char *weights, int size, int stride, int tap,
                      vi acc[WIDEST][4]) {
  const int unit_count = (size + 2) / 3;
  UNROLLED for (int unit = 0; unit < unit_count; unit++) {
    vi units[4];
    interleave(&rows[(size_t)3 * unit], size - 3 * unit, units);
    UNROLLED for (int i = 0; i <= tap / stride; i++) {
      FOR_FOUR {
        size_t at =
            (v * (size_t)unit_count + (size_t)unit) * (size_t)size + (size_t)(tap - i * stride);
        acc[i][v] = vi_dot_i8x4_at(acc[i][v], units[v], weights + at * VECTOR_BYTES);
      }
    }
  }
}

INLINE vb finish(const tw_depthwise *d, size_t position, const vector_range *range, vi sums[4]) {
  if (__builtin_expect(d->scales != NULL, 1)) {
    FOR_FOUR sums[v] = vi_round(vf_from_int(sums[v]) * vf_load(d->scales + position + v * LANES));
  } else {
    requantize_vectors(d->multipliers, position, LANES, 4, sums);
  }
  return vb_narrow_groups(sums, range);
}

/* Where a line of four vectors of channels has got to. */
typedef struct cursor {
  vb flip;
  const char *lines[WIDEST], *weights;
  const int32_t *bias;
  size_t at, end; /* These are offsets along the lines, which wrap around before the first pixel. */
} cursor;

/* Adds the pixels that the current output is the first to see, and starts the last output that they
 * reach. */
INLINE void add_pixels(const tw_depthwise *d, cursor *c, int size, int stride, vi acc[WIDEST][4]) {
  FOR_FOUR acc[(size - 1) / stride][v] = vi_load(c->bias + v * LANES);
  UNROLLED for (int tap = size - stride; tap < size; tap++, c->at += d->input_pixel_stride) {
    vb rows[WIDEST];
    OPAQUE(c->at);
    if (__builtin_expect(c->at < c->end, 1)) {
      UNROLLED for (int y = 0; y < size; y++) rows[y] = (vb)vi_load(c->lines[y] + c->at) ^ c->flip;
    } else if (d->padding) {
      UNROLLED for (int y = 0; y < size; y++) rows[y] = (vb){0} + d->padding;
    } else {
      continue;
    }
    OPAQUE(c->weights); /* No register is free to keep them in. */
    add_pixel(rows, c->weights, size, stride, tap, acc);
  }
}

/* The outputs before the line only start the accumulators of those after them. */
INLINE void slide(const tw_depthwise *d, size_t position, size_t channel, int size, int stride,
                  const vector_range *range) {
  const int later = (size - 1) / stride;
  cursor c = {.flip = (vb){0} + d->flip,
              .weights = (const char *)d->weights + position * 4 * (size_t)((size + 2) / 3 * size),
              .bias = (const int32_t *)d->bias + position,
              .at = (size_t)(d->first_pixel + size - (ptrdiff_t)(later + 1) * stride) *
                    d->input_pixel_stride,
              .end = d->input_width * d->input_pixel_stride};
  UNROLLED for (int y = 0; y < size; y++) c.lines[y] = (const char *)d->lines[y] + channel;
  char *to = (char *)d->output + channel;
  vi acc[WIDEST][4];
  UNROLLED for (int i = 0; i < later; i++) FOR_FOUR acc[i][v] = vi_splat(0);
  ROLLED for (ptrdiff_t x = -later; x != (ptrdiff_t)d->output_width; x++) {
    add_pixels(d, &c, size, stride, acc);
    OPAQUE(x);
    if (__builtin_expect(x >= 0, 1)) {
      vi_store(to, (vi)finish(d, position, range, acc[0]));
      to += d->output_pixel_stride;
    }
    UNROLLED for (int i = 0; i < later; i++) FOR_FOUR acc[i][v] = acc[i + 1][v];
  }
}

INLINE void line(const tw_depthwise *given, size_t first_channel, int size, int stride) {
  const tw_depthwise d = *given; /* No store can alias the copy. */
  vector_range range = vector_range_of(d.range);
  ROLLED for (size_t at = 0; first_channel + at < d.channels; at += VECTOR_BYTES) {
    slide(&d, at, TW_MIN(first_channel + at, d.channels - VECTOR_BYTES), size, stride, &range);
  }
}

#define DEFINE(size, stride) \
  __attribute__((noinline)) static void line_##size##_##stride(const tw_depthwise *d, \
                                                               size_t first_channel) { \
    line(d, first_channel, size, stride); \
  }
DEFINE(3, 1)
DEFINE(3, 2)
DEFINE(5, 1)
DEFINE(5, 2)

static void depthwise_wide(const tw_depthwise *d, size_t first_channel) {
  if (d->filter_width == 3) {
    (d->stride == 1 ? line_3_1 : line_3_2)(d, first_channel);
  } else {
    (d->stride == 1 ? line_5_1 : line_5_2)(d, first_channel);
  }
}

INSTALL(depthwise_wide) {
  if (TW_KEEPS(SPECIAL_KERNELS)) table->depthwise_wide = depthwise_wide;
}
#else
INSTALL(depthwise_wide) { table->depthwise_wide = NULL; }
#endif
