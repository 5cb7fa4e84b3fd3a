/* The inner loops of GEMMs on ARMv7. A tile has 4 rows of 8 columns, in 8 registers. Each pass
 * loads a block of every row, and instructions name the lane that they want.
 *
 *   for each block of 4 floats, or of 2 pairs
 *     load the block of each row
 *     for each unit and vector of weights, which is loaded while the one before is used
 *       for each row: accumulator += weights * row[unit]
 *
 * The instructions are in assembly, which keeps their order for cores that run in order. */
#ifndef TW_KERNELS_ARM_ARMV7_GEMM_H
#define TW_KERNELS_ARM_ARMV7_GEMM_H

#define HAS_OWN_LOOP(kind, height, width) true
#define TILE_ROWS(kind) 4
#define UNIT_COST(kind) ((kind) == TW_F32 ? 1 : 1.5f)
#define ARRANGEMENT(kind) NULL

/* Lanes of 16 bits can be named in only 8 half registers, and gcc cannot spare them all. */
#define BLOCK_UNITS(kind) ((kind) == TW_F32 ? 4 : 2)

#define AT_LANE(n, code, registers) \
  if (lane == (n)) __asm__ volatile("" code : "+w"(sum) : "w"(column), registers(row))
#define BY_HALF(code) \
  do { \
    AT_LANE(0, code ", %P2[0]", "x"); \
    AT_LANE(1, code ", %P2[1]", "x"); \
    AT_LANE(2, code ", %P2[2]", "x"); \
    AT_LANE(3, code ", %P2[3]", "x"); \
  } while (0)

/* %e and %f are the low and the high half of a register. */
INLINE vi add_float_lane(vi sum, vi column, vi row, int lane) {
  AT_LANE(0, "vmla.f32 %q0, %q1, %e2[0]", "t");
  AT_LANE(1, "vmla.f32 %q0, %q1, %e2[1]", "t");
  AT_LANE(2, "vmla.f32 %q0, %q1, %f2[0]", "t");
  AT_LANE(3, "vmla.f32 %q0, %q1, %f2[1]", "t");
  return sum;
}

/* Takes the low or the `high` four of `column`'s eight weights. */
INLINE vi add_i16_lane(vi sum, vi column, bool high, int16x4_t row, int lane) {
  if (!high) BY_HALF("vmlal.s16 %q0, %e1");
  if (high) BY_HALF("vmlal.s16 %q0, %f1");
  return sum;
}

/* The loads advance their pointers. They tell the compiler nothing of memory, so they are only for
 * operands that the kernel does not write. */
#define TAKE(code) __asm__ volatile("" code : "=w"(value), "+r"(at))

INLINE vi take_floats(const char **from, int units) {
  const char *at = *from;
  vi value = {0};
  if (units == 1) TAKE("vld1.32 {%e0[]}, [%1]!");
  if (units == 4) TAKE("vld1.8 {%e0, %f0}, [%1]!");
  *from = at;
  return value;
}

INLINE int16x4_t take_pairs(const char **from, int units) {
  const char *at = *from;
  int16x4_t value = {0};
  if (units == 1) TAKE("vld1.32 {%P0[]}, [%1]!");
  if (units == 2) TAKE("vld1.8 {%P0}, [%1]!");
  *from = at;
  return value;
}

/* Pairs come as their first weights, in the low half, and their second. That is four columns of 16
 * bits, or all `width` vectors of columns of bytes. */
INLINE vi take_weights(const char **from, tw_operands kind, int width) {
  const char *at = *from;
  vi value = {0};
  if (kind == TW_F32) TAKE("vld1.8 {%e0, %f0}, [%1]!");
  if (kind == TW_I16X2) TAKE("vld2.16 {%e0, %f0}, [%1]!");
  if (kind == TW_I16X2_W8 && width == 2) TAKE("vld2.8 {%e0, %f0}, [%1]!");
  if (kind == TW_I16X2_W8 && width == 1) TAKE("vld1.8 {%e0}, [%1]!\n\tvuzp.8 %e0, %f0");
  *from = at;
  return value;
}

/* All weights of the block are widened as the rows are loaded, so that no multiplication waits. */
INLINE void add_narrow_pairs(const char **rows, const char **weights, int height, int width,
                             int units, tile_accumulators acc) {
  vi bytes[2], columns[4];
  int16x4_t pairs[TW_TILE_ROWS];
  UNROLLED for (int i = 0; i < units; i++) bytes[i] = take_weights(weights, TW_I16X2_W8, width);
  UNROLLED for (int i = 0; i < 4; i++) {
    if (i < height) pairs[i] = take_pairs(&rows[i], units);
    if (i >= 2 * units) continue;
    vi wide = {0};
    if (i % 2 == 0) __asm__ volatile("vmovl.s8 %q0, %e1" : "=w"(wide) : "w"(bytes[i / 2]));
    if (i % 2 == 1) __asm__ volatile("vmovl.s8 %q0, %f1" : "=w"(wide) : "w"(bytes[i / 2]));
    columns[i] = wide;
  }
  UNROLLED for (int i = 0; i < 2 * units; i++) {
    FOR_TILE acc[r][v] = add_i16_lane(acc[r][v], columns[i], v, pairs[r], i);
  }
}

/* Takes one unit or a block. */
INLINE void add_units(const char **rows, const char **weights, tw_operands kind, int height,
                      int width, int units, tile_accumulators acc) {
  if (kind == TW_I16X2_W8) {
    add_narrow_pairs(rows, weights, height, width, units, acc);
    return;
  }
  const int steps = units * width;
  int16x4_t pairs[TW_TILE_ROWS];
  vi floats[TW_TILE_ROWS], next = take_weights(weights, kind, width);
  UNROLLED for (int r = 0; r < height; r++) {
    if (kind == TW_F32) floats[r] = take_floats(&rows[r], units);
    if (kind != TW_F32) pairs[r] = take_pairs(&rows[r], units);
  }
  UNROLLED for (int i = 0; i < steps; i++) {
    const int unit = i / width, v = i % width;
    const vi column = next;
    if (i + 1 < steps) next = take_weights(weights, kind, width);
    UNROLLED for (int k = 0; k < 2 * height; k++) {
      const int r = k % height, second = k / height;
      if (kind == TW_F32 && !second) acc[r][v] = add_float_lane(acc[r][v], column, floats[r], unit);
      if (kind == TW_I16X2)
        acc[r][v] = add_i16_lane(acc[r][v], column, second, pairs[r], 2 * unit + second);
    }
  }
}

INLINE void own_loop(const tw_gemm *p, const char *const *rows, tw_operands kind, int height,
                     int width, tile_accumulators acc) {
  const char *weights = p->weights;
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    const char *runs[TW_TILE_ROWS];
    UNROLLED for (int r = 0; r < height; r++) runs[r] = rows[r] + *tap;
    const char *end = runs[0] + 4 * p->depth, *blocks_end = end - p->depth % BLOCK_UNITS(kind) * 4;
    ROLLED while (runs[0] != blocks_end)
        add_units(runs, &weights, kind, height, width, BLOCK_UNITS(kind), acc);
    ROLLED while (runs[0] != end) add_units(runs, &weights, kind, height, width, 1, acc);
  }
}

#endif
