/* The points are 0, 1, -1 and infinity, and for the larger tile also 2 and -2. The rules are scaled
 * to whole factors, so floats and integers share them. */
#include "kernels/requantize.h"

#define MOST TW_WINOGRAD_LONGEST_SIDE
#define INVERSE_OF_9 0x38e38e39u /* modulo 2^32 */

/* What the lanes of a `vi` hold. Integers wrap. */
typedef enum format { FLOATS, I16, WORDS } format;
typedef uint16_t u16s __attribute__((vector_size(4 * LANES)));

INLINE vi plus(format f, vi a, vi b) {
  return f == FLOATS ? (vi)((vf)a + (vf)b) : f == WORDS ? vi_add(a, b) : (vi)((u16s)a + (u16s)b);
}

INLINE vi minus(format f, vi a, vi b) {
  if (f == FLOATS) return (vi)((vf)a - (vf)b);
  return f == WORDS ? (vi)((vu)a - (vu)b) : (vi)((u16s)a - (u16s)b);
}

INLINE vi times(format f, int factor, vi x) {
  if (f == FLOATS) return (vi)((vf)x * (float)factor);
  return f == WORDS ? (vi)((vu)x * (uint32_t)factor) : (vi)((u16s)x * (uint16_t)factor);
}

INLINE vi plus_times(format f, vi sum, int factor, vi x) {
  if (f == FLOATS) return (vi)vf_fma(vf_splat((float)factor), (vf)x, (vf)sum);
  return factor < 0 ? minus(f, sum, times(f, -factor, x)) : plus(f, sum, times(f, factor, x));
}

INLINE void input_rule(format f, int side, vi d[MOST]) {
  if (side == 4) {
    vi d1 = d[1], d2 = d[2];
    d[0] = minus(f, d[0], d2), d[3] = minus(f, d[3], d1);
    d[1] = plus(f, d1, d2), d[2] = minus(f, d2, d1);
    return;
  }
  vi even4 = plus_times(f, d[4], -4, d[2]), odd4 = plus_times(f, d[3], -4, d[1]);
  vi even = minus(f, d[4], d[2]), odd = minus(f, d[3], d[1]);
  d[0] = plus_times(f, even, 4, minus(f, d[0], d[2]));
  d[5] = plus_times(f, minus(f, d[5], d[3]), -4, odd);
  d[1] = plus(f, even4, odd4), d[2] = minus(f, even4, odd4);
  d[3] = plus_times(f, even, 2, odd), d[4] = plus_times(f, even, -2, odd);
}

/* With the other two rules, gives 2 or 24 times the convolution. */
INLINE void filter_rule(format f, int side, vi g[MOST]) {
  vi g0 = g[0], g1 = g[1], g2 = g[2], ends = plus(f, g0, g2);
  int outer = side == 4 ? 2 : 6, inner = side == 4 ? 1 : -4;
  g[0] = times(f, outer, g0), g[side - 1] = times(f, outer, g2);
  g[1] = times(f, inner, plus(f, ends, g1)), g[2] = times(f, inner, minus(f, ends, g1));
  if (side == 4) return;
  ends = plus_times(f, g0, 4, g2);
  g[3] = plus_times(f, ends, 2, g1), g[4] = plus_times(f, ends, -2, g1);
}

INLINE void output_rule(format f, int side, vi m[MOST]) {
  vi sum = plus(f, m[1], m[2]), difference = minus(f, m[1], m[2]);
  if (side == 4) {
    m[0] = plus(f, m[0], sum), m[1] = plus(f, difference, m[3]);
    return;
  }
  vi outer_sum = plus(f, m[3], m[4]), outer_difference = minus(f, m[3], m[4]);
  m[0] = plus(f, plus(f, m[0], sum), outer_sum);
  m[1] = plus_times(f, difference, 2, outer_difference);
  m[2] = plus_times(f, sum, 4, outer_sum);
  m[3] = plus_times(f, difference, 4, plus_times(f, m[5], 2, outer_difference));
}

INLINE void load_all(int count, const char *from, size_t stride, vi values[MOST]) {
  UNROLLED for (int i = 0; i < count; i++) values[i] = vi_load(from + (size_t)i * stride);
}

INLINE void store_all(int count, char *to, size_t stride, const vi values[MOST]) {
  UNROLLED for (int i = 0; i < count; i++) vi_store(to + (size_t)i * stride, values[i]);
}

/* Each window of a tile holds the first two or the last two of its inner lines, and likewise of
 * its inner columns. So the lesser pair bounds every window's energy from below. */
INLINE void store_energies(int side, const vi d[MOST], char *to, size_t line_stride) {
  vf upper = vf_fma((vf)d[1], (vf)d[1], (vf)d[2] * (vf)d[2]), total = upper, least = upper;
  if (side == 6) {
    vf lower = vf_fma((vf)d[3], (vf)d[3], (vf)d[4] * (vf)d[4]);
    total += lower, least = vf_min(upper, lower);
  }
  total = vf_fma((vf)d[0], (vf)d[0], vf_fma((vf)d[side - 1], (vf)d[side - 1], total));
  vf_store(to, total);
  vf_store(to + line_stride, least);
}

INLINE void screen(int side, const tw_winograd_strip *given, const char *lines,
                   const float *weights, bool *suspects) {
  const tw_winograd_strip s = *given;
  lines += (size_t)side * s.line_stride;
  ROLLED for (size_t tile = 0; tile < s.tiles;
              tile++, lines += (size_t)(side - 2) * s.pixel_stride) {
    vf margin = vf_splat(0);
    ROLLED for (size_t c = 0; c < s.channels; c += LANES) {
      vi totals[MOST], inner[MOST];
      load_all(side, lines + 4 * c, s.pixel_stride, totals);
      load_all(side - 2, lines + s.line_stride + s.pixel_stride + 4 * c, s.pixel_stride, inner);
      vf total = (vf)totals[0], least = (vf)inner[0] + (vf)inner[1];
      UNROLLED for (int x = 1; x < side; x++) total += (vf)totals[x];
      if (side == 6) least = vf_min(least, (vf)inner[2] + (vf)inner[3]);
      vf excess = vf_fma(total, vf_splat(-1 / TW_WINOGRAD_ENERGY_RATIO), least);
      margin = vf_fma(excess, vf_load(weights + c), margin);
    }
    if (!(vf_sum(margin) >= 0)) suspects[tile] = true;
  }
}

/* Values below about 1e-19 count as zeros, since their squares underflow. */
static float energy(const float *values, const float *weights, size_t count) {
  vf sums[4] = {0};
  size_t at = 0;
  ROLLED for (; count - at >= (size_t)4 * LANES;) {
    UNROLLED for (int i = 0; i < 4; i++, at += LANES) {
      vf x = vf_load(values + at);
      sums[i] = vf_fma(weights ? x * vf_load(weights + at) : x, x, sums[i]);
    }
  }
  ROLLED for (; at < count; at += LANES) {
    size_t some = TW_MIN(count - at, LANES);
    vf x = vf_load_part(values + at, some);
    sums[0] = vf_fma(weights ? x * vf_load_part(weights + at, some) : x, x, sums[0]);
  }
  return vf_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

INLINE void down(format f, int side, const void *const given[], size_t count,
                 tw_winograd_bytes bytes, char *to, size_t line_stride) {
  const size_t lanes = f == FLOATS ? LANES : 2 * LANES, size = f == FLOATS ? 4 : 1;
  const char *lines[MOST];
  char copies[MOST][VECTOR_BYTES];
  if (count < lanes) {
    memset(copies, 0, sizeof copies);
    ROLLED for (int y = 0; y < side; y++) memcpy(copies[y], given[y], count * size);
  }
  UNROLLED for (int y = 0; y < side; y++) lines[y] = count < lanes ? copies[y] : given[y];
  u16s flip = (u16s){0} - (uint16_t)bytes.flip;
  /* What all lines have in common reaches only point 1. */
  u16s common = (u16s){0} + (uint16_t)(bytes.zero_point * (side == 4 ? 2 : -6));
  size_t last = count < lanes ? 0 : count - lanes;
  for (size_t at = 0;; at = TW_MIN(at + lanes, last)) {
    vi d[MOST];
    UNROLLED for (int y = 0; y < side; y++) {
      d[y] = f == FLOATS ? vi_load(lines[y] + 4 * at) : vi_load_i16x2_w8(lines[y] + at) ^ (vi)flip;
    }
    if (f == FLOATS) store_energies(side, d, to + (size_t)side * line_stride + 4 * at, line_stride);
    input_rule(f, side, d);
    if (f == I16) d[1] = minus(f, d[1], (vi)common);
    store_all(side, to + at * (VECTOR_BYTES / lanes), line_stride, d);
    if (at == last) return;
  }
}

INLINE void across(format f, int side, const tw_winograd_strip *given, const char *lines,
                   char *points) {
  const tw_winograd_strip s = *given;
  size_t bytes = s.channels * (f == FLOATS ? 4 : 2), advance = (size_t)(side - 2) * s.pixel_stride;
  ROLLED for (int y = 0; y < side; y++, lines += s.line_stride) {
    char *row = points + (size_t)(y * side) * s.point_stride;
    ROLLED for (size_t tile = 0; tile < s.tiles; tile++) {
      const char *from = lines + tile * advance, *end = from + bytes;
      ROLLED for (char *to = row + tile * s.tile_stride; from < end;
                  from += VECTOR_BYTES, to += VECTOR_BYTES) {
        vi d[MOST];
        load_all(side, from, s.pixel_stride, d);
        input_rule(f, side, d);
        store_all(side, to, s.point_stride, d);
      }
    }
  }
}

/* One vector of channels, all along a line. */
INLINE void finish_line(format f, int side, const tw_winograd_strip *s, const char *from,
                        const tw_winograd_result *r, size_t channel, size_t count, char *to) {
  const int outputs = side - 2;
  vi bias = vi_load((const char *)r->bias + 4 * channel);
  const tw_column_multipliers *fixed = f == FLOATS ? NULL : r->multipliers;
  vf scale = f == FLOATS || fixed ? vf_splat(1) : vf_load(r->scales + channel);
  vf low = vf_splat(r->low), high = vf_splat(r->high);
  vector_range range = vector_range_of(r->range);
  for (size_t left = r->pixels;; from += s->tile_stride) {
    vi m[MOST];
    load_all(side, from, s->point_stride, m);
    if (f == FLOATS) m[1] = plus(f, m[1], bias); /* this point reaches every output once */
    output_rule(f, side, m);
    vf values[4];
    vi whole[4];
    UNROLLED for (int x = 0; x < 4; x++) {
      vi sum = m[x % outputs];
      sum = side == 4 ? sum >> 2 : (vi)((vu)sum * INVERSE_OF_9) >> 6;
      whole[x] = vi_add(sum, bias), values[x] = vf_from_int(whole[x]) * scale;
    }
    if (fixed) requantize_vectors(fixed, r->first_multiplier + channel, 0, outputs, whole);
    vb bytes = fixed ? vb_narrow(whole, &range) : vb_requantize(values, &range);
    UNROLLED for (int x = 0; x < outputs; x++, to += s->pixel_stride) {
      if (f == FLOATS) {
        vf_store_part(to, vf_clamp((vf)m[x], low, high), count);
      } else {
        vb_store(to, bytes, x, 1, count);
      }
      if (--left == 0) return;
    }
  }
}

INLINE void output(format f, int side, const tw_winograd_strip *given, char *points,
                   const tw_winograd_result *result, char *image) {
  const tw_winograd_strip s = *given;
  const tw_winograd_result r = *result;
  size_t row_stride = (size_t)side * s.point_stride, size = f == FLOATS ? 4 : 1;
  ROLLED for (char *column = points; column < points + row_stride; column += s.point_stride) {
    ROLLED for (char *at = column; at < column + s.tiles * s.tile_stride; at += VECTOR_BYTES) {
      vi m[MOST];
      load_all(side, at, row_stride, m);
      output_rule(f, side, m);
      store_all(side - 2, at, row_stride, m);
    }
  }
  ROLLED for (size_t y = 0; y < r.lines; y++) {
    const char *from = points + y * row_stride;
    char *to = image + y * s.line_stride;
    size_t c = 0;
    ROLLED for (; s.channels - c >= LANES; c += LANES) {
      finish_line(f, side, &s, from + 4 * c, &r, c, LANES, to + size * c);
    }
    if (c < s.channels)
      finish_line(f, side, &s, from + 4 * c, &r, c, s.channels - c, to + size * c);
  }
}

INLINE void filter(format f, int side, size_t row_bytes, const char *from, size_t from_stride,
                   char *to, size_t to_stride) {
  ROLLED for (size_t at = 0; at < row_bytes; at += VECTOR_BYTES) {
    vi g[MOST];
    load_all(3, from + at, from_stride, g);
    filter_rule(f, side, g);
    UNROLLED for (int i = 0; i < side; i++) {
      if (f == FLOATS) g[i] = (vi)((vf)g[i] * (side == 4 ? 1.0f / 2 : 1.0f / 24));
    }
    store_all(side, to + at, to_stride, g);
  }
}

#define DEFINE_TRANSFORMS(name, side, operands, sums) \
  static void down_##name(const void *const lines[], size_t count, tw_winograd_bytes bytes, \
                          void *to, size_t line_stride) { \
    down(operands, side, lines, count, bytes, to, line_stride); \
  } \
  static void across_##name(const tw_winograd_strip *strip, const void *lines, void *points) { \
    across(operands, side, strip, lines, points); \
  } \
  static void output_##name(const tw_winograd_strip *strip, void *points, \
                            const tw_winograd_result *result, void *image) { \
    output(sums, side, strip, points, result, image); \
  } \
  static void filter_##name(size_t row_bytes, const void *from, size_t from_stride, void *to, \
                            size_t to_stride) { \
    filter(operands, side, row_bytes, from, from_stride, to, to_stride); \
  }
DEFINE_TRANSFORMS(floats_2x2, 4, FLOATS, FLOATS)
DEFINE_TRANSFORMS(floats_4x4, 6, FLOATS, FLOATS)
DEFINE_TRANSFORMS(integers_2x2, 4, I16, WORDS)
DEFINE_TRANSFORMS(integers_4x4, 6, I16, WORDS)

static void screen_2x2(const tw_winograd_strip *strip, const void *lines, const float *weights,
                       bool *suspects) {
  screen(4, strip, lines, weights, suspects);
}

static void screen_4x4(const tw_winograd_strip *strip, const void *lines, const float *weights,
                       bool *suspects) {
  screen(6, strip, lines, weights, suspects);
}

#define TRANSFORMS(name, screen) \
  { down_##name, across_##name, screen, output_##name, filter_##name }

INSTALL(winograd) {
  if (TW_KEEPS(FLOATS) || TW_KEEPS(WINOGRAD)) table->energy = energy;
  if (!TW_KEEPS(WINOGRAD)) return;
  table->winograd[TW_WINOGRAD_2X2] =
      (tw_winograd_kernels){TRANSFORMS(floats_2x2, screen_2x2), TRANSFORMS(integers_2x2, NULL)};
  table->winograd[TW_WINOGRAD_4X4] =
      (tw_winograd_kernels){TRANSFORMS(floats_4x4, screen_4x4), TRANSFORMS(integers_4x4, NULL)};
}
