#include "kernels/fixed_vector.h"
#include "kernels/vector_math.h"

/* Inputs that share each load of weights, when there are that many. */
#define TILE_INPUTS 4

/* Runs the statement that follows for each vector of `total` elements: `n` of them, from `at`. */
#define EACH(lanes, total) \
  ROLLED for (size_t at = 0, n; n = TW_MIN((total)-at, (size_t)(lanes)), at < (total); at += n)

INLINE vf load_tail(const void *from, size_t count) { return vf_load_part(from, count); }
INLINE void store_tail(void *to, vf value, size_t count) { vf_store_part(to, value, count); }

INLINE vf load(const void *from, size_t count) {
  return count == LANES ? vf_load(from) : load_tail(from, count);
}

INLINE void store(void *to, vf value, size_t count) {
  if (count == LANES) {
    vf_store(to, value);
  } else {
    store_tail(to, value, count);
  }
}

INLINE vi load_integers(const void *from, size_t count) { return (vi)load(from, count); }

/* ---- Products ---- */

/* `height` inputs from `input`, by `width` vectors of sums from `first`. Vectors beyond the band
 * repeat its last, which costs less than a tile for each width. */
INLINE void tile(const tw_band_gemm *p, tw_operands kind, size_t input, int height, size_t first,
                 int width) {
  size_t vectors = tw_divide_up(p->width, LANES), total = p->width;
  size_t vector_bytes = kind == TW_F32 ? VECTOR_BYTES : VECTOR_BYTES / 2;
  const char *weights[TW_BAND_VECTORS], *unit = (const char *)p->input + input * p->input_stride;
  vi sums[TILE_INPUTS][TW_BAND_VECTORS];
  UNROLLED for (int v = 0; v < width; v++) {
    weights[v] = (const char *)p->weights + TW_MIN(first + (size_t)v, vectors - 1) * vector_bytes;
    UNROLLED for (int r = 0; r < height; r++) sums[r][v] = vi_splat(0);
  }
  size_t at = 0, stride = vectors * vector_bytes, end = p->depth * stride;
  ROLLED do {
    vi units[TILE_INPUTS];
    UNROLLED for (int r = 0; r < height; r++) units[r] =
        vi_broadcast(unit + (size_t)r * p->input_stride);
    UNROLLED for (int v = 0; v < width; v++) {
      vi column = kind == TW_F32 ? vi_load(weights[v] + at) : vi_load_i16x2_w8(weights[v] + at);
      UNROLLED for (int r = 0; r < height; r++) sums[r][v] =
          multiply_add(kind, sums[r][v], units[r], column);
    }
    unit += 4, at += stride;
  }
  while (at != end)
    ;
  size_t sums_stride = p->sums_stride;
  char *corner = (char *)p->sums + input * sums_stride;
  UNROLLED for (int v = 0; v < width; v++) {
    size_t start = (first + (size_t)v) * LANES, n = TW_MIN(total - start, LANES);
    UNROLLED for (int r = 0; r < height; r++) {
      if (start >= total) continue;
      char *to = corner + (size_t)r * sums_stride + 4 * start;
      vf sum = (vf)sums[r][v];
      store(to, kind == TW_F32 ? sum + load(to, n) : sum, n);
    }
  }
}

/* With one vector of sums, each product would wait for the one before, so four units go at once. */
INLINE void narrow_tile(const tw_band_gemm *p, size_t input) {
  const float *units = (const float *)((const char *)p->input + input * p->input_stride),
              *weights = (const void *)p->weights;
  float *to = (float *)((char *)p->sums + input * p->sums_stride);
  vf sums[4] = {0};
  size_t at = 0;
  ROLLED for (; at + 4 <= p->depth; at += 4) {
    UNROLLED for (size_t i = 0; i < 4; i++) sums[i] =
        vf_fma((vf)vi_broadcast(units + at + i), vf_load(weights + (at + i) * LANES), sums[i]);
  }
  ROLLED for (; at < p->depth; at++) sums[0] =
      vf_fma((vf)vi_broadcast(units + at), vf_load(weights + at * LANES), sums[0]);
  store(to, (sums[0] + sums[1]) + (sums[2] + sums[3]) + load(to, p->width), p->width);
}

INLINE void band(const tw_band_gemm *p, tw_operands kind) {
  size_t input = 0;
  for (; p->count - input >= TILE_INPUTS; input += TILE_INPUTS) {
    ROLLED for (size_t first = 0; first * LANES < p->width; first += TILE_VECTORS) {
      tile(p, kind, input, TILE_INPUTS, first, TILE_VECTORS);
    }
  }
  for (; input < p->count; input++) {
    if (kind == TW_F32 && p->width <= LANES) {
      narrow_tile(p, input);
    } else if (p->width > (size_t)TW_BAND_VECTORS / 2 * LANES) {
      tile(p, kind, input, 1, 0, TW_BAND_VECTORS);
    } else {
      tile(p, kind, input, 1, 0, TW_BAND_VECTORS / 2);
    }
  }
}

static void add_floats(const tw_band_gemm *p) { band(p, TW_F32); }
static void write_i16x2_w8(const tw_band_gemm *p) { band(p, TW_I16X2_W8); }

/* Adding just under a half and truncating rounds ties away from zero. */
static void encode(const float *values, size_t count, tw_dynamic_scaling scaling, int16_t *codes) {
  EACH(LANES, count) {
    vf x = scaling.zero_point + load(values + at, n) * scaling.inverse;
    x = vf_min(vf_max(x, vf_splat(INT8_MIN)), vf_splat(INT8_MAX));
    vf nudge = (vf)(((vi)x & INT32_MIN) | (vi)vf_splat(0x1.fffffep-2f));
    vi_store_i16(codes + at, __builtin_convertvector(x + nudge, vi) - (int32_t)scaling.zero_point,
                 n);
  }
}

static void centre(const int8_t *values, size_t count, int32_t zero_point, int16_t *codes) {
  EACH(LANES, count)
  vi_store_i16(codes + at, vi_load_bytes(values + at, n, true) - zero_point, n);
}

static void add_scaled(const int32_t *products, size_t count, float scale, float *sums) {
  EACH(LANES, count) {
    vf term = vf_from_int(load_integers(products + at, n)) * scale;
    store(sums + at, load(sums + at, n) + term, n);
  }
}

/* ---- Float cells ---- */

INLINE vf load_logistic(const float *from, size_t count) {
  return vf_over_one_plus_exp(vf_splat(1), load(from, count));
}

INLINE vf load_activated(const float *from, size_t count, bool needs_tanh) {
  vf x = load(from, count);
  return needs_tanh ? vf_tanh(x) : x;
}

static void tanh_float(float *values, size_t count) {
  EACH(LANES, count) store(values + at, load_activated(values + at, n, true), n);
}

static void normalize_float(float *values, size_t count, const float *gains, const float *biases) {
  vf sum = {0}, squares = {0};
  EACH(LANES, count) sum += load(values + at, n);
  float mean = vf_sum(sum) / (float)count;
  EACH(LANES, count) store(values + at, load(values + at, n) - mean, n);
  EACH(LANES, count) {
    vf x = load(values + at, n);
    squares = vf_fma(x, x, squares);
  }
  float inverse = 1 / sqrtf(vf_sum(squares) / (float)count + TW_VARIANCE_FLOOR);
  EACH(LANES, count) {
    vf x = load(values + at, n) * inverse;
    store(values + at, vf_fma(x, load(gains + at, n), load(biases + at, n)), n);
  }
}

static void update_float(const tw_float_gates *given, size_t count, float *state) {
  const tw_float_gates gates = *given;
  EACH(LANES, count) {
    vf keep = load_logistic(gates.keep + at, n);
    vf admit = gates.admit ? load_logistic(gates.admit + at, n) : 1 - keep;
    vf sum = vf_fma(admit, load_activated(gates.update + at, n, gates.needs_tanh),
                    keep * load(state + at, n));
    store(state + at, vf_clamp(sum, vf_splat(-gates.limit), vf_splat(gates.limit)), n);
  }
}

static void emit_float(const float *gate, const float *values, bool needs_tanh, size_t count,
                       float *to) {
  EACH(LANES, count) {
    store(to + at, load_logistic(gate + at, n) * load_activated(values + at, n, needs_tanh), n);
  }
}

/* ---- Integer cells ---- */

INLINE vi load_term(const tw_gate_term *term, size_t at, size_t count) {
  vi sum = load_integers(term->sums + at, count);
  if (term->bias) sum = vi_add(sum, load_integers(term->bias + at, count));
  return vi_rescale(sum, term->multiplier);
}

static void sum_to_int16(const tw_gate_term *first, const tw_gate_term *second, size_t count,
                         int16_t *to) {
  vi low = vi_splat(INT16_MIN), high = vi_splat(INT16_MAX);
  EACH(LANES, count) {
    vi sum = vi_clamp(load_term(first, at, n), low, high);
    if (second) sum += vi_clamp(load_term(second, at, n), low - sum, high - sum);
    vi_store_i16(to + at, sum, n);
  }
}

/* Floats are exact for every value that does not saturate. */
INLINE void store_int8(int8_t *to, vi value, tw_int8_range limits, size_t count) {
  vector_range range =
      vector_range_of((tw_byte_range){.low = (int8_t)limits.low, .high = (int8_t)limits.high});
  vf x = vf_from_int(value) + (float)limits.zero_point;
  vb_store(to, vb_quantize((vf[]){x, x, x, x}, &range), 0, 1, count);
}

static void term_to_int8(const tw_gate_term *term, size_t count, tw_int8_range range, int8_t *to) {
  EACH(LANES, count) store_int8(to + at, load_term(term, at, n), range, n);
}

static void logistic_int16(const int16_t *values, size_t count, int16_t *to) {
  EACH(HALF_LANES, count) vh_store_part(to + at, vh_logistic(vh_load_part(values + at, n)), n);
}

static void tanh_int16(const int16_t *values, size_t count, int integer_bits, int16_t *to) {
  EACH(HALF_LANES, count)
  vh_store_part(to + at, vh_tanh(vh_load_part(values + at, n), integer_bits), n);
}

static void update_int16(const tw_int16_gates *given, size_t count, int16_t *state) {
  const tw_int16_gates gates = *given;
  EACH(LANES, count) {
    vi keep = vi_load_i16(gates.keep + at, n);
    vi admit = gates.admit ? vi_load_i16(gates.admit + at, n) : TW_ONE_Q15 - keep;
    vi sum = vi_shift_rounding(keep * vi_load_i16(state + at, n), 15) +
             vi_shift_rounding(admit * vi_load_i16(gates.update + at, n), 15 + gates.state_bits);
    vi_store_i16(state + at, vi_clamp(sum, vi_splat(gates.low), vi_splat(gates.high)), n);
  }
}

static void emit_int8(const int16_t *gate, const int16_t *values, size_t count,
                      tw_multiplier multiplier, int32_t zero_point, int8_t *to) {
  tw_int8_range range = {zero_point, INT8_MIN, INT8_MAX};
  EACH(LANES, count) {
    vi product = vi_load_i16(gate + at, n) * vi_load_i16(values + at, n);
    store_int8(to + at, vi_rescale(product, multiplier), range, n);
  }
}

/* ---- SVDF's memories ---- */

static void dot_floats(const float *a, const float *b, size_t rows, size_t length, float *sums) {
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    vf sum = {0};
    EACH(LANES, length) sum = vf_fma(load(a + at, n), load(b + at, n), sum);
    sums[r] += vf_sum(sum);
  }
}

static void dot_scaled(const int8_t *a, float scale, const float *b, size_t rows, size_t length,
                       float *sums) {
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    vf sum = {0};
    EACH(LANES, length) {
      sum = vf_fma(vf_from_int(vi_load_bytes(a + at, n, true)), load(b + at, n), sum);
    }
    sums[r] += vf_sum(sum) * scale;
  }
}

/* The part of a vector comes first, so that it is the same for every row. */
static void dot_int16(const int16_t *a, const int16_t *b, size_t rows, size_t length,
                      int32_t *sums) {
  size_t first = (length - 1) % HALF_LANES + 1;
  for (size_t r = 0; r < rows; r++, a += length, b += length) {
    vi sum = vi_dot_i16x2(vi_splat(0), (vi)vh_load_part(a, first), (vi)vh_load_part(b, first));
    ROLLED for (size_t at = first; at < length; at += HALF_LANES) {
      sum = vi_dot_i16x2(sum, vi_load(a + at), vi_load(b + at));
    }
    sums[r] = vi_sum(sum);
  }
}

INSTALL(recurrent) {
  if (!TW_KEEPS(RECURRENCES)) return;
  table->recurrent.add_floats = add_floats;
  table->recurrent.write_i16x2_w8 = write_i16x2_w8;
#define ENTER(name) table->recurrent.cell.name = name
  ENTER(encode), ENTER(centre), ENTER(add_scaled);
  ENTER(tanh_float), ENTER(normalize_float), ENTER(update_float), ENTER(emit_float);
  ENTER(sum_to_int16), ENTER(term_to_int8), ENTER(logistic_int16), ENTER(tanh_int16);
  ENTER(update_int16), ENTER(emit_int8);
  ENTER(dot_floats), ENTER(dot_scaled), ENTER(dot_int16);
  table->recurrent.cell.widen_range = table->range; /* from a family that is installed earlier */
}
