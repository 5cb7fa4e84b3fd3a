/* The inner loops of GEMMs on AArch64. Their order is that which the Cortex-A53 and A55 need, and
 * the larger cores reorder it for themselves. */
#ifndef TW_KERNELS_ARM_GEMM_H
#define TW_KERNELS_ARM_GEMM_H

#include "kernels/arm/ordered.h"

#if !defined(HAS_MATRICES)
#define HAS_MATRICES 0
#endif

#define HAS_OWN_LOOP(kind, height, width) true
/* Without dot products, rows give way to more registers of weights, or to 16-bit products. */
#define TILE_ROWS(kind) \
  (HAS_I8X4 ? TW_TILE_ROWS : (kind) == TW_F32 ? 5 : (kind) == TW_I16X2 ? 4 : 3)
#define UNIT_COST(kind) \
  ((kind) == TW_I16X2 ? 2 : (kind) != TW_I8X4 ? 1 : HAS_MATRICES ? 0.56f : HAS_I8X4 ? 1 : 2.5f)

/* Half-precision sums pass to floats after this many units, which bounds their rounding errors. */
#define MOST_FLOAT16_UNITS 128

/* Where a tile has got to. */
typedef struct cursor {
  const char *const *rows;
  size_t at; /* along the rows */
  const char *weights;
  size_t passes;             /* that the current loop has yet to make */
  vi excesses[TW_TILE_ROWS]; /* of bytes without dot products */
} cursor;

INLINE void load_rows(cursor *c, int height, int units, vi rows[TW_TILE_ROWS]) {
  UNROLLED for (int r = 0; r < height; r++) rows[r] =
      load_indexed((size_t)4 * units, c->rows[r], c->at);
}

INLINE void move_on(cursor *c, int width, int units) {
  c->passes = less_one(c->passes);
  c->at = increased(c->at, (size_t)4 * units);
  c->weights = advanced(c->weights, (size_t)units * width * VECTOR_BYTES);
}

INLINE vi zip(size_t size, vi a, vi b, bool high) {
  return (vi)group_zip(size, (group)a, (group)b, high);
}

INLINE vi sort_halves(vi a, vi b, bool second) {
  return (vi)(second ? vuzp2q_s16(S16(a), S16(b)) : vuzp1q_s16(S16(a), S16(b)));
}

INLINE vi sort_within(vi x) { return zip(8, sort_halves(x, x, false), sort_halves(x, x, true), 0); }

#include "kernels/arm/gemm_bytes.h"
#include "kernels/arm/gemm_lanes.h"

INLINE void add_units(cursor *c, tw_operands kind, int height, int width, int units,
                      tile_accumulators acc) {
  if (kind == TW_I16X2) {
    add_pairs(c, height, width, units, acc);
#if HAS_MATRICES
  } else if (kind == TW_I8X4) {
    add_matrices(c, height, width, units, acc);
#endif
  } else if (kind == TW_I8X4 && !HAS_I8X4) {
    units == 4 ? add_byte_block(c, height, width, acc) : add_byte_unit(c, height, width, acc);
  } else {
    add_block(c, kind, height, width, units, 1, acc);
  }
}

INLINE void add_run(cursor *c, size_t units, tw_operands kind, int height, int width,
                    tile_accumulators acc) {
  const bool is_whole = height == TILE_ROWS(kind) && width == TILE_VECTORS;
  size_t rest = units % 4;
  if (is_whole && HAS_I8X4 && !HAS_MATRICES) {
    add_pipelined(c, units / PIPELINED_UNITS(kind), kind, acc);
    rest = units % PIPELINED_UNITS(kind);
  } else if (is_whole && kind == TW_F32) {
    if (units >= 4) add_float_blocks(c, units / 4, height, acc);
  } else {
    ROLLED for (c->passes = units / 4; c->passes;) add_units(c, kind, height, width, 4, acc);
  }
  if (kind == TW_I8X4 && HAS_MATRICES && rest >= 2)
    add_units(c, kind, height, width, 2, acc), rest -= 2;
  ROLLED for (c->passes = rest; c->passes;) add_units(c, kind, height, width, 1, acc);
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
      if (ends_odd) add_block(c, TW_F16X2, height, width, 1, 2, halves);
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
