/* The inner loops of GEMMs of bytes on AArch64 that take no lanes: those without dot products, and
 * those with products of matrices. Each comes with the order in which it wants its weights. */
#ifndef TW_KERNELS_ARM_GEMM_BYTES_H
#define TW_KERNELS_ARM_GEMM_BYTES_H

/* ---- Without dot products ----
 *
 * Two products of bytes share 16 bits before they are widened. Their sum can overflow, but their
 * difference cannot, so the second weight w is arranged as ~w, which is -w - 1. That adds each
 * second activation once too often, which `excesses` counts. A vector of weights has a pair of
 * first weights for each of four columns, and then a pair of second ones. */

BINARY(multiply_low_bytes, "smull %0.8h, %1.8b, %2.8b")
ACCUMULATOR(subtract_high_bytes, "smlsl2 %0.8h, %1.16b, %2.16b")
ACCUMULATOR(add_both_halves, "sadalp %0.4s, %1.8h")
ACCUMULATOR(add_odd_halves, "ssra %0.4s, %1.4s, #16")
BINARY(add_high_halves, "saddw2 %0.4s, %1.4s, %2.8h")
UNARY(sum_pairs, "saddlp %0.8h, %1.16b")
UNARY(swap_halves, "rev32 %0.8h, %1.8h")
UNARY(swap_words, "rev64 %0.4s, %1.4s")
UNARY(repeat_first_half, "dup %0.8h, %1.h[0]")
UNARY(repeat_second_half, "dup %0.8h, %1.h[1]")

/* Over row `r` and the two vectors from `first`: enough that no instruction waits for another. */
#define FOR_BATCH \
  UNROLLED for (int v = first; v < TW_MIN(first + 2, width); v++) \
      UNROLLED for (int r = 0; r < height; r++)

INLINE void multiply_bytes(several columns, const vi *lows, const vi *highs, int height, int width,
                           int first, tile_accumulators products) {
  FOR_BATCH products[r][v] = multiply_low_bytes(one_of(columns, v), lows[r]);
  FOR_BATCH products[r][v] = subtract_high_bytes(products[r][v], one_of(columns, v), highs[r]);
  /* Or gcc moves the last products into the registers of the weights. */
  FOR_BATCH __asm__ volatile("" : : "w"(one_of(columns, v)), "w"(highs[r]));
}

INLINE void add_products(tile_accumulators products, int height, int width, int first,
                         tile_accumulators acc) {
  FOR_BATCH acc[r][v] = add_both_halves(acc[r][v], products[r][v], products[r][v]);
}

INLINE several load_unit(const char *weights, int width) {
  several columns = {.a = load_near(16, weights, 0)};
  if (width > 1) columns.b = load_near(16, weights, VECTOR_BYTES);
  if (width > 2) columns.c = load_near(16, weights, 2 * VECTOR_BYTES);
  if (width > 3) columns.d = load_near(16, weights, 3 * VECTOR_BYTES);
  return columns;
}

INLINE several load_step_of_bytes(const char *weights, int width) {
  return width == 4 ? load_four(true, weights) : load_unit(weights, width);
}

/* Each half of a row's block has four pairs. Rather than being broadcast, they change places: in
 * step s, column c meets pair c ^ s ^ s / 2. */
INLINE void add_byte_block(cursor *c, int height, int width, tile_accumulators acc) {
  const size_t step_bytes = width * VECTOR_BYTES;
  const char *places[4];
  vi rows[TW_TILE_ROWS];
  tile_accumulators products;
  several columns = load_step_of_bytes(c->weights, width);
  UNROLLED for (int i = 0; i < 3; i++) {
    if (i < height) rows[i] = load_indexed(16, c->rows[i], c->at);
    places[i + 1] = advanced(c->weights, (i + 1) * step_bytes);
  }
  move_on(c, width, 4);
  UNROLLED for (int step = 0; step < 4; step++) {
    UNROLLED for (int first = 0; first < width; first += 2) {
      multiply_bytes(columns, rows, rows, height, width, first, products);
      const bool ends_step = first + 2 >= width;
      if (ends_step && step < 3) columns = load_step_of_bytes(places[step + 1], width);
      UNROLLED for (int r = 0; r < height * ends_step; r++) {
        rows[r] = step == 3   ? sum_pairs(rows[r])
                  : step == 1 ? swap_words(rows[r])
                              : swap_halves(rows[r]);
      }
      add_products(products, height, width, first, acc);
    }
  }
  UNROLLED for (int r = 0; r < height; r++) c->excesses[r] =
      add_high_halves(c->excesses[r], rows[r]);
}

INLINE void add_byte_unit(cursor *c, int height, int width, tile_accumulators acc) {
  vi rows[TW_TILE_ROWS], lows[TW_TILE_ROWS], highs[TW_TILE_ROWS];
  tile_accumulators products;
  load_rows(c, height, 1, rows);
  const several columns = load_unit(c->weights, width);
  move_on(c, width, 1);
  UNROLLED for (int r = 0; r < height; r++) lows[r] = repeat_first_half(rows[r]);
  UNROLLED for (int r = 0; r < height; r++) highs[r] = repeat_second_half(rows[r]);
  UNROLLED for (int r = 0; r < height; r++) rows[r] = sum_pairs(rows[r]);
  UNROLLED for (int r = 0; r < height; r++) c->excesses[r] =
      add_odd_halves(c->excesses[r], rows[r], rows[r]);
  UNROLLED for (int first = 0; first < width; first += 2) {
    multiply_bytes(columns, lows, highs, height, width, first, products);
    add_products(products, height, width, first, acc);
  }
}

static void arrange_bytes(void *panel, size_t runs, size_t depth, size_t columns) {
  const size_t unit_bytes = tw_divide_up(columns, LANES) * VECTOR_BYTES;
  const vi seconds = {0, 0, -1, -1};
  const uint8x16_t byte = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const uint8x16_t column = byte >> 1 & 3;
  char *at = panel;
  for (size_t run = 0; run < runs; run++) {
    for (size_t block = 0; block < depth / 4; block++, at += 3 * unit_bytes) {
      for (char *end = at + unit_bytes; at < end; at += VECTOR_BYTES) {
        uint8x16x4_t units;
        UNROLLED for (size_t i = 0; i < 4; i++) units.val[i] = U8(vi_load(at + i * unit_bytes));
        UNROLLED for (size_t step = 0; step < 4; step++) {
          uint8x16_t pair = (column ^ (uint8_t)(step ^ step / 2)) + (byte >> 3) * 4;
          uint8x16_t from = (pair >> 1) * 16 + column * 4 + (pair & 1) * 2 + (byte & 1);
          vi_store(at + step * unit_bytes, (vi)vqtbl4q_u8(units, from) ^ seconds);
        }
      }
    }
    for (char *end = at + depth % 4 * unit_bytes; at < end; at += VECTOR_BYTES)
      vi_store(at, sort_within(vi_load(at)) ^ seconds);
  }
}

/* ---- With products of matrices ---- */

BINARY(join_low_halves, "zip1 %0.2d, %1.2d, %2.2d")
BINARY(join_high_halves, "zip2 %0.2d, %1.2d, %2.2d")
#if HAS_MATRICES
ACCUMULATOR(add_matrix_product, "smmla %0.4s, %1.16b, %2.16b")

/* One instruction multiplies two units of two rows by two units of two columns. The weights of two
 * units are arranged for it, but for the odd one at the end of a run. */
INLINE void add_matrices(cursor *c, int height, int width, int units, tile_accumulators acc) {
  vi rows[TW_TILE_ROWS];
  UNROLLED for (int r = 0; r < height; r += 2) {
    vi upper = load_indexed((size_t)4 * units, c->rows[r], c->at);
    vi lower = load_indexed((size_t)4 * units, c->rows[TW_MIN(r + 1, height - 1)], c->at);
    rows[r] = join_low_halves(upper, lower);
    rows[r + 1] = units == 4 ? join_high_halves(upper, lower) : upper;
  }
  const int total = TW_MAX(units, 2) * width;
  UNROLLED for (int i = 0; i < total; i++) {
    int v = i % width, half = i / width % 2;
    vi column = load_near(16, c->weights, (size_t)(units == 1 ? v : i) * VECTOR_BYTES);
    if (units == 1) column = zip(4, column, column, half); /* the rows' second units are zeros */
    UNROLLED for (int r = 0; r < height; r += 2) {
      acc[r + half][v] = add_matrix_product(acc[r + half][v], rows[r + i / width / 2], column);
    }
  }
  move_on(c, width, units);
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

#endif
