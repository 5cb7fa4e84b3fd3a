/* The inner loops of GEMMs on AArch64 that multiply a vector of weights by one lane of a row. A
 * broadcast would cost as much as a multiplication, so a row's units are loaded a block at a time.
 *
 *   for each block of 4 units
 *     load the block of each row
 *     for each unit and vector of weights, which is loaded while the one before is used
 *       for each row: accumulator += weights * row[unit] */
#ifndef TW_KERNELS_ARM_GEMM_LANES_H
#define TW_KERNELS_ARM_GEMM_LANES_H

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

/* ---- Floats, half precision and dot products, with a load for each vector of weights ---- */

/* A step multiplies one vector of weights. In half precision, two vectors are arranged as the first
 * values of eight columns and then the second, and each has sums of its own. An odd vector holds
 * both for four columns, which share their sums, and takes two steps. */
INLINE int steps_of_unit(tw_operands kind, int width) {
  return kind == TW_F16X2 ? width + width % 2 : width;
}

INLINE vi load_step(const char *weights, tw_operands kind, int width, int step) {
  const int steps = steps_of_unit(kind, width), v = TW_MIN(step % steps, width - 1);
  const size_t at = (size_t)(step / steps * width + v) * VECTOR_BYTES;
  if (steps == width || v < width - 1) return load_near(16, weights, at);
  return load_near(8, weights, at + (size_t)(step % 2) * 8);
}

INLINE void add_step(tw_operands kind, int width, int step, vi column, vi row, vi *sums) {
  const int steps = steps_of_unit(kind, width), v = TW_MIN(step % steps, width - 1);
  const int lane = kind == TW_F16X2 ? step / steps * 2 + step % 2 : step / steps;
  sums[v] = add_by_lane(kind, sums[v], column, false, row, lane);
}

/* `stride` is 2 for a unit in half precision whose second value is not to be used. A low tile is
 * soon done with a vector, so it loads further ahead. */
INLINE void add_block(cursor *c, tw_operands kind, int height, int width, int units, int stride,
                      tile_accumulators acc) {
  const int steps = units * steps_of_unit(kind, width), lead = height < 4 ? 4 : stride;
  vi rows[TW_TILE_ROWS], columns[4 * TILE_VECTORS];
  const char *weights = c->weights;
  columns[0] = load_step(weights, kind, width, 0);
  load_rows(c, height, units, rows);
  move_on(c, width, units);
  UNROLLED for (int i = stride; i < TW_MIN(lead, steps); i += stride) {
    columns[i] = load_step(weights, kind, width, i);
  }
  UNROLLED for (int i = 0; i < steps; i += stride) {
    if (i + lead < steps) columns[i + lead] = load_step(weights, kind, width, i + lead);
    UNROLLED for (int r = 0; r < height; r++) add_step(kind, width, i, columns[i], rows[r], acc[r]);
  }
}

/* A whole tile takes all 32 registers: 24 sums, 6 rows and 2 vectors of weights. It is therefore
 * pipelined across blocks: in a block's last step, each row is loaded anew once it has been used.
 */
typedef struct pipeline {
  vi rows[TW_TILE_ROWS], column;
} pipeline;

/* The Cortex-A55 loads 64 bits a cycle, and only such a load goes alongside a multiplication.
 * Floats do without, since llvm-mca counts their loops by the instruction. */
#define PIPELINED_UNITS(kind) ((kind) == TW_I8X4 ? 2 : 4)

/* Multiplies the rows from `first` to before `end` by the vector of step `step`. */
INLINE void add_rows(const pipeline *p, tw_operands kind, int step, vi column, int first, int end,
                     tile_accumulators acc) {
  UNROLLED for (int r = first; r < end; r++)
      add_step(kind, TILE_VECTORS, step, column, p->rows[r], acc[r]);
}

/* Multiplies the vector at hand, and loads that of step `next` from `weights`, unless it is 0. */
INLINE void take_step(pipeline *p, tw_operands kind, int step, const char *weights, int next,
                      tile_accumulators acc) {
  const vi column = p->column;
  add_rows(p, kind, step, column, 0, 1, acc);
  if (next) p->column = load_step(weights, kind, TILE_VECTORS, next);
  add_rows(p, kind, step, column, 1, TW_TILE_ROWS, acc);
}

INLINE void fill(pipeline *p, cursor *c, tw_operands kind, tile_accumulators acc) {
  p->column = load_step(c->weights, kind, TILE_VECTORS, 0);
  load_rows(c, TW_TILE_ROWS, PIPELINED_UNITS(kind), p->rows);
  c->at += (size_t)4 * PIPELINED_UNITS(kind);
  take_step(p, kind, 0, c->weights, 1, acc);
}

/* Each pass goes from the second step of a block to that of the next block but one, which keeps the
 * branch away from the loads of rows. One index counts up to zero, and serves every row. Floats
 * save an addition by having an address for each of the two blocks. */
INLINE void add_passes(pipeline *p, cursor *c, size_t passes, tw_operands kind,
                       tile_accumulators acc) {
  const int steps = PIPELINED_UNITS(kind) * TILE_VECTORS;
  const size_t block_bytes = (size_t)4 * PIPELINED_UNITS(kind), length = 2 * passes * block_bytes;
  const bool adds_twice = kind == TW_I8X4;
  const char *ends[2][TW_TILE_ROWS];
  c->at += length;
  UNROLLED for (int r = 0; r < TW_TILE_ROWS; r++) {
    ends[0][r] = c->rows[r] + c->at, ends[1][r] = ends[0][r] - (adds_twice ? 0 : block_bytes);
  }
  size_t at = -length;
  ROLLED do {
    UNROLLED for (int block = 0; block < 2; block++) {
      const int next = (block + 1) * steps;
      UNROLLED for (int i = 1; i < steps - 1; i++)
          take_step(p, kind, i, c->weights, block * steps + i + 1, acc);
      const vi first = load_step(c->weights, kind, TILE_VECTORS, next);
      UNROLLED for (int r = 0; r < TW_TILE_ROWS; r++) {
        add_rows(p, kind, steps - 1, p->column, r, r + 1, acc);
        p->rows[r] = load_over(p->rows[r], block_bytes, ends[block][r], at);
      }
      add_rows(p, kind, 0, first, 0, 1, acc);
      p->column = load_step(c->weights, kind, TILE_VECTORS, next + 1);
      /* Here the additions also give the last row time to arrive. */
      if (block == 0 || adds_twice) at = increased(at, (adds_twice ? 1 : 2) * block_bytes);
      if (block == 1) c->weights = advanced(c->weights, next * VECTOR_BYTES);
      add_rows(p, kind, 0, first, 1, TW_TILE_ROWS, acc);
    }
  }
  while (at)
    ;
}

/* The last block or two look no further, so that nothing is loaded from beyond the operands. */
INLINE void add_pipelined(cursor *c, size_t blocks, tw_operands kind, tile_accumulators acc) {
  const int steps = PIPELINED_UNITS(kind) * TILE_VECTORS;
  pipeline p;
  ROLLED while (blocks) {
    fill(&p, c, kind, acc);
    if (--blocks >= 2) add_passes(&p, c, blocks / 2, kind, acc);
    UNROLLED for (int i = 1; i < steps; i++) {
      take_step(&p, kind, i, c->weights, (i + 1) % steps, acc);
    }
    c->weights += steps * VECTOR_BYTES;
    blocks %= 2;
  }
}

/* ---- Whole tiles of floats where the core may be a Cortex-A53 ---- */

/* Its multiplications stop for every burst of loads, so a unit's weights come in one instruction.
 * The tile takes 20 sums, 5 rows and 6 vectors of weights: once the two registers that both sets
 * share have been used, the next unit is loaded. Each addition stands where a load or the branch
 * hides it.
 */
INLINE void add_float_blocks(cursor *c, size_t blocks, int height, tile_accumulators acc) {
  const size_t unit_bytes = TILE_VECTORS * VECTOR_BYTES;
  const char *units[4] = {c->weights, c->weights + unit_bytes};
  size_t ahead = 1 - blocks, stride = 0;
  c->weights += blocks * 4 * unit_bytes;
  several next = load_four(false, units[0]);
  ROLLED do {
    vi rows[TW_TILE_ROWS];
    UNROLLED for (int r = 0; r < height; r++) {
      rows[r] = load_indexed(16, c->rows[r], c->at);
      /* The last block loads its own first unit again, rather than one beyond the panel. */
      if (r == 0) stride = if_negative(ahead, 4 * unit_bytes);
      if (r == 1 || r == 2) units[r + 1] = advanced(units[0], (r + 1) * unit_bytes);
      if (r == 3) units[0] = advanced(units[0], stride);
    }
    c->at = increased(c->at, 16);
    UNROLLED for (int unit = 0; unit < 4; unit++) {
      const several columns = next;
      UNROLLED for (int i = 0; i < TILE_VECTORS; i++) {
        const int v = unit % 2 ? i : i ^ 2;
        if (i == 2 && unit < 3) next = load_four(unit % 2 == 0, units[unit + 1]);
        UNROLLED for (int r = 0; r < height; r++) acc[r][v] =
            add_by_lane(TW_F32, acc[r][v], one_of(columns, v), false, rows[r], unit);
      }
    }
    next = load_four(false, units[0]);
    ahead = increased(ahead, 1), units[1] = advanced(units[0], unit_bytes);
  }
  while (stride)
    ;
}

/* ---- Pairs of 16 bits ---- */

/* A piece is two vectors of one unit's weights, or the last one. The load sorts it into the first
 * and the second weights of its pairs, while the piece before is multiplied. */
INLINE void add_pairs(cursor *c, int height, int width, int units, tile_accumulators acc) {
  const int each = (width + 1) / 2, pieces = units * each;
  /* The second piece's address is kept apart, or gcc stores it to the stack for nothing. */
  const char *second_place = NULL, *places[2 * TILE_VECTORS];
  vi rows[TW_TILE_ROWS];
  several next = load_unzipped(false, TW_MIN(width, 2), c->weights);
  UNROLLED for (int r = 0; r < height; r++) {
    rows[r] = load_indexed((size_t)4 * units, c->rows[r], c->at);
    UNROLLED for (int i = 1; i < pieces; i++) {
      const size_t offset = (size_t)(i / each * width + i % each * 2) * VECTOR_BYTES;
      if (TW_MIN((i - 1) / 2, height - 1) == r)
        *(i == 1 ? &second_place : &places[i]) = advanced(c->weights, offset);
    }
  }
  move_on(c, width, units);
  UNROLLED for (int piece = 0; piece < pieces; piece++) {
    const several sorted = next;
    const int v = piece % each * 2, next_v = (piece + 1) % each * 2;
    UNROLLED for (int i = 0; i < 4; i++) {
      const int second = i / 2, high = i % 2, lane = piece / each * 2 + second;
      UNROLLED for (int r = 0; r < height; r++) {
        if (v + high == width) continue;
        acc[r][v + high] =
            add_by_lane(TW_I16X2, acc[r][v + high], one_of(sorted, second), high, rows[r], lane);
      }
      if (i == 0 && piece + 1 < pieces)
        next = load_unzipped(piece % 2 == 0, TW_MIN(width - next_v, 2),
                             piece ? places[piece + 1] : second_place);
    }
  }
}

#endif
