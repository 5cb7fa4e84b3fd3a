/* The primitives that NEON has in both 32-bit and 64-bit mode. c/vector.h has the contracts. */
#ifndef TW_KERNELS_ARM_COMMON_H
#define TW_KERNELS_ARM_COMMON_H

#include <arm_neon.h>

#include "kernels/vector128.h"

#define HAS_OWN_SCALE_DOWN

typedef int16_t vh __attribute__((vector_size(16)));

/* The same bits as the types that intrinsics take. */
#define F32(x) ((float32x4_t)(x))
#define S32(x) ((int32x4_t)(x))
#define S16(x) ((int16x8_t)(x))
#define S8(x) ((int8x16_t)(x))
#define U8(x) ((uint8x16_t)(x))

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

/* Sums wrap, which the intrinsics for signed additions do not promise. */
INLINE vi add_wrapping(vi a, int32x4_t b) { return (vi)vaddq_u32((uint32x4_t)a, (uint32x4_t)b); }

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

#endif
