#include "kernels/tile.h"
#include "kernels/vector_lanes.h"
#include "kernels/vector_math.h"

/* ---- Outer products: each element of `left` is broadcast, and meets a row of `right` ---- */

/* A tile of `height` rows by `width` vectors, whose last vector has `last` lanes. */
INLINE void outer_tile(tw_operands kind, int height, int width, size_t last,
                       const tw_strided_gemm *g, size_t row, size_t column) {
  tile_accumulators sums;
  const float *left[TW_TILE_ROWS], *right = g->right + column;
  UNROLLED for (int r = 0; r < height; r++) {
    left[r] = g->left + (ptrdiff_t)(row + (size_t)r) * g->left_row_stride;
  }
  FOR_TILE sums[r][v] = vi_splat(0);
  ptrdiff_t left_stride = g->left_depth_stride, right_stride = g->right_stride, at = 0, down = 0;
  ROLLED for (size_t k = g->depth; k > 0; k--, at += left_stride, down += right_stride) {
    vi across[TILE_VECTORS];
    UNROLLED for (int v = 0; v < width; v++) {
      across[v] =
          (vi)vf_load_part(right + down + (ptrdiff_t)v * LANES, v == width - 1 ? last : LANES);
    }
    UNROLLED for (int r = 0; r < height; r++) {
      vi element = vi_broadcast(left[r] + at);
      UNROLLED for (int v = 0; v < width; v++) sums[r][v] =
          multiply_add(kind, sums[r][v], element, across[v]);
    }
  }
  float *output = g->output + row * g->output_stride + column;
  size_t stride = g->output_stride;
  bool accumulates = g->accumulates;
  const float *carry = g->carry, *column_scales = kind == TW_F32 ? NULL : g->column_scales + column;
  float row_scales[TW_TILE_ROWS];
  UNROLLED for (int r = 0; r < height; r++) {
    row_scales[r] = kind == TW_F32 ? 1 : g->row_scales[row + (size_t)r];
  }
  UNROLLED for (int v = 0; v < width; v++) {
    size_t lanes = v == width - 1 ? last : LANES, first = (size_t)v * LANES;
    vf factor = carry ? vf_load_part(carry + column + first, lanes) : vf_splat(1);
    vf scale = kind == TW_F32 ? factor : vf_load(column_scales + first);
    UNROLLED for (int r = 0; r < height; r++) {
      float *to = output + (size_t)r * stride + first;
      vf sum = kind == TW_F32 ? (vf)sums[r][v] : vf_from_int(sums[r][v]) * row_scales[r] * scale;
      vf_store_part(to, accumulates ? vf_fma(vf_load_part(to, lanes), factor, sum) : sum, lanes);
    }
  }
}

INLINE void outer_panel(tw_operands kind, int width, size_t last, const tw_strided_gemm *g,
                        size_t column) {
  size_t row = 0;
  for (; row + TW_TILE_ROWS <= g->rows; row += TW_TILE_ROWS) {
    outer_tile(kind, TW_TILE_ROWS, width, last, g, row, column);
  }
  if (g->rows - row >= 4) outer_tile(kind, 4, width, last, g, row, column), row += 4;
  if (g->rows - row == 3) outer_tile(kind, 3, width, last, g, row, column);
  if (g->rows - row == 2) outer_tile(kind, 2, width, last, g, row, column);
  if (g->rows - row == 1) outer_tile(kind, 1, width, last, g, row, column);
}

INLINE void outer_panels(tw_operands kind, const tw_strided_gemm *g) {
  size_t column = 0;
  for (; g->columns - column >= (size_t)TILE_VECTORS * LANES;
       column += (size_t)TILE_VECTORS * LANES) {
    outer_panel(kind, TILE_VECTORS, LANES, g, column);
  }
#if TILE_VECTORS > 3
  if (g->columns - column >= (size_t)3 * LANES)
    outer_panel(kind, 3, LANES, g, column), column += (size_t)3 * LANES;
#endif
#if TILE_VECTORS > 2
  if (g->columns - column >= (size_t)2 * LANES)
    outer_panel(kind, 2, LANES, g, column), column += (size_t)2 * LANES;
#endif
  if (g->columns - column >= LANES) outer_panel(kind, 1, LANES, g, column), column += LANES;
  if (kind == TW_F32 && column < g->columns) outer_panel(kind, 1, g->columns - column, g, column);
}

static void outer_products(const tw_strided_gemm *g) { outer_panels(TW_F32, g); }
static void outer_products_i16(const tw_strided_gemm *g) { outer_panels(TW_I16X2, g); }

/* ---- Inner products: vectors run along the sum ---- */

#define INNER_COLUMNS 4
#define INNER_ROWS 3

/* The sums of neighbouring lanes: those of `a`, and then those of `b`. */
INLINE vf add_pairs(vf a, vf b) { return PICK_LANES(a, b, EVEN_LANE) + PICK_LANES(a, b, ODD_LANE); }

INLINE void inner_vectors(int height, vf sums[INNER_ROWS][INNER_COLUMNS], const float *const *left,
                          const float *const *right, size_t at, size_t lanes) {
  vf rows[INNER_ROWS];
  UNROLLED for (int r = 0; r < INNER_ROWS; r++) { /* With `height` here, clang fails to unroll. */
    rows[r] = r < height ? vf_load_part(left[r] + at, lanes) : vf_splat(0);
  }
  UNROLLED for (int c = 0; c < INNER_COLUMNS; c++) {
    vf column = vf_load_part(right[c] + at, lanes);
    UNROLLED for (int r = 0; r < height; r++) sums[r][c] = vf_fma(rows[r], column, sums[r][c]);
  }
}

/* A tile with fewer columns than INNER_COLUMNS repeats its last. */
INLINE void inner_tile(int height, const tw_strided_gemm *g, size_t row, size_t column) {
  size_t width = TW_MIN(g->columns - column, INNER_COLUMNS), at = 0;
  const float *left[INNER_ROWS], *right[INNER_COLUMNS];
  vf sums[INNER_ROWS][INNER_COLUMNS];
  UNROLLED for (int r = 0; r < height; r++) {
    left[r] = g->left + (ptrdiff_t)(row + (size_t)r) * g->left_row_stride;
    UNROLLED for (int c = 0; c < INNER_COLUMNS; c++) sums[r][c] = vf_splat(0);
  }
  UNROLLED for (size_t c = 0; c < INNER_COLUMNS; c++) {
    right[c] = g->right + (ptrdiff_t)(column + TW_MIN(c, width - 1)) * g->right_stride;
  }
  ROLLED for (; at + LANES <= g->depth; at += LANES)
      inner_vectors(height, sums, left, right, at, LANES);
  if (at < g->depth) inner_vectors(height, sums, left, right, at, g->depth - at);
  UNROLLED for (int r = 0; r < height; r++) {
    vf totals = add_pairs(add_pairs(sums[r][0], sums[r][1]), add_pairs(sums[r][2], sums[r][3]));
    UNROLLED for (int lanes = LANES; lanes > INNER_COLUMNS; lanes /= 2) totals =
        add_pairs(totals, totals);
    float *to = g->output + (row + (size_t)r) * g->output_stride + column;
    if (g->accumulates) totals += vf_load_part(to, width);
    if (width == INNER_COLUMNS) {
      memcpy(to, &totals, INNER_COLUMNS * sizeof(float));
    } else {
      vf_store_part(to, totals, width);
    }
  }
}

static void inner_products(const tw_strided_gemm *given) {
  const tw_strided_gemm g = *given;
  for (size_t column = 0; column < g.columns; column += INNER_COLUMNS) {
    size_t row = 0;
    for (; row + INNER_ROWS <= g.rows; row += INNER_ROWS) inner_tile(INNER_ROWS, &g, row, column);
    if (g.rows - row == 2) inner_tile(2, &g, row, column);
    if (g.rows - row == 1) inner_tile(1, &g, row, column);
  }
}

/* ---- The softmax ---- */

/* A NaN may be missed here, but it reaches the total. */
INLINE vf largest_of(const float *scores, size_t rows, size_t stride, vf least) {
  vf even = least, odd = least;
  size_t row = 0;
  for (; row + 2 <= rows; row += 2) {
    even = vf_max(vf_load(scores + row * stride), even);
    odd = vf_max(vf_load(scores + (row + 1) * stride), odd);
  }
  if (row < rows) even = vf_max(vf_load(scores + row * stride), even);
  return vf_max(even, odd);
}

static void weigh(const tw_online_softmax *given) {
  const tw_online_softmax s = *given;
  float slope = s.beta * LOG2_E;
  for (size_t column = 0; column < s.columns; column += LANES) {
    float *scores = s.scores + column;
    vf earlier = vf_load(s.peaks + column), total = vf_splat(0);
    vf peak = largest_of(scores, s.rows, s.columns, earlier);
    vf_store(s.peaks + column, peak);
    /* So far a query may have seen only masked keys, whose weights must be 0 and not NaN. */
    peak = vf_keep(peak > -INFINITY, peak);
    for (size_t row = 0; row < s.rows; row++) {
      vf weights = vf_softmax_weight(vf_load(scores + row * s.columns), peak, slope);
      vf_store(scores + row * s.columns, weights);
      total += weights;
    }
    vf carry = vf_softmax_weight(earlier, peak, slope);
    vf_store(s.carry + column, carry);
    vf_store(s.totals + column, vf_fma(vf_load(s.totals + column), carry, total));
  }
}

/* ---- Pairs ---- */

INLINE vf pair_up(vf low, vf high) {
  return (vf)((vi_round(low) & 0xffff) | (vi)((vu)vi_round(high) << 16));
}

/* TW_I16_WEIGHT_LIMIT * 2^((score - peak) * slope), to about 4e-6 of itself. NaN stays. */
INLINE vf integer_weight(vf score, vf peak, float slope) {
  const float limit = TW_I16_WEIGHT_LIMIT;
  vf t = vf_max(vf_splat(-100), (score - peak) * slope), n = vf_round(t);
  return vf_scale(POLYNOMIAL(t - n, limit, limit * 0.693121034f, limit * 0.240223490f,
                             limit * 0.0559219758f, limit * 0.00966636852f),
                  n);
}

static void weigh_i16(const tw_online_softmax *given) {
  const tw_online_softmax s = *given;
  float slope = s.beta * LOG2_E;
  for (size_t column = 0; column < s.columns; column += LANES) {
    float *scores = s.scores + column;
    vf own = largest_of(scores, s.rows, s.columns, vf_splat(-INFINITY)), total = vf_splat(0);
    vf earlier = vf_load(s.peaks + column), peak = vf_max(own, earlier);
    vf_store(s.peaks + column, peak);
    peak = vf_keep(peak > -INFINITY, peak);
    vf scale = vf_softmax_weight(own, peak, slope) * (1.0f / TW_I16_WEIGHT_LIMIT);
    own = vf_keep(own > -INFINITY, own);
    for (size_t row = 0; row < s.rows; row += 2) {
      vf low = integer_weight(vf_load(scores + row * s.columns), own, slope), high = vf_splat(0);
      if (row + 1 < s.rows)
        high = integer_weight(vf_load(scores + (row + 1) * s.columns), own, slope);
      vf_store(scores + row / 2 * s.columns, pair_up(low, high));
      total += low + high;
    }
    vf carry = vf_softmax_weight(earlier, peak, slope);
    vf_store(s.carry + column, carry);
    vf_store(s.scales + column, scale);
    vf_store(s.totals + column, vf_fma(vf_load(s.totals + column), carry, total * scale));
  }
}

/* Four sums hide the latency of the multiply-add. */
INLINE vf squares_down(const float *input, ptrdiff_t rows, ptrdiff_t stride, size_t lanes) {
  vf sums[4] = {0};
  ptrdiff_t row = 0;
  ROLLED for (; row + 4 <= rows; row += 4) {
    UNROLLED for (int i = 0; i < 4; i++) {
      vf x = vf_load_part(input + (row + i) * stride, lanes);
      sums[i] = vf_fma(x, x, sums[i]);
    }
  }
  ROLLED for (; row < rows; row++) {
    vf x = vf_load_part(input + row * stride, lanes);
    sums[0] = vf_fma(x, x, sums[0]);
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* For columns whose squares overflow or vanish, which are first divided by their largest element.
 */
__attribute__((noinline)) static vf extreme_norms(const float *input, ptrdiff_t rows,
                                                  ptrdiff_t stride, size_t lanes, float limit) {
  vf largest = vf_splat(1e-30f), squares = vf_splat(0);
  for (ptrdiff_t row = 0; row < rows; row++) {
    largest = vf_max(vf_abs(vf_load_part(input + row * stride, lanes)), largest);
  }
  for (ptrdiff_t row = 0; row < rows; row++) {
    vf x = vf_load_part(input + row * stride, lanes) / largest;
    squares = vf_fma(x, x, squares);
  }
  return vf_sqrt(vf_max(vf_splat(1), squares)) / limit * largest;
}

INLINE void narrow_vectors(const tw_narrowing *n, size_t column, size_t lanes) {
  const float *input = n->input + column;
  ptrdiff_t rows = (ptrdiff_t)n->rows, stride = n->input_stride;
  vf squares = squares_down(input, rows, stride, lanes), scale = vf_sqrt(squares) / n->norm;
  if (vi_sum(~((squares > 1e-30f) & (squares < 1e30f)) & vi_first_lanes(lanes))) {
    scale = extreme_norms(input, rows, stride, lanes, n->norm);
  }
  vf factor = 1 / scale;
  vf_store_part(n->scales + column, scale, lanes);
  for (ptrdiff_t row = 0; row < rows; row += 2) {
    vf low = vf_load_part(input + row * stride, lanes) * factor, high = vf_splat(0);
    if (row + 1 < rows) high = vf_load_part(input + (row + 1) * stride, lanes) * factor;
    vf_store_part(n->output + (size_t)row / 2 * n->output_stride + column, pair_up(low, high),
                  lanes);
  }
}

static void narrow_columns(const tw_narrowing *given) {
  const tw_narrowing n = *given;
  size_t column = 0;
  for (; column + LANES <= n.columns; column += LANES) narrow_vectors(&n, column, LANES);
  if (column < n.columns) narrow_vectors(&n, column, n.columns - column);
}

/* ---- Masks ---- */

static void survey_floats(const float *mask, size_t count, float hidden, uint8_t *flags) {
  for (size_t first = 0; first < count; first += TW_MASK_GRANULE) {
    vi seen = vi_splat(0), changes = seen;
    for (size_t at = first; at < TW_MIN(first + TW_MASK_GRANULE, count); at += LANES) {
      size_t lanes = TW_MIN(count - at, LANES);
      vf x = vf_load_part(mask + at, lanes);
      seen |= ~(x <= hidden) & vi_first_lanes(lanes);
      changes |= x != 0;
    }
    int32_t both = vi_sum((seen & 1) | (changes & 256));
    *flags++ = (both & 255 ? TW_SOME_KEY_IS_SEEN : 0) | (both >> 8 ? TW_SOME_SCORE_CHANGES : 0);
  }
}

static void survey_conditions(const uint8_t *mask, size_t count, bool seen, uint8_t *flags) {
  const uint64_t ones = 0x0101010101010101;
  for (size_t first = 0; first < count; first += TW_MASK_GRANULE) {
    uint64_t any_true = 0, any_false = 0;
    size_t at = first, end = TW_MIN(first + TW_MASK_GRANULE, count);
    for (; at + 8 <= end; at += 8) {
      uint64_t bytes = load_few(mask + at, 8);
      any_true |= bytes;
      any_false |= (bytes - ones) & ~bytes & ones << 7; /* Only a zero byte can start a borrow. */
    }
    for (; at < end; at++) any_true |= mask[at], any_false |= !mask[at];
    *flags++ = ((seen ? any_true : any_false) ? TW_SOME_KEY_IS_SEEN : 0) |
               ((seen ? any_false : any_true) ? TW_SOME_SCORE_CHANGES : 0);
  }
}

INSTALL(attention) {
  if (!TW_KEEPS_FUSED_ATTENTION) return;
  table->attention = (tw_attention_loops){(size_t)TILE_VECTORS * LANES,
                                          outer_products,
                                          inner_products,
                                          weigh,
                                          outer_products_i16,
                                          weigh_i16,
                                          narrow_columns,
                                          survey_floats,
                                          survey_conditions};
}
