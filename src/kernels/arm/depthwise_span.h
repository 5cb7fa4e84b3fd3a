/* The sliding loop and the stores of bodies/depthwise.c on AArch64, in the order that the
 * Cortex-A53 and A55 need: no instruction closely follows one whose result it takes. */
#ifndef TW_KERNELS_ARM_DEPTHWISE_SPAN_H
#define TW_KERNELS_ARM_DEPTHWISE_SPAN_H

#include "kernels/arm/ordered.h"

/* The most pixels under a span, and how many of them share a base address. */
#define MOST_REACH (2 * (SPAN - 1) + 5)
#define NEIGHBOURS 5

/* The constants of one form of the loop. Kept apart from its state, they let gcc unroll in time to
 * keep all arrays in registers. */
typedef struct form {
  tw_operands kind;
  int vectors, taps, stride, reach;
  bool at_edge;
} form;

/* Where a span has got to in one unit of filter rows. */
typedef struct unit_walk {
  const volatile vi *padding;
  uint32_t present;
  /* The offsets of the first pixels in their line, and the distance to as many more. That of a
   * pixel before the line wraps around, and is not used. */
  size_t offsets[NEIGHBOURS], leap;
  const char *const *lines;
  const char *weights[GROUP];
  /* A pixel takes a load from each of these: its vectors of floats, or its rows of i8x4. */
  const char *parts[3];
} unit_walk;

BINARY(even_halves, "uzp1 %0.8h, %1.8h, %2.8h")
ACCUMULATOR(flip_low_bytes, "eor %0.8b, %0.8b, %1.8b")
ACCUMULATOR(widen_low_bytes, "uxtl %0.8h, %0.8b")
BINARY(zip_low_bytes, "zip1 %0.16b, %1.16b, %2.16b")
BINARY(zip_low_halves, "zip1 %0.8h, %1.8h, %2.8h")
BINARY(zip_high_halves, "zip2 %0.8h, %1.8h, %2.8h")

INLINE int part_count(form f) { return f.kind == TW_F32 ? f.vectors : f.kind == TW_I8X4 ? 3 : 1; }

INLINE const char *opaque(const char *pointer) {
  OPAQUE(pointer);
  return pointer;
}

INLINE void load_lines(form f, unit_walk *w) {
  UNROLLED for (size_t i = 0; i < tw_depthwise_unit_rows(f.kind); i++) w->parts[i] =
      opaque(w->lines[i]);
}

INLINE void pass_lines(form f, unit_walk *w) {
  if (part_count(f) == 2) w->parts[1] = advanced(w->parts[0], VECTOR_BYTES);
  w->lines = (const void *)advanced((const char *)w->lines,
                                    tw_depthwise_unit_rows(f.kind) * sizeof *w->lines);
}

INLINE void load_tap(form f, const unit_walk *w, int t, vi filter[GROUP]) {
  UNROLLED for (int g = 0; g < f.vectors; g++) filter[g] =
      load_near(16, w->weights[g], t * VECTOR_BYTES);
}

INLINE void pack_tap(form f, vi filter[GROUP]) {
  if (is_packed(f.kind)) filter[0] = even_halves(filter[0], filter[f.vectors - 1]);
}

INLINE void pass_taps(form f, unit_walk *w) {
  UNROLLED for (int g = 0; g < f.vectors; g++) w->weights[g] =
      advanced(w->weights[g], f.taps * VECTOR_BYTES);
}

INLINE vi load_part(form f, const unit_walk *w, int pixel, int part) {
  const size_t size =
      f.kind == TW_F32 ? VECTOR_BYTES : f.vectors * tw_depthwise_input_size(f.kind) * LANES;
  return load_indexed(size, w->parts[part], w->offsets[pixel % NEIGHBOURS]);
}

INLINE void pass_pixel(form f, unit_walk *w, int pixel) {
  if ((pixel + 1) % NEIGHBOURS || pixel + 1 == f.reach) return;
  UNROLLED for (int i = 0; i < part_count(f); i++) w->parts[i] = advanced(w->parts[i], w->leap);
}

/* Pixels must be taken in turn. */
INLINE several take_pixel(form f, unit_walk *w, int pixel) {
  several parts = {0};
  if (__builtin_expect(!f.at_edge || w->present & 1u << pixel, 1)) {
    parts.a = load_part(f, w, pixel, 0);
    if (part_count(f) > 1) parts.b = load_part(f, w, pixel, 1);
    if (part_count(f) > 2) parts.c = load_part(f, w, pixel, 2);
  } else if (tw_depthwise_input_size(f.kind) == 1) {
    parts.a = parts.b = parts.c = *w->padding;
  } else {
    parts.a = new_zeros();
    if (part_count(f) > 1) parts.b = new_zeros();
  }
  pass_pixel(f, w, pixel);
  return parts;
}

/* Adds the pixel to the output of which it is tap `t`, if there is one. */
INLINE void add_as_tap(form f, int pixel, int t, several value, vi filter[WIDEST][GROUP],
                       span_accumulators acc) {
  const int first = pixel - t;
  if (first < 0 || first % f.stride || first / f.stride >= SPAN) return;
  add_taps(f.kind, f.vectors, (vi[GROUP]){value.a, value.b}, filter[t], acc[first / f.stride]);
}

#define FOR_BURST UNROLLED for (int i = 0; i < length; i++) if (first + i < f.reach)

/* For the Cortex-A53, whose multiplications stop for every burst of loads. A burst takes as many
 * pixels as there are registers for, and they are then multiplied by one tap after another. */
INLINE void slide_in_bursts(form f, unit_walk *w, vi flip, span_accumulators acc) {
  const int spare = 32 - SPAN * f.vectors;
  const int most = f.kind == TW_F32 ? spare / f.vectors - f.taps : spare - 3 - f.taps;
  const int bursts = (f.reach + most - 1) / most, length = (f.reach + bursts - 1) / bursts;
  vi filter[WIDEST][GROUP];
  UNROLLED for (int t = 0; t < f.taps; t++) {
    load_tap(f, w, t, filter[t]);
    if (t == 1) pass_lines(f, w);
  }
  pass_taps(f, w);
  UNROLLED for (int t = 0; t < f.taps; t++) pack_tap(f, filter[t]);
  UNROLLED for (int burst = 0; burst < bursts; burst++) {
    const int first = burst * length;
    several pixels[MOST_REACH];
    FOR_BURST pixels[i] = take_pixel(f, w, first + i);
    if (f.kind == TW_I8_WIDENED) {
      FOR_BURST pixels[i].a = flip_low_bytes(pixels[i].a, flip, flip);
      FOR_BURST pixels[i].a = widen_low_bytes(pixels[i].a, flip, flip);
    }
    UNROLLED for (int t = 0; t < f.taps; t++) {
      FOR_BURST add_as_tap(f, first + i, t, pixels[i], filter, acc);
    }
  }
}

/* Each step loads a pixel, and multiplies earlier ones: for each tap, one more step earlier, which
 * parts the additions to a sum. The taps are loaded just in time too. */
INLINE void slide_float16s(form f, unit_walk *w, span_accumulators acc) {
  const int lead = 2;
  vi filter[WIDEST][GROUP];
  several pixels[MOST_REACH];
  UNROLLED for (int t = 0; t < 2; t++) load_tap(f, w, t, filter[t]);
  pass_lines(f, w);
  UNROLLED for (int step = 0; step < f.reach + lead + f.taps - 1; step++) {
    if (step % 2 == 0 && step / 2 + 2 < f.taps) load_tap(f, w, step / 2 + 2, filter[step / 2 + 2]);
    if (step % 2 == 0 && step / 2 < f.taps) pack_tap(f, filter[step / 2]);
    if (step < f.reach) pixels[step] = take_pixel(f, w, step);
    if (step == f.reach) pass_taps(f, w);
    UNROLLED for (int t = 0; t < f.taps; t++) {
      const int pixel = step - lead - t;
      if (pixel >= 0 && pixel < f.reach) add_as_tap(f, pixel, t, pixels[pixel], filter, acc);
    }
  }
}

/* Each step interleaves one pixel's rows in two stages, while it multiplies the pixel before. A
 * narrow filter leaves the registers to load the pixel after as well, between the other
 * instructions. */
INLINE void slide_quads(form f, unit_walk *w, span_accumulators acc) {
  const bool loads_ahead = f.taps == 3, spreads_loads = loads_ahead && !f.at_edge;
  vi filter[WIDEST][GROUP];
  several rows = {0}, units = {0};
  load_tap(f, w, 0, filter[0]);
  pass_lines(f, w);
  UNROLLED for (int t = 1; t < f.taps; t++) {
    load_tap(f, w, t, filter[t]);
    if (t == 1 && loads_ahead) rows = take_pixel(f, w, 0);
  }
  pass_taps(f, w);
  UNROLLED for (int pixel = 0; pixel <= f.reach; pixel++) {
    const several before = units;
    const bool is_there = pixel < f.reach, has_next = loads_ahead && pixel + 1 < f.reach;
    const int early = loads_ahead ? 0 : f.taps / 2, late = loads_ahead ? 1 : f.taps;
    vi pairs = {0}, thirds = {0};
    if (is_there && !loads_ahead) rows = take_pixel(f, w, pixel);
    UNROLLED for (int t = 0; t <= f.taps; t++) {
      if (is_there && t == early) {
        pairs = zip_low_bytes(rows.a, rows.b);
        if (has_next && spreads_loads) rows.a = load_part(f, w, pixel + 1, 0);
        thirds = zip_low_bytes(rows.c, rows.c);
        if (has_next && spreads_loads) rows.b = load_part(f, w, pixel + 1, 1);
        if (has_next && !spreads_loads) rows = take_pixel(f, w, pixel + 1);
      }
      if (is_there && t == late) {
        units.a = zip_low_halves(pairs, thirds);
        if (has_next && spreads_loads)
          rows.c = load_part(f, w, pixel + 1, 2), pass_pixel(f, w, pixel + 1);
        if (f.vectors > 1) units.b = zip_high_halves(pairs, thirds);
      }
      if (t < f.taps && pixel > 0) add_as_tap(f, pixel - 1, t, before, filter, acc);
    }
  }
}

INLINE void slide(const tw_depthwise *d, const site *s, tw_operands kind, int vectors, int taps,
                  int stride, bool at_edge, span_accumulators acc) {
  const form f = {kind, vectors, taps, stride, (SPAN - 1) * stride + taps, at_edge};
  const size_t step = d->input_pixel_stride;
  const vi flip = (vi)vuzp1q_u8(U8(s->flip), U8(s->flip));
  unit_walk w;
  w.padding = s->padding, w.lines = (const char *const *)d->lines;
  w.weights[0] = s->weights, w.weights[1] = s->weights + (size_t)(vectors - 1) * s->weight_bytes;
  /* These are made anew for each loop, or gcc would keep them on the stack for the whole line. */
  w.offsets[0] =
      increased((size_t)s->first_pixel * step, s->channel * tw_depthwise_input_size(kind));
  UNROLLED for (int i = 1; i < NEIGHBOURS; i++) w.offsets[i] = increased(w.offsets[i - 1], step);
  w.leap = increased(NEIGHBOURS * step, 0);
  size_t units = d->units;
  uint32_t present = s->present;
  ROLLED do {
    load_lines(f, &w);
    units = less_one(units);
    if (at_edge) OPAQUE(present);
    w.present = present;
    if (kind == TW_F16X2) {
      slide_float16s(f, &w, acc);
    } else if (kind == TW_I8X4) {
      slide_quads(f, &w, acc);
    } else {
      slide_in_bursts(f, &w, flip, acc);
    }
  }
  while (__builtin_expect_with_probability(units != 0, 1, 0.98))
    ;
}

/* All of these must have been worked out before what follows. The compiler then interleaves their
 * instructions, which it would otherwise leave in chains before each store. */
INLINE void finish_together(vi a, vi b, vi c, vi d) {
  __asm__ volatile("" : : "w"(a), "w"(b), "w"(c), "w"(d));
}

INLINE void finish_four(span_accumulators results, size_t x, size_t g) {
  finish_together(results[x][g], results[x + 1][g], results[x + 2][g], results[x + 3][g]);
}

INLINE void store_floats(const tw_depthwise *d, tw_operands kind, int vectors, size_t channel,
                         char *to, bool at_edge, size_t count, span_accumulators acc) {
  const vf low = vf_splat(d->low), high = vf_splat(d->high);
  vf bias[GROUP];
  FOR_VECTORS bias[g] = vf_load((const float *)d->bias + c);
  /* With so little else to do, the first floats are stored while the last are clamped. */
  const size_t lag = kind == TW_F32 ? 4 : SPAN;
  span_accumulators results;
  to += 4 * channel;
  UNROLLED for (size_t x = 0; x < SPAN + lag; x++) {
    UNROLLED for (int g = 0; g < vectors; g++) {
      if (x >= SPAN) continue;
      const vf sum = float_sum(kind, acc[x], g);
      results[x][g] = (vi)vf_clamp(kind == TW_F32 ? sum : sum + bias[g], low, high);
    }
    UNROLLED for (int g = 0; g < vectors; g++) {
      if (x < SPAN && x % 4 == 3) finish_four(results, x - 3, g);
    }
    if (x < lag || (at_edge && x - lag >= count)) continue;
    char *next = (char *)advanced(to, d->output_pixel_stride);
    UNROLLED for (int g = 0; g < vectors; g++) vi_store(to + g * VECTOR_BYTES, results[x - lag][g]);
    to = next;
  }
}

INLINE void store_bytes(const tw_depthwise *d, int vectors, size_t channel, char *to, bool at_edge,
                        size_t count, const vector_range *range, bool is_scaled,
                        span_accumulators acc) {
  const int together = 4 / vectors;
  FOR_VECTORS {
    if (is_scaled) continue;
    const vf scale = vf_load(d->scales + c);
    UNROLLED for (int x = 0; x < SPAN; x++) acc[x][g] = vi_round(vf_from_int(acc[x][g]) * scale);
    finish_four(acc, 0, g), finish_four(acc, 4, g);
  }
  vb bytes[4] = {0};
  OPAQUE(range); /* It stays in memory, as the loop needs every register. */
  UNROLLED for (int i = 0; i < SPAN / together; i++) {
    vi whole[4];
    UNROLLED for (int k = 0; k < 4; k++) whole[k] = acc[i * together + k / vectors][k % vectors];
    bytes[i] = vb_narrow(whole, range);
  }
  finish_together((vi)bytes[0], (vi)bytes[1], (vi)bytes[2], (vi)bytes[3]);
  to += channel;
  UNROLLED for (int x = 0; x < SPAN; x++) {
    if (at_edge && (size_t)x >= count) continue;
    char *next = (char *)advanced(to, d->output_pixel_stride);
    vb_store(to, bytes[x / together], x % together * vectors, vectors, (size_t)vectors * LANES);
    to = next;
  }
}

#endif
