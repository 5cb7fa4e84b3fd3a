/* AVX-512 F, BW, DQ, VL and VNNI. c/vector.h has the contracts. */
#ifndef TW_KERNELS_X86_AVX512_H
#define TW_KERNELS_X86_AVX512_H

#include "kernels/x86/intrinsics.h"

#define LANES 16
#define TILE_VECTORS 4
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I8X4))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16) | KIND(I8X4))
#define HAS_I8X4 1
#define HAS_SHUFFLE 1

typedef __m512i native;
#define NATIVE(name) _mm512_##name

typedef float vf __attribute__((vector_size(64)));
typedef int32_t vi __attribute__((vector_size(64)));
typedef uint8_t vb __attribute__((vector_size(64)));

/* For a count of 1 to 64. */
INLINE uint64_t first_lanes(size_t count) { return UINT64_MAX >> (64 - count); }

INLINE vf vf_splat(float x) { return _mm512_set1_ps(x); }
INLINE vi vi_splat(int32_t x) { return (vi)_mm512_set1_epi32(x); }
INLINE vf vf_load(const void *from) { return _mm512_loadu_ps(from); }
INLINE void vf_store(void *to, vf value) { _mm512_storeu_ps(to, value); }

#define IS_CONSTANT(count, value) (__builtin_constant_p(count) && (count) == (value))

INLINE vf vf_load_part(const void *from, size_t count) {
  if (IS_CONSTANT(count, LANES)) return vf_load(from);
  return _mm512_maskz_loadu_ps((__mmask16)first_lanes(count), from);
}

INLINE void vf_store_part(void *to, vf value, size_t count) {
  if (IS_CONSTANT(count, LANES)) {
    vf_store(to, value);
  } else {
    _mm512_mask_storeu_ps(to, (__mmask16)first_lanes(count), value);
  }
}

/* As an integer, since on Zen 4 the float form also takes a shuffle. */
INLINE vi vi_broadcast(const void *from) {
  int32_t value;
  memcpy(&value, from, sizeof value);
  return vi_splat(value);
}

INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }

#if !defined(TW_SIMDE)
#define HAS_DOWNWARD_FMA
#define DOWNWARD (_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)
INLINE vf vf_fma_downward(vf a, vf b, vf c) { return _mm512_fmadd_round_ps(a, b, c, DOWNWARD); }
INLINE vi vi_floor(vf x) { return (vi)_mm512_cvt_roundps_epi32(x, DOWNWARD); }
#endif

INLINE vf vf_select(vi mask, vf a, vf b) {
  return (vf)_mm512_ternarylogic_epi32((__m512i)mask, (__m512i)a, (__m512i)b, 0xca);
}

INLINE vf vf_min(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf vf_sqrt(vf x) { return _mm512_sqrt_ps(x); }
INLINE vf vf_round(vf x) {
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
INLINE vi vi_round(vf x) { return (vi)_mm512_cvtps_epi32(x); }
INLINE vf vf_scale(vf x, vf n) { return _mm512_scalef_ps(x, n); }
INLINE float vf_sum(vf x) { return _mm512_reduce_add_ps(x); }
INLINE int32_t vi_sum(vi x) {
  __m256i halves = _mm256_add_epi32(_mm512_castsi512_si256((__m512i)x),
                                    _mm512_extracti64x4_epi64((__m512i)x, 1));
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  half = _mm_add_epi32(half, _mm_unpackhi_epi64(half, half));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_epi64(half, 32)));
}

INLINE float vf_largest(vf x) { return _mm512_reduce_max_ps(x); }

INLINE vi vi_dot_floats(vi sum, vi a, vi b) {
  ACCUMULATE("vfmadd231ps %2, %1, %0", "v", sum, a, b, vf_fma((vf)a, (vf)b, (vf)sum));
  return sum;
}

INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  ACCUMULATE("vpdpwssd %2, %1, %0", "v", sum, a, b, DOT(dpwssd_epi32, sum, a, b));
  return sum;
}

INLINE vi vi_dot_i8x4(vi sum, vi a, vi b) {
  ACCUMULATE("vpdpbusd %2, %1, %0", "v", sum, a, b, DOT(dpbusd_epi32, sum, a, b));
  return sum;
}

/* With the signed bytes in memory, the load and the product are one instruction. */
INLINE vi vi_dot_i8x4_at(vi sum, vi a, const void *b) {
#if defined(TW_SIMDE)
  return vi_dot_i8x4(sum, a, (vi)vf_load(b));
#else
  __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "m"(*(const __m512i_u *)b));
  return sum;
#endif
}

INLINE vf vf_load_float16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }

INLINE vi vi_load_i16x2_w8(const void *from) {
  return (vi)_mm512_cvtepi8_epi16(_mm256_loadu_si256(from));
}

INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  __m128i bytes = IS_CONSTANT(count, LANES)
                      ? _mm_loadu_si128(from)
                      : _mm_maskz_loadu_epi8((__mmask16)first_lanes(count), from);
  return (vi)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

INLINE vi vi_load_i16(const void *from, size_t count) {
  return (vi)_mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16((__mmask16)first_lanes(count), from));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  _mm256_mask_storeu_epi16(to, (__mmask16)first_lanes(count),
                           _mm512_cvtepi32_epi16((__m512i)value));
}

INLINE vb vb_broadcast_group(const void *from) {
  return (vb)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
}

/* Rows are gathered by words, and then sorted within each group of 16 bytes. Broadcasting a row
 * would take a shuffle of its own on AMD. */
INLINE __m512i two_rows(const uint8_t *a, const uint8_t *b) {
  return _mm512_castsi256_si512(
      _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const void *)a)),
                              _mm_loadu_si128((const void *)b), 1));
}

INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  const vi words = {0, 4, 0, 0, 1, 5, 0, 0, 2, 6, 0, 0, 3, 7, 0, 0};
  const vi bytes =
      (vi){0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3} * 0x10001 + (int32_t)0x80048000;
  return (vi)_mm512_shuffle_epi8(_mm512_permutexvar_epi32((__m512i)words, two_rows(a, b)),
                                 (__m512i)bytes);
}

INLINE vi vi_interleave_triples(const uint8_t *a, const uint8_t *b, const uint8_t *c) {
  const vi words = {0, 4, 16, 0, 1, 5, 17, 0, 2, 6, 18, 0, 3, 7, 19, 0};
  const vi bytes = (vi){0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3} * 0x10101 + 0x080400;
  __m512i third = _mm512_castsi128_si512(_mm_loadu_si128((const void *)c));
  return (vi)_mm512_shuffle_epi8(_mm512_permutex2var_epi32(two_rows(a, b), (__m512i)words, third),
                                 (__m512i)bytes);
}

INLINE vb vb_load_part(const void *from, size_t count) {
  if (IS_CONSTANT(count, sizeof(vb))) return (vb)vf_load(from);
  return (vb)_mm512_maskz_loadu_epi8(first_lanes(count), from);
}

INLINE void vb_store(void *to, vb value, int first, int quarters, size_t count) {
  __m512i bytes = (__m512i)value;
  if (IS_CONSTANT(count, sizeof(vb))) {
    vf_store(to, (vf)value);
  } else if (quarters > 2) {
    _mm512_mask_storeu_epi8(to, first_lanes(count), bytes);
  } else if (quarters == 2) {
    __m256i half = first ? _mm512_extracti64x4_epi64(bytes, 1) : _mm512_castsi512_si256(bytes);
    _mm256_mask_storeu_epi8(to, (__mmask32)first_lanes(count), half);
  } else {
    __m128i quarter = first == 0   ? _mm512_castsi512_si128(bytes)
                      : first == 1 ? _mm512_extracti32x4_epi32(bytes, 1)
                      : first == 2 ? _mm512_extracti32x4_epi32(bytes, 2)
                                   : _mm512_extracti32x4_epi32(bytes, 3);
    if (IS_CONSTANT(count, LANES)) {
      _mm_storeu_si128(to, quarter);
    } else {
      _mm_mask_storeu_epi8(to, (__mmask16)first_lanes(count), quarter);
    }
  }
}

INLINE vi high_words(native even, native odd) {
  const vi places = {1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31};
  return (vi)_mm512_permutex2var_epi32(even, (__m512i)places, odd);
}

#include "kernels/x86/integers.h"

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  vi order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return (vb)_mm512_permutexvar_epi32((__m512i)order, (native)vb_narrow_groups(values, range));
}

#endif
