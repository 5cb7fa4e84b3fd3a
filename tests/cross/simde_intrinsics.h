/* The x86 intrinsics in plain C: SIMDe's, and below them the few that it lacks. */
#ifndef TW_TESTS_CROSS_SIMDE_INTRINSICS_H
#define TW_TESTS_CROSS_SIMDE_INTRINSICS_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

/* Version 0.7.4 gives this alias the wrong arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#if !defined(_MM_FROUND_NO_EXC)
#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
#endif
typedef uint16_t __mmask16;
typedef uint32_t __mmask32;
typedef uint64_t __mmask64;
#define _knot_mask64(mask) (~(mask))

static inline void copy_masked(void *to, const void *from, uint64_t mask, size_t size) {
  for (size_t at = 0; mask; mask >>= 1, at += size) {
    if (mask & 1) memcpy((char *)to + at, (const char *)from + at, size);
  }
}

#define MASKED(load, store, type, size) \
  static inline type load(uint64_t mask, const void *from) { \
    type value = {0}; \
    copy_masked(&value, from, mask, size); \
    return value; \
  } \
  static inline void store(void *to, uint64_t mask, type value) { \
    copy_masked(to, &value, mask, size); \
  }
MASKED(_mm_maskz_loadu_epi8, _mm_mask_storeu_epi8, __m128i, 1)
MASKED(_mm256_maskz_loadu_epi8, _mm256_mask_storeu_epi8, __m256i, 1)
MASKED(_mm512_maskz_loadu_epi8, _mm512_mask_storeu_epi8, __m512i, 1)
MASKED(_mm256_maskz_loadu_epi16, _mm256_mask_storeu_epi16, __m256i, 2)
MASKED(_mm512_maskz_loadu_ps, _mm512_mask_storeu_ps, __m512, 4)

/* SIMDe's own reads the whole vector. */
#undef _mm256_maskload_ps
static inline __m256 _mm256_maskload_ps(const void *from, __m256i mask) {
  __m256 value = {0};
  copy_masked(&value, from, (uint64_t)_mm256_movemask_ps((__m256)mask), 4);
  return value;
}

/* One of the narrower vectors that make up a wide one. */
#define PART(type, whole, which) ((type *)(void *)&(whole))[which]

#define WIDENING(name, from_type, element) \
  static inline __m512i name(from_type narrow) { \
    typedef element elements __attribute__((vector_size(sizeof(from_type)))); \
    typedef int32_t words __attribute__((vector_size(64))); \
    return (__m512i) __builtin_convertvector((elements)narrow, words); \
  }
WIDENING(_mm512_cvtepi8_epi32, __m128i, int8_t)
WIDENING(_mm512_cvtepu8_epi32, __m128i, uint8_t)
WIDENING(_mm512_cvtepi16_epi32, __m256i, int16_t)

static inline __m256i _mm512_cvtepi32_epi16(__m512i wide) {
  typedef int32_t words __attribute__((vector_size(64)));
  typedef int16_t halves __attribute__((vector_size(32)));
  return (__m256i) __builtin_convertvector((words)wide, halves);
}

static inline __m512i _mm512_cvtps_epi32(__m512 x) {
  __m512i whole;
  for (int i = 0; i < 4; i++) PART(__m128i, whole, i) = _mm_cvtps_epi32(PART(__m128, x, i));
  return whole;
}

static inline __m512i _mm512_mulhi_epu16(__m512i a, __m512i b) {
  for (int i = 0; i < 4; i++)
    PART(__m128i, a, i) = _mm_mulhi_epu16(PART(__m128i, a, i), PART(__m128i, b, i));
  return a;
}

static inline __m512 _mm512_cvtph_ps(__m256i x) {
  __m512 wide;
  for (int i = 0; i < 2; i++) PART(__m256, wide, i) = _mm256_cvtph_ps(PART(__m128i, x, i));
  return wide;
}

static inline float _mm512_reduce_add_ps(__m512 x) {
  for (int i = 15; i > 0; i--) x[(i - 1) / 2] += x[i];
  return x[0];
}

static inline float _mm512_reduce_max_ps(__m512 x) {
  for (int i = 1; i < 16; i++) x[0] = TW_MAX(x[0], x[i]);
  return x[0];
}

#endif
