/* Float16 values in memory, as vectors of floats. Counts are from 1 to LANES. */
#ifndef TW_KERNELS_VECTOR_HALVES_H
#define TW_KERNELS_VECTOR_HALVES_H

#include "kernels/vector.h"

/* Whether conversions are single instructions, so that it pays to make them inside other loops. */
#if defined(TW_IS_PARTIAL) || defined(TW_SIMDE)
#define TAKES_HALVES 0
#elif defined(__aarch64__)
#define TAKES_HALVES HAS_SHUFFLE
#else
#define TAKES_HALVES (LANES > 4)
#endif

INLINE vf load_halves(const char *from, size_t count) {
#if LANES == 16 && !defined(TW_SIMDE)
  if (!IS_CONSTANT(count, LANES)) {
    return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16((__mmask16)first_lanes(count), from));
  }
#elif LANES == 8
  if (count < LANES) return vf_load_float16((group[]){load_group_part(from, 2 * count)});
#endif
  vb some = count < LANES ? vb_load_part(from, 2 * count) : (vb){0};
  return vf_load_float16(count < LANES ? (const void *)&some : from);
}

/* Makes each NaN the one that `tw_half_from_float` gives, where a store would keep its payload. */
INLINE vf without_payloads(vf x) {
  vf plain = (vf)(((vi)x & INT32_MIN) | 0x7fc00000);
#if LANES == 16 && !defined(TW_SIMDE)
  return _mm512_mask_mov_ps(x, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), plain);
#elif (LANES == 8 && !defined(TW_SIMDE)) || (defined(__aarch64__) && HAS_SHUFFLE)
  return vf_select(x <= INFINITY, x, plain);
#else
  return (void)plain, x;
#endif
}

/* As `tw_half_from_float`, but for the payload of a NaN. */
INLINE void store_halves(char *to, vf x, size_t count) {
#if LANES == 16 && !defined(TW_SIMDE)
  __m256i halves = _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
  if (IS_CONSTANT(count, LANES)) {
    _mm256_storeu_si256((void *)to, halves);
  } else {
    _mm256_mask_storeu_epi16(to, (__mmask16)first_lanes(count), halves);
  }
#elif LANES == 8 && !defined(TW_SIMDE)
  store_few(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT), 2 * count);
#elif defined(__aarch64__) && HAS_SHUFFLE
  float16x4_t halves = vcvt_f16_f32((float32x4_t)x);
  store_group_part(to, (group)vcombine_f16(halves, halves), 2 * count);
#else
  vi magnitude = (vi)x & INT32_MAX;
  vi normal = (vi)((vu)magnitude + (0xfff - (112u << 23)) + (vu)(magnitude >> 13 & 1)) >> 13;
  vi subnormal = (vi)((vf)magnitude + 0.5f) - 0x3f000000;
  vi special = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
  vf finite = vf_select(magnitude < 0x38800000, (vf)subnormal, (vf)normal);
  vi unsigned_halves = (vi)vf_select(magnitude < 0x477ff000, finite, (vf)special);
  vi_store_i16(to, unsigned_halves | ((vi)x >> 16 & INT16_MIN), count);
#endif
}

#endif
