/* The inner loops of GEMMs on AArch64. A broadcast would cost as much as a multiplication, so a
 * row's units are loaded four at a time, and instructions name the lane that they want. A tile then
 * takes all 32 registers: 24 sums, 6 rows and 2 vectors of weights. */
#ifndef TW_KERNELS_ARM_GEMM_H
#define TW_KERNELS_ARM_GEMM_H

#if !defined(HAS_MATRICES)
#define HAS_MATRICES 0
#endif

#define HAS_OWN_LOOP(kind, height, width) true
/* Pairs need registers to be sorted in, and bytes without dot products for their 16-bit products.
 */
#define TILE_ROWS(kind) ((kind) == TW_I16X2 ? 4 : (kind) == TW_I8X4 && !HAS_I8X4 ? 3 : TW_TILE_ROWS)
#define UNIT_COST(kind) \
  ((kind) == TW_I16X2 ? 2 : (kind) != TW_I8X4 ? 1 : HAS_MATRICES ? 0.56f : HAS_I8X4 ? 1 : 2.5f)

/* Half-precision sums pass to floats after this many units, which bounds their rounding errors. */
#define MOST_FLOAT16_UNITS 128

/* `code` ends with the register whose lane it takes, of the class `registers`. */
#define AT_LANE(n, code, registers) \
  if (lane == (n)) __asm__ volatile(code "[" #n "]" : "+w"(sum) : "w"(column), registers(row))
#define AT_FOUR_LANES(a, b, c, d, ...) \
  AT_LANE(a, __VA_ARGS__); \
  AT_LANE(b, __VA_ARGS__); \
  AT_LANE(c, __VA_ARGS__); \
  AT_LANE(d, __VA_ARGS__)
#define BY_WORD(code) \
  do { \
    AT_FOUR_LANES(0, 1, 2, 3, code, "w"); \
  } while (0)
#define BY_HALF(code) \
  do { \
    AT_FOUR_LANES(0, 1, 2, 3, code, "x"); \
    AT_FOUR_LANES(4, 5, 6, 7, code, "x"); \
  } while (0)

/* Pairs take the low or the `high` four of `column`'s eight weights. */
INLINE vi add_by_lane(tw_operands kind, vi sum, vi column, bool high, vi row, int lane) {
  if (kind == TW_F32) BY_WORD("fmla %0.4s, %1.4s, %2.s");
  if (kind == TW_I16X2 && !high) BY_HALF("smlal %0.4s, %1.4h, %2.h");
  if (kind == TW_I16X2 && high) BY_HALF("smlal2 %0.4s, %1.8h, %2.h");
#if HAS_I8X4
  if (kind == TW_I8X4) BY_WORD("sdot %0.4s, %1.16b, %2.4b");
  if (kind == TW_F16X2) BY_HALF("fmla %0.8h, %1.8h, %2.h");
#endif
  return sum;
}

/* Where a tile has got to. */
typedef struct cursor {
  const char *const *rows;
  size_t at; /* along the rows */
  const char *weights;
  vi excesses[TW_TILE_ROWS]; /* of bytes without dot products */
} cursor;

/* Otherwise gcc joins neighbouring loads into pairs, which hold up a core that runs in order. */
INLINE vi load_alone(const char *from) {
#if defined(__clang__)
  return vi_load(from);
#else
  typedef vi unaligned __attribute__((aligned(1), may_alias));
  vi value;
  __asm__ volatile("ldr %q0, %1" : "=w"(value) : "m"(*(const unaligned *)from));
  return value;
#endif
}

INLINE vi load_row(const cursor *c, int r, int units) {
  const char *from = c->rows[r] + c->at;
  return units == 4 ? load_alone(from) : load_up_to((size_t)4 * units, from, (size_t)4 * units);
}

/* The cursor moves on at once, where the addition can pair with a load. */
INLINE void load_rows(cursor *c, int height, int units, vi rows[TW_TILE_ROWS]) {
  UNROLLED for (int r = 0; r < height; r++) rows[r] = load_row(c, r, units);
  c->at += (size_t)4 * units;
  OPAQUE(c->at);
}

INLINE vi weights_at(const cursor *c, int vector) {
  return load_alone(c->weights + (size_t)vector * VECTOR_BYTES);
}

/* Each vector of weights is loaded while the one before is multiplied, and the last rows while the
 * first are. */
INLINE void add_words(cursor *c, tw_operands kind, int height, int width, int units,
                      tile_accumulators acc) {
  vi rows[TW_TILE_ROWS], next = weights_at(c, 0);
  const int early = kind == TW_F32 ? height : TW_MIN(height, 3);
  UNROLLED for (int r = 0; r < early; r++) rows[r] = load_row(c, r, units);
  UNROLLED for (int i = 0; i < units * width; i++) {
    vi column = next;
    if (i + 1 < units * width) next = weights_at(c, i + 1);
    UNROLLED for (int r = 0; r < height; r++) {
      acc[r][i % width] = add_by_lane(kind, acc[r][i % width], column, false, rows[r], i / width);
      if (i == 0 && early + r < height) rows[early + r] = load_row(c, early + r, units);
    }
  }
  c->at += (size_t)4 * units;
}

/* Defines `name(a, b)` as one instruction, which stays in its place among the others. */
#define OPERATOR(name, code) \
  INLINE vi name(vi a, vi b) { \
    vi result; \
    __asm__ volatile("" code : "=w"(result) : "w"(a), "w"(b)); \
    return result; \
  }

OPERATOR(first_halves, "uzp1 %0.8h, %1.8h, %2.8h")
OPERATOR(second_halves, "uzp2 %0.8h, %1.8h, %2.8h")

INLINE vi sort_halves(vi a, vi b, bool second) {
  return second ? second_halves(a, b) : first_halves(a, b);
}

/* A piece is two vectors of one unit's weights, or the last one twice. */
INLINE void load_piece(const cursor *c, int width, int piece, vi pair[2]) {
  const int pieces = (width + 1) / 2, v = piece % pieces * 2, at = piece / pieces * width + v;
  pair[0] = weights_at(c, at);
  pair[1] = v + 1 < width ? weights_at(c, at + 1) : pair[0];
}

/* The pairs of a piece are sorted into their first and their second weights, while the piece before
 * is multiplied. */
INLINE void add_pairs(cursor *c, int height, int width, int units, tile_accumulators acc) {
  const int pieces = (width + 1) / 2;
  vi rows[TW_TILE_ROWS], loaded[2], sorted[2];
  load_piece(c, width, 0, loaded);
  UNROLLED for (int k = 0; k < 2; k++) sorted[k] = sort_halves(loaded[0], loaded[1], k);
  load_rows(c, height, units, rows);
  UNROLLED for (int piece = 0; piece < units * pieces; piece++) {
    const int unit = piece / pieces, v = piece % pieces * 2;
    const bool is_last = piece + 1 == units * pieces;
    if (!is_last) load_piece(c, width, piece + 1, loaded);
    UNROLLED for (int k = 0; k < 2; k++) {
      UNROLLED for (int g = 0; g < 2; g++) {
        if (v + g == width) continue;
        UNROLLED for (int r = 0; r < height; r++) {
          acc[r][v + g] = add_by_lane(TW_I16X2, acc[r][v + g], sorted[k], g, rows[r], 2 * unit + k);
        }
      }
      if (!is_last) sorted[k] = sort_halves(loaded[0], loaded[1], k);
    }
  }
}

/* Two vectors of weights are arranged as the first values of eight columns and then the second, and
 * each has sums of its own. An odd vector holds both for four columns, which share their sums. */
INLINE vi float16_weights_at(const cursor *c, int width, int unit, int piece) {
  if (width % 2 == 0 || piece < width - 1) return weights_at(c, unit * width + piece);
  size_t last = (size_t)(unit * width + width - 1) * VECTOR_BYTES;
  return load_up_to(8, c->weights + last + (size_t)(piece % 2) * 8, 8);
}

/* `step` is 2 for a unit whose second value is not to be used. */
INLINE void add_float16s(cursor *c, int height, int width, int units, int step,
                         tile_accumulators acc) {
  const int pieces = width + width % 2;
  vi rows[TW_TILE_ROWS], next = float16_weights_at(c, width, 0, 0);
  load_rows(c, height, units, rows);
  UNROLLED for (int i = 0; i < units * pieces; i += step) {
    vi column = next;
    int after = i + step, v = TW_MIN(i % pieces, width - 1), lane = i / pieces * 2 + i % 2;
    if (after < units * pieces) next = float16_weights_at(c, width, after / pieces, after % pieces);
    UNROLLED for (int r = 0; r < height; r++) {
      acc[r][v] = add_by_lane(TW_F16X2, acc[r][v], column, false, rows[r], lane);
    }
  }
}

/* In assembly, or gcc loads the row into general registers. */
INLINE vi repeat_half(vi row, int lane) {
  vi result = {0};
#define REPEAT(n) \
  if (lane == (n)) __asm__ volatile("dup %0.8h, %1.h[" #n "]" : "=w"(result) : "w"(row));
  REPEAT(0) REPEAT(1) REPEAT(2) REPEAT(3) REPEAT(4) REPEAT(5) REPEAT(6) REPEAT(7) return result;
}

OPERATOR(multiply_low_bytes, "smull %0.8h, %1.8b, %2.8b")
ACCUMULATOR(subtract_high_bytes, "smlsl2 %0.8h, %1.16b, %2.16b")
ACCUMULATOR(add_both_halves, "sadalp %0.4s, %1.8h")
ACCUMULATOR(add_upper_halves, "ssra %0.4s, %1.4s, #16")

/* Without dot products. Two products of bytes share 16 bits before they are widened. Their sum can
 * overflow, but their difference cannot, so the second weight w is arranged as ~w, which is -w - 1.
 * That adds each second activation once too often, which `excesses` counts.
 *
 * A step takes one unit of one row. So that no instruction waits for a recent one, each step widens
 * the products of the step before, and repeats the activations of the step after. */
INLINE void add_bytes(cursor *c, int height, int width, int units, tile_accumulators acc) {
  vi rows[TW_TILE_ROWS], columns[TILE_VECTORS], products[TILE_VECTORS], earlier[TILE_VECTORS];
  load_rows(c, height, units, rows);
  UNROLLED for (int v = 0; v < width; v++) columns[v] = weights_at(c, v);
  vi first = repeat_half(rows[0], 0), second = repeat_half(rows[0], 1);
  UNROLLED for (int step = 0; step < units * height; step++) {
    const int before = (step + height - 1) % height, after = step + 1;
    const bool is_last = after == units * height;
    UNROLLED for (int v = 0; v < width; v++) products[v] = multiply_low_bytes(columns[v], first);
    UNROLLED for (int v = 0; v < width; v++) {
      if (step > 0) acc[before][v] = add_both_halves(acc[before][v], earlier[v], earlier[v]);
    }
    if (!is_last) first = repeat_half(rows[after % height], after / height * 2);
    UNROLLED for (int v = 0; v < width; v++) {
      earlier[v] = subtract_high_bytes(products[v], columns[v], second);
    }
    UNROLLED for (int v = 0; v < width; v++) {
      /* Or gcc moves the last products into the registers of the weights. */
      __asm__ volatile("" : : "w"(columns[v]));
      if (!is_last && after % height == 0) columns[v] = weights_at(c, after / height * width + v);
    }
    if (!is_last) second = repeat_half(rows[after % height], after / height * 2 + 1);
  }
  UNROLLED for (int v = 0; v < width; v++) {
    acc[height - 1][v] = add_both_halves(acc[height - 1][v], earlier[v], earlier[v]);
  }
  UNROLLED for (int r = 0; r < height; r++) rows[r] = (vi)vpaddlq_s8(S8(rows[r]));
  UNROLLED for (int r = 0; r < height; r++) c->excesses[r] =
      add_upper_halves(c->excesses[r], rows[r], rows[r]);
}

INLINE vi zip(size_t size, vi a, vi b, bool high) {
  return (vi)group_zip(size, (group)a, (group)b, high);
}

OPERATOR(join_low_halves, "zip1 %0.2d, %1.2d, %2.2d")
OPERATOR(join_high_halves, "zip2 %0.2d, %1.2d, %2.2d")
#if HAS_MATRICES
ACCUMULATOR(add_matrix_product, "smmla %0.4s, %1.16b, %2.16b")

/* One instruction multiplies two units of two rows by two units of two columns. The weights of two
 * units are arranged for it, but for the odd one at the end of a run. */
INLINE void add_matrices(cursor *c, int height, int width, int units, tile_accumulators acc) {
  vi rows[TW_TILE_ROWS];
  UNROLLED for (int r = 0; r < height; r += 2) {
    vi upper = load_row(c, r, units), lower = load_row(c, TW_MIN(r + 1, height - 1), units);
    rows[r] = join_low_halves(upper, lower);
    rows[r + 1] = units == 4 ? join_high_halves(upper, lower) : upper;
  }
  c->at += (size_t)4 * units;
  const int total = TW_MAX(units, 2) * width;
  UNROLLED for (int i = 0; i < total; i++) {
    int v = i % width, half = i / width % 2;
    vi column = weights_at(c, units == 1 ? v : i);
    if (units == 1) column = zip(4, column, column, half); /* the rows' second units are zeros */
    UNROLLED for (int r = 0; r < height; r += 2) {
      acc[r + half][v] = add_matrix_product(acc[r + half][v], rows[r + i / width / 2], column);
    }
  }
}
#endif

/* Turns sums by row into squares of two rows by two columns, or back. */
INLINE void exchange_squares(int height, int width, tile_accumulators acc) {
  UNROLLED for (int r = 0; r < height; r += 2) {
    UNROLLED for (int v = 0; v < width; v++) {
      vi upper = acc[r][v], lower = acc[r + 1][v];
      acc[r][v] = zip(8, upper, lower, false), acc[r + 1][v] = zip(8, upper, lower, true);
    }
  }
}

INLINE void add_units(cursor *c, tw_operands kind, int height, int width, int units,
                      tile_accumulators acc) {
  if (kind == TW_I16X2) {
    add_pairs(c, height, width, units, acc);
  } else if (kind == TW_F16X2) {
    add_float16s(c, height, width, units, 1, acc);
#if HAS_MATRICES
  } else if (kind == TW_I8X4) {
    add_matrices(c, height, width, units, acc);
#endif
  } else if (kind == TW_I8X4 && !HAS_I8X4) {
    add_bytes(c, height, width, units, acc);
  } else {
    add_words(c, kind, height, width, units, acc);
  }
  c->weights += (size_t)units * width * VECTOR_BYTES;
}

INLINE void add_run(cursor *c, size_t units, tw_operands kind, int height, int width,
                    tile_accumulators acc) {
  size_t fours_end = c->at + units / 4 * 16, end = c->at + 4 * units;
  ROLLED while (c->at != fours_end) add_units(c, kind, height, width, 4, acc);
  if (kind == TW_I8X4 && HAS_MATRICES && units & 2) add_units(c, kind, height, width, 2, acc);
  ROLLED while (c->at != end) add_units(c, kind, height, width, 1, acc);
}

#if HAS_I8X4
INLINE void pass_to_floats(int height, int width, tile_accumulators halves,
                           vf (*totals)[TILE_VECTORS]) {
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < width; v += 2) {
      float16x8_t sum = (float16x8_t)halves[r][v];
      if (v + 1 < width) sum = vaddq_f16(sum, (float16x8_t)halves[r][v + 1]);
      totals[r][v] += (vf)vcvt_f32_f16(vget_low_f16(sum));
      if (v + 1 < width) totals[r][v + 1] += (vf)vcvt_high_f32_f16(sum);
    }
  }
}

/* The float sums wait in memory, and leave the registers to those in half precision. */
INLINE void float16_loop(const tw_gemm *p, cursor *c, int height, int width,
                         tile_accumulators acc) {
  vf memory[TW_TILE_ROWS][TILE_VECTORS], (*totals)[TILE_VECTORS] = memory;
  FOR_TILE totals[r][v] = (vf)acc[r][v];
  OPAQUE(totals);
  const uint32_t *tap = p->tap_offsets, *last = tap + p->taps;
  for (size_t done = 0; tap != last;) {
    tile_accumulators halves;
    FOR_TILE halves[r][v] = vi_splat(0);
    size_t room = MOST_FLOAT16_UNITS;
    do {
      size_t units = TW_MIN(p->depth - done, room);
      c->at = *tap + 4 * done;
      room -= units, done += units;
      bool ends_odd = done == p->depth && p->has_odd_runs;
      if (done == p->depth) done = 0, tap++;
      add_run(c, units - ends_odd, TW_F16X2, height, width, halves);
      if (!ends_odd) continue;
      add_float16s(c, height, width, 1, 2, halves);
      c->weights += (size_t)width * VECTOR_BYTES;
    } while (room > 0 && tap != last);
    pass_to_floats(height, width, halves, totals);
  }
  FOR_TILE acc[r][v] = (vi)totals[r][v];
}
#endif

INLINE void own_loop(const tw_gemm *p, const char *const *rows, tw_operands kind, int height,
                     int width, tile_accumulators acc) {
  cursor c = {.rows = rows, .weights = p->weights};
#if HAS_I8X4
  if (kind == TW_F16X2) {
    float16_loop(p, &c, height, width, acc);
    return;
  }
#endif
  bool in_squares = kind == TW_I8X4 && HAS_MATRICES;
  UNROLLED for (int v = 0; v < width; v++) {
    if (in_squares && height % 2) acc[height][v] = acc[0][v];
  }
  if (in_squares) exchange_squares(height, width, acc);
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    c.at = *tap;
    add_run(&c, p->depth, kind, height, width, acc);
  }
  if (in_squares) exchange_squares(height, width, acc);
  if (kind != TW_I8X4 || HAS_I8X4) return;
  FOR_TILE acc[r][v] = (vi)((vu)acc[r][v] - (uint32_t)vi_sum(c.excesses[r]));
}

/* ---- The orders in which those loops want their weights ---- */

INLINE vi sort_within(vi x) { return zip(8, sort_halves(x, x, false), sort_halves(x, x, true), 0); }

static void arrange_bytes(void *panel, size_t runs, size_t depth, size_t columns) {
  char *at = panel, *end = at + runs * depth * tw_divide_up(columns, LANES) * VECTOR_BYTES;
  for (; at < end; at += VECTOR_BYTES) vi_store(at, sort_within(vi_load(at)) ^ (vi){0, 0, -1, -1});
}

static void arrange_matrices(void *panel, size_t runs, size_t depth, size_t columns) {
  size_t unit_bytes = tw_divide_up(columns, LANES) * VECTOR_BYTES;
  for (size_t run = 0; run < runs; run++) {
    for (size_t unit = 0; unit + 1 < depth; unit += 2) {
      char *at = (char *)panel + (run * depth + unit) * unit_bytes;
      for (char *end = at + unit_bytes; at < end; at += VECTOR_BYTES) {
        vi first = vi_load(at), second = vi_load(at + unit_bytes);
        vi_store(at, zip(4, first, second, false));
        vi_store(at + unit_bytes, zip(4, first, second, true));
      }
    }
  }
}

static void arrange_float16s(void *panel, size_t runs, size_t depth, size_t columns) {
  size_t width = tw_divide_up(columns, LANES);
  char *at = panel;
  for (size_t unit = 0; unit < runs * depth; unit++) {
    for (size_t v = 0; v + 1 < width; v += 2, at += 2 * VECTOR_BYTES) {
      vi low = vi_load(at), high = vi_load(at + VECTOR_BYTES);
      vi_store(at, sort_halves(low, high, false));
      vi_store(at + VECTOR_BYTES, sort_halves(low, high, true));
    }
    if (width % 2) vi_store(at, sort_within(vi_load(at))), at += VECTOR_BYTES;
  }
}

#define ARRANGEMENT(kind) \
  ((kind) == TW_F16X2  ? arrange_float16s \
   : (kind) != TW_I8X4 ? NULL \
   : HAS_MATRICES      ? arrange_matrices \
   : HAS_I8X4          ? NULL \
                       : arrange_bytes)

#endif
