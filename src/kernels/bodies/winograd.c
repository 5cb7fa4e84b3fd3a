/* The points are 0, 1, -1 and infinity, and for the larger tile also 2 and -2. Each transform is a
 * one-dimensional rule, applied down the columns and then along the rows. */
#include "kernels/vector.h"

#define MOST 6

INLINE vf plus_times(vf sum, float factor, vf x) { return vf_fma(vf_splat(factor), x, sum); }

INLINE void input_rule(int side, vf d[MOST]) {
  if (side == 4) {
    vf d1 = d[1], d2 = d[2];
    d[0] -= d2, d[1] = d1 + d2, d[2] = d2 - d1, d[3] -= d1;
    return;
  }
  vf even4 = plus_times(d[4], -4, d[2]), odd4 = plus_times(d[3], -4, d[1]);
  vf even = d[4] - d[2], odd = d[3] - d[1];
  d[0] = plus_times(even, 4, d[0] - d[2]);
  d[5] = plus_times(d[5] - d[3], -4, odd);
  d[1] = even4 + odd4, d[2] = even4 - odd4;
  d[3] = plus_times(even, 2, odd), d[4] = plus_times(even, -2, odd);
}

INLINE void output_rule(int side, vf m[MOST]) {
  vf sum = m[1] + m[2], difference = m[1] - m[2];
  if (side == 4) {
    m[0] += sum, m[1] = difference + m[3];
    return;
  }
  vf outer_sum = m[3] + m[4], outer_difference = m[3] - m[4];
  m[0] += sum + outer_sum;
  m[1] = plus_times(difference, 2, outer_difference);
  m[2] = plus_times(sum, 4, outer_sum);
  m[3] = plus_times(difference + m[5], 8, outer_difference);
}

INLINE void filter_rule(int side, vf g[MOST]) {
  vf g0 = g[0], g1 = g[1], g2 = g[2];
  float near = side == 4 ? 0.5f : -1.0f / 6;
  g[side - 1] = g2;
  g[1] = (g0 + g2 + g1) * near, g[2] = (g0 + g2 - g1) * near;
  if (side == 4) return;
  vf ends = plus_times(g0, 4, g2);
  g[0] = g0 * 0.25f;
  g[3] = plus_times(ends, 2, g1) * (1.0f / 24), g[4] = plus_times(ends, -2, g1) * (1.0f / 24);
}

INLINE void input_vector(const tw_winograd_tile *tile, const char *image, char *points,
                         size_t count, int side, bool at_edge) {
  vf columns[MOST][MOST];
  UNROLLED for (int x = 0; x < side; x++) {
    ptrdiff_t at = tile->origin + x * (ptrdiff_t)tile->pixel_stride;
    __asm__("" : "+r"(at)); /* or the compiler keeps a table of offsets on the stack */
    UNROLLED for (int y = 0; y < side; y++, at += (ptrdiff_t)tile->line_stride) {
      bool exists = !at_edge || tile->lines >> y & tile->pixels >> x & 1;
      columns[x][y] = exists ? vf_load_part(image + at, count) : vf_splat(0);
    }
    input_rule(side, columns[x]);
  }
  size_t at = 0;
  UNROLLED for (int y = 0; y < side; y++) {
    vf row[MOST];
    UNROLLED for (int x = 0; x < side; x++) row[x] = columns[x][y];
    input_rule(side, row);
    UNROLLED for (int x = 0; x < side; x++, at += tile->point_stride) {
      __asm__("" : "+r"(at));
      vf_store(points + at, row[x]);
    }
  }
}

INLINE void transform_input(const tw_winograd_tile *given, const char *image, char *points,
                            int side) {
  const tw_winograd_tile tile = *given;
  bool inside = (tile.lines & tile.pixels) == (1u << side) - 1;
  for (size_t c = 0; c < tile.channels; c += LANES) {
    if (inside && tile.channels - c >= LANES) {
      input_vector(&tile, image + 4 * c, points + 4 * c, LANES, side, false);
    } else {
      input_vector(&tile, image + 4 * c, points + 4 * c, TW_MIN(tile.channels - c, LANES), side,
                   true);
    }
  }
}

INLINE void transform_output(const tw_winograd_tile *given, const char *points, const float *bias,
                             vf low, vf high, char *image, int side) {
  const tw_winograd_tile tile = *given;
  for (size_t c = 0; c < tile.channels; c += LANES) {
    vf rows[MOST][MOST];
    size_t at = 4 * c, count = TW_MIN(tile.channels - c, LANES);
    UNROLLED for (int y = 0; y < side; y++) {
      UNROLLED for (int x = 0; x < side; x++, at += tile.point_stride) {
        __asm__("" : "+r"(at));
        rows[y][x] = vf_load(points + at);
      }
      if (y == 1) rows[1][1] += vf_load(bias + c); /* this point reaches every output once */
      output_rule(side, rows[y]);
    }
    UNROLLED for (int x = 0; x < side - 2; x++) {
      vf column[MOST];
      UNROLLED for (int y = 0; y < side; y++) column[y] = rows[y][x];
      output_rule(side, column);
      at = (size_t)tile.origin + (size_t)x * tile.pixel_stride + 4 * c;
      UNROLLED for (int y = 0; y < side - 2; y++, at += tile.line_stride) {
        if (tile.lines >> y & tile.pixels >> x & 1) {
          vf_store_part(image + at, vf_clamp(column[y], low, high), count);
        }
      }
    }
  }
}

INLINE void transform_filter(size_t count, const char *taps, size_t tap_stride, char *points,
                             size_t point_stride, int side) {
  for (size_t at = 0; at < 4 * count; at += VECTOR_BYTES) {
    vf columns[3][MOST];
    UNROLLED for (size_t x = 0; x < 3; x++) {
      UNROLLED for (size_t y = 0; y < 3; y++) columns[x][y] =
          vf_load(taps + (3 * y + x) * tap_stride + at);
      filter_rule(side, columns[x]);
    }
    UNROLLED for (int y = 0; y < side; y++) {
      vf row[MOST] = {columns[0][y], columns[1][y], columns[2][y]};
      filter_rule(side, row);
      UNROLLED for (int x = 0; x < side; x++)
          vf_store(points + (size_t)(y * side + x) * point_stride + at, row[x]);
    }
  }
}

#define DEFINE_TRANSFORMS(side) \
  static void input_##side(const tw_winograd_tile *tile, const void *image, void *points) { \
    transform_input(tile, image, points, side); \
  } \
  static void output_##side(const tw_winograd_tile *tile, const void *points, const float *bias, \
                            float low, float high, void *image) { \
    transform_output(tile, points, bias, vf_splat(low), vf_splat(high), image, side); \
  } \
  static void filter_##side(size_t count, const void *taps, size_t tap_stride, void *points, \
                            size_t point_stride) { \
    transform_filter(count, taps, tap_stride, points, point_stride, side); \
  }
DEFINE_TRANSFORMS(4)
DEFINE_TRANSFORMS(6)

INSTALL(winograd) {
  table->winograd[TW_WINOGRAD_2X2] = (tw_winograd_kernels){input_4, output_4, filter_4};
  table->winograd[TW_WINOGRAD_4X4] = (tw_winograd_kernels){input_6, output_6, filter_6};
}
