/* SSE4.1. c/vector.h has the contracts. */
#ifndef TW_KERNELS_X86_SSE41_H
#define TW_KERNELS_X86_SSE41_H

#include "kernels/vector128.h"
#include "kernels/x86/intrinsics.h"

#define TILE_VECTORS 2
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16X2_W8))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16))
#define HAS_I8X4 0
#define HAS_SHUFFLE 1
#define OWN_GEMM "kernels/x86/sse41_gemm.h"

typedef __m128i native;
#define NATIVE(name) _mm_##name

INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }
INLINE vf vf_select(vi mask, vf a, vf b) { return _mm_blendv_ps(b, a, (vf)mask); }
INLINE vf vf_min(vf a, vf b) { return _mm_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm_max_ps(a, b); }
INLINE vf vf_sqrt(vf x) { return _mm_sqrt_ps(x); }
INLINE vf vf_round(vf x) { return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
INLINE vi vi_round(vf x) { return (vi)_mm_cvtps_epi32(x); }
INLINE vf vf_scale(vf x, vf n) { return x * (vf)_mm_slli_epi32((__m128i)(vi_round(n) + 127), 23); }

INLINE float vf_sum(vf x) {
  x += _mm_movehl_ps(x, x);
  return x[0] + x[1];
}

INLINE int32_t vi_sum(vi x) {
  __m128i half = _mm_add_epi32((__m128i)x, _mm_unpackhi_epi64((__m128i)x, (__m128i)x));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_epi64(half, 32)));
}

INLINE float vf_largest(vf x) {
  x = _mm_max_ps(x, _mm_movehl_ps(x, x));
  return TW_MAX(x[0], x[1]);
}

/* The product overwrites `a`, or the copy that the compiler makes if `a` is needed again. */
#define ACCUMULATE_IN_PLACE(multiply, add, sum, a, b) \
  __asm__ volatile(multiply " %2, %1\n\t" add " %1, %0" : "+&x"(sum), "+&x"(a) : "x"(b))

INLINE vi vi_dot_floats(vi sum, vi a, vi b) {
  ACCUMULATE_IN_PLACE("mulps", "addps", sum, a, b);
  return sum;
}

INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  ACCUMULATE_IN_PLACE("pmaddwd", "paddd", sum, a, b);
  return sum;
}

INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  ACCUMULATE_IN_PLACE("pmaddubsw", "paddw", sums, nibbles, bytes);
  return sums;
}

INLINE vi vi_load_i16x2_w8(const void *from) {
  return (vi)_mm_cvtepi8_epi16(_mm_loadl_epi64(from));
}

INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  __m128i bytes = (__m128i)load_up_to(LANES, from, count);
  return (vi)(is_signed ? _mm_cvtepi8_epi32(bytes) : _mm_cvtepu8_epi32(bytes));
}

INLINE vi vi_load_i16(const void *from, size_t count) {
  return (vi)_mm_cvtepi16_epi32((__m128i)load_up_to(8, from, 2 * count));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  vb_store(to, (vb)APPLY(packs_epi32, value, value), 0, 2, 2 * count);
}

INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  return (vi)_mm_cvtepu8_epi16(APPLY(unpacklo_epi8, load_up_to(4, a, 4), load_up_to(4, b, 4)));
}

INLINE vf vf_load_float16(const void *from) { return widen_float16(vi_load_i16(from, LANES)); }

INLINE vb vb_broadcast_group(const void *from) { return (vb)vf_load(from); }

INLINE vi high_words(native even, native odd) {
  return (vi)_mm_blend_epi16(_mm_srli_epi64(even, 32), odd, 0xcc);
}

#include "kernels/x86/integers.h"

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  return vb_narrow_groups(values, range);
}

#endif
