/* NEON in 32-bit mode, on ARMv7 and later. c/vector.h has the contracts. There are 16 registers,
 * and no instruction that rounds to even, adds across lanes or fuses a multiply-add. */
#ifndef TW_KERNELS_ARM_ARMV7_H
#define TW_KERNELS_ARM_ARMV7_H

#define TILE_VECTORS 2
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16X2_W8))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16) | KIND(I8_WIDENED))
#define HAS_I8X4 0
#define HAS_SHUFFLE 0
#define OWN_GEMM "kernels/arm/armv7_gemm.h"
#define OWN_DEPTHWISE "kernels/arm/armv7_depthwise.h"

#include "kernels/arm/common.h"

/* The bits of 1.5 * 2^23. Adding that float to another leaves a whole number in the lowest bits. */
#define ROUNDER_BITS 0x4b400000

INLINE vf vf_fma(vf a, vf b, vf c) { return (vf)vmlaq_f32(F32(c), F32(a), F32(b)); }
INLINE vf vf_sqrt(vf x) { return (vf){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
INLINE vf vf_round(vf x) { return x + 0x1.8p23f - 0x1.8p23f; }

/* A magnitude beyond 2^22 gives one that is at least that large, so narrowing still saturates. */
INLINE vi vi_round(vf x) { return (vi)vqsubq_s32(S32(x + 0x1.8p23f), vdupq_n_s32(ROUNDER_BITS)); }

INLINE vf vf_scale(vf x, vf n) { return x * (vf)vshlq_n_s32(S32(n + (0x1.8p23f + 127)), 23); }

INLINE float vf_sum(vf x) {
  float32x2_t halves = vpadd_f32(vget_low_f32(F32(x)), vget_high_f32(F32(x)));
  return vget_lane_f32(vpadd_f32(halves, halves), 0);
}

INLINE int32x2_t add_neighbours(int32x4_t x) {
  return vpadd_s32(vget_low_s32(x), vget_high_s32(x));
}

INLINE int32_t vi_sum(vi x) {
  int32x2_t halves = add_neighbours(S32(x));
  return vget_lane_s32(vpadd_s32(halves, halves), 0);
}

INLINE float vf_largest(vf x) {
  float32x2_t halves = vpmax_f32(vget_low_f32(F32(x)), vget_high_f32(F32(x)));
  return vget_lane_f32(vpmax_f32(halves, halves), 0);
}

/* In assembly, or gcc copies each sum to another register and back, and then runs out of them. */
INLINE vi vi_dot_floats(vi sum, vi a, vi b) {
  __asm__ volatile("vmla.f32 %q0, %q1, %q2" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}

INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  int32x4_t low = vmull_s16(vget_low_s16(S16(a)), vget_low_s16(S16(b)));
  int32x4_t high = vmull_s16(vget_high_s16(S16(a)), vget_high_s16(S16(b)));
  return add_wrapping(sum, vcombine_s32(add_neighbours(low), add_neighbours(high)));
}

INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  int16x8_t low = vmull_s8(vget_low_s8(S8(nibbles)), vget_low_s8(S8(bytes)));
  int16x8_t high = vmull_s8(vget_high_s8(S8(nibbles)), vget_high_s8(S8(bytes)));
  return (vi)vaddq_s16(S16(sums), vcombine_s16(vpadd_s16(vget_low_s16(low), vget_high_s16(low)),
                                               vpadd_s16(vget_low_s16(high), vget_high_s16(high))));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  int16x4_t narrow = vmovn_s32(S32(value));
  vb_store(to, (vb)vcombine_s16(narrow, narrow), 0, 2, 2 * count);
}

INLINE vf vf_load_float16(const void *from) { return widen_float16(vi_load_i16(from, LANES)); }

INLINE vf vf_requantizable(vf x) { return vf_select(x > -256, x, vf_splat(-256)); }

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  int8x8_t halves[2];
  UNROLLED for (size_t i = 0; i < 2; i++) {
    int16x8_t both =
        vcombine_s16(vqmovn_s32(S32(values[2 * i])), vqmovn_s32(S32(values[2 * i + 1])));
    halves[i] = vqmovn_s16(vqaddq_s16(both, range->zero_point));
  }
  int8x16_t bytes = vmaxq_s8(vcombine_s8(halves[0], halves[1]), range->low);
  return (vb)veorq_s8(vminq_s8(bytes, range->high), range->flip);
}

#endif
