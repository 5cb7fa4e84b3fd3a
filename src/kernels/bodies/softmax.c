#include "kernels/vector_lanes.h"
#include "kernels/vector_math.h"

/* Each pass covers up to this many rows, so that one row's chain of results does not hold up the
 * next. */
#define GROUP_ROWS 8
#define GROUP_FLOATS 2048
/* A running float sum drifts, so a row is summed in runs of this many elements, and the runs are
 * added up in double. */
#define LONGEST_RUN ((size_t)512 * LANES)
/* The weights of this many bytes are kept from one pass to the next. */
#define KEPT_WEIGHTS ((size_t)2048)
#define SHORT_BYTE_ROW 10

INLINE void softmax_pairs(const float *from, float *to, size_t count, float slope) {
  vf x = vf_load_part(from, count);
  vf weights = vf_softmax_weight(x, vf_max(x, PICK_LANES(x, x, PARTNER_LANE)), slope);
  vf_store_part(to, weights / (weights + PICK_LANES(weights, weights, PARTNER_LANE)), count);
}

/* A NaN may be missed here, but it reaches the sum. */
INLINE float peak_of(const float *row, size_t count) {
  if (count < LANES) {
    return vf_largest(vf_select(vi_first_lanes(count), vf_load_part(row, count), vf_splat(row[0])));
  }
  vf even = vf_load(row + count - LANES), odd = even;
  size_t at = 0;
  for (; LANES > 4 && at + (size_t)4 * LANES <= count; at += (size_t)4 * LANES) {
    even = vf_max(even, vf_max(vf_load(row + at), vf_load(row + at + LANES)));
    odd = vf_max(
        odd, vf_max(vf_load(row + at + (size_t)2 * LANES), vf_load(row + at + (size_t)3 * LANES)));
  }
  for (; at + (size_t)2 * LANES <= count; at += (size_t)2 * LANES) {
    even = vf_max(even, vf_load(row + at));
    odd = vf_max(odd, vf_load(row + at + LANES));
  }
  if (at + LANES < count) even = vf_max(even, vf_load(row + at));
  return vf_largest(vf_max(even, odd));
}

/* What the first two passes know of a row. A last, partial vector waits here, since storing and
 * loading one is slow. */
typedef struct row_state {
  vf tail;
  float peak, factor;
} row_state;

INLINE void weigh(const float *from, float *to, size_t count, float slope, row_state *row) {
  size_t rest = count % LANES, whole = count - rest;
  vf peak = vf_splat(row->peak), sum = vf_splat(0);
  if (rest) {
    sum = vf_keep(vi_first_lanes(rest),
                  vf_softmax_weight(vf_load_part(from + whole, rest), peak, slope));
  }
  row->tail = sum;
  double earlier = 0;
  for (size_t at = 0;; sum = vf_splat(0)) {
    size_t end = TW_MIN(whole, at + LONGEST_RUN);
    for (; LANES > 4 && at + (size_t)4 * LANES <= end; at += (size_t)4 * LANES) {
      vf weights[4];
      UNROLLED for (size_t i = 0; i < 4; i++) weights[i] =
          vf_softmax_weight(vf_load(from + at + i * LANES), peak, slope);
      UNROLLED for (size_t i = 0; i < 4; i++) vf_store(to + at + i * LANES, weights[i]);
      sum += (weights[0] + weights[1]) + (weights[2] + weights[3]);
    }
    ROLLED for (; at < end; at += LANES) {
      vf weights = vf_softmax_weight(vf_load(from + at), peak, slope);
      vf_store(to + at, weights);
      sum += weights;
    }
    if (__builtin_expect(at == whole, true)) break;
    earlier += vf_sum(sum);
  }
  row->factor = 1 / ((float)earlier + vf_sum(sum));
}

INLINE void share_out(float *to, size_t count, const row_state *row) {
  size_t rest = count % LANES, whole = count - rest;
  float factor = row->factor;
  for (size_t at = 0; at < whole; at += LANES) vf_store(to + at, vf_load(to + at) * factor);
  if (rest) vf_store_part(to + whole, row->tail * factor, rest);
}

static void softmax_floats(const tw_softmax *s) {
  const float *from = s->input;
  float *to = s->output, slope = s->beta * LOG2_E;
  size_t count = s->count, left = s->rows;
  if (count == 2) {
    size_t at = 0, total = 2 * left;
    for (; at + LANES <= total; at += LANES) softmax_pairs(from + at, to + at, LANES, slope);
    if (at < total) softmax_pairs(from + at, to + at, total - at, slope);
    return;
  }
  size_t group = TW_CLAMP(GROUP_FLOATS / count, 1, GROUP_ROWS);
  for (size_t n; left > 0; left -= n, from += n * count, to += n * count) {
    row_state rows[GROUP_ROWS];
    n = TW_MIN(left, group);
    ROLLED for (size_t i = 0; i < n; i++) rows[i].peak = peak_of(from + i * count, count);
    ROLLED for (size_t i = 0; i < n; i++) {
      weigh(from + i * count, to + i * count, count, slope, &rows[i]);
    }
    ROLLED for (size_t i = 0; i < n; i++) share_out(to + i * count, count, &rows[i]);
  }
}

static void softmax_logarithms(const tw_softmax *s) {
  const float *from = s->input;
  float *to = s->output;
  size_t count = s->count;
  for (size_t y = 0; y < s->rows; y++, from += count, to += count) {
    vf peak = vf_splat(peak_of(from, count));
    double total = 0;
    ROLLED for (size_t at = 0; at < count;) {
      vf sum = vf_splat(0);
      ROLLED for (size_t end = TW_MIN(count, at + LONGEST_RUN); at < end; at += LANES) {
        size_t part = TW_MIN(count - at, LANES);
        vf weights = vf_softmax_weight(vf_load_part(from + at, part), peak, LOG2_E);
        sum += vf_keep(vi_first_lanes(part), weights);
      }
      total += vf_sum(sum);
    }
    float logarithm = logf((float)total);
    ROLLED for (size_t at = 0; at < count; at += LANES) {
      size_t part = TW_MIN(count - at, LANES);
      vf_store_part(to + at, vf_load_part(from + at, part) - peak - logarithm, part);
    }
  }
}

/* One at a time, which is no slower than gathering. Pads them to whole vectors of bytes, and
 * returns their sum. */
__attribute__((noinline)) static int64_t look_up_weights(const uint32_t *table, uint8_t peak,
                                                         const uint8_t *from, size_t count,
                                                         uint32_t *weights) {
  int64_t sum = 0;
  size_t i = 0;
  memset(weights + (count - 1) / VECTOR_BYTES * VECTOR_BYTES, 0, VECTOR_BYTES * sizeof *weights);
  ROLLED for (; i + 4 <= count; i += 4) {
    UNROLLED for (size_t k = i; k < i + 4; k++) sum += weights[k] =
        table[(uint8_t)(peak - from[k])];
  }
  ROLLED for (; i < count; i++) sum += weights[i] = table[(uint8_t)(peak - from[i])];
  return sum;
}

/* The shares of many rows are laid end to end, and then rounded together. */
static void softmax_short_rows(const tw_softmax *given) {
  const tw_softmax s = *given;
  const uint8_t *from = s.input, to_unsigned = s.range.flip ^ 0x80;
  uint8_t *to = s.output;
  vector_range range = vector_range_of(s.range);
  float shares[SHORT_BYTE_ROW * VECTOR_BYTES] = {0};
  for (size_t y = 0; y < s.rows; y += VECTOR_BYTES) {
    size_t total = TW_MIN(s.rows - y, VECTOR_BYTES) * s.count;
    ROLLED for (size_t at = 0; at < total; at += s.count) {
      uint32_t peak = 0, sum = 0;
      ROLLED for (size_t i = at; i < at + s.count; i++) {
        peak = TW_MAX(peak, (uint32_t)(from[i] ^ to_unsigned));
      }
      ROLLED for (size_t i = at; i < at + s.count; i++) {
        sum += s.weights[peak - (from[i] ^ to_unsigned)];
      }
      float factor = s.lsbs / (float)sum;
      ROLLED for (size_t i = at; i < at + s.count; i++) {
        shares[i] = (float)s.weights[peak - (from[i] ^ to_unsigned)] * factor;
      }
    }
    for (size_t at = 0; at < total; at += VECTOR_BYTES) {
      vf values[4];
      UNROLLED for (size_t i = 0; i < 4; i++) values[i] = vf_load(shares + at + i * LANES);
      vb_store(to + at, vb_quantize(values, &range), 0, 4, TW_MIN(total - at, VECTOR_BYTES));
    }
    from += total, to += total;
  }
}

static void softmax_bytes(const tw_softmax *given) {
  const tw_softmax s = *given;
  if (s.count <= SHORT_BYTE_ROW && s.rows > 4) {
    softmax_short_rows(given);
    return;
  }
  const uint8_t *from = s.input, to_unsigned = s.range.flip ^ 0x80;
  uint8_t *to = s.output;
  vector_range range = vector_range_of(s.range);
  uint32_t weights[KEPT_WEIGHTS];
  for (size_t y = 0; y < s.rows; y++, from += s.count, to += s.count) {
    uint8_t peak = 0;
    for (size_t i = 0; i < s.count; i++) {
      uint8_t x = from[i] ^ to_unsigned;
      peak = TW_MAX(peak, x);
    }
    peak ^= to_unsigned;
    int64_t sum = 0;
    for (size_t end = s.count, at; end > 0; end = at) { /* backwards, to keep the first weights */
      at = (end - 1) / KEPT_WEIGHTS * KEPT_WEIGHTS;
      sum += look_up_weights(s.weights, peak, from + at, end - at, weights);
    }
    float factor = s.lsbs / (float)sum;
    for (size_t at = 0; at < s.count; at += VECTOR_BYTES) {
      const uint32_t *own = weights + at % KEPT_WEIGHTS;
      if (at > 0 && own == weights)
        look_up_weights(s.weights, peak, from + at, TW_MIN(s.count - at, KEPT_WEIGHTS), weights);
      vf values[4];
      UNROLLED for (size_t i = 0; i < 4; i++) {
        values[i] = vf_from_int(vi_load(own + i * LANES)) * factor;
      }
      vb_store(to + at, vb_quantize(values, &range), 0, 4, TW_MIN(s.count - at, VECTOR_BYTES));
    }
  }
}

/* The natural logarithm of at least 1, with no fused multiply-add, so that every level agrees. */
INLINE vf logarithm_of(vf x) {
  vi exponent = (vi)((vu)x - 0x3f3504f3) >> 23;
  vf m = (vf)((vu)x - ((vu)exponent << 23)), s = (m - 1) / (m + 1), square = s * s;
  return vf_from_int(exponent) * 0.693147181f +
         s * (2 + square * (0.666534245f + square * 0.412875891f));
}

/* Gives the peak of a row, as an unsigned byte, and the sum of the weights. */
INLINE float weigh_bytes(const uint32_t *weights, const uint8_t *from, size_t count,
                         uint8_t to_unsigned, uint8_t *highest) {
  uint8_t peak = 0;
  if (count < VECTOR_BYTES) {
    ROLLED for (size_t i = 0; i < count; i++) {
      peak = TW_MAX(peak, (uint8_t)(from[i] ^ to_unsigned));
      OPAQUE(i); /* Vectors would be long code for a few bytes. */
    }
  } else {
    vi peaks = (vi)(vb_load_part(from + count - VECTOR_BYTES, VECTOR_BYTES) ^ to_unsigned);
    ROLLED for (size_t at = 0; at + VECTOR_BYTES < count; at += VECTOR_BYTES) {
      peaks = vi_max_uint8(peaks, (vi)(vb_load_part(from + at, VECTOR_BYTES) ^ to_unsigned));
    }
    peaks = vi_max_uint8(peaks, peaks >> 16);
    peak = (uint8_t)vf_largest(vf_from_int(vi_max_uint8(peaks, peaks >> 8) & 0xff));
  }
  *highest = peak, peak ^= to_unsigned;
  int64_t sum = 0;
  size_t i = 0;
  ROLLED for (; i + 4 <= count; i += 4) {
    UNROLLED for (size_t k = 0; k < 4; k++) sum += weights[(uint8_t)(peak - from[i + k])];
    OPAQUE(i);
  }
  ROLLED for (; i < count; i++) {
    sum += weights[(uint8_t)(peak - from[i])];
    OPAQUE(i);
  }
  return (float)sum;
}

INLINE void store_logarithms(const tw_softmax *s, const vector_range *range, const uint8_t *from,
                             size_t count, int32_t peak, float offset, uint8_t *to) {
  vi distance = peak - (vi_load_bytes(from, count, false) ^ (s->range.flip ^ 0x80));
  vf lsbs = vf_from_int(distance) * (-s->beta * s->lsbs) - offset;
  lsbs = vf_select(distance > s->reach, vf_splat(-512), lsbs);
  vb_store(to, vb_requantize((vf[]){lsbs, lsbs, lsbs, lsbs}, range), 0, 1, count);
}

/* A vector of rows share the work of the logarithm. */
static void softmax_byte_logarithms(const tw_softmax *given) {
  const tw_softmax s = *given;
  const uint8_t *from = s.input;
  uint8_t *to = s.output;
  vector_range range = vector_range_of(s.range);
  for (size_t y = 0; y < s.rows; y += LANES) {
    size_t rows = TW_MIN(s.rows - y, LANES);
    uint8_t peaks[LANES];
    float offsets[LANES] = {0};
    ROLLED for (size_t i = 0; i < rows; i++) {
      offsets[i] =
          weigh_bytes(s.weights, from + i * s.count, s.count, s.range.flip ^ 0x80, &peaks[i]);
    }
    vf_store(offsets, logarithm_of(vf_load(offsets) / (float)s.weights[0]) * s.lsbs);
    ROLLED for (size_t i = 0; i < rows; i++, from += s.count, to += s.count) {
      size_t at = 0;
      ROLLED for (; at + LANES <= s.count; at += LANES) {
        store_logarithms(&s, &range, from + at, LANES, peaks[i], offsets[i], to + at);
      }
      if (at < s.count)
        store_logarithms(&s, &range, from + at, s.count - at, peaks[i], offsets[i], to + at);
    }
  }
}

INSTALL(softmax) {
  if (!TW_KEEPS(SOFTMAXES)) return;
  if (TW_KEEPS(FLOATS)) table->softmax.floats = softmax_floats;
  if (TW_KEEPS(BYTES)) table->softmax.bytes = softmax_bytes;
  if (TW_KEEPS(LOG_SOFTMAX)) table->softmax.logarithms = softmax_logarithms;
  if (TW_KEEPS(LOG_SOFTMAX) && TW_KEEPS(BYTES))
    table->softmax.byte_logarithms = softmax_byte_logarithms;
}
