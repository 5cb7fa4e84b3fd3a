/* The GEMM microkernels. kernels/gemm.h has their loop nest and their contract. */
#include "kernels/requantize.h"
#include "kernels/tile.h"
#include "kernels/vector_lanes.h"

/* An instruction set may have inner loops of its own, which add products to a tile's accumulators.
 * It may then also have lower tiles, and want its weights in another order. */
#if defined(OWN_GEMM)
#include OWN_GEMM
#endif
#if !defined(TILE_ROWS)
#define TILE_ROWS(kind) TW_TILE_ROWS
#define UNIT_COST(kind) 1
#define ARRANGEMENT(kind) NULL
#endif

typedef struct prefetcher {
  uintptr_t at;
  size_t step;
} prefetcher;

INLINE void find_rows(const tw_gemm *p, size_t row, int height, const char *rows[TW_TILE_ROWS]) {
  const char *input = p->input;
  if (p->row_offsets) {
    UNROLLED for (int r = 0; r < height; r++) rows[r] = input + p->row_offsets[row + r];
  } else {
    UNROLLED for (int r = 0; r < height; r++) rows[r] = input + (row + r) * p->input_stride;
  }
}

INLINE const char *load_columns(const char *weights, tw_operands kind, int width, vi *columns) {
  UNROLLED for (int v = 0; v < width; v++) {
    columns[v] = kind == TW_I16X2_W8 ? vi_load_i16x2_w8(weights) : vi_load(weights);
    weights += kind == TW_I16X2_W8 ? VECTOR_BYTES / 2 : VECTOR_BYTES;
  }
  return weights;
}

/* A single row has too few accumulators to hide their latency, so each quarter of a run gets its
 * own. Memory is also faster when it is read in several streams. Returns the weights that are left,
 * for the units from `*at`. */
INLINE const char *accumulate_in_turns(const char *row, size_t *at, size_t end, const char *weights,
                                       tw_operands kind, int width, tile_accumulators acc) {
  const size_t turns = 4, part = (end - *at) / (4 * turns);
  const size_t unit_bytes = (size_t)width * VECTOR_BYTES / (kind == TW_I16X2_W8 ? 2 : 1);
  if (part == 0) return weights;
  UNROLLED for (size_t t = 1; t < turns; t++) {
    UNROLLED for (int v = 0; v < width; v++) acc[t][v] = vi_splat(0);
  }
  ROLLED for (size_t stop = *at + 4 * part; *at != stop; *at += 4, weights += unit_bytes) {
    UNROLLED for (size_t t = 0; t < turns; t++) {
      vi columns[TILE_VECTORS], unit = vi_broadcast(row + *at + 4 * t * part);
      load_columns(weights + t * part * unit_bytes, kind, width, columns);
      UNROLLED for (int v = 0; v < width; v++) acc[t][v] =
          multiply_add(kind, acc[t][v], unit, columns[v]);
    }
  }
  UNROLLED for (size_t t = 1; t < turns; t++) {
    UNROLLED for (int v = 0; v < width; v++) {
      acc[0][v] =
          kind == TW_F32 ? (vi)((vf)acc[0][v] + (vf)acc[t][v]) : vi_add(acc[0][v], acc[t][v]);
    }
  }
  *at += 4 * (turns - 1) * part;
  return weights + (turns - 1) * part * unit_bytes;
}

INLINE void accumulate(const tw_gemm *p, size_t row, tw_operands kind, int height, int width,
                       prefetcher *ahead, tile_accumulators acc) {
  const char *rows[TW_TILE_ROWS];
  find_rows(p, row, height, rows);
#if defined(OWN_GEMM)
  if (HAS_OWN_LOOP(kind, height, width)) {
    own_loop(p, rows, kind, height, width, acc);
    return;
  }
#endif
  const char *weights = p->weights;
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    size_t at = *tap, end = at + 4 * p->depth;
    if (height == 1) {
      weights = accumulate_in_turns(rows[0], &at, end, weights, kind, width, acc);
      if (at == end) continue;
    }
    ROLLED do {
      vi columns[TILE_VECTORS];
      weights = load_columns(weights, kind, width, columns);
      if (ahead) {
        __builtin_prefetch((const void *)ahead->at, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        ahead->at += ahead->step;
      }
      UNROLLED for (int r = 0; r < height; r++) {
        vi unit = vi_broadcast(rows[r] + at);
        UNROLLED for (int v = 0; v < width; v++) {
          acc[r][v] = multiply_add(kind, acc[r][v], unit, columns[v]);
        }
      }
    }
    while ((at += 4) != end)
      ;
  }
}

INLINE void store_floats(const tw_gemm *p, size_t row, int height, int width,
                         tile_accumulators acc) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  if (p->residual) {
    const char *from = (const char *)p->residual + row * stride;
    UNROLLED for (int r = 0; r < height; r++, from += stride) {
      UNROLLED for (int v = 0; v < width; v++) {
        vf residual = vf_load_part(from + v * VECTOR_BYTES, v < width - 1 ? LANES : last);
        acc[r][v] = (vi)((vf)acc[r][v] + residual);
      }
    }
  }
  vf low = vf_splat(p->low), high = vf_splat(p->high);
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vf result = vf_clamp((vf)acc[r][v], low, high);
      vf_store_part(to + v * VECTOR_BYTES, result, v < width - 1 ? LANES : last);
    }
  }
}

INLINE void store_sums(const tw_gemm *p, size_t row, int height, int width, tile_accumulators acc) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vf_store_part(to + v * VECTOR_BYTES, (vf)acc[r][v], v < width - 1 ? LANES : last);
    }
  }
}

INLINE void store_i16(const tw_gemm *p, size_t row, int height, int width, tile_accumulators acc) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  vf low = vf_splat(p->low), high = vf_splat(p->high);
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vi result = vi_round(vf_clamp((vf)acc[r][v], low, high));
      vi_store_i16(to + v * VECTOR_BYTES / 2, result, v < width - 1 ? LANES : last);
    }
  }
}

/* Results that become integers must round alike on every instruction set, so they are not fused. */
INLINE void dequantize(const tw_gemm *p, size_t row, tw_operands kind, int height, int width,
                       bool may_fuse, tile_accumulators acc) {
  UNROLLED for (int r = 0; r < height; r++) {
    tw_row_quantization own = p->row_quantization[(row + r) * p->row_quantization_stride];
    UNROLLED for (int v = 0; v < width; v++) {
      vu offset = {0};
      if (kind == TW_I8X4)
        offset = (vu)vi_load(p->weight_sums + (size_t)v * LANES) *
                 ((uint32_t)own.zero_point - TW_I8X4_OFFSET);
      vf scale = vf_load(p->scales + (size_t)v * LANES) * own.scale;
      vf bias = vf_load((const char *)p->bias + v * VECTOR_BYTES);
      vf sum = vf_from_int((vi)((vu)acc[r][v] - offset));
      acc[r][v] = (vi)(may_fuse ? vf_fma(sum, scale, bias) : sum * scale + bias);
    }
  }
}

/* Four vectors become bytes at a time, so narrow tiles take several rows at once. */
INLINE void store_bytes(const tw_gemm *p, size_t row, int height, int width, bool is_scaled,
                        tile_accumulators acc) {
  const int quarters = width == 3 ? 4 : width, together = 4 / quarters;
  vector_range range = vector_range_of(p->range);
  vf scales[TILE_VECTORS];
  UNROLLED for (int v = 0; v < width; v++) scales[v] =
      is_scaled ? vf_splat(1) : vf_load(p->scales + (size_t)v * LANES);
  size_t stride = p->output_stride, columns = p->columns;
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int first = 0; first < height; first += together) {
    vf values[4];
    vi whole[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      int r = TW_MIN(first + i / quarters, height - 1), v = TW_MIN(i % quarters, width - 1);
      whole[i] = acc[r][v], values[i] = vf_from_int(acc[r][v]) * scales[v];
    }
    vb bytes = is_scaled ? vb_narrow(whole, &range) : vb_requantize(values, &range);
    UNROLLED for (int i = 0; i < together; i++) {
      if (first + i < height)
        vb_store(to + (size_t)(first + i) * stride, bytes, i * quarters, quarters, columns);
    }
  }
}

INLINE void requantize(const tw_gemm *p, int height, int width, tile_accumulators acc) {
  UNROLLED for (int v = 0; v < width; v++) {
    vi column[TW_TILE_ROWS];
    UNROLLED for (int r = 0; r < height; r++) column[r] = acc[r][v];
    requantize_vectors(p->multipliers, p->first_multiplier + (size_t)v * LANES, 0, height, column);
    UNROLLED for (int r = 0; r < height; r++) acc[r][v] = column[r];
  }
}

/* Whether integer accumulators give floats or 16-bit results. */
INLINE bool is_dynamic(const tw_gemm *p, tw_operands kind) {
  return (TW_KEEPS(FLOATS) || TW_KEEPS(INT16)) && !tw_operands_are_real(kind) &&
         p->row_quantization;
}

INLINE void start(const tw_gemm *p, size_t row, tw_operands kind, int height, int width,
                  tile_accumulators acc) {
  bool dynamic = is_dynamic(p, kind);
  UNROLLED for (int v = 0; v < width; v++) {
    vi bias = dynamic ? vi_splat(0) : vi_load((const char *)p->bias + v * VECTOR_BYTES);
    UNROLLED for (int r = 0; r < height; r++) acc[r][v] = bias;
  }
  if (kind != TW_I8X4 || !p->row_bias) return;
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < width; v++) acc[r][v] =
        vi_add(acc[r][v], vi_splat(p->row_bias[row + r]));
  }
}

INLINE void epilogue(const tw_gemm *p, size_t row, tw_operands kind, int height, int width,
                     tile_accumulators acc) {
  bool dynamic = is_dynamic(p, kind);
  if (kind == TW_I16X2 && dynamic && p->gives_i16) {
    dequantize(p, row, kind, height, width, false, acc);
    store_i16(p, row, height, width, acc);
  } else if (dynamic || tw_operands_are_real(kind)) {
    if (dynamic) dequantize(p, row, kind, height, width, true, acc);
    store_floats(p, row, height, width, acc);
  } else if (p->scales) {
    store_bytes(p, row, height, width, false, acc);
  } else if (p->multipliers) {
    requantize(p, height, width, acc);
    store_bytes(p, row, height, width, true, acc);
  } else {
    store_sums(p, row, height, width, acc);
  }
}

INLINE void tile(const tw_gemm *p, size_t row, tw_operands kind, int height, int width,
                 prefetcher *ahead) {
  tile_accumulators acc;
  start(p, row, kind, height, width, acc);
  accumulate(p, row, kind, height, width, ahead, acc);
  epilogue(p, row, kind, height, width, acc);
}

INLINE void panel(const tw_gemm *p, tw_operands kind, int width) {
  size_t row = 0, rows = p->rows, steps = rows / TW_TILE_ROWS * p->taps * p->depth;
  /* Narrow vectors use weights so slowly that the processor fetches them in time by itself. */
  const bool prefetches = width == TILE_VECTORS && LANES > 4;
  prefetcher ahead = {(uintptr_t)p->weights, 0};
  if (prefetches && p->upcoming_bytes && steps) {
    ahead = (prefetcher){(uintptr_t)p->upcoming, TW_MIN(p->upcoming_bytes / steps, 64)};
  }
  for (; rows - row >= TILE_ROWS(kind); row += TILE_ROWS(kind)) {
    tile(p, row, kind, TILE_ROWS(kind), width, prefetches ? &ahead : NULL);
  }
#define LAST_TILE(height) \
  if ((height) < TILE_ROWS(kind) && rows - row >= (height)) { \
    tile(p, row, kind, height, width, NULL); \
    row += (height); \
  }
  /* These are not loops, here and below, because clang would not unroll the loops inside one so
   * large. */
  LAST_TILE(4) LAST_TILE(2) if (row < rows) tile(p, row, kind, 1, width, NULL);
}

INLINE void gemm(const tw_gemm *p, tw_operands kind) {
  size_t width = tw_divide_up(p->columns, LANES);
#if TILE_VECTORS > 2
  if (width == 4) panel(p, kind, 4);
  if (width == 3) panel(p, kind, 3);
#endif
  if (width == 2) panel(p, kind, 2);
  if (width == 1) panel(p, kind, 1);
}

INLINE void dot_step(const char *const *rows, size_t at, const char *weights, size_t count,
                     tw_operands kind, int height, vi *partial) {
  vi column = (vi)vf_load_part(weights, count);
  UNROLLED for (int r = 0; r < height; r++) {
    partial[r] = multiply_add(kind, partial[r], (vi)vf_load_part(rows[r] + at, count), column);
  }
}

INLINE void dot_tile(const tw_gemm *p, size_t row, tw_operands kind, int height) {
  const char *rows[TW_TILE_ROWS], *weights = p->weights;
  find_rows(p, row, height, rows);
  vi partial[TW_TILE_ROWS];
  UNROLLED for (int r = 0; r < height; r++) partial[r] = vi_splat(0);
  size_t whole = p->depth / LANES * VECTOR_BYTES, rest = p->depth % LANES;
  for (size_t tap = 0; tap < p->taps; tap++, weights += 4 * p->depth) {
    size_t first = p->tap_offsets[tap];
    ROLLED for (size_t at = 0; at < whole; at += VECTOR_BYTES) {
      dot_step(rows, first + at, weights + at, LANES, kind, height, partial);
    }
    if (rest) dot_step(rows, first + whole, weights + whole, rest, kind, height, partial);
  }
  tile_accumulators acc;
  start(p, row, kind, height, 1, acc);
  UNROLLED for (int r = 0; r < height; r++) {
    acc[r][0] = kind == TW_F32 ? (vi)((vf)acc[r][0] + vf_sum((vf)partial[r]))
                               : vi_add(acc[r][0], vi_splat(vi_sum(partial[r])));
  }
  epilogue(p, row, kind, height, 1, acc);
}

INLINE void dot(const tw_gemm *given, tw_operands kind) {
  tw_gemm p = *given;
  p.columns = 1;
  size_t row = 0;
  for (; p.rows - row >= TW_TILE_ROWS; row += TW_TILE_ROWS) dot_tile(&p, row, kind, TW_TILE_ROWS);
  for (; row < p.rows; row++) dot_tile(&p, row, kind, 1);
}

/* Narrower vectors are full enough as they are. */
#if LANES > 8
#define MOST_HALVES 3

INLINE vi broadcast_pair(const char *from) {
  typedef uint64_t pairs __attribute__((vector_size(4 * LANES)));
  return (vi)((pairs){0} + load_few(from, 8));
}

INLINE vi add_sums(tw_operands kind, vi a, vi b) {
  return kind == TW_F32 ? (vi)((vf)a + (vf)b) : vi_add(a, b);
}

/* `halves` counts half vectors of columns. The odd unit at the end of a run has the plain order. */
INLINE void paired_tile(const tw_gemm *p, size_t row, tw_operands kind, int height, int halves) {
  const int width = (halves + 1) / 2;
  const size_t unit_bytes = (size_t)width * VECTOR_BYTES;
  const char *rows[TW_TILE_ROWS], *weights = p->weights;
  find_rows(p, row, height, rows);
  vi paired[TW_TILE_ROWS][MOST_HALVES], columns[MOST_HALVES];
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int h = 0; h < halves; h++) paired[r][h] = vi_splat(0);
  }
  for (size_t tap = 0; tap < p->taps; tap++, weights += p->depth % 2 * unit_bytes) {
    size_t at = p->tap_offsets[tap], end = at + p->depth / 2 * 8;
    ROLLED for (; at != end; at += 8, weights += 2 * unit_bytes) {
      load_columns(weights, kind, halves, columns);
      UNROLLED for (int r = 0; r < height; r++) {
        vi pair = broadcast_pair(rows[r] + at);
        UNROLLED for (int h = 0; h < halves; h++) paired[r][h] =
            multiply_add(kind, paired[r][h], pair, columns[h]);
      }
    }
  }
  tile_accumulators acc;
  start(p, row, kind, height, width, acc);
  FOR_TILE {
    vi low = paired[r][(size_t)2 * v], high = paired[r][TW_MIN(2 * v + 1, halves - 1)];
    vi sums = add_sums(kind, PICK_LANES(low, high, EVEN_LANE), PICK_LANES(low, high, ODD_LANE));
    acc[r][v] = add_sums(kind, acc[r][v], sums);
  }
  for (size_t tap = 0; p->depth % 2 && tap < p->taps; tap++) {
    size_t at = p->tap_offsets[tap] + 4 * (p->depth - 1);
    weights = (const char *)p->weights + ((tap + 1) * p->depth - 1) * unit_bytes;
    load_columns(weights, kind, width, columns);
    FOR_TILE acc[r][v] = multiply_add(kind, acc[r][v], vi_broadcast(rows[r] + at), columns[v]);
  }
  epilogue(p, row, kind, height, width, acc);
}

INLINE void paired_panel(const tw_gemm *p, tw_operands kind, int halves) {
  size_t row = 0;
  for (; p->rows - row >= TW_TILE_ROWS; row += TW_TILE_ROWS)
    paired_tile(p, row, kind, TW_TILE_ROWS, halves);
  for (; row < p->rows; row++) paired_tile(p, row, kind, 1, halves);
}

INLINE void paired(const tw_gemm *p, tw_operands kind) {
  size_t halves = tw_divide_up(p->columns, LANES / 2);
  if (halves == 1) paired_panel(p, kind, 1);
  if (halves == 2) paired_panel(p, kind, 2);
  if (halves == 3) paired_panel(p, kind, 3);
}

/* Every two units of a run go from [unit][column] to [column][unit]. */
static void arrange_pairs(void *panel, size_t runs, size_t depth, size_t columns) {
  size_t padded = tw_round_up(columns, LANES);
  for (size_t run = 0; run < runs; run++) {
    for (size_t unit = 0; unit + 1 < depth; unit += 2) {
      uint32_t *at = (uint32_t *)panel + (run * depth + unit) * padded, plain[4 * LANES];
      memcpy(plain, at, 2 * padded * sizeof *at);
      for (size_t c = 0; c < padded; c++) at[2 * c] = plain[c], at[2 * c + 1] = plain[padded + c];
    }
  }
}
#endif

/* Adds the four signed bytes of each lane to that lane's sum. */
INLINE vi add_bytes_of(vi sum, vi bytes) {
#if HAS_I8X4
  return vi_dot_i8x4(sum, vi_splat(0x01010101), bytes);
#else
  return sum + vi_add_i16((vi)(((vh)((vu)bytes << 8) >> 8) + ((vh)bytes >> 8)));
#endif
}

static void sum_i8x4(const void *panel, size_t units, size_t columns, int32_t *sums) {
  size_t stride = tw_divide_up(columns, LANES) * VECTOR_BYTES;
  for (size_t at = 0; at < stride; at += VECTOR_BYTES) {
    vi sum = vi_splat(0);
    for (size_t unit = 0; unit < units; unit++) {
      sum = add_bytes_of(sum, vi_load((const char *)panel + unit * stride + at));
    }
    vi_store((char *)sums + at, sum);
  }
}

#define HAS(kind) (TW_KEEPS(CONVOLUTIONS) && GEMM_KINDS & KEPT_KINDS & KIND(kind))
#define DEFINE(name, type) \
  static void gemm_##name(const tw_gemm *p) { \
    if (HAS(type)) gemm(p, TW_##type); \
  } \
  static const tw_gemm_kernel tiled_##name = { \
      .run = gemm_##name, \
      .kind = TW_##type, \
      .form = TW_GEMM_TILED, \
      .tile_rows = TILE_ROWS(TW_##type), \
      .panel_width = (size_t)TILE_VECTORS * LANES, \
      .column_multiple = LANES, \
      .arrange = ARRANGEMENT(TW_##type), \
      .sum_columns = TW_##type == TW_I8X4 ? sum_i8x4 : NULL, \
      .unit_cost = UNIT_COST(TW_##type), \
  };
#define DEFINE_DOT(name, type) \
  static void run_dot_##name(const tw_gemm *p) { \
    if (HAS(type)) dot(p, TW_##type); \
  } \
  static const tw_gemm_kernel dot_##name = { \
      .run = run_dot_##name, \
      .kind = TW_##type, \
      .form = TW_GEMM_DOT, \
      .tile_rows = TW_TILE_ROWS, \
      .panel_width = 1, \
      .column_multiple = 1, \
      .unit_cost = 1.3f * UNIT_COST(TW_##type), \
  };
#define DEFINE_PAIRED(name, type) \
  static void run_paired_##name(const tw_gemm *p) { \
    if (HAS(type)) paired(p, TW_##type); \
  } \
  static const tw_gemm_kernel paired_##name = { \
      .run = run_paired_##name, \
      .kind = TW_##type, \
      .form = TW_GEMM_PAIRED, \
      .tile_rows = TW_TILE_ROWS, \
      .panel_width = (size_t)MOST_HALVES * LANES / 2, \
      .column_multiple = LANES, \
      .arrange = arrange_pairs, \
      .sum_columns = TW_##type == TW_I8X4 ? sum_i8x4 : NULL, \
      .unit_cost = 1, \
  };
#define ENTER_PAIRED(name, type) \
  if (TW_KEEPS(SPECIAL_KERNELS) && HAS(type)) \
    table->gemm[TW_##type][TW_GEMM_PAIRED] = &paired_##name;
#define ENTER(name, type) \
  if (HAS(type)) table->gemm[TW_##type][TW_GEMM_TILED] = &tiled_##name;
#define ALL_KINDS(X) \
  X(f32, F32) \
  X(f16, F16X2) X(i16x2, I16X2) X(i16x2_w8, I16X2_W8) X(i8x4, I8X4)

ALL_KINDS(DEFINE)
DEFINE_DOT(f32, F32)
DEFINE_DOT(i16x2, I16X2)
#if LANES > 8
#define PAIRED_KINDS(X) X(f32, F32) X(i8x4, I8X4)
#else
#define PAIRED_KINDS(X)
#endif
PAIRED_KINDS(DEFINE_PAIRED)

INSTALL(gemm) {
  table->lanes = LANES;
  table->panel_width = (size_t)TILE_VECTORS * LANES;
  ALL_KINDS(ENTER)
  PAIRED_KINDS(ENTER_PAIRED)
  if (HAS(F32)) table->gemm[TW_F32][TW_GEMM_DOT] = &dot_f32;
  if (HAS(I16X2)) table->gemm[TW_I16X2][TW_GEMM_DOT] = &dot_i16x2;
}
