#include "kernels/vector.h"

/* Outputs computed together, which share the inputs between them. */
#define SPAN 8
#define WIDEST 7

/* One vector of channels of SPAN outputs. */
typedef struct site {
  size_t channel;
  const char *weights;
  ptrdiff_t first_pixel;
  uint32_t present; /* bit i: whether pixel first_pixel + i is in the line */
  vi flip, padding;

} site;

INLINE size_t element_size(tw_operands kind) {
  return kind == TW_FLOATS ? 4 : kind == TW_SINGLES ? 2 : 1;
}

INLINE vi load_unit(tw_operands kind, const uint8_t *const lines[3], size_t at, const site *s) {
  if (kind == TW_FLOATS) return vi_load(lines[0] + at);
  if (kind == TW_SINGLES) return vi_load_halves(lines[0] + at, LANES);
#if HAS_QUADS
  if (kind == TW_QUADS)
    return vi_interleave_triples(lines[0] + at, lines[1] + at, lines[2] + at) ^ s->flip;
#endif
  return vi_interleave_pairs(lines[0] + at, lines[1] + at) ^ s->flip;
}

INLINE void unit_lines(const tw_depthwise *d, tw_operands kind, size_t unit,
                       const uint8_t *lines[3]) {
  size_t rows = tw_depthwise_unit_rows(kind);
  UNROLLED for (size_t i = 0; i < 3; i++) lines[i] = d->lines[unit * rows + TW_MIN(i, rows - 1)];
}

/* Loads each pixel once, and gives it to every output that it is a tap of. The offset of a pixel
 * before the line wraps around, and is not used. */
INLINE void slide(const tw_depthwise *d, const site *s, tw_operands kind, int taps, int stride,
                  bool at_edge, vi sums[SPAN]) {
  size_t step = d->input_step;
  size_t start = (size_t)s->first_pixel * step + s->channel * element_size(kind);
  const char *weights = s->weights;
  ROLLED for (size_t unit = 0; unit < d->units; unit++) {
    const uint8_t *lines[3];
    unit_lines(d, kind, unit, lines);
    vi filter[WIDEST];
    UNROLLED for (int t = 0; t < taps; t++, weights += VECTOR_BYTES) filter[t] = vi_load(weights);
    size_t at = start;
    uint32_t pixels = s->present;
    OPAQUE(pixels);
    UNROLLED for (int pixel = 0; pixel < (SPAN - 1) * stride + taps; pixel++) {
      bool present = !at_edge || pixels & 1u << pixel;
      vi value = __builtin_expect(present, 1) ? load_unit(kind, lines, at, s) : s->padding;
      UNROLLED for (int t = 0; t < taps; t++) {
        int x = (pixel - t) / stride;
        if (pixel < t || (pixel - t) % stride || x >= SPAN) continue;
        sums[x] = multiply_add(kind, sums[x], value, filter[t]);
      }
      at += step;
      OPAQUE(at);
    }
  }
}

/* Any geometry, with a load for every tap. */
INLINE void gather(const tw_depthwise *d, const site *s, tw_operands kind, vi sums[SPAN]) {
  const char *weights = s->weights;
  for (size_t unit = 0; unit < d->units; unit++) {
    const uint8_t *lines[3];
    unit_lines(d, kind, unit, lines);
    for (size_t t = 0; t < d->filter_width; t++, weights += VECTOR_BYTES) {
      vi filter = vi_load(weights);
      size_t pixel = (size_t)s->first_pixel + t * d->dilation;
      UNROLLED for (int x = 0; x < SPAN; x++, pixel += d->stride) {
        size_t at = pixel * d->input_step + s->channel * element_size(kind);
        vi value = pixel < d->input_width ? load_unit(kind, lines, at, s) : s->padding;
        sums[x] = multiply_add(kind, sums[x], value, filter);
      }
    }
  }
}

INLINE void finish(const tw_depthwise *d, tw_operands kind, size_t channel, char *to, bool at_edge,
                   size_t count, const vector_range *range, vi sums[SPAN]) {
  size_t step = d->output_step;
  to += channel * element_size(kind);
  OPAQUE(count);
  if (kind == TW_FLOATS) {
    vf low = vf_splat(d->low), high = vf_splat(d->high);
    UNROLLED for (size_t x = 0; x < SPAN; x++) {
      if (at_edge && x >= count) continue;
      vf_store(to, vf_clamp((vf)sums[x], low, high));
      to += step;
      OPAQUE(to);
    }
    return;
  }
  vf scale = vf_load(d->scales + channel);
  if (kind == TW_SINGLES) {
    vf bias = vf_load((const float *)d->bias + channel), low = vf_splat(d->low),
       high = vf_splat(d->high);
    UNROLLED for (size_t x = 0; x < SPAN; x++) {
      vi result = vi_round(vf_clamp(vf_from_int(sums[x]) * scale + bias, low, high));
      if (x < count) vi_store_halves(to + x * step, result, LANES);
    }
    return;
  }
  UNROLLED for (size_t first = 0; first < SPAN; first += 4) {
    vf values[4];
    UNROLLED for (int i = 0; i < 4; i++) values[i] = vf_from_int(sums[first + i]) * scale;
    vb bytes = vb_requantize(values, range);
    UNROLLED for (int i = 0; i < 4; i++) {
      if (at_edge && first + i >= count) continue;
      vb_store(to, bytes, i, 1, LANES);
      to += step;
      OPAQUE(to);
    }
  }
}

/* All channels of up to SPAN outputs. `taps` is 0 for a geometry that has no sliding form. */
INLINE void span(const tw_depthwise *d, site *s, size_t x, tw_operands kind, int taps, int stride,
                 bool at_edge) {
  size_t count = at_edge ? TW_MIN(d->output_width - x, SPAN) : SPAN;
  size_t weight_bytes = d->units * d->filter_width * VECTOR_BYTES;
  vector_range range = vector_range_of(d->range);
  s->weights = d->weights;
  for (size_t channel = 0; channel < d->channels; channel += LANES, s->weights += weight_bytes) {
    s->channel = TW_MIN(channel, d->channels - LANES);
    vi sums[SPAN], bias = vi_load((const char *)d->bias + 4 * s->channel);
    UNROLLED for (int i = 0; i < SPAN; i++) sums[i] = kind == TW_SINGLES ? vi_splat(0) : bias;
    if (taps) {
      slide(d, s, kind, taps, stride, at_edge, sums);
    } else {
      gather(d, s, kind, sums);
    }
    finish(d, kind, s->channel, (char *)d->output + x * d->output_step, at_edge, count, &range,
           sums);
  }
}

INLINE void line(const tw_depthwise *given, tw_operands kind, int taps, int stride) {
  const tw_depthwise copy = *given, *d = &copy; /* which no store can alias */
  int32_t places = kind == TW_QUADS ? 0x010101 : kind == TW_PAIRS ? 0x010001 : 0;
  site s = {.flip = vi_splat(d->flip * places), .padding = vi_splat(d->padding * places)};
  const ptrdiff_t reach = (SPAN - 1) * stride + taps;
  for (size_t x = 0; x < d->output_width; x += SPAN) {
    s.first_pixel = d->first_pixel + (ptrdiff_t)(x * d->stride);
    ptrdiff_t from = TW_CLAMP(-s.first_pixel, 0, reach);
    ptrdiff_t to = TW_CLAMP((ptrdiff_t)d->input_width - s.first_pixel, from, reach);
    s.present = (1u << to) - (1u << from);
    if (taps == 3 && LANES > 4 && to - from == reach && d->output_width - x >= SPAN) {
      span(d, &s, x, kind, taps, stride, false);
    } else {
      span(d, &s, x, kind, taps, stride, true);
    }
  }
}

INLINE void depthwise(const tw_depthwise *d, tw_operands kind) {
  size_t taps = d->dilation == 1 ? d->filter_width : 0;
  if (kind == TW_SINGLES || (LANES == 4 && taps != 3)) taps = 0; /* not worth the code */
  if (taps == 3 && d->stride == 1) {
    line(d, kind, 3, 1);
  } else if (taps == 3 && d->stride == 2) {
    line(d, kind, 3, 2);
  } else if (taps == 5 && d->stride == 1) {
    line(d, kind, 5, 1);
  } else if (taps == 5 && d->stride == 2) {
    line(d, kind, 5, 2);
  } else if (taps == WIDEST && d->stride == 1) {
    line(d, kind, WIDEST, 1);
  } else {
    line(d, kind, 0, 1);
  }
}

static void depthwise_floats(const tw_depthwise *d) { depthwise(d, TW_FLOATS); }
static void depthwise_singles(const tw_depthwise *d) { depthwise(d, TW_SINGLES); }
static void depthwise_pairs(const tw_depthwise *d) { depthwise(d, TW_PAIRS); }
#if HAS_QUADS
static void depthwise_quads(const tw_depthwise *d) { depthwise(d, TW_QUADS); }
#endif

INSTALL(depthwise) {
  table->depthwise[TW_FLOATS] = depthwise_floats;
  table->depthwise[TW_SINGLES] = depthwise_singles;
  table->depthwise[TW_PAIRS] = depthwise_pairs;
#if HAS_QUADS
  table->depthwise[TW_QUADS] = depthwise_quads;
#endif
}
