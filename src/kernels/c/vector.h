/* The portable level, which compilers map to whatever 128-bit vectors the target has. With
 * vector128.h, it gives the contract of everything that a level defines. */
#ifndef TW_KERNELS_C_VECTOR_H
#define TW_KERNELS_C_VECTOR_H

#include "kernels/vector128.h"

/* A microkernel's tile is this many vectors wide, and TW_TILE_ROWS high. */
#define TILE_VECTORS 2
/* The instruction set has microkernels and depthwise kernels for these operands. */
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16X2_W8))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16))
/* Whether there is `vi_dot_i8x4`, the product of two TW_I8X4 in each lane. */
#define HAS_I8X4 0
/* Whether there are the byte look-ups of x86/integers.h. */
#define HAS_SHUFFLE 0
/* A level may also name headers, as OWN_GEMM, OWN_DEPTHWISE and OWN_DEPTHWISE_SPAN, with the
 * innermost steps of those two bodies. */

typedef int16_t vh __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16)));

/* Has a sum worked out before the next. With 16 registers, gcc would otherwise make all of a tile's
 * products first, and spill. */
INLINE vi in_order(vi sum) {
#if defined(__SSE2__)
  __asm__ volatile("" : "+x"(sum));
#elif defined(__arm__) && defined(__ARM_NEON)
  __asm__ volatile("" : "+w"(sum));
#endif
  return sum;
}

/* a * b + c, with one rounding or two. Quantized kernels must not use it. */
INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }

/* `a` where a comparison's result is true, and `b` elsewhere. */
INLINE vf vf_select(vi mask, vf a, vf b) { return (vf)((mask & (vi)a) | (~mask & (vi)b)); }

/* The first two give `b` if either is NaN. The third multiplies the two 16-bit integers in each
 * lane, and its sum wraps. Virtual machines often show no more of an x86 than SSE2, and there gcc
 * finds none of these instructions by itself. */
#if defined(__SSE2__)
INLINE vf vf_min(vf a, vf b) { return __builtin_ia32_minps(a, b); }
INLINE vf vf_max(vf a, vf b) { return __builtin_ia32_maxps(a, b); }
INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  return (vi)((words)sum + (words)__builtin_ia32_pmaddwd128((vh)a, (vh)b));
}
#else
INLINE vf vf_min(vf a, vf b) { return vf_select(a < b, a, b); }
INLINE vf vf_max(vf a, vf b) { return vf_select(a > b, a, b); }
INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  vi low = ((vi)((words)a << 16) >> 16) * ((vi)((words)b << 16) >> 16);
  return in_order((vi)((words)sum + (words)low + (words)((a >> 16) * (b >> 16))));
}
#endif

/* NaN passes through. */
INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }

INLINE vf vf_sqrt(vf x) { return (vf){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }

/* To the nearest whole number, ties to even, for magnitudes below 2^22. */
INLINE vf vf_round(vf x) { return x + 0x1.8p23f - 0x1.8p23f; }
INLINE vi vi_round(vf x) { return ((vi)(x + 0x1.8p23f) & 0x7fffff) - 0x400000; }

/* x * 2^n for a whole n from -127, which may give zero, to 128, which may give infinity. */
INLINE vf vf_scale(vf x, vf n) { return x * (vf)(((vi_round(n) + 127) & 255) << 23); }

INLINE float vf_sum(vf x) { return (x[0] + x[1]) + (x[2] + x[3]); }

/* Wraps. */
INLINE int32_t vi_sum(vi x) {
  return (int32_t)((uint32_t)x[0] + (uint32_t)x[1] + (uint32_t)x[2] + (uint32_t)x[3]);
}

/* For lanes that are not NaN. */
INLINE float vf_largest(vf x) {
  vf halves = vf_max(x, (vf){x[2], x[3], x[2], x[3]});
  return TW_MAX(halves[0], halves[1]);
}

/* `vf_fma` on floats that are kept by their bits. */
INLINE vi vi_dot_floats(vi sum, vi a, vi b) { return in_order((vi)vf_fma((vf)a, (vf)b, (vf)sum)); }

/* 2 * LANES signed bytes, as pairs. */
INLINE vi vi_load_i16x2_w8(const void *from) {
  vb bytes = (vb)load_up_to(8, from, 8);
  return (vi)((vh)group_zip(1, bytes, bytes, false) >> 8);
}

/* `count` bytes, 1 to LANES, one to a lane. */
INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  vb bytes = (vb)load_up_to(LANES, from, count), twice = group_zip(1, bytes, bytes, false);
  return (vi)group_zip(2, twice, twice, false) >> 24 & (is_signed ? -1 : 255);
}

/* `count` 16-bit integers, 1 to LANES, one to a lane. Stored values must fit. */
INLINE vi vi_load_i16(const void *from, size_t count) {
  vb halves = (vb)load_up_to(8, from, 2 * count);
  return (vi)group_zip(2, halves, halves, false) >> 16;
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  typedef int16_t four_i16 __attribute__((vector_size(8)));
  group_u64 halves = {(uint64_t) __builtin_convertvector(value, four_i16)};
  vb_store(to, (vb)halves, 0, 2, 2 * count);
}

/* Lane i gets the unsigned bytes a[i] and b[i] as a pair; a level with i8x4 has the same for three
 * rows, with anything in the fourth byte. */
INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  vb both = group_zip(1, (vb)load_up_to(4, a, 4), (vb)load_up_to(4, b, 4), false);
  return (vi)group_zip(1, both, (vb){0}, false);
}

/* A `tw_byte_range`, as `vb_requantize` wants it. */
typedef struct vector_range {
  vf low, high;
  vb zero_point, flip;
} vector_range;

INLINE vector_range vector_range_of(tw_byte_range range) {
  return (vector_range){vf_splat((float)(range.low - range.zero_point)),
                        vf_splat((float)(range.high - range.zero_point)),
                        (vb){0} + (uint8_t)range.zero_point, (vb){0} + range.flip};
}

/* Rounds four vectors to even, and makes them bytes in order. They must be between -2^31 and 2^31,
 * as `vf_requantizable` makes any value, with NaN as the lowest. Other levels leave this to
 * vector.h, and define only `vb_narrow`. */
#define HAS_OWN_REQUANTIZE
INLINE vb vb_requantize(const vf values[4], const vector_range *range) {
  typedef int32_t wide __attribute__((vector_size(64)));
  union {
    vi parts[4];
    wide all;
  } result;
  UNROLLED for (int i = 0; i < 4; i++) {
    vf clamped = vf_min(vf_max(values[i], range->low), range->high);
    result.parts[i] = (vi)(clamped + 0x1.8p23f); /* its lowest byte is the rounded value's */
  }
  return (__builtin_convertvector(result.all, vb) + range->zero_point) ^ range->flip;
}

/* The same for any integers. */
INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  vf reals[4];
  UNROLLED for (int i = 0; i < 4; i++) reals[i] = __builtin_convertvector(values[i], vf);
  return vb_requantize(reals, range);
}

INLINE vf vf_requantizable(vf x) { return x; }

/* The larger of each two elements of a type. */
#define DEFINE_MAXIMUM(name, type) \
  INLINE vi vi_max_##name(vi a, vi b) { \
    typedef type elements __attribute__((vector_size(16))); \
    return (vi)vf_select((vi)((elements)a > (elements)b), (vf)a, (vf)b); \
  }
DEFINE_MAXIMUM(int8, int8_t)
DEFINE_MAXIMUM(uint8, uint8_t)
DEFINE_MAXIMUM(int16, int16_t)

INLINE vi vi_clamp(vi x, vi low, vi high) {
  return (vi)vf_select(x < low, (vf)low, vf_select(x > high, (vf)high, (vf)x));
}

/* As tw_multiply_high, for a `b` that is not negative. A level that is not compact also has
 * `vi_scale_down(a, b, right)`, which then shifts right by 1 to 31 bits, with ties upward. */
INLINE vi vi_multiply_high(vi a, vi b) {
  UNROLLED for (int i = 0; i < LANES; i++) {
    a[i] = (int32_t)(((int64_t)a[i] * b[i] + (1 << 30)) >> 31);
  }
  return a;
}

/* As tw_multiply_int16. */
INLINE vh vh_multiply(vh a, vh b) {
  typedef int32_t wide __attribute__((vector_size(8 * LANES)));
  wide product = __builtin_convertvector(a, wide) * __builtin_convertvector(b, wide);
  return __builtin_convertvector((product + (1 << 14)) >> 15, vh);
}

/* For a sum that is not below INT16_MIN. */
INLINE vh vh_add_saturating(vh a, vh b) {
  vh most = INT16_MAX - (b & (b > 0));
  return (vh)vf_select((vi)(a > most), (vf)most, (vf)a) + b;
}

/* Only without i8x4: the products of four unsigned nibbles and four signed bytes, added to the two
 * 16-bit sums in a lane; and the sum of those two. */
INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  vh n = (vh)nibbles, even = (vh)((words)bytes << 8) >> 8, odd = (vh)bytes >> 8;
  return (vi)((vh)sums + (n & 15) * even + (n >> 8) * odd);
}

INLINE vi vi_add_i16(vi sums) { return ((vi)((words)sums << 16) >> 16) + (sums >> 16); }

/* The sum of 32 signed bytes, spread over the lanes in any way. */
INLINE vi vi_sum_32_bytes(const int8_t *bytes) {
  vh first = (vh)vf_load(bytes), second = (vh)vf_load(bytes + 16);
  vh even = ((vh)((words)first << 8) >> 8) + ((vh)((words)second << 8) >> 8);
  return vi_add_i16((vi)(even + (first >> 8) + (second >> 8)));
}

INLINE vf vf_load_float16(const void *from) { return widen_float16(vi_load_i16(from, LANES)); }

#endif
