/* The inner loops of GEMMs on ARMv7. A tile has 4 rows of 8 columns, in 8 registers. Each pass
 * loads two units of every row into half a register, and instructions name the lane that they want.
 *
 *   for each pair of units
 *     load 4 rows
 *     for each unit: load its weights, and for each row add their products with one lane */
#ifndef TW_KERNELS_ARM_ARMV7_GEMM_H
#define TW_KERNELS_ARM_ARMV7_GEMM_H

#define HAS_OWN_LOOP(kind, height, width) true
#define TILE_ROWS(kind) 4
#define UNIT_COST(kind) ((kind) == TW_F32 ? 1 : 1.5f)
#define ARRANGEMENT(kind) NULL

/* The intrinsics want their lanes as literals. */
INLINE vi add_float_lane(vi sum, vi column, float32x2_t row, int lane) {
  return (vi)(lane ? vmlaq_lane_f32(F32(sum), F32(column), row, 1)
                   : vmlaq_lane_f32(F32(sum), F32(column), row, 0));
}

INLINE vi add_i16_lane(vi sum, int16x4_t column, int16x4_t row, int lane) {
  return (vi)(lane == 0   ? vmlal_lane_s16(S32(sum), column, row, 0)
              : lane == 1 ? vmlal_lane_s16(S32(sum), column, row, 1)
              : lane == 2 ? vmlal_lane_s16(S32(sum), column, row, 2)
                          : vmlal_lane_s16(S32(sum), column, row, 3));
}

/* Sorts one unit's weights into the first of each column's pair, and the second. */
INLINE void load_pairs(const char *weights, tw_operands kind, int width,
                       int16x4_t sorted[2][TILE_VECTORS]) {
  if (kind == TW_I16X2_W8) {
    int16x8_t both = S16(load_up_to((size_t)8 * width, weights, (size_t)8 * width));
    int16x8_t halves[2] = {vshrq_n_s16(vshlq_n_s16(both, 8), 8), vshrq_n_s16(both, 8)};
    UNROLLED for (int k = 0; k < 2; k++) {
      sorted[k][0] = vget_low_s16(halves[k]);
      sorted[k][1] = vget_high_s16(halves[k]);
    }
    return;
  }
  UNROLLED for (int v = 0; v < width; v++) {
    int32x4_t both = S32(vi_load(weights + v * VECTOR_BYTES));
    sorted[0][v] = vmovn_s32(both);
    sorted[1][v] = vshrn_n_s32(both, 16);
  }
}

/* Takes one unit or two, and returns the weights that follow. */
INLINE const char *add_units(const char *const *rows, size_t at, const char *weights,
                             tw_operands kind, int height, int width, int units,
                             tile_accumulators acc) {
  uint8x8_t values[TW_TILE_ROWS];
  UNROLLED for (int r = 0; r < height; r++) {
    const uint8_t *from = (const uint8_t *)rows[r] + at;
    values[r] = units == 2 ? vld1_u8(from) : (uint8x8_t)vdup_n_u32((uint32_t)load_few(from, 4));
  }
  UNROLLED for (int unit = 0; unit < units; unit++) {
    if (kind == TW_F32) {
      UNROLLED for (int v = 0; v < width; v++) {
        vi column = (vi)vld1q_u8((const uint8_t *)weights + v * VECTOR_BYTES);
        UNROLLED for (int r = 0; r < height; r++) {
          acc[r][v] = add_float_lane(acc[r][v], column, (float32x2_t)values[r], unit);
        }
      }
    } else {
      int16x4_t sorted[2][TILE_VECTORS];
      load_pairs(weights, kind, width, sorted);
      UNROLLED for (int k = 0; k < 2; k++) {
        FOR_TILE acc[r][v] =
            add_i16_lane(acc[r][v], sorted[k][v], (int16x4_t)values[r], 2 * unit + k);
      }
    }
    weights += (size_t)width * VECTOR_BYTES / (kind == TW_I16X2_W8 ? 2 : 1);
  }
  return weights;
}

INLINE void own_loop(const tw_gemm *p, const char *const *rows, tw_operands kind, int height,
                     int width, tile_accumulators acc) {
  const char *weights = p->weights;
  for (const uint32_t *tap = p->tap_offsets, *last = tap + p->taps; tap != last; tap++) {
    size_t at = *tap, pairs_end = at + p->depth / 2 * 8;
    ROLLED for (; at != pairs_end; at += 8) {
      weights = add_units(rows, at, weights, kind, height, width, 2, acc);
    }
    if (p->depth % 2) weights = add_units(rows, at, weights, kind, height, width, 1, acc);
  }
}

#endif
