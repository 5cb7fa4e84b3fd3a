/* NEON, as every AArch64 processor has it. c/vector.h has the contracts. */
#ifndef TW_KERNELS_ARM_NEON_H
#define TW_KERNELS_ARM_NEON_H

#define TILE_VECTORS 4
#define HAS_SHUFFLE 1
#define OWN_GEMM "kernels/arm/gemm.h"
#define OWN_DEPTHWISE "kernels/arm/depthwise.h"
#define OWN_DEPTHWISE_SPAN "kernels/arm/depthwise_span.h"
#if !defined(HAS_I8X4)
#define HAS_I8X4 0
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I8X4))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16) | KIND(I8_WIDENED))
#endif

#include "kernels/arm/common.h"

/* Defines `name(sum, a, b)` as one instruction that adds to the sum. Assembly keeps gcc from
 * copying sums between registers and, being volatile, both compilers from loading far ahead and
 * spilling. */
#define ACCUMULATOR(name, code) \
  INLINE vi name(vi sum, vi a, vi b) { \
    __asm__ volatile("" code : "+w"(sum) : "w"(a), "w"(b)); \
    return sum; \
  }

INLINE vf vf_fma(vf a, vf b, vf c) { return (vf)vfmaq_f32(F32(c), F32(a), F32(b)); }

INLINE vf vf_sqrt(vf x) { return (vf)vsqrtq_f32(F32(x)); }
INLINE vf vf_round(vf x) { return (vf)vrndnq_f32(F32(x)); }
INLINE vi vi_round(vf x) { return (vi)vcvtnq_s32_f32(F32(x)); }
INLINE vf vf_scale(vf x, vf n) { return x * (vf)vshlq_n_s32(S32(vi_round(n) + 127), 23); }
INLINE float vf_sum(vf x) { return vaddvq_f32(F32(x)); }
INLINE int32_t vi_sum(vi x) { return vaddvq_s32(S32(x)); }
INLINE float vf_largest(vf x) { return vmaxvq_f32(F32(x)); }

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

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  vb_store(to, (vb)vuzp1q_s16(S16(value), S16(value)), 0, 2, 2 * count);
}

INLINE vf vf_load_float16(const void *from) { return (vf)vcvt_f32_f16((float16x4_t)vld1_u8(from)); }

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
