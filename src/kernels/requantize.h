/* The fixed-point requantization of `tw_column_multipliers`, for the kernels' epilogues. */
#ifndef TW_KERNELS_REQUANTIZE_H
#define TW_KERNELS_REQUANTIZE_H

#include "kernels/vector.h"

/* Whether each lane can shift by its own count. Those instruction sets have `vi_scale_down`. */
#if LANES > 4 || defined(HAS_OWN_SCALE_DOWN)
#define HAS_LANE_SHIFTS 1
#else
#define HAS_LANE_SHIFTS 0
#endif

/* Each lane has a multiplier. `mask` has the bits that the right shift drops. */
typedef struct multipliers {
  vi left, mantissa, right, mask, away;
} multipliers;

INLINE multipliers load_multipliers(const tw_column_multipliers *all, size_t column,
                                    bool is_ordinary) {
  vi shift = vi_load(all->shifts + column), right = is_ordinary ? -shift : -shift & (shift < 0);
  vi mask = (vi)(((vu)vi_splat(1) << (vu)right) - 1);
  return (multipliers){shift + right, vi_load(all->mantissas + column), right, mask,
                       vi_load(all->away + column)};
}

INLINE vi requantized(vi x, const multipliers *m, bool is_ordinary) {
#if HAS_LANE_SHIFTS
  if (is_ordinary) return vi_scale_down(x, m->mantissa, m->right);
#endif
  (void)is_ordinary;
  x = vi_multiply_high((vi)((vu)x << (vu)m->left), m->mantissa);
  /* A true comparison is -1. */
  return (x >> m->right) - ((x & m->mask) > (m->mask >> 1) - (x >> 31 & m->away));
}

/* Requantizes `count` vectors in place, for bytes. Their columns start at `column`, and `step`
 * further for each vector. Without shifts by lane, the compiler takes each vector apart, and
 * unrolling that would gain nothing. */
INLINE void requantize_vectors(const tw_column_multipliers *all, size_t column, size_t step,
                               int count, vi *values) {
#if defined(HAS_DOWNWARD_FMA)
  if (__builtin_expect(all->upper != NULL, 1)) {
    UNROLLED for (int i = 0; i < count; i++, column += step) {
      vf x = vf_from_int(values[i]);
      vf rest = vf_fma_downward(x, vf_load(all->lower + column), vf_load(all->nudges + column));
      values[i] = vi_floor(vf_fma_downward(x, vf_load(all->upper + column), rest));
    }
    return;
  }
#endif
  if (HAS_LANE_SHIFTS && all->is_ordinary) {
    multipliers m = load_multipliers(all, column, true);
    UNROLLED for (int i = 0; i < count; i++) {
      if (i && step) m = load_multipliers(all, column += step, true);
      values[i] = requantized(values[i], &m, true);
    }
    return;
  }
  multipliers m = load_multipliers(all, column, false);
#if HAS_LANE_SHIFTS
  UNROLLED
#else
  ROLLED
#endif
  for (int i = 0; i < count; i++) {
    if (i && step) m = load_multipliers(all, column += step, false);
    values[i] = requantized(values[i], &m, false);
  }
}

#endif
