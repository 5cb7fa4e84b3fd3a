#include "kernels/vector_halves.h"

/* Vectors of output that share one pass through the loops of a window. */
#define GROUP 4
/* A running float sum drifts, so a larger window is summed in runs of this length, and the runs are
 * added up in double. */
#define LONGEST_RUN ((size_t)256)

typedef double vd __attribute__((vector_size(8 * LANES)));

INLINE size_t size_of(tw_pooled_type type) {
  return type == TW_POOLED_FLOAT ? 4 : type == TW_POOLED_INT16 || type == TW_POOLED_HALF ? 2 : 1;
}

INLINE bool is_real(tw_pooled_type type) {
  return type == TW_POOLED_FLOAT || type == TW_POOLED_HALF;
}

/* Bytes of output for each of input. */
INLINE size_t growth_of(tw_pooled_type type) { return type == TW_POOLED_HALF ? 2 : 1; }

INLINE vi splat(tw_pooled_type type, float value) {
  if (type == TW_POOLED_FLOAT) return (vi)vf_splat(value);
  return type == TW_POOLED_INT16 ? (vi)((vh){0} + (int16_t)value)
                                 : (vi)((vb){0} + (uint8_t)(int32_t)value);
}

/* `b` if either is NaN. */
INLINE vi larger(tw_pooled_type type, vi a, vi b) {
  if (type == TW_POOLED_FLOAT) return (vi)vf_max((vf)a, (vf)b);
  if (type == TW_POOLED_INT16) return vi_max_int16(a, b);
  return type == TW_POOLED_INT8 ? vi_max_int8(a, b) : vi_max_uint8(a, b);
}

INLINE vi smaller(tw_pooled_type type, vi a, vi b) {
  return type == TW_POOLED_FLOAT ? (vi)vf_min((vf)a, (vf)b) : a ^ b ^ larger(type, a, b);
}

typedef struct reduction {
  bool is_maximum;
  tw_pooled_type type;
  vi low, high; /* of a maximum in its type, and of an average as floats */
  vf scale;
  vector_range range;
} reduction;

/* Here and below, `bytes` of input fill at most one vector of totals. */
INLINE vi accumulate(const reduction *r, vi total, const char *from, size_t bytes) {
  if (r->is_maximum) return larger(r->type, (vi)vb_load_part(from, bytes), total);
  if (r->type == TW_POOLED_FLOAT) return (vi)((vf)total + vf_load_part(from, bytes / 4));
  if (r->type == TW_POOLED_HALF) return (vi)((vf)total + load_halves(from, bytes / 2));
  if (r->type == TW_POOLED_INT16) return total + vi_load_i16(from, bytes / 2);
  return total + vi_load_bytes(from, bytes, r->type == TW_POOLED_INT8);
}

INLINE void finish(const reduction *r, vi total, char *to, size_t bytes) {
  if (r->is_maximum) {
    vb_store(to, (vb)smaller(r->type, r->high, total), 0, 4, bytes);
    return;
  }
  vf mean = (is_real(r->type) ? (vf)total : vf_from_int(total)) * r->scale;
  if (size_of(r->type) == 1) {
    vb_store(to, vb_quantize((vf[]){mean, mean, mean, mean}, &r->range), 0, 1, bytes);
    return;
  }
  mean = vf_clamp(mean, (vf)r->low, (vf)r->high);
  if (r->type == TW_POOLED_INT16) {
    vi_store_i16(to, vi_round(mean), bytes / 2);
  } else {
    vf_store_part(to, mean, bytes / size_of(r->type));
  }
}

INLINE void reduce(const reduction *r, const tw_pool_windows *w, int count, const char *const *from,
                   char *const *to, size_t bytes) {
  size_t pixel = w->channels * size_of(r->type), width = w->columns * pixel;
  vi totals[GROUP];
  UNROLLED for (int i = 0; i < count; i++) totals[i] = r->is_maximum ? r->low : (vi){0};
  ROLLED for (size_t z = 0; z < w->planes; z++) {
    size_t row = z * w->plane_stride;
    ROLLED for (size_t y = 0; y < w->rows; y++, row += w->row_stride) {
      ROLLED for (size_t at = row; at != row + width; at += pixel) {
        UNROLLED for (int i = 0; i < count; i++) {
          totals[i] = accumulate(r, totals[i], from[i] + at, bytes);
        }
      }
    }
  }
  UNROLLED for (int i = 0; i < count; i++) finish(r, totals[i], to[i], bytes);
}

INLINE void average_in_runs(const reduction *r, const tw_pool_windows *w, int count,
                            const char *const *from, char *const *to, size_t bytes) {
  size_t pixel = w->channels * sizeof(float), width = w->columns * pixel, left = LONGEST_RUN;
  vd totals[GROUP] = {0};
  vi runs[GROUP] = {0};
  ROLLED for (size_t z = 0; z < w->planes; z++) {
    size_t row = z * w->plane_stride;
    ROLLED for (size_t y = 0; y < w->rows; y++, row += w->row_stride) {
      ROLLED for (size_t at = row; at != row + width; at += pixel) {
        UNROLLED for (int i = 0; i < count; i++) {
          runs[i] = accumulate(r, runs[i], from[i] + at, bytes);
        }
        if (__builtin_expect(--left > 0, true)) continue;
        left = LONGEST_RUN;
        UNROLLED for (int i = 0; i < count; i++) {
          totals[i] += __builtin_convertvector((vf)runs[i], vd);
          runs[i] = (vi){0};
        }
      }
    }
  }
  UNROLLED for (int i = 0; i < count; i++) {
    finish(r, (vi)(__builtin_convertvector(totals[i], vf) + (vf)runs[i]), to[i], bytes);
  }
}

INLINE reduction reduction_of(bool is_maximum, tw_pooled_type type, const tw_pool_windows *w) {
  tw_pooled_type limits = is_maximum ? type : TW_POOLED_FLOAT;
  reduction r = {is_maximum, type, splat(limits, w->low), .high = splat(limits, w->high)};
  if (is_maximum) return r;
  r.scale = vf_splat(1 / (float)(w->planes * w->rows * w->columns));
  if (size_of(type) == 1) {
    /* More than the rounding errors, and too little to carry anything but a tie over. */
    if (w->rounds_away) r.scale *= 1 + 0x1p-22f;
    int shift = type == TW_POOLED_UINT8 ? 128 : 0;
    r.range = vector_range_of((tw_byte_range){(int8_t)-shift, (int8_t)((int)w->low - shift),
                                              (int8_t)((int)w->high - shift), (uint8_t)shift});
  }
  return r;
}

/* For pixels that are whole groups of vectors, which then need only one pointer. */
INLINE void pool_in_groups(const reduction *r, const tw_pool_windows *w, size_t vector,
                           size_t pixel) {
  char *output = w->output;
  ROLLED for (size_t p = 0; p < w->pixels; p++) {
    ROLLED for (size_t at = 0; at < pixel; at += GROUP * vector, output += GROUP * VECTOR_BYTES) {
      const char *from[GROUP];
      char *to[GROUP];
      UNROLLED for (size_t i = 0; i < GROUP; i++) {
        from[i] = (const char *)w->input + p * w->input_pixel_stride + at + i * vector;
        to[i] = output + i * VECTOR_BYTES;
      }
      reduce(r, w, GROUP, from, to, vector);
    }
  }
}

/* The last vector of a pixel starts early. Where a pixel is less than a vector, that runs on into
 * the next pixels, which are written afterwards, and only the last few need parts of vectors. */
INLINE void pool(bool is_maximum, tw_pooled_type type, const tw_pool_windows *given) {
  const tw_pool_windows w = *given;
  const reduction r = reduction_of(is_maximum, type, &w);
  size_t vector = is_maximum ? VECTOR_BYTES : LANES * size_of(type);
  size_t pixel = w.channels * size_of(type), last = pixel > vector ? pixel - vector : 0;
  size_t whole = pixel >= vector ? w.pixels : w.pixels - TW_MIN(w.pixels, (vector - 1) / pixel);
  bool in_runs =
      !is_maximum && type == TW_POOLED_FLOAT && w.planes * w.rows * w.columns > LONGEST_RUN;
  if (TW_KEEPS(SPECIAL_KERNELS) && !is_maximum && is_real(type) && !in_runs &&
      pixel % (GROUP * vector) == 0) {
    pool_in_groups(&r, &w, vector, pixel);
    return;
  }
  const char *input = w.input, *from[GROUP];
  char *output = w.output, *to[GROUP];
  for (size_t left = whole * tw_divide_up(pixel, vector), at = 0; left > 0;) {
    UNROLLED for (int i = 0; i < GROUP; i++) {
      from[i] = input + at, to[i] = output + at * growth_of(type);
      left -= left > 0;
      if (left == 0) continue;
      if (at < last) {
        at = TW_MIN(at + vector, last);
      } else {
        at = 0, input += w.input_pixel_stride, output += pixel * growth_of(type);
      }
    }
    if (in_runs) {
      average_in_runs(&r, &w, GROUP, from, to, vector);
    } else {
      reduce(&r, &w, GROUP, from, to, vector);
    }
  }
  ROLLED for (size_t p = whole; p < w.pixels; p++) {
    from[0] = (const char *)w.input + p * w.input_pixel_stride,
    to[0] = (char *)w.output + p * pixel * growth_of(type);
    if (in_runs) {
      average_in_runs(&r, &w, 1, from, to, TW_MIN(pixel, vector - 1));
    } else {
      reduce(&r, &w, 1, from, to, TW_MIN(pixel, vector - 1));
    }
  }
}

#define DEFINE(type) \
  static void maximum_##type(const tw_pool_windows *w) { pool(true, TW_POOLED_##type, w); } \
  static void average_##type(const tw_pool_windows *w) { pool(false, TW_POOLED_##type, w); }
DEFINE(FLOAT)
DEFINE(INT8)
DEFINE(UINT8)
DEFINE(INT16)
static void average_HALF(const tw_pool_windows *w) { pool(false, TW_POOLED_HALF, w); }

INLINE void find_place(const tw_pool_windows *w, const tw_places *places, size_t p, size_t c,
                       size_t count) {
  const char *column = (const char *)w->input + p * w->input_pixel_stride + 4 * c;
  vf best = vf_splat(-INFINITY), first = vf_splat((float)places->first), best_place = first;
  ROLLED for (size_t x = 0; x < w->columns; x++, first += 1) {
    vf place = first;
    ROLLED for (size_t y = 0; y < w->rows; y++, place += (float)places->row_step) {
      vf value = vf_load_part(column + 4 * x * w->channels + y * w->row_stride, count);
      best_place = vf_select(value > best, place, best_place);
      best = vf_max(value, best);
    }
  }
  size_t at = p * w->channels + c;
  vf_store_part((float *)w->output + at, vf_clamp(best, vf_splat(w->low), vf_splat(w->high)),
                count);
  vf_store_part(places->output + at, best_place, count);
}

static void maximum_and_place(const tw_pool_windows *windows, const tw_places *given) {
  const tw_pool_windows w = *windows;
  const tw_places places = *given;
  for (size_t p = 0; p < w.pixels; p++) {
    size_t c = 0;
    for (; c + LANES <= w.channels; c += LANES) find_place(&w, &places, p, c, LANES);
    if (c < w.channels) find_place(&w, &places, p, c, w.channels - c);
  }
}

/* Returns the lanes whose place is not in the window. */
INLINE vi unpool_vector(const tw_unpooling *u, size_t p, size_t c, size_t count) {
  size_t at = p * u->channels + c;
  vf value = vf_clamp(vf_load_part(u->values + at, count), vf_splat(u->low), vf_splat(u->high));
  vf given = vf_load_part(u->places + at, count);
  vi is_inside = (given >= 0) & (given < (float)(u->rows * u->columns));
  vi to_go = __builtin_convertvector((vf)((vi)given & is_inside), vi);
  char *corner = (char *)u->output + 4 * (p * u->columns * u->channels + c);
  ROLLED for (size_t y = 0; y < u->rows; y++) {
    ROLLED for (size_t x = 0; x < u->columns; x++, to_go -= 1) {
      vf_store_part(corner + y * u->row_stride + 4 * x * u->channels,
                    (vf)((vi)value & (to_go == 0)), count);
    }
  }
  return ~is_inside;
}

static bool unpool(const tw_unpooling *given) {
  const tw_unpooling u = *given;
  vi strays = {0};
  for (size_t p = 0; p < u.pixels; p++) {
    size_t c = 0;
    for (; c + LANES <= u.channels; c += LANES) strays |= unpool_vector(&u, p, c, LANES);
    if (c < u.channels) strays |= unpool_vector(&u, p, c, u.channels - c);
  }
  return vf_sum(vf_from_int(strays)) == 0;
}

INSTALL(pooling) {
  if (!TW_KEEPS(POOLS)) return;
#define ENTER(type, kept) \
  do { \
    if (!TW_KEEPS(kept)) break; \
    table->pooling.average[TW_POOLED_##type] = average_##type; \
    if (TW_KEEPS(MAX_POOLS)) table->pooling.maximum[TW_POOLED_##type] = maximum_##type; \
  } while (0)
  ENTER(FLOAT, FLOATS);
  ENTER(INT8, BYTES);
  ENTER(UINT8, BYTES);
  ENTER(INT16, INT16);
  if (TAKES_HALVES) table->pooling.average[TW_POOLED_HALF] = average_HALF;
  if (TW_KEEPS(MAX_POOL_WITH_ARGMAX)) table->pooling.maximum_and_place = maximum_and_place;
  if (TW_KEEPS(MAX_UNPOOL)) table->pooling.unpool = unpool;
}
