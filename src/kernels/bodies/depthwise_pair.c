/* The kernel for two lines of a 3x3 float layer. kernels/depthwise.h has its contract.
 *
 *   for each vector of channels                  whose nine weights stay in registers
 *     for each column of four input pixels
 *       add their products to the accumulators of three outputs in each line
 *       clamp and store the first of those, and move the others up */
#include "kernels/vector.h"

/* Loads hold back only wide vectors. Arm's cores that run in order need their own schedule. */
#if LANES > 4

#define SIZE 3
#define FOR_LINES UNROLLED for (int line = 0; line < 2; line++)

typedef struct cursor {
  const char *lines[SIZE + 1];
  size_t at, end; /* These are offsets along the lines, which wrap around before the first pixel. */
  vi filter[SIZE][SIZE], acc[2][SIZE];
} cursor;

/* The column is tap `tap` of the current output, and so an earlier tap of the outputs after it. */
INLINE void add_column(const tw_depthwise *d, cursor *c, int tap) {
  size_t at = c->at;
  c->at += d->input_pixel_stride;
  if (__builtin_expect(at >= c->end, 0)) return;
  UNROLLED for (int y = 0; y <= SIZE; y++) {
    vi pixel = vi_load(c->lines[y] + at);
    FOR_LINES {
      if (y < line || y - line == SIZE) continue;
      UNROLLED for (int i = 0; i <= tap; i++) c->acc[line][i] =
          vi_dot_floats(c->acc[line][i], pixel, c->filter[y - line][tap - i]);
    }
  }
}

INLINE void slide(const tw_depthwise *d, const char *weights, size_t channel) {
  cursor c = {.at = (size_t)d->first_pixel * d->input_pixel_stride,
              .end = d->input_width * d->input_pixel_stride};
  UNROLLED for (int y = 0; y <= SIZE; y++) c.lines[y] = (const char *)d->lines[y] + 4 * channel;
  UNROLLED for (int i = 0; i < SIZE * SIZE; i++) c.filter[i / SIZE][i % SIZE] =
      vi_load(weights + i * VECTOR_BYTES);
  vi bias = vi_load((const float *)d->bias + channel);
  FOR_LINES c.acc[line][0] = c.acc[line][1] = bias;
  add_column(d, &c, 0);
  add_column(d, &c, 1);
  size_t line_bytes = d->output_width * d->output_pixel_stride;
  char *to = (char *)d->output + 4 * channel;
  ROLLED for (size_t at = 0; at != line_bytes; at += d->output_pixel_stride) {
    FOR_LINES c.acc[line][2] = bias;
    add_column(d, &c, 2);
    FOR_LINES {
      vf_store(to + line * line_bytes + at,
               vf_clamp((vf)c.acc[line][0], vf_splat(d->low), vf_splat(d->high)));
      c.acc[line][0] = c.acc[line][1], c.acc[line][1] = c.acc[line][2];
    }
  }
}

static void depthwise_pair(const tw_depthwise *given) {
  const tw_depthwise d = *given; /* No store can alias the copy. */
  ROLLED for (size_t at = 0; at < d.channels; at += LANES) {
    slide(&d, (const char *)d.weights + at * 4 * SIZE * SIZE, TW_MIN(at, d.channels - LANES));
  }
}

INSTALL(depthwise_pair) {
  if (TW_KEEPS(SPECIAL_KERNELS)) table->depthwise_pair = depthwise_pair;
}
#else
INSTALL(depthwise_pair) { table->depthwise_pair = NULL; }
#endif
