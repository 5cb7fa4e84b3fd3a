/* What the kernels that look for extremes share. */
#ifndef TW_KERNELS_ORDERING_H
#define TW_KERNELS_ORDERING_H

#include "kernels/vector_halves.h"

/* The bits to flip in an element so that a larger one wins, and so that a byte is unsigned. */
INLINE int32_t flip_of(bool is_byte, bool is_unsigned, bool is_minimum) {
  if (!is_byte) return is_minimum ? INT32_MIN : 0;
  return (is_unsigned ? 0 : 0x80) ^ (is_minimum ? 0xff : 0);
}

INLINE vf larger_or_nan(vf total, vf x) {
#if LANES == 16
  return _mm512_mask_max_ps(x, _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x, total);
#elif LANES == 8
  return (vf)((vi)vf_max(x, total) | (vi)_mm256_cmp_ps(x, x, _CMP_UNORD_Q));
#else
  return (vf)((vi)vf_max(x, total) | ~(x <= INFINITY));
#endif
}

/* The lanes in which no NaN has been seen. One comparison looks at two vectors. */
#if LANES == 16 && !defined(TW_SIMDE)
typedef __mmask16 clean_lanes;
#define ALL_CLEAN ((clean_lanes)0xffff)
INLINE clean_lanes still_clean(clean_lanes lanes, vf a, vf b) {
  return _mm512_mask_cmp_ps_mask(lanes, a, b, _CMP_ORD_Q);
}
INLINE vf nan_unless(clean_lanes lanes, vf x) {
  return _mm512_mask_mov_ps(vf_splat(NAN), lanes, x);
}
#else
typedef vi clean_lanes;
#define ALL_CLEAN vi_splat(-1)
INLINE clean_lanes still_clean(clean_lanes lanes, vf a, vf b) {
#if LANES == 8
  return lanes & (vi)_mm256_cmp_ps(a, b, _CMP_ORD_Q);
#else
  return lanes & (a <= INFINITY) & (b <= INFINITY);
#endif
}
INLINE vf nan_unless(clean_lanes lanes, vf x) { return (vf)((vi)x | ~lanes); }
#endif

/* Gives the flipped extremes down four vectors of columns, two rows at a time. Of an odd number of
 * rows, the first counts twice. */
INLINE void extremes_of_strip(bool is_minimum, bool halves, const char *top, size_t rows,
                              size_t stride, vi totals[4]) {
  vf best[4];
  clean_lanes clean[4];
  UNROLLED for (size_t i = 0; i < 4; i++) best[i] = vf_splat(is_minimum ? INFINITY : -INFINITY),
                                          clean[i] = ALL_CLEAN;
  const char *first = top, *last = top + (rows - 1) * stride;
  for (const char *second = rows % 2 ? top : top + stride;; second = first + stride) {
    UNROLLED for (size_t i = 0; i < 4; i++) {
      vf a = halves ? load_halves(first + 2 * i * LANES, LANES) : vf_load(first + i * VECTOR_BYTES);
      vf b =
          halves ? load_halves(second + 2 * i * LANES, LANES) : vf_load(second + i * VECTOR_BYTES);
#if defined(NATIVE) && !defined(TW_SIMDE)
      __asm__("" : "+v"(a), "+v"(b)); /* gcc would load each twice. */
#endif
      clean[i] = still_clean(clean[i], a, b);
      best[i] = is_minimum ? vf_min(vf_min(a, b), best[i]) : vf_max(vf_max(a, b), best[i]);
    }
    if (second == last) break;
    first = second + stride;
  }
  UNROLLED for (size_t i = 0; i < 4; i++) totals[i] =
      (vi)nan_unless(clean[i], is_minimum ? -best[i] : best[i]);
}

/* For a row of at least a vector of float16. Seen as integers, its largest value, its smallest and
 * any NaN are among the largest and the smallest signed ones and the largest unsigned one. */
INLINE vi half_row_extremes(const char *row, size_t count, vi flip) {
  const vi flips[] = {vi_splat(0), vi_splat(-1), vi_splat((int32_t)0x80008000)};
  size_t last = 2 * count - VECTOR_BYTES;
  vi best[3];
  UNROLLED for (size_t i = 0; i < 3; i++) best[i] = vi_load(row + last) ^ flips[i];
  _Pragma("GCC unroll 2") for (size_t at = 0; at < last; at += VECTOR_BYTES) {
    UNROLLED for (size_t i = 0; i < 3; i++) {
      best[i] = vi_max_int16(best[i], vi_load(row + at) ^ flips[i]);
    }
  }
  UNROLLED for (size_t i = 0; i < 3; i++) best[i] ^= flips[i];
  vf total = vf_splat(-INFINITY);
  ROLLED for (size_t at = 0; at < sizeof best; at += VECTOR_BYTES / 2) {
    total = larger_or_nan(total, (vf)((vi)load_halves((const char *)best + at, LANES) ^ flip));
  }
  return (vi)total;
}

#endif
