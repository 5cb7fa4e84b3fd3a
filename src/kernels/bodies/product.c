#include "kernels/tile.h"

/* A level may have inner loops of its own, which add a tile's products to its sums. It may then
 * also have lower tiles, and want its weights in another order. */
#if defined(OWN_PRODUCT)
#include OWN_PRODUCT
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

INLINE void find_rows(const tw_product *p, size_t row, int height, const char *rows[TW_TILE_ROWS]) {
  const char *input = p->input;
  if (p->row_offsets) {
    UNROLLED for (int r = 0; r < height; r++) rows[r] = input + p->row_offsets[row + r];
  } else {
    UNROLLED for (int r = 0; r < height; r++) rows[r] = input + (row + r) * p->input_stride;
  }
}

INLINE const char *load_columns(const char *weights, tw_operands kind, int width, vi *columns) {
  UNROLLED for (int v = 0; v < width; v++) {
    columns[v] = kind == TW_NARROW_PAIRS ? vi_load_narrow_pairs(weights) : vi_load(weights);
    weights += kind == TW_NARROW_PAIRS ? VECTOR_BYTES / 2 : VECTOR_BYTES;
  }
  return weights;
}

/* A single row has too few sums to hide their latency, so consecutive units get sums of their own.
 * Returns the weights that are left, for the units from `*at`. */
INLINE const char *accumulate_in_turns(const char *row, size_t *at, size_t end, const char *weights,
                                       tw_operands kind, int width, tile_sums sums) {
  const size_t turns = width > 2 ? 2 : 4;
  UNROLLED for (size_t t = 1; t < turns; t++) {
    UNROLLED for (int v = 0; v < width; v++) sums[t][v] = vi_splat(0);
  }
  ROLLED for (; *at + 4 * turns <= end; *at += 4 * turns) {
    UNROLLED for (size_t t = 0; t < turns; t++) {
      vi columns[TILE_VECTORS], unit = vi_broadcast(row + *at + 4 * t);
      weights = load_columns(weights, kind, width, columns);
      UNROLLED for (int v = 0; v < width; v++) sums[t][v] =
          multiply_add(kind, sums[t][v], unit, columns[v]);
    }
  }
  UNROLLED for (size_t t = 1; t < turns; t++) {
    UNROLLED for (int v = 0; v < width; v++) {
      sums[0][v] = kind == TW_FLOATS ? (vi)((vf)sums[0][v] + (vf)sums[t][v])
                                     : vi_add(sums[0][v], sums[t][v]);
    }
  }
  return weights;
}

INLINE void accumulate(const tw_product *p, size_t row, tw_operands kind, int height, int width,
                       prefetcher *ahead, tile_sums sums) {
  const char *rows[TW_TILE_ROWS];
  find_rows(p, row, height, rows);
#if defined(OWN_PRODUCT)
  if (HAS_OWN_LOOP(kind, height, width)) {
    own_loop(p, rows, kind, height, width, sums);
    return;
  }
#endif
  const char *weights = p->weights;
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    size_t at = *tap, end = at + 4 * p->depth;
    if (height == 1) {
      weights = accumulate_in_turns(rows[0], &at, end, weights, kind, width, sums);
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
          sums[r][v] = multiply_add(kind, sums[r][v], unit, columns[v]);
        }
      }
    }
    while ((at += 4) != end)
      ;
  }
}

INLINE void store_floats(const tw_product *p, size_t row, int height, int width, tile_sums sums) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  if (p->residual) {
    const char *from = (const char *)p->residual + row * stride;
    UNROLLED for (int r = 0; r < height; r++, from += stride) {
      UNROLLED for (int v = 0; v < width; v++) {
        vf residual = vf_load_part(from + v * VECTOR_BYTES, v < width - 1 ? LANES : last);
        sums[r][v] = (vi)((vf)sums[r][v] + residual);
      }
    }
  }
  vf low = vf_splat(p->low), high = vf_splat(p->high);
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vf result = vf_clamp((vf)sums[r][v], low, high);
      vf_store_part(to + v * VECTOR_BYTES, result, v < width - 1 ? LANES : last);
    }
  }
}

INLINE void store_sums(const tw_product *p, size_t row, int height, int width, tile_sums sums) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vf_store_part(to + v * VECTOR_BYTES, (vf)sums[r][v], v < width - 1 ? LANES : last);
    }
  }
}

INLINE void store_halves(const tw_product *p, size_t row, int height, int width, tile_sums sums) {
  size_t stride = p->output_stride, last = p->columns - (size_t)(width - 1) * LANES;
  vf low = vf_splat(p->low), high = vf_splat(p->high);
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int r = 0; r < height; r++, to += stride) {
    UNROLLED for (int v = 0; v < width; v++) {
      vi result = vi_round(vf_clamp((vf)sums[r][v], low, high));
      vi_store_halves(to + v * VECTOR_BYTES / 2, result, v < width - 1 ? LANES : last);
    }
  }
}

INLINE void dequantize(const tw_product *p, size_t row, tw_operands kind, int height, int width,
                       tile_sums sums) {
  UNROLLED for (int r = 0; r < height; r++) {
    tw_row_quantization own = p->row_quantization[(row + r) * p->row_quantization_step];
    UNROLLED for (int v = 0; v < width; v++) {
      vu offset = {0};
      if (kind == TW_QUADS)
        offset = (vu)vi_load(p->weight_sums + (size_t)v * LANES) *
                 ((uint32_t)own.zero_point - TW_QUAD_OFFSET);
      vf scale = vf_load(p->scales + (size_t)v * LANES) * own.scale;
      vf bias = vf_load((const char *)p->bias + v * VECTOR_BYTES);
      sums[r][v] = (vi)(vf_from_int((vi)((vu)sums[r][v] - offset)) * scale + bias);
    }
  }
}

/* Four vectors become bytes at a time, so narrow tiles take several rows at once. */
INLINE void store_bytes(const tw_product *p, size_t row, int height, int width, tile_sums sums) {
  const int quarters = width == 3 ? 4 : width, together = 4 / quarters;
  vector_range range = vector_range_of(p->range);
  vf scales[TILE_VECTORS];
  UNROLLED for (int v = 0; v < width; v++) scales[v] = vf_load(p->scales + (size_t)v * LANES);
  size_t stride = p->output_stride, columns = p->columns;
  char *to = (char *)p->output + row * stride;
  UNROLLED for (int first = 0; first < height; first += together) {
    vf values[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      int r = TW_MIN(first + i / quarters, height - 1), v = TW_MIN(i % quarters, width - 1);
      values[i] = vf_from_int(sums[r][v]) * scales[v];
    }
    vb bytes = vb_requantize(values, &range);
    UNROLLED for (int i = 0; i < together; i++) {
      if (first + i < height)
        vb_store(to + (size_t)(first + i) * stride, bytes, i * quarters, quarters, columns);
    }
  }
}

INLINE void start(const tw_product *p, size_t row, tw_operands kind, int height, int width,
                  tile_sums sums) {
  bool dynamic = !tw_operands_are_real(kind) && p->row_quantization;
  UNROLLED for (int v = 0; v < width; v++) {
    vi bias = dynamic ? vi_splat(0) : vi_load((const char *)p->bias + v * VECTOR_BYTES);
    UNROLLED for (int r = 0; r < height; r++) sums[r][v] = bias;
  }
  if (kind != TW_QUADS || !p->row_bias) return;
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < width; v++) sums[r][v] =
        vi_add(sums[r][v], vi_splat(p->row_bias[row + r]));
  }
}

INLINE void finish(const tw_product *p, size_t row, tw_operands kind, int height, int width,
                   tile_sums sums) {
  bool dynamic = !tw_operands_are_real(kind) && p->row_quantization;
  if (dynamic) dequantize(p, row, kind, height, width, sums);
  if (kind == TW_PAIRS && dynamic && p->gives_halves) {
    store_halves(p, row, height, width, sums);
  } else if (dynamic || tw_operands_are_real(kind)) {
    store_floats(p, row, height, width, sums);
  } else if (!p->scales) {
    store_sums(p, row, height, width, sums);
  } else {
    store_bytes(p, row, height, width, sums);
  }
}

/* One row's ending, out of line. */
typedef void row_finisher(const tw_product *p, size_t row, const vi *sums);

INLINE void finish_any_row(const tw_product *p, size_t row, tw_operands kind, const vi *given) {
  tile_sums sums;
  UNROLLED for (int width = TILE_VECTORS; width > 0; width--) {
    if (tw_divide_up(p->columns, LANES) != (size_t)width) continue;
    UNROLLED for (int v = 0; v < width; v++) sums[0][v] = given[v];
    finish(p, row, kind, 1, width, sums);
  }
}

/* Endings are most of a tile's code, so the heights that come at most once a call share theirs, but
 * for the whole panels of a single row, which is all that some small models have. */
INLINE void tile(const tw_product *p, size_t row, tw_operands kind, int height, int width,
                 prefetcher *ahead, row_finisher *finish_row) {
  tile_sums sums, stored;
  start(p, row, kind, height, width, sums);
  accumulate(p, row, kind, height, width, ahead, sums);
  if (height == TILE_ROWS(kind) || (height == 1 && width == TILE_VECTORS && !IS_COMPACT)) {
    finish(p, row, kind, height, width, sums);
    return;
  }
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < width; v++) stored[r][v] = sums[r][v];
  }
  ROLLED for (int r = 0; r < height; r++) finish_row(p, row + (size_t)r, stored[r]);
}

INLINE void panel(const tw_product *p, tw_operands kind, int width, row_finisher *finish_row) {
  size_t row = 0, rows = p->rows, steps = rows / TW_TILE_ROWS * p->taps * p->depth;
  /* Narrow vectors use weights so slowly that the processor fetches them in time by itself. */
  const bool prefetches = width == TILE_VECTORS && LANES > 4;
  prefetcher ahead = {(uintptr_t)p->weights, 0};
  if (prefetches && p->upcoming_bytes && steps) {
    ahead = (prefetcher){(uintptr_t)p->upcoming, TW_MIN(p->upcoming_bytes / steps, 64)};
  }
  for (; rows - row >= TILE_ROWS(kind); row += TILE_ROWS(kind)) {
    tile(p, row, kind, TILE_ROWS(kind), width, prefetches ? &ahead : NULL, finish_row);
  }
#define LAST_TILE(height) \
  if ((height) < TILE_ROWS(kind) && rows - row >= (height)) { \
    tile(p, row, kind, height, width, NULL, finish_row); \
    row += (height); \
  }
  /* Not as a loop, here and below: clang would not unroll the loops inside one so large. */
  LAST_TILE(4) LAST_TILE(2) if (row < rows) tile(p, row, kind, 1, width, NULL, finish_row);
}

INLINE void product(const tw_product *p, tw_operands kind, row_finisher *finish_row) {
  size_t width = tw_divide_up(p->columns, LANES);
#if TILE_VECTORS > 2
  if (width == 4) panel(p, kind, 4, finish_row);
  if (width == 3) panel(p, kind, 3, finish_row);
#endif
  if (width == 2) panel(p, kind, 2, finish_row);
  if (width == 1) panel(p, kind, 1, finish_row);
}

INLINE void dot_step(const char *const *rows, size_t at, const char *weights, size_t count,
                     tw_operands kind, int height, vi *partial) {
  vi column = (vi)vf_load_part(weights, count);
  UNROLLED for (int r = 0; r < height; r++) {
    partial[r] = multiply_add(kind, partial[r], (vi)vf_load_part(rows[r] + at, count), column);
  }
}

INLINE void dot_tile(const tw_product *p, size_t row, tw_operands kind, int height) {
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
  tile_sums sums;
  start(p, row, kind, height, 1, sums);
  UNROLLED for (int r = 0; r < height; r++) {
    sums[r][0] = kind == TW_FLOATS ? (vi)((vf)sums[r][0] + vf_sum((vf)partial[r]))
                                   : vi_add(sums[r][0], vi_splat(vi_sum(partial[r])));
  }
  finish(p, row, kind, height, 1, sums);
}

INLINE void dot(const tw_product *given, tw_operands kind) {
  tw_product p = *given;
  p.columns = 1;
  size_t row = 0;
  for (; p.rows - row >= TW_TILE_ROWS; row += TW_TILE_ROWS) dot_tile(&p, row, kind, TW_TILE_ROWS);
  for (; row < p.rows; row++) dot_tile(&p, row, kind, 1);
}

/* Of the four bytes in each lane. */
INLINE vi add_bytes_of(vi sum, vi bytes) {
#if HAS_QUADS
  return vi_dot_quads(sum, vi_splat(0x01010101), bytes);
#else
  return sum + vi_add_halves((vi)(((vh)((vu)bytes << 8) >> 8) + ((vh)bytes >> 8)));
#endif
}

static void sum_quads(const void *panel, size_t units, size_t columns, int32_t *sums) {
  size_t stride = tw_divide_up(columns, LANES) * VECTOR_BYTES;
  for (size_t at = 0; at < stride; at += VECTOR_BYTES) {
    vi sum = vi_splat(0);
    for (size_t unit = 0; unit < units; unit++) {
      sum = add_bytes_of(sum, vi_load((const char *)panel + unit * stride + at));
    }
    vi_store((char *)sums + at, sum);
  }
}

#define HAS(kind) (PRODUCT_KINDS & KIND(kind))
#define DEFINE(name, kind) \
  __attribute__((noinline)) static void finish_##name(const tw_product *p, size_t row, \
                                                      const vi *sums) { \
    if (HAS(kind)) finish_any_row(p, row, TW_##kind, sums); \
  } \
  static void product_##name(const tw_product *p) { \
    if (HAS(kind)) product(p, TW_##kind, finish_##name); \
  }
#define ENTER(name, kind) \
  if (HAS(kind)) { \
    table->products[TW_##kind] = product_##name; \
    table->arrangements[TW_##kind] = ARRANGEMENT(TW_##kind); \
    table->unit_costs[TW_##kind] = UNIT_COST(TW_##kind); \
  }
#define ALL_KINDS(X) \
  X(floats, FLOATS) \
  X(float16s, FLOAT16S) X(pairs, PAIRS) X(narrow_pairs, NARROW_PAIRS) X(quads, QUADS)

ALL_KINDS(DEFINE)
static void dot_floats(const tw_product *p) { dot(p, TW_FLOATS); }
static void dot_pairs(const tw_product *p) { dot(p, TW_PAIRS); }

INSTALL(product) {
  table->lanes = LANES;
  table->panel_width = (size_t)TILE_VECTORS * LANES;
  ALL_KINDS(ENTER)
  if (HAS(FLOATS)) table->dots[TW_FLOATS] = dot_floats;
  if (HAS(PAIRS)) table->dots[TW_PAIRS] = dot_pairs;
  if (HAS(QUADS)) table->sum_quads = sum_quads;
}
