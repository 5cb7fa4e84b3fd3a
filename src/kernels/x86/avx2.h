/* AVX2 with FMA. c/vector.h has the contracts. */
#ifndef TW_KERNELS_X86_AVX2_H
#define TW_KERNELS_X86_AVX2_H

#include "kernels/x86/intrinsics.h"

#define LANES 8
#define TILE_VECTORS 2
#define HAS_SHUFFLE 1
#if !defined(HAS_I8X4)
#define HAS_I8X4 0
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16X2_W8))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16))
#define OWN_GEMM "kernels/x86/avx2_gemm.h"
#endif

typedef __m256i native;
#define NATIVE(name) _mm256_##name

typedef float vf __attribute__((vector_size(32)));
typedef int32_t vi __attribute__((vector_size(32)));
typedef uint8_t vb __attribute__((vector_size(32)));

INLINE vf vf_splat(float x) { return _mm256_set1_ps(x); }
INLINE vi vi_splat(int32_t x) { return (vi)_mm256_set1_epi32(x); }
INLINE vf vf_load(const void *from) { return _mm256_loadu_ps(from); }
INLINE void vf_store(void *to, vf value) { _mm256_storeu_ps(to, value); }

INLINE void store_few(void *to, __m128i value, size_t size) {
  store_group_part(to, (group)value, size);
}

INLINE void store_some(void *to, __m256i value, size_t size) {
  if (size == 32) {
    _mm256_storeu_si256(to, value);
  } else if (size > 16) {
    _mm_storeu_si128(to, _mm256_castsi256_si128(value));
    store_few((char *)to + 16, _mm256_extracti128_si256(value, 1), size - 16);
  } else {
    store_few(to, _mm256_castsi256_si128(value), size);
  }
}

INLINE vf vf_load_part(const void *from, size_t count) {
  if (count == LANES) return vf_load(from);
  vi lanes = {0, 1, 2, 3, 4, 5, 6, 7};
  return _mm256_maskload_ps(from, (__m256i)(lanes < (int32_t)count));
}

INLINE void vf_store_part(void *to, vf value, size_t count) {
  store_some(to, (__m256i)value, 4 * count);
}

INLINE vi vi_broadcast(const void *from) {
  float value;
  memcpy(&value, from, sizeof value);
  return (vi)_mm256_set1_ps(value);
}

INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf vf_select(vi mask, vf a, vf b) { return _mm256_blendv_ps(b, a, (vf)mask); }
INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vf_sqrt(vf x) { return _mm256_sqrt_ps(x); }
INLINE vf vf_round(vf x) {
  return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
INLINE vi vi_round(vf x) { return (vi)_mm256_cvtps_epi32(x); }

INLINE vf vf_scale(vf x, vf n) {
  return x * (vf)_mm256_slli_epi32((__m256i)(vi_round(n) + 127), 23);
}

INLINE float vf_sum(vf x) {
  __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}

INLINE int32_t vi_sum(vi x) {
  __m128i half =
      _mm_add_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
  half = _mm_add_epi32(half, _mm_unpackhi_epi64(half, half));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_epi64(half, 32)));
}

INLINE float vf_largest(vf x) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return TW_MAX(half[0], half[1]);
}

INLINE vi vi_dot_floats(vi sum, vi a, vi b) {
  ACCUMULATE("vfmadd231ps %2, %1, %0", "x", sum, a, b, vf_fma((vf)a, (vf)b, (vf)sum));
  return sum;
}

#if HAS_I8X4
INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  ACCUMULATE("%{vex%} vpdpwssd %2, %1, %0", "x", sum, a, b, DOT(dpwssd_epi32, sum, a, b));
  return sum;
}

INLINE vi vi_dot_i8x4(vi sum, vi a, vi b) {
  ACCUMULATE("%{vex%} vpdpbusd %2, %1, %0", "x", sum, a, b, DOT(dpbusd_epi32, sum, a, b));
  return sum;
}

INLINE vi vi_interleave_triples(const uint8_t *a, const uint8_t *b, const uint8_t *c) {
  __m256i pairs = _mm256_unpacklo_epi32(_mm256_set1_epi64x((long long)load_few(a, 8)),
                                        _mm256_set1_epi64x((long long)load_few(b, 8)));
  /* The low half becomes the first words of a, b and c; the high one, the second of c, a and b. */
  __m256i rows = _mm256_blend_epi32(pairs, _mm256_set1_epi64x((long long)load_few(c, 8)), 0x24);
  const vi low = (vi){0, 1, 2, 3} * 0x10101, high = (vi){0, 0, 0, 0, 0, 1, 2, 3} * 0x10101;
  const vi starts = {0x080400, 0x080400, 0x080400, 0x080400,
                     0x040c08, 0x040c08, 0x040c08, 0x040c08};
  return (vi)_mm256_shuffle_epi8(rows, (__m256i)(low + high + starts));
}
#else
INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  ACCUMULATE_PRODUCT("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0", sum, a, b, madd_epi16, add_epi32);
  return sum;
}

INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  ACCUMULATE_PRODUCT("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0", sums, nibbles, bytes,
                     maddubs_epi16, add_epi16);
  return sums;
}
#endif

INLINE vf vf_load_float16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }

INLINE vi vi_load_i16x2_w8(const void *from) {
  return (vi)_mm256_cvtepi8_epi16(_mm_loadu_si128(from));
}

INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  __m128i bytes = _mm_cvtsi64_si128((long long)load_few(from, count));
  return (vi)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

INLINE vi vi_load_i16(const void *from, size_t count) {
  return (vi)_mm256_cvtepi16_epi32((__m128i)load_group_part(from, 2 * count));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  __m128i high = _mm256_extracti128_si256((__m256i)value, 1);
  store_few(to, _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value), high), 2 * count);
}

INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  __m256i both = _mm256_blend_epi32(_mm256_set1_epi64x((long long)load_few(a, 8)),
                                    _mm256_set1_epi64x((long long)load_few(b, 8)), 0xcc);
  vi order = (vi){0, 1, 2, 3, 4, 5, 6, 7} * 0x10001 + (int32_t)0x80088000;
  return (vi)_mm256_shuffle_epi8(both, (__m256i)order);
}

INLINE vb vb_load_part(const void *from, size_t count) {
  if (count == sizeof(vb)) return (vb)vf_load(from);
  vb value = {0};
  memcpy(&value, from, count);
  return value;
}

INLINE void vb_store(void *to, vb value, int first, int quarters, size_t count) {
  if (quarters > 2) {
    store_some(to, (__m256i)value, count);
    return;
  }
  __m128i half = first < 2 ? _mm256_castsi256_si128((__m256i)value)
                           : _mm256_extracti128_si256((__m256i)value, 1);
  store_few(to, first % 2 ? _mm_unpackhi_epi64(half, half) : half, count);
}

INLINE vb vb_broadcast_group(const void *from) {
  return (vb)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}

INLINE vi high_words(native even, native odd) {
  return (vi)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);
}

#include "kernels/x86/integers.h"

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  vi order = {0, 4, 1, 5, 2, 6, 3, 7};
  return (vb)_mm256_permutevar8x32_epi32((native)vb_narrow_groups(values, range), (__m256i)order);
}

#endif
