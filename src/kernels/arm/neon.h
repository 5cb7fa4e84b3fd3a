/* NEON, as every AArch64 processor has it. c/vector.h has the contracts. */
#ifndef TW_KERNELS_ARM_NEON_H
#define TW_KERNELS_ARM_NEON_H

#include <arm_neon.h>

#include "kernels/vector128.h"

#define TILE_VECTORS 4
#define HAS_SHUFFLE 1
#define HAS_OWN_SCALE_DOWN
#define OWN_GEMM "kernels/arm/gemm.h"
#define OWN_DEPTHWISE "kernels/arm/depthwise.h"
#if !defined(HAS_I8X4)
#define HAS_I8X4 0
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I8X4))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16) | KIND(I8_WIDENED))
#endif

typedef int16_t vh __attribute__((vector_size(16)));

/* The same bits as the types that intrinsics take. */
#define F32(x) ((float32x4_t)(x))
#define S32(x) ((int32x4_t)(x))
#define S16(x) ((int16x8_t)(x))
#define S8(x) ((int8x16_t)(x))
#define U8(x) ((uint8x16_t)(x))

/* Defines `name(sum, a, b)` as one instruction that adds to the sum. Assembly keeps gcc from
 * copying sums between registers and, being volatile, both compilers from loading far ahead and
 * spilling. */
#define ACCUMULATOR(name, code) \
  INLINE vi name(vi sum, vi a, vi b) { \
    __asm__ volatile("" code : "+w"(sum) : "w"(a), "w"(b)); \
    return sum; \
  }

INLINE vf vf_fma(vf a, vf b, vf c) { return (vf)vfmaq_f32(F32(c), F32(a), F32(b)); }

INLINE vf vf_select(vi mask, vf a, vf b) { return (vf)vbslq_u8(U8(mask), U8(a), U8(b)); }

/* The instructions give NaN if either is, which is `b` only where `a` is known to be a number. */
INLINE vf vf_min(vf a, vf b) {
  return __builtin_constant_p(a[0]) ? (vf)vminq_f32(F32(a), F32(b)) : vf_select(a < b, a, b);
}

INLINE vf vf_max(vf a, vf b) {
  return __builtin_constant_p(a[0]) ? (vf)vmaxq_f32(F32(a), F32(b)) : vf_select(a > b, a, b);
}

INLINE vf vf_clamp(vf x, vf low, vf high) {
  return (vf)vminq_f32(vmaxq_f32(F32(x), F32(low)), F32(high));
}

INLINE vf vf_sqrt(vf x) { return (vf)vsqrtq_f32(F32(x)); }
INLINE vf vf_round(vf x) { return (vf)vrndnq_f32(F32(x)); }
INLINE vi vi_round(vf x) { return (vi)vcvtnq_s32_f32(F32(x)); }
INLINE vf vf_scale(vf x, vf n) { return x * (vf)vshlq_n_s32(S32(vi_round(n) + 127), 23); }
INLINE float vf_sum(vf x) { return vaddvq_f32(F32(x)); }
INLINE int32_t vi_sum(vi x) { return vaddvq_s32(S32(x)); }
INLINE float vf_largest(vf x) { return vmaxvq_f32(F32(x)); }

/* Sums wrap, which the intrinsics for signed additions do not promise. */
INLINE vi add_wrapping(vi a, int32x4_t b) { return (vi)vaddq_u32((uint32x4_t)a, (uint32x4_t)b); }

INLINE vi vi_dot_floats(vi sum, vi a, vi b) { return (vi)vf_fma((vf)a, (vf)b, (vf)sum); }

INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  return add_wrapping(sum, vpaddq_s32(vmull_s16(vget_low_s16(S16(a)), vget_low_s16(S16(b))),
                                      vmull_high_s16(S16(a), S16(b))));
}

#if HAS_I8X4
ACCUMULATOR(vi_dot_i8x4, "sdot %0.4s, %1.16b, %2.16b")
#else
INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  int16x8_t low = vmull_s8(vget_low_s8(S8(nibbles)), vget_low_s8(S8(bytes)));
  return (vi)vaddq_s16(S16(sums), vpaddq_s16(low, vmull_high_s8(S8(nibbles), S8(bytes))));
}
#endif

INLINE vi vi_add_i16(vi sums) { return (vi)vpaddlq_s16(S16(sums)); }

INLINE vi vi_sum_32_bytes(const int8_t *bytes) {
  return (vi)vpaddlq_s16(vpadalq_s8(vpaddlq_s8(vld1q_s8(bytes)), vld1q_s8(bytes + 16)));
}

INLINE vi vi_load_i16x2_w8(const void *from) { return (vi)vmovl_s8(vld1_s8(from)); }

INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  vi bytes = load_up_to(LANES, from, count);
  int16x8_t halves =
      is_signed ? vmovl_s8(vget_low_s8(S8(bytes))) : S16(vmovl_u8(vget_low_u8(U8(bytes))));
  return (vi)vmovl_s16(vget_low_s16(halves));
}

INLINE vi vi_load_i16(const void *from, size_t count) {
  return (vi)vmovl_s16(vget_low_s16(S16(load_up_to(8, from, 2 * count))));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  vb_store(to, (vb)vuzp1q_s16(S16(value), S16(value)), 0, 2, 2 * count);
}

INLINE vf vf_load_float16(const void *from) { return (vf)vcvt_f32_f16((float16x4_t)vld1_u8(from)); }

INLINE vi vi_max_int8(vi a, vi b) { return (vi)vmaxq_s8(S8(a), S8(b)); }
INLINE vi vi_max_uint8(vi a, vi b) { return (vi)vmaxq_u8(U8(a), U8(b)); }
INLINE vi vi_max_int16(vi a, vi b) { return (vi)vmaxq_s16(S16(a), S16(b)); }

INLINE vi vi_clamp(vi x, vi low, vi high) {
  return (vi)vminq_s32(vmaxq_s32(S32(x), S32(low)), S32(high));
}

INLINE vi vi_multiply_high(vi a, vi b) { return (vi)vqrdmulhq_s32(S32(a), S32(b)); }
INLINE vi vi_scale_down(vi x, vi mantissa, vi right) {
  return (vi)vrshlq_s32(S32(vi_multiply_high(x, mantissa)), S32(-right));
}

INLINE vh vh_multiply(vh a, vh b) { return (vh)vqrdmulhq_s16(S16(a), S16(b)); }
INLINE vh vh_add_saturating(vh a, vh b) { return (vh)vqaddq_s16(S16(a), S16(b)); }

typedef struct vector_range {
  int16x8_t zero_point;
  int8x16_t low, high, flip;
} vector_range;

INLINE vector_range vector_range_of(tw_byte_range range) {
  return (vector_range){vdupq_n_s16(range.zero_point), vdupq_n_s8(range.low),
                        vdupq_n_s8(range.high), vdupq_n_s8((int8_t)range.flip)};
}

/* Rounding saturates by itself, but makes 0 of a NaN. */
INLINE vf vf_requantizable(vf x) { return (vf)vmaxnmq_f32(F32(x), vdupq_n_f32(-256)); }

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  int16x8_t halves[2];
  UNROLLED for (size_t i = 0; i < 2; i++) {
    int16x4_t low = vqmovn_s32(S32(values[2 * i]));
    halves[i] = vqaddq_s16(vqmovn_high_s32(low, S32(values[2 * i + 1])), range->zero_point);
  }
  int8x16_t bytes = vmaxq_s8(vqmovn_high_s16(vqmovn_s16(halves[0]), halves[1]), range->low);
  return (vb)veorq_s8(vminq_s8(bytes, range->high), range->flip);
}

INLINE group group_look_up(group table, group indices) {
  return (group)vqtbl1q_u8(U8(table), U8(indices));
}

/* One instruction looks up a quarter of the table, which must be in consecutive registers. */
typedef struct vector_table {
  uint8x16x4_t first, second, third, fourth;
} vector_table;

INLINE vector_table vector_table_of(const uint8_t *bytes) {
  return (vector_table){vld1q_u8_x4(bytes), vld1q_u8_x4(bytes + 64), vld1q_u8_x4(bytes + 128),
                        vld1q_u8_x4(bytes + 192)};
}

INLINE vb vb_look_up(vb x, const vector_table *table) {
  uint8x16_t low = vqtbl4q_u8(table->first, U8(x)) | vqtbl4q_u8(table->second, U8(x ^ 64));
  return (vb)(low | vqtbl4q_u8(table->third, U8(x ^ 128)) | vqtbl4q_u8(table->fourth, U8(x ^ 192)));
}

#endif
