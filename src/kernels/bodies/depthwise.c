/* The depthwise kernels. kernels/depthwise.h has their loop nest and their contract. */
#include "kernels/requantize.h"

/* This many outputs are computed together, and share their inputs. */
#define SPAN 8
#define WIDEST 7
/* These stand for a number of taps. Both take any geometry, by spans or by single outputs. */
enum { GATHERED = 0, ALONE = -1 };
/* Streaming models and the last layers of others have lines too short for a span to pay. */
#define MOST_ALONE 2
/* With only 16 registers, the rest of a wide filter is loaded for each use. */
#define TAPS_IN_REGISTERS(kind, taps) \
  (TILE_VECTORS > 2 || (taps) == 3 ? WIDEST : (kind) == TW_F32 ? 5 : 1)

/* A byte wherever the units of a vector have one. */
INLINE vi in_every_place(tw_operands kind, uint8_t byte) {
  return vi_splat(byte * (kind == TW_I8X4                             ? 0x010101
                          : kind == TW_I16X2 || kind == TW_I8_WIDENED ? 0x010001
                                                                      : 0));
}

/* An instruction set may take GROUP vectors of channels at a time, and then defines these steps
 * itself. They load one pixel of a unit's lines, or stand padding in its place; make that ready to
 * multiply; load one unit of weights; add the product to one output's sums; and give a vector of
 * those as floats. */
#if defined(OWN_DEPTHWISE)
#include OWN_DEPTHWISE
#else
#define GROUP 1
#define LOADS_AHEAD(kind, taps) 0

INLINE void load_pixel(tw_operands kind, int vectors, const uint8_t *const lines[3], size_t at,
                       vi flip, vi pixel[3]) {
  (void)vectors;
  if (kind == TW_F32) *pixel = vi_load(lines[0] + at);
  if (kind == TW_I16) *pixel = vi_load_i16(lines[0] + at, LANES);
  if (kind == TW_I16X2) *pixel = vi_interleave_pairs(lines[0] + at, lines[1] + at) ^ flip;
#if HAS_I8X4
  if (kind == TW_I8X4)
    *pixel = vi_interleave_triples(lines[0] + at, lines[1] + at, lines[2] + at) ^ flip;
#endif
}

INLINE vi padding_of(tw_operands kind, uint8_t padding, uint8_t flip) {
  (void)flip;
  return in_every_place(kind, padding);
}

INLINE void make_taps(tw_operands kind, const vi pixel[3], vi flip, vi taps[GROUP]) {
  (void)kind, (void)flip;
  *taps = *pixel;
}

INLINE void load_filter(tw_operands kind, int vectors, const char *weights, size_t apart,
                        vi filter[GROUP]) {
  (void)kind, (void)vectors, (void)apart;
  *filter = vi_load(weights);
}

INLINE void add_taps(tw_operands kind, int vectors, const vi taps[GROUP], const vi filter[GROUP],
                     vi acc[GROUP]) {
  (void)vectors;
  *acc = multiply_add(kind, *acc, *taps, *filter);
}

INLINE vf float_sum(tw_operands kind, const vi acc[GROUP], int g) {
  (void)kind;
  return (vf)acc[g];
}
#endif

/* One or GROUP vectors of channels of SPAN outputs. */
typedef struct site {
  vi flip;
  const volatile vi *padding; /* of bytes; so rarely needed that it is kept out of the registers */
  size_t channel;
  const char *weights;
  size_t weight_bytes; /* of one vector of channels */
  ptrdiff_t first_pixel;
  uint32_t present; /* bit i: whether pixel first_pixel + i is in the line */
} site;

typedef vi span_accumulators[SPAN][GROUP];

INLINE void load_or_pad(const site *s, tw_operands kind, int vectors, bool present,
                        const uint8_t *const lines[3], size_t at, vi pixel[3]) {
  pixel[0] = pixel[1] = pixel[2] = vi_splat(0);
  if (__builtin_expect(present, 1)) {
    load_pixel(kind, vectors, lines, at, s->flip, pixel);
  } else if (tw_depthwise_input_size(kind) == 1) {
    pixel[0] = pixel[1] = pixel[2] = *s->padding;
  }
}

INLINE void unit_lines(const tw_depthwise *d, tw_operands kind, size_t unit,
                       const uint8_t *lines[3]) {
  size_t rows = tw_depthwise_unit_rows(kind);
  UNROLLED for (size_t i = 0; i < 3; i++) lines[i] = d->lines[unit * rows + TW_MIN(i, rows - 1)];
}

/* Over vector `g`, whose first channel is `c`. */
#define FOR_VECTORS UNROLLED for (size_t g = 0, c = channel; g < (size_t)vectors; g++, c += LANES)

/* An instruction set may also put the instructions of `slide` and of the stores in an order of its
 * own. */
#if defined(OWN_DEPTHWISE_SPAN)
#include OWN_DEPTHWISE_SPAN
#else
/* With 16 registers, gcc would rather spill a sum that is finished or not begun than a constant. */
INLINE void keep_in_registers(span_accumulators acc) {
#if defined(__x86_64__) && TILE_VECTORS == 2 && !defined(TW_SIMDE)
  UNROLLED for (int x = 0; x < SPAN; x++) {
    vi sum = acc[x][0];
    __asm__ volatile("" : "+x"(sum));
    acc[x][0] = sum;
  }
#else
  (void)acc;
#endif
}

/* Loads each pixel once, and gives it to every output that it is a tap of. The offset of a pixel
 * before the line wraps around, and is not used. */
INLINE void slide(const tw_depthwise *d, const site *s, tw_operands kind, int vectors, int taps,
                  int stride, bool at_edge, span_accumulators acc) {
  size_t step = d->input_pixel_stride;
  size_t start = (size_t)s->first_pixel * step + s->channel * tw_depthwise_input_size(kind);
  const char *weights = s->weights;
  ROLLED for (size_t unit = 0; unit < d->units; unit++, weights += taps * VECTOR_BYTES) {
    const uint8_t *lines[3];
    unit_lines(d, kind, unit, lines);
    vi filter[WIDEST][GROUP];
    const int held = TW_MIN(taps, TAPS_IN_REGISTERS(kind, taps));
    UNROLLED for (int t = 0; t < held; t++) {
      load_filter(kind, vectors, weights + t * VECTOR_BYTES, s->weight_bytes, filter[t]);
    }
    size_t at = start;
    uint32_t pixels = s->present;
    OPAQUE(pixels);
    const int reach = (SPAN - 1) * stride + taps, ahead = LOADS_AHEAD(kind, taps);
    vi loaded[3], value[GROUP] = {0};
    UNROLLED for (int next = 0; next < reach + ahead; next++) {
      if (next < reach)
        load_or_pad(s, kind, vectors, !at_edge || pixels & 1u << next, lines, at, loaded);
      if (!ahead) make_taps(kind, loaded, s->flip, value);
      UNROLLED for (int t = 0; t < WIDEST; t++) {
        int first = next - ahead - t; /* the pixel under the first tap */
        if (t >= taps || first < 0 || first % stride || first / stride >= SPAN) continue;
        if (t >= held) {
          OPAQUE(weights);
          load_filter(kind, vectors, weights + t * VECTOR_BYTES, s->weight_bytes, filter[t]);
        }
        add_taps(kind, vectors, value, filter[t], acc[first / stride]);
      }
      if (ahead) make_taps(kind, loaded, s->flip, value);
      if (kind != TW_F32 || taps > 3) keep_in_registers(acc);
      at += step;
      OPAQUE(at);
    }
  }
}

INLINE void store_floats(const tw_depthwise *d, tw_operands kind, int vectors, size_t channel,
                         char *to, bool at_edge, size_t count, span_accumulators acc) {
  vf low = vf_splat(d->low), high = vf_splat(d->high), bias[GROUP];
  FOR_VECTORS bias[g] = vf_load((const float *)d->bias + c);
  to += 4 * channel;
  UNROLLED for (size_t x = 0; x < SPAN; x++) {
    if (at_edge && x >= count) continue;
    UNROLLED for (int g = 0; g < vectors; g++) {
      vf sum = float_sum(kind, acc[x], g);
      vf_store(to + g * VECTOR_BYTES, vf_clamp(kind == TW_F32 ? sum : sum + bias[g], low, high));
    }
    to += d->output_pixel_stride;
    OPAQUE(to);
  }
}

INLINE void store_bytes(const tw_depthwise *d, int vectors, size_t channel, char *to, bool at_edge,
                        size_t count, const vector_range *range, bool is_scaled,
                        span_accumulators acc) {
  const int together = 4 / vectors;
  vf scales[GROUP];
  FOR_VECTORS scales[g] = is_scaled ? vf_splat(1) : vf_load(d->scales + c);
  to += channel;
  UNROLLED for (int first = 0; first < SPAN; first += together) {
    vf values[4];
    vi whole[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      whole[i] = acc[first + i / vectors][i % vectors];
      values[i] = vf_from_int(whole[i]) * scales[i % vectors];
    }
    vb bytes = is_scaled ? vb_narrow(whole, range) : vb_requantize(values, range);
    UNROLLED for (int i = 0; i < together; i++) {
      if (at_edge && (size_t)first + (size_t)i >= count) continue;
      vb_store(to, bytes, i * vectors, vectors, (size_t)vectors * LANES);
      to += d->output_pixel_stride;
      OPAQUE(to);
    }
  }
}
#endif

/* Any geometry, with a load for every tap. Under a wide dilation most taps meet only padding, which
 * adds nothing unless it is in bytes. */
INLINE void gather(const tw_depthwise *d, const site *s, tw_operands kind, int vectors, int outputs,
                   span_accumulators acc) {
  const char *weights = s->weights;
  const bool skips = tw_depthwise_input_size(kind) > 1;
  const size_t reach = (size_t)(outputs - 1) * d->stride;
  for (size_t unit = 0; unit < d->units; unit++) {
    const uint8_t *lines[3];
    unit_lines(d, kind, unit, lines);
    for (size_t t = 0; t < d->filter_width; t++, weights += VECTOR_BYTES) {
      vi filter[GROUP], loaded[3], value[GROUP];
      size_t pixel = (size_t)s->first_pixel + t * d->dilation;
      if (skips && (lines[0] == d->padding_line || pixel + reach >= d->input_width + reach))
        continue;
      load_filter(kind, vectors, weights, s->weight_bytes, filter);
      UNROLLED for (int x = 0; x < SPAN; x++, pixel += d->stride) {
        if (x >= outputs) continue;
        size_t at = pixel * d->input_pixel_stride + s->channel * tw_depthwise_input_size(kind);
        load_or_pad(s, kind, vectors, pixel < d->input_width, lines, at, loaded);
        make_taps(kind, loaded, s->flip, value);
        add_taps(kind, vectors, value, filter, acc[x]);
      }
    }
  }
}

INLINE void store_i16(const tw_depthwise *d, int vectors, size_t channel, char *to, size_t count,
                      span_accumulators acc) {
  vf low = vf_splat(d->low), high = vf_splat(d->high);
  FOR_VECTORS {
    vf scale = vf_load(d->scales + c), bias = vf_load((const float *)d->bias + c);
    UNROLLED for (size_t x = 0; x < SPAN; x++) {
      vi result = vi_round(vf_clamp(vf_from_int(acc[x][g]) * scale + bias, low, high));
      if (x < count) vi_store_i16(to + x * d->output_pixel_stride + 2 * c, result, LANES);
    }
  }
}

INLINE void requantize(const tw_depthwise *d, int vectors, size_t channel, span_accumulators acc) {
  FOR_VECTORS {
    vi outputs[SPAN];
    UNROLLED for (int x = 0; x < SPAN; x++) outputs[x] = acc[x][g];
    requantize_vectors(d->multipliers, c, 0, SPAN, outputs);
    UNROLLED for (int x = 0; x < SPAN; x++) acc[x][g] = outputs[x];
  }
}

INLINE void compute_site(const tw_depthwise *d, const site *s, size_t x, tw_operands kind,
                         int vectors, int taps, int stride, bool at_edge,
                         const vector_range *range) {
  size_t count = at_edge ? TW_MIN(d->output_width - x, SPAN) : SPAN, channel = s->channel;
  span_accumulators acc;
  FOR_VECTORS {
    bool adds_bias_last = kind == TW_I16 || kind == TW_F16X2;
    vi first = adds_bias_last ? vi_splat(0) : vi_load((const int32_t *)d->bias + c);
    UNROLLED for (int i = 0; i < SPAN; i++) acc[i][g] = first;
  }
  if (taps > 0) {
    slide(d, s, kind, vectors, taps, stride, at_edge, acc);
  } else {
    gather(d, s, kind, vectors, taps == ALONE ? 1 : SPAN, acc);
  }
  char *to = (char *)d->output + x * d->output_pixel_stride;
  OPAQUE(count);
  if (taps == ALONE) count = 1;
  if (tw_operands_are_real(kind)) {
    store_floats(d, kind, vectors, channel, to, at_edge, count, acc);
  } else if (kind == TW_I16) {
    store_i16(d, vectors, channel, to, count, acc);
  } else if (__builtin_expect(!d->scales, 0)) {
    requantize(d, vectors, channel, acc);
    store_bytes(d, vectors, channel, to, at_edge, count, range, true, acc);
  } else {
    store_bytes(d, vectors, channel, to, at_edge, count, range, false, acc);
  }
}

/* All channels of up to SPAN outputs. The few that make no whole group take the general form. */
INLINE void span(const tw_depthwise *d, site *s, size_t x, tw_operands kind, int taps, int stride,
                 bool at_edge) {
  const bool lacks_registers = taps == WIDEST && (kind == TW_F32 || kind == TW_I8X4);
  const int vectors = !lacks_registers && GROUP > 1 ? 2 : 1;
  const size_t lanes = (size_t)vectors * LANES;
  vector_range range = vector_range_of(d->range);
  size_t channel = 0;
  s->weights = d->weights;
  for (; vectors > 1 && channel + lanes <= d->channels; channel += lanes) {
    s->channel = channel;
    compute_site(d, s, x, kind, vectors, taps, stride, at_edge, &range);
    s->weights += vectors * s->weight_bytes;
  }
  for (; channel < d->channels; channel += LANES, s->weights += s->weight_bytes) {
    s->channel = TW_MIN(channel, d->channels - LANES);
    compute_site(d, s, x, kind, 1, vectors > 1 ? TW_MIN(taps, GATHERED) : taps, stride, at_edge,
                 &range);
  }
}

INLINE void line(const tw_depthwise *given, tw_operands kind, int taps, int stride) {
  const tw_depthwise copy = *given, *d = &copy; /* which no store can alias */
  const volatile vi padding = padding_of(kind, d->padding, d->flip);
  site s = {.weight_bytes = d->units * d->filter_width * VECTOR_BYTES,
            .flip = in_every_place(kind, d->flip),
            .padding = &padding};
  const ptrdiff_t reach = (SPAN - 1) * stride + taps;
  for (size_t x = 0; x < d->output_width; x += taps == ALONE ? 1 : SPAN) {
    s.first_pixel = d->first_pixel + (ptrdiff_t)(x * d->stride);
    ptrdiff_t from = TW_CLAMP(-s.first_pixel, 0, reach);
    ptrdiff_t to = TW_CLAMP((ptrdiff_t)d->input_width - s.first_pixel, from, reach);
    s.present = (1u << to) - (1u << from);
    if (taps == 3 && to - from == reach && d->output_width - x >= SPAN) {
      span(d, &s, x, kind, taps, stride, false);
    } else {
      span(d, &s, x, kind, taps, stride, true);
    }
  }
}

/* `own` is NULL, or the form as a function of its own. */
INLINE void run_form(const tw_depthwise *d, tw_operands kind, int taps, int stride,
                     tw_depthwise_kernel *own) {
  own ? own(d) : line(d, kind, taps, stride);
}

INLINE void depthwise(const tw_depthwise *d, tw_operands kind, tw_depthwise_kernel *const own[5]) {
  size_t taps = d->dilation == 1 ? d->filter_width : 0;
  if (kind == TW_I16) taps = 0; /* 16-bit activations take the general form. */
  if (taps == 3 && d->stride == 1) {
    run_form(d, kind, 3, 1, own[0]);
  } else if (taps == 3 && d->stride == 2) {
    run_form(d, kind, 3, 2, own[1]);
  } else if (TW_KEEPS(WIDE_DEPTHWISE) && taps == 5 && d->stride == 1) {
    run_form(d, kind, 5, 1, own[2]);
  } else if (TW_KEEPS(WIDE_DEPTHWISE) && taps == 5 && d->stride == 2) {
    run_form(d, kind, 5, 2, own[3]);
  } else if (TW_KEEPS(WIDE_DEPTHWISE) && taps == WIDEST && d->stride == 1) {
    run_form(d, kind, WIDEST, 1, own[4]);
  } else {
    line(d, kind, GATHERED, 1);
  }
}

/* The forms are kept apart, since in one function gcc spills accumulators. Loops in an order of
 * their own take every register, and need a function each. */
#define SLIDING_FORMS(X, name, kind) \
  X(name, kind, 3, 1) \
  X(name, kind, 3, 2) X(name, kind, 5, 1) X(name, kind, 5, 2) X(name, kind, 7, 1)
#if defined(OWN_DEPTHWISE_SPAN)
#define DEFINE_FORM(name, kind, taps, stride) \
  __attribute__((noinline)) static void depthwise_##name##_taps##taps##_##stride( \
      const tw_depthwise *d) { \
    if (DEPTHWISE_KINDS & KIND(kind) && TW_##kind != TW_I16) line(d, TW_##kind, taps, stride); \
  }
#define OWN_FORM(name, kind, taps, stride) depthwise_##name##_taps##taps##_##stride,
#else
#define DEFINE_FORM(name, kind, taps, stride)
#define OWN_FORM(name, kind, taps, stride) NULL,
#endif
#define DEFINE(name, kind) \
  SLIDING_FORMS(DEFINE_FORM, name, kind) \
  __attribute__((noinline)) static void depthwise_##name(const tw_depthwise *d) { \
    tw_depthwise_kernel *const own[] = {SLIDING_FORMS(OWN_FORM, name, kind)}; \
    if (DEPTHWISE_KINDS & KIND(kind)) depthwise(d, TW_##kind, own); \
  } \
  __attribute__((noinline)) static void depthwise_##name##_alone(const tw_depthwise *d) { \
    if (DEPTHWISE_KINDS & KIND(kind)) line(d, TW_##kind, ALONE, 1); \
  } \
  static void any_##name(const tw_depthwise *d) { \
    (d->output_width <= MOST_ALONE ? depthwise_##name##_alone : depthwise_##name)(d); \
  }
#define ENTER(name, kind) \
  if (TW_KEEPS(CONVOLUTIONS) && DEPTHWISE_KINDS & KEPT_KINDS & KIND(kind)) \
    table->depthwise[TW_##kind] = any_##name;
#define ALL_KINDS(X) \
  X(f32, F32) \
  X(f16, F16X2) X(i16, I16) X(i8_widened, I8_WIDENED) X(i16x2, I16X2) X(i8x4, I8X4)

ALL_KINDS(DEFINE)
INSTALL(depthwise) { ALL_KINDS(ENTER) }
