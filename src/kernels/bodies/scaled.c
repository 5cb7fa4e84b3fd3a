/* Scales floats to 16-bit integers. kernels/scaled.h has the contract.
 *
 *   for each batch of rows
 *     sum the squares of all its rows, and turn the sums into factors together
 *     for each row, and each run: multiply, round and store */
#include "kernels/vector_lanes.h"

#define BATCH (LANES < 8 ? LANES : 8)
/* This stands in for the squares that underflow, and keeps the factor of a row of zeros finite. */
#define LEAST_ENERGY 1e-30f

/* Adds neighbouring lanes. The sums of `a` come first, and then those of `b`. */
INLINE vf add_lane_pairs(vf a, vf b) {
  return PICK_LANES(a, b, EVEN_LANE) + PICK_LANES(a, b, ODD_LANE);
}

/* Lane r gets the sum of all lanes of vector r. */
INLINE vf sum_each(vf sums[BATCH]) {
  UNROLLED for (size_t count = BATCH / 2; count > 0; count /= 2) {
    UNROLLED for (size_t r = 0; r < count; r++) sums[r] =
        add_lane_pairs(sums[2 * r], sums[2 * r + 1]);
  }
  return LANES > BATCH ? add_lane_pairs(sums[0], sums[0]) : sums[0];
}

INLINE void add_squares(const char *const rows[BATCH], size_t at, size_t count, vf sums[BATCH]) {
  UNROLLED for (int r = 0; r < BATCH; r++) {
    vf x = vf_load_part(rows[r] + at, count);
    sums[r] = vf_fma(x, x, sums[r]);
  }
}

INLINE vf find_norms(const tw_scaled_rows *p, const char *const rows[BATCH]) {
  vf sums[BATCH];
  UNROLLED for (int r = 0; r < BATCH; r++) sums[r] = vf_splat(0);
  size_t whole = p->length / LANES * VECTOR_BYTES, rest = p->length % LANES;
  for (size_t tap = 0; tap < p->taps; tap++) {
    size_t at = p->tap_offsets[tap], end = at + whole;
    ROLLED for (; at != end; at += VECTOR_BYTES) add_squares(rows, at, LANES, sums);
    if (rest) add_squares(rows, at, rest, sums);
  }
  return vf_sqrt(sum_each(sums) + LEAST_ENERGY);
}

/* The lower 16 bits of each lane are the product, rounded to even. */
INLINE vi rounded_product(vf x, vf factor) { return (vi)vf_fma(x, factor, vf_splat(0x1.8p23f)); }

#define UPPER_EVEN_LANE(i) (2 * (i) + 2 * LANES)

INLINE vb lower_halves(vi a, vi b) {
#if defined(__clang__)
  return (vb)__builtin_shufflevector((vh)a, (vh)b, EACH_LANE(EVEN_LANE),
                                     EACH_LANE(UPPER_EVEN_LANE));
#else
  return (vb)__builtin_shuffle((vh)a, (vh)b,
                               (vh){EACH_LANE(EVEN_LANE), EACH_LANE(UPPER_EVEN_LANE)});
#endif
}

/* Scales up to two vectors of values. */
INLINE void scale_values(const char *from, size_t count, vf factor, char *to) {
  vi first = rounded_product(vf_load_part(from, TW_MIN(count, LANES)), factor), second = first;
  if (count > LANES)
    second = rounded_product(vf_load_part(from + VECTOR_BYTES, count - LANES), factor);
  vb_store(to, lower_halves(first, second), 0, count > LANES ? 4 : 2, (count + 1) / 2 * 4);
}

/* Scales the same run of a batch's rows. */
INLINE void scale_runs(const tw_scaled_rows *p, const char *const *rows, size_t count, size_t first,
                       const float *factors, char *to) {
  size_t whole = p->length / ((size_t)2 * LANES) * VECTOR_BYTES,
         rest = p->length % ((size_t)2 * LANES);
  ROLLED for (size_t r = 0; r < count; r++, to += p->output_stride) {
    const char *from = rows[r] + first;
    vf factor = vf_splat(factors[r]);
    ROLLED for (size_t at = 0; at != whole; at += VECTOR_BYTES) {
      scale_values(from + 2 * at, (size_t)2 * LANES, factor, to + at);
    }
    if (rest) scale_values(from + 2 * whole, rest, factor, to + whole);
  }
}

static void scale_rows(const tw_scaled_rows *given) {
  const tw_scaled_rows copy = *given, *p = &copy; /* No store can alias the copy. */
  size_t run_bytes = (p->length + 1) / 2 * 4;
  for (size_t first = 0; first < p->rows; first += BATCH) {
    size_t count = TW_MIN(p->rows - first, BATCH);
    const char *rows[BATCH];
    UNROLLED for (size_t r = 0; r < BATCH; r++) {
      size_t row = first + TW_MIN(r, count - 1);
      rows[r] =
          (const char *)p->input + (p->row_offsets ? p->row_offsets[row] : row * p->input_stride);
    }
    vf norms = find_norms(p, rows);
    float factors[LANES], scales[LANES];
    vf_store(factors, TW_SCALED_ROW_NORM / norms);
    vf_store(scales, norms * (1 / TW_SCALED_ROW_NORM));
    for (size_t r = 0; r < count; r++) p->scales[first + r] = (tw_row_quantization){scales[r], 0};
    char *to = (char *)p->output + first * p->output_stride;
    for (size_t tap = 0; tap < p->taps; tap++, to += run_bytes)
      scale_runs(p, rows, count, p->tap_offsets[tap], factors, to);
  }
}

static void scale_panel(const float *from, size_t runs, size_t length, size_t columns, void *to,
                        float *scales) {
  for (size_t column = 0; column < columns; column += LANES) {
    vf energy = vf_splat(LEAST_ENERGY), largest = vf_splat(0);
    const float *at = from + column;
    for (size_t i = 0; i < runs * length; i++, at += columns) {
      vf x = vf_load(at);
      energy = vf_fma(x, x, energy), largest = vf_max(largest, vf_abs(x));
    }
    vf scale =
        vf_max(largest * (1.0f / (INT16_MAX - 1)), vf_sqrt(energy) * (1 / TW_SCALED_COLUMN_NORM));
    vf factor = 1 / scale;
    vf_store(scales + column, scale);
    uint32_t *unit = (uint32_t *)to + column;
    for (size_t run = 0; run < runs; run++) {
      at = from + run * length * columns + column;
      for (size_t i = 0; i < length; i += 2, unit += columns) {
        vu pair = (vu)rounded_product(vf_load(at + i * columns), factor) & 0xffff;
        if (i + 1 < length)
          pair |= (vu)rounded_product(vf_load(at + (i + 1) * columns), factor) << 16;
        vi_store(unit, (vi)pair);
      }
    }
  }
}

INSTALL(scaled) {
  if (TW_KEEPS(SPECIAL_KERNELS)) table->scaling = (tw_scaling_loops){scale_rows, scale_panel};
}
