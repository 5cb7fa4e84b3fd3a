#include "kernels/ordering.h"
#include "kernels/vector_halves.h"
#include "kernels/vector_lanes.h"

/* Columns are totalled this many rows at a time, which keeps the reads close together and the sums
 * of floats accurate. The sums of twice as many bytes fit 16 bits. */
#define BAND_ROWS 64
/* Independent totals, which hide the latency of each. */
#define STRIP 4
/* A running float sum drifts, so a longer row is summed in runs of this many elements, and the runs
 * are added up in double. */
#define LONGEST_RUN ((size_t)1024 * LANES)

typedef int16_t vh __attribute__((vector_size(4 * LANES)));

INLINE bool reads_bytes(tw_reduce_kind kind) { return kind >= TW_SUM_BYTES; }
INLINE bool sums(tw_reduce_kind kind) { return kind == TW_SUM_FLOATS || kind == TW_SUM_BYTES; }

/* Totals are integers for bytes, and the bits of floats otherwise. */
INLINE vi identity(tw_reduce_kind kind) {
  return (vi)vf_splat(kind == TW_EXTREME_FLOATS ? -INFINITY : 0);
}

INLINE vi combine(tw_reduce_kind kind, vi total, vi x) {
  if (kind == TW_SUM_FLOATS) return (vi)((vf)total + (vf)x);
  if (kind == TW_EXTREME_FLOATS) return (vi)larger_or_nan((vf)total, (vf)x);
  return kind == TW_SUM_BYTES ? total + x : (vi)vf_select(x > total, (vf)x, (vf)total);
}

INLINE bool reads_halves(tw_reduce_kind kind, const tw_reduce *r) {
  return TAKES_HALVES && !reads_bytes(kind) && r->on_halves;
}

INLINE size_t element_size(tw_reduce_kind kind, const tw_reduce *r) {
  return reads_bytes(kind) ? 1 : reads_halves(kind, r) ? 2 : 4;
}

INLINE vi load(tw_reduce_kind kind, bool halves, const void *from, size_t at, size_t count,
               vi flip) {
  if (reads_bytes(kind)) return vi_load_bytes((const char *)from + at, count, false) ^ flip;
  vi x = (vi)(halves ? load_halves((const char *)from + 2 * at, count)
                     : vf_load_part((const float *)from + at, count));
  return sums(kind) ? x : x ^ flip;
}

/* What flipping has added to a byte's value, or subtracted it from, with the zero point. */
INLINE int32_t byte_offset(const tw_reduce *r) {
  int32_t zero_point = r->zero_point + (r->is_unsigned ? 0 : 128);
  return r->is_minimum ? 255 - zero_point : zero_point;
}

/* Two vectors of totals become one, in which each pair of lanes is combined. */
INLINE vi combine_pairs(tw_reduce_kind kind, vi a, vi b) {
  return combine(kind, PICK_LANES(a, b, EVEN_LANE), PICK_LANES(a, b, ODD_LANE));
}

/* Lane i gets the total of all lanes of vector i, of which there are `count`. */
INLINE vi across_lanes(tw_reduce_kind kind, vi *totals, size_t count) {
  if (count == LANES) {
    UNROLLED for (int level = 1; level <= __builtin_ctz(LANES); level++) {
      UNROLLED for (size_t i = 0; i < LANES / 2; i++) {
        if (i < (size_t)LANES >> level)
          totals[i] = combine_pairs(kind, totals[2 * i], totals[2 * i + 1]);
      }
    }
    return totals[0];
  }
  ROLLED for (size_t width = LANES; width > 1; width /= 2, count = (count + 1) / 2) {
    ROLLED for (size_t i = 0; i < count; i += 2) {
      totals[i / 2] = combine_pairs(kind, totals[i], totals[TW_MIN(i + 1, count - 1)]);
    }
  }
  return totals[0];
}

/* Of the unsigned bytes, spread over the lanes in any way. */
INLINE vi sums_of_bytes(vi x) {
#if defined(NATIVE)
  return (vi)APPLY(sad_epu8, x, vi_splat(0));
#else
  return vi_add_i16((x & 0x00ff00ff) + (x >> 8 & 0x00ff00ff));
#endif
}

/* For a row of at least a vector of bytes. Its last vector starts early, and is masked by `fresh`.
 */
INLINE vi byte_row_totals(tw_reduce_kind kind, const char *row, size_t count, vi flip, vi fresh) {
  size_t last = count - VECTOR_BYTES;
  vi tail = (vi_load(row + last) ^ flip) & fresh;
  if (kind == TW_EXTREME_BYTES) {
    ROLLED for (size_t at = 0; at < last; at += VECTOR_BYTES) {
      tail = vi_max_uint8(tail, vi_load(row + at) ^ flip);
    }
    tail = vi_max_uint8(tail, tail >> 16);
    return vi_max_uint8(tail, tail >> 8) & 0xff;
  }
  vi total = sums_of_bytes(tail);
  _Pragma("GCC unroll 2") for (size_t at = 0; at < last; at += VECTOR_BYTES) {
    total += sums_of_bytes(vi_load(row + at) ^ flip);
  }
  return total;
}

/* Down some rows of a whole strip. */
INLINE void strip_totals(tw_reduce_kind kind, bool halves, const char *top, size_t rows,
                         size_t stride, vi flip, vi *totals) {
  if (LANES > 4 && kind == TW_EXTREME_FLOATS) {
    if (flip[0]) {
      extremes_of_strip(true, halves, top, rows, stride, totals);
    } else {
      extremes_of_strip(false, halves, top, rows, stride, totals);
    }
    return;
  }
  UNROLLED for (size_t i = 0; i < STRIP; i++) totals[i] = identity(kind);
  ROLLED for (size_t down = 0, end = rows * stride; down != end; down += stride) {
    const char *row = top + down;
    OPAQUE(row);
    UNROLLED for (size_t i = 0; i < STRIP; i++) {
      totals[i] = combine(kind, totals[i], load(kind, halves, row, i * LANES, LANES, flip));
    }
  }
}

INLINE vi row_totals(tw_reduce_kind kind, bool halves, const void *row, size_t count, vi flip) {
  const size_t width = (size_t)STRIP * LANES;
  vi total = identity(kind);
  size_t at = 0;
  while (count >= 2 * width && at + width <= count) {
    vi strip[STRIP];
    size_t rows = TW_MIN((count - at) / width, BAND_ROWS), size = reads_bytes(kind) ? 1
                                                                  : halves          ? 2
                                                                                    : 4;
    strip_totals(kind, halves, (const char *)row + at * size, rows, width * size, flip, strip);
    at += rows * width;
    vi both = combine(kind, combine(kind, strip[0], strip[1]), combine(kind, strip[2], strip[3]));
    total = combine(kind, total, both);
  }
  ROLLED for (; at + LANES <= count; at += LANES) {
    total = combine(kind, total, load(kind, halves, row, at, LANES, flip));
  }
  if (at == count) return total;
  vi more = combine(kind, total, load(kind, halves, row, at, count - at, flip));
  return (vi)vf_select(vi_first_lanes(count - at), (vf)more, (vf)total);
}

INLINE vi half_row_totals(tw_reduce_kind kind, const char *row, size_t count, vi flip) {
  if (kind == TW_EXTREME_FLOATS && count >= (size_t)2 * STRIP * LANES)
    return half_row_extremes(row, count, flip);
  return row_totals(kind, true, row, count, flip);
}

__attribute__((noinline)) static void sum_long_rows(const tw_reduce *r) {
  size_t size = element_size(TW_SUM_FLOATS, r);
  for (size_t y = 0; y < r->rows; y++) {
    const char *row = (const char *)r->input + y * r->count * size;
    double total = 0;
    ROLLED for (size_t at = 0; at < r->count; at += LONGEST_RUN) {
      size_t count = TW_MIN(r->count - at, LONGEST_RUN);
      total += vf_sum(
          (vf)(size == 2 ? row_totals(TW_SUM_FLOATS, true, row + 2 * at, count, vi_splat(0))
                         : row_totals(TW_SUM_FLOATS, false, row + 4 * at, count, vi_splat(0))));
    }
    r->output[y] = (float)(total * r->scale);
  }
}

INLINE void reduce_along(tw_reduce_kind kind, const tw_reduce *given) {
  const tw_reduce r = *given;
  if (kind == TW_SUM_FLOATS && r.count > LONGEST_RUN) {
    sum_long_rows(given);
    return;
  }
  vi flip = vi_splat(flip_of(reads_bytes(kind), r.is_unsigned, r.is_minimum));
  int32_t offset = byte_offset(&r) * (kind == TW_SUM_BYTES ? (int32_t)r.count : 1);
  float scale = r.is_minimum ? -r.scale : r.scale;
  size_t y = 0, row_bytes = r.count * element_size(kind, &r);
  for (; element_size(kind, &r) == 4 && r.count == 2 && y + LANES <= r.rows; y += LANES) {
    vi a = load(kind, false, r.input, 2 * y, LANES, flip);
    vi b = load(kind, false, r.input, 2 * y + LANES, LANES, flip);
    vi totals = combine(kind, PICK_LANES(a, b, EVEN_LANE), PICK_LANES(a, b, ODD_LANE));
    vf_store(r.output + y, (vf)totals * scale);
  }
  bool is_packed = reads_bytes(kind) && r.count >= VECTOR_BYTES;
  vi flips = (vi)((vu)flip * 0x01010101), inside = vi_first_lanes(r.count % LANES);
  vb byte_numbers = (vb)(vi_lane_numbers() * 0x04040404 + 0x03020100);
  vi fresh = (vi)(byte_numbers >= (uint8_t)(-r.count % VECTOR_BYTES));
  ROLLED for (size_t rows; y < r.rows; y += rows) {
    const char *row = (const char *)r.input + y * row_bytes;
    vi totals[LANES];
    rows = TW_MIN(r.rows - y, LANES);
    if (reads_halves(kind, &r)) {
      ROLLED for (size_t i = 0; i < rows; i++, row += row_bytes) {
        totals[i] = half_row_totals(kind, row, r.count, flip);
      }
    } else if (r.count < LANES) {
      ROLLED for (size_t i = 0; i < rows; i++, row += row_bytes) {
        totals[i] =
            (vi)vf_select(inside, (vf)load(kind, false, row, 0, r.count, flip), (vf)identity(kind));
      }
    } else if (is_packed) {
      ROLLED for (size_t i = 0; i < rows; i++, row += row_bytes) {
        totals[i] = byte_row_totals(kind, row, r.count, flips, fresh);
      }
    } else {
      ROLLED for (size_t i = 0; i < rows; i++, row += row_bytes) {
        totals[i] = row_totals(kind, false, row, r.count, flip);
      }
    }
    vi all = across_lanes(kind, totals, rows);
    vf results = reads_bytes(kind) ? vf_from_int((vi)((vu)all - (uint32_t)offset)) : (vf)all;
    vf_store_part(r.output + y, results * scale, rows);
  }
}

/* Some rows of a reduction down the columns. */
typedef struct band {
  const char *input;
  size_t rows, stride;
  float *output;
  const float *centres;
  bool is_first;
  float scale; /* 1 until the last band */
  int32_t offset;
  vi flip;
} band;

INLINE void merge(tw_reduce_kind kind, const band *b, size_t at, size_t count, vi totals) {
  vf x = reads_bytes(kind) ? vf_from_int(totals - b->offset) : (vf)totals;
  if (!b->is_first) {
    vf before = vf_load_part(b->output + at, count);
    x = sums(kind) ? before + x : larger_or_nan(before, x);
  }
  vf_store_part(b->output + at, x * b->scale, count);
}

INLINE void total_strip(tw_reduce_kind kind, bool squares, bool halves, const band *b, size_t at,
                        size_t vectors, size_t count) {
  vi totals[STRIP];
  vf centres[STRIP];
  UNROLLED for (size_t i = 0; i < vectors; i++) {
    totals[i] = identity(kind);
    centres[i] = squares ? vf_load_part(b->centres + at + i * LANES, count) : vf_splat(0);
  }
  const char *top = b->input + at * (reads_bytes(kind) ? 1 : halves ? 2 : 4);
  bool is_whole = !squares && vectors == STRIP;
  if (is_whole) strip_totals(kind, halves, top, b->rows, b->stride, b->flip, totals);
  ROLLED for (size_t y = is_whole ? 0 : b->rows, down = 0; y > 0; y--, down += b->stride) {
    const char *row = top + down;
    OPAQUE(row);
    UNROLLED for (size_t i = 0; i < vectors; i++) {
      vi x = load(kind, halves, row, i * LANES, count, b->flip);
      vf distance = (vf)x - centres[i];
      totals[i] =
          squares ? (vi)vf_fma(distance, distance, (vf)totals[i]) : combine(kind, totals[i], x);
    }
  }
  UNROLLED for (size_t i = 0; i < vectors; i++) merge(kind, b, at + i * LANES, count, totals[i]);
}

/* A whole strip in 16-bit lanes, which takes half as many instructions. */
INLINE void sum_byte_strip(const band *b, size_t at, bool is_unsigned) {
  vh totals[STRIP / 2] = {0};
  int16_t mask = is_unsigned ? 0xff : -1, halves[STRIP * LANES];
  ROLLED for (size_t y = 0; y < b->rows; y++) {
    UNROLLED for (size_t i = 0; i < STRIP / 2; i++) {
      totals[i] += (vh)vi_load_i16x2_w8(b->input + y * b->stride + at + 2 * i * LANES) & mask;
    }
  }
  memcpy(halves, totals, sizeof halves);
  int32_t flipped = is_unsigned ? 0 : 128 * (int32_t)b->rows;
  UNROLLED for (size_t i = 0; i < STRIP; i++) {
    merge(TW_SUM_BYTES, b, at + i * LANES, LANES, vi_load_i16(halves + i * LANES, LANES) + flipped);
  }
}

/* A whole strip in one vector. */
INLINE void compare_byte_strip(const band *b, size_t at) {
  vi flips = (vi)((vu)b->flip * 0x01010101), largest[2] = {0};
  const char *top = b->input + at;
  ROLLED for (size_t y = 0; y < b->rows; y += 2) {
    UNROLLED for (size_t i = 0; i < 2; i++) {
      vi x = vi_load(top + TW_MIN(y + i, b->rows - 1) * b->stride);
      largest[i] = vi_max_uint8(largest[i], x ^ flips);
    }
  }
  vi both = vi_max_uint8(largest[0], largest[1]);
  UNROLLED for (size_t i = 0; i < STRIP; i++) {
    merge(TW_EXTREME_BYTES, b, at + i * LANES, LANES,
          vi_load_bytes((const char *)&both + i * LANES, LANES, false));
  }
}

INLINE void reduce_band(tw_reduce_kind kind, bool squares, bool halves, const tw_reduce *r,
                        const band *b) {
  size_t at = 0;
  for (; at + (size_t)STRIP * LANES <= r->count; at += (size_t)STRIP * LANES) {
    if (kind == TW_SUM_BYTES) {
      sum_byte_strip(b, at, r->is_unsigned);
    } else if (kind == TW_EXTREME_BYTES) {
      compare_byte_strip(b, at);
    } else {
      total_strip(kind, squares, halves, b, at, STRIP, LANES);
    }
  }
  ROLLED for (; at + LANES <= r->count; at += LANES)
      total_strip(kind, squares, halves, b, at, 1, LANES);
  if (at < r->count) total_strip(kind, squares, halves, b, at, 1, r->count - at);
}

INLINE void reduce_down(tw_reduce_kind kind, bool squares, const tw_reduce *given) {
  const tw_reduce r = *given;
  band b = {.input = r.input,
            .stride = r.count * element_size(kind, &r),
            .output = r.output,
            .centres = r.centres,
            .flip = vi_splat(flip_of(reads_bytes(kind), r.is_unsigned, r.is_minimum))};
  float scale = r.is_minimum ? -r.scale : r.scale;
  int32_t offset = byte_offset(&r);
  /* An extreme of bytes loses nothing in a long band, whose strip stays in one vector. */
  size_t most_rows = kind == TW_EXTREME_BYTES && r.count <= 2 * VECTOR_BYTES ? r.rows
                     : kind == TW_SUM_BYTES                                  ? 2 * BAND_ROWS
                                                                             : BAND_ROWS;
  for (size_t matrix = 0; matrix <= r.more_matrices; matrix++, b.output += r.count) {
    for (size_t y = 0; y < r.rows; y += b.rows, b.input += b.rows * b.stride) {
      b.rows = TW_MIN(r.rows - y, most_rows);
      b.is_first = y == 0;
      b.scale = y + b.rows < r.rows ? 1 : scale;
      b.offset = offset * (sums(kind) ? (int32_t)b.rows : 1);
      if (!squares && reads_halves(kind, &r)) {
        reduce_band(kind, false, true, &r, &b);
      } else {
        reduce_band(kind, squares, false, &r, &b);
      }
    }
  }
}

#define DEFINE(kind) \
  static void along_##kind(const tw_reduce *r) { reduce_along(TW_##kind, r); } \
  static void down_##kind(const tw_reduce *r) { reduce_down(TW_##kind, false, r); }
DEFINE(SUM_FLOATS)
DEFINE(EXTREME_FLOATS)
DEFINE(SUM_BYTES)
DEFINE(EXTREME_BYTES)

static void squares_down(const tw_reduce *r) { reduce_down(TW_SUM_FLOATS, true, r); }

/* ---- Running sums ---- */

/* Lane i - n of the first vector, or else a lane of the second. */
#define LANE_BEFORE(i, n) ((i) < (n) ? LANES : (i) - (n))
#define ONE_BEFORE(i) LANE_BEFORE(i, 1)
#define TWO_BEFORE(i) LANE_BEFORE(i, 2)
#define FOUR_BEFORE(i) LANE_BEFORE(i, 4)
#define EIGHT_BEFORE(i) LANE_BEFORE(i, 8)

/* Sums run in floats within a vector, and in double from one vector to the next. */
static void running_sums(size_t rows, size_t count, const float *from, float *to) {
  const vf zero = vf_splat(0);
  for (size_t y = 0; y < rows; y++, from += count, to += count) {
    double total = 0;
    ROLLED for (size_t at = 0; at < count; at += LANES) {
      size_t part = TW_MIN(count - at, LANES);
      vf x = vf_load_part(from + at, part);
      x += PICK_LANES(x, zero, ONE_BEFORE);
      x += PICK_LANES(x, zero, TWO_BEFORE);
      if (LANES > 4) x += PICK_LANES(x, zero, FOUR_BEFORE);
      if (LANES > 8) x += PICK_LANES(x, zero, EIGHT_BEFORE);
      vf_store_part(to + at, x + (float)total, part);
      total += x[LANES - 1];
    }
  }
}

/* ---- Normalizations ---- */

#define SHORT_ROWS ((size_t)64)

INLINE void normalize_vector(const tw_normalize *n, size_t row, size_t at, size_t count,
                             bool by_row, float centre, float factor) {
  vf x = vf_load_part(n->input + row + at, count);
  x = by_row ? (x - centre) * factor : x - vf_load_part(n->centres + at, count);
  x = vf_fma(x, vf_load_part(n->gains + at, count), vf_load_part(n->biases + at, count));
  vf_store_part(n->output + row + at, vf_clamp(x, vf_splat(n->low), vf_splat(n->high)), count);
}

INLINE void normalize_row(const tw_normalize *n, size_t y, bool by_row, float centre,
                          float factor) {
  size_t at = 0, row = y * n->count;
  for (; at + LANES <= n->count; at += LANES) {
    normalize_vector(n, row, at, LANES, by_row, centre, factor);
  }
  if (at < n->count) normalize_vector(n, row, at, n->count - at, by_row, centre, factor);
}

static void normalize_columns(const tw_normalize *given) {
  const tw_normalize n = *given;
  for (size_t y = 0; y < n.rows; y++) normalize_row(&n, y, false, 0, 1);
}

INLINE float sum_squares(const float *row, size_t count, float centre) {
  vf totals[2] = {0};
  size_t at = 0;
  for (; at + (size_t)2 * LANES <= count; at += (size_t)2 * LANES) {
    UNROLLED for (size_t i = 0; i < 2; i++) {
      vf distance = vf_load(row + at + i * LANES) - centre;
      totals[i] = vf_fma(distance, distance, totals[i]);
    }
  }
  ROLLED for (; at < count; at += LANES) {
    size_t rest = TW_MIN(count - at, LANES);
    vf distance = vf_keep(vi_first_lanes(rest), vf_load_part(row + at, rest) - centre);
    totals[0] = vf_fma(distance, distance, totals[0]);
  }
  return vf_sum(totals[0] + totals[1]);
}

__attribute__((noinline)) static float sum_long_squares(const float *row, size_t count,
                                                        float centre) {
  double total = 0;
  ROLLED for (size_t at = 0; at < count; at += LONGEST_RUN) {
    total += sum_squares(row + at, TW_MIN(count - at, LONGEST_RUN), centre);
  }
  return (float)total;
}

/* Parts of vectors would cost more than these few elements, but many rows' roots go together. */
INLINE void normalize_short_rows(const tw_normalize *n, size_t count) {
  const float *from = n->input, share = 1 / (float)count;
  float *to = n->output, gains[4], biases[4];
  for (size_t i = 0; i < count; i++) gains[i] = n->gains[i], biases[i] = n->biases[i];
  for (size_t left = n->rows, rows; left > 0; left -= rows) {
    float centres[SHORT_ROWS], factors[SHORT_ROWS] = {0};
    rows = TW_MIN(left, SHORT_ROWS);
    ROLLED for (size_t y = 0; y < rows; y++) {
      const float *x = from + y * count;
      float sum = 0, squares = 0;
      UNROLLED for (size_t i = 0; i < count; i++) sum += x[i];
      float centre = centres[y] = n->is_centred ? sum * share : 0;
      UNROLLED for (size_t i = 0; i < count; i++) squares += (x[i] - centre) * (x[i] - centre);
      factors[y] = squares;
      OPAQUE(y);
    }
    ROLLED for (size_t y = 0; y < rows; y += LANES) {
      vf variance = vf_load(factors + y) * share * n->variance_scale + n->epsilon;
      if (n->least_variance > 0) variance = vf_max(vf_splat(n->least_variance), variance);
      vf_store(factors + y, 1 / vf_sqrt(variance));
    }
    ROLLED for (size_t y = 0; y < rows; y++, from += count, to += count) {
      UNROLLED for (size_t i = 0; i < count; i++) {
        float result = (from[i] - centres[y]) * factors[y] * gains[i] + biases[i];
        result = n->low > result ? n->low : result;
        to[i] = n->high < result ? n->high : result;
      }
      OPAQUE(y);
    }
  }
}

/* Each pass covers a few rows, so that one row's chain of results does not hold up the next. */
static void normalize_rows(const tw_normalize *given) {
  const tw_normalize n = *given;
  switch (n.count) {
    case 2: normalize_short_rows(&n, 2); return;
    case 3: normalize_short_rows(&n, 3); return;
    case 4: normalize_short_rows(&n, 4); return;
    default: break;
  }
  size_t group = TW_CLAMP(2048 / n.count, 1, 8);
  float share = 1 / (float)n.count, centres[8] = {0}, factors[8];
  for (size_t y = 0; y < n.rows; y += group) {
    size_t rows = TW_MIN(n.rows - y, group);
    const float *first = n.input + y * n.count;
    if (n.is_centred) along_SUM_FLOATS(&(tw_reduce){rows, n.count, first, centres, .scale = share});
    ROLLED for (size_t i = 0; i < rows; i++) {
      const float *row = first + i * n.count;
      float squares = n.count > LONGEST_RUN ? sum_long_squares(row, n.count, centres[i])
                                            : sum_squares(row, n.count, centres[i]);
      factors[i] = tw_normalizing_factor(&n, squares * share);
    }
    ROLLED for (size_t i = 0; i < rows; i++) normalize_row(&n, y + i, true, centres[i], factors[i]);
  }
}

INSTALL(reduce) {
  if (!TW_KEEPS(REDUCTIONS)) return;
  table->reduce = (tw_reduce_loops){
      .along = {along_SUM_FLOATS, along_EXTREME_FLOATS, along_SUM_BYTES, along_EXTREME_BYTES},
      .down = {down_SUM_FLOATS, down_EXTREME_FLOATS, down_SUM_BYTES, down_EXTREME_BYTES},
      .squares_down = squares_down,
      .running_sums = TW_KEEPS(CUMSUM) ? running_sums : NULL,
      .normalize_columns = normalize_columns,
      .normalize_rows = normalize_rows,
  };
}
