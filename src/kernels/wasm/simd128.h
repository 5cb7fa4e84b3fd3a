/* WebAssembly's 128-bit SIMD. c/vector.h has the contracts. Where an instruction would become a
 * long sequence on an x86 host, a cheaper form is used. */
#ifndef TW_KERNELS_WASM_SIMD128_H
#define TW_KERNELS_WASM_SIMD128_H

#include <wasm_simd128.h>

#include "kernels/vector128.h"

#define TILE_VECTORS 2
#define GEMM_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16X2_W8))
#define DEPTHWISE_KINDS (KIND(F32) | KIND(I16X2) | KIND(I16))
#define HAS_I8X4 0
#define HAS_SHUFFLE 1

/* An x86 host has 16 registers and keeps some for itself, so a tile of six rows would spill. */
#define TILE_ROWS(kind) 4
#define UNIT_COST(kind) 1
#define ARRANGEMENT(kind) NULL

typedef int16_t vh __attribute__((vector_size(16)));

#define APPLY(name, a, b) wasm_##name((v128_t)(a), (v128_t)(b))

/* The bits of 1.5 * 2^23. Adding that float to another leaves a whole number in the lowest bits. */
#define ROUNDER_BITS 0x4b400000

INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }

INLINE vf vf_select(vi mask, vf a, vf b) {
  return (vf)wasm_v128_bitselect((v128_t)a, (v128_t)b, (v128_t)mask);
}

INLINE vf vf_min(vf a, vf b) { return (vf)APPLY(f32x4_pmin, b, a); }
INLINE vf vf_max(vf a, vf b) { return (vf)APPLY(f32x4_pmax, b, a); }
INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }
INLINE vf vf_sqrt(vf x) { return (vf)wasm_f32x4_sqrt((v128_t)x); }
INLINE vf vf_round(vf x) { return (vf)wasm_f32x4_nearest((v128_t)x); }

/* A magnitude beyond 2^22 gives one that is at least that large, so narrowing still saturates. */
INLINE vi vi_round(vf x) { return (vi)APPLY(i32x4_max, x + 0x1.8p23f, vi_splat(0)) - ROUNDER_BITS; }

INLINE vf vf_scale(vf x, vf n) {
  return x * (vf)wasm_i32x4_shl((v128_t)(n + (0x1.8p23f + 127)), 23);
}
INLINE float vf_sum(vf x) { return (x[0] + x[1]) + (x[2] + x[3]); }

INLINE int32_t vi_sum(vi x) {
  return (int32_t)((uint32_t)x[0] + (uint32_t)x[1] + (uint32_t)x[2] + (uint32_t)x[3]);
}

INLINE float vf_largest(vf x) {
  vf halves = vf_max(x, (vf){x[2], x[3], x[2], x[3]});
  return TW_MAX(halves[0], halves[1]);
}

INLINE vi vi_dot_floats(vi sum, vi a, vi b) { return (vi)vf_fma((vf)a, (vf)b, (vf)sum); }

INLINE vi vi_dot_i16x2(vi sum, vi a, vi b) {
  return (vi)APPLY(i32x4_add, sum, APPLY(i32x4_dot_i16x8, a, b));
}

INLINE vi vi_dot_i4(vi sums, vi nibbles, vi bytes) {
  vh n = (vh)nibbles, even = (vh)wasm_i16x8_shl((v128_t)bytes, 8) >> 8, odd = (vh)bytes >> 8;
  return (vi)((vh)sums + (n & 15) * even + (n >> 8) * odd);
}

INLINE vi vi_add_i16(vi sums) { return (vi)wasm_i32x4_extadd_pairwise_i16x8((v128_t)sums); }

INLINE vi vi_sum_32_bytes(const int8_t *bytes) {
  v128_t first = wasm_i16x8_extadd_pairwise_i8x16(wasm_v128_load(bytes));
  v128_t second = wasm_i16x8_extadd_pairwise_i8x16(wasm_v128_load(bytes + 16));
  return vi_add_i16((vi)wasm_i16x8_add(first, second));
}

INLINE vi vi_load_i16x2_w8(const void *from) { return (vi)wasm_i16x8_load8x8(from); }

INLINE vi vi_load_bytes(const void *from, size_t count, bool is_signed) {
  v128_t bytes = (v128_t)load_up_to(LANES, from, count);
  return (vi)wasm_i32x4_extend_low_i16x8(is_signed ? wasm_i16x8_extend_low_i8x16(bytes)
                                                   : wasm_u16x8_extend_low_u8x16(bytes));
}

INLINE vi vi_load_i16(const void *from, size_t count) {
  return (vi)wasm_i32x4_extend_low_i16x8((v128_t)load_up_to(8, from, 2 * count));
}

INLINE void vi_store_i16(void *to, vi value, size_t count) {
  vb_store(to, (vb)APPLY(i16x8_narrow_i32x4, value, value), 0, 2, 2 * count);
}

INLINE vi vi_interleave_pairs(const uint8_t *a, const uint8_t *b) {
  group both =
      group_zip(1, (group)wasm_v128_load32_zero(a), (group)wasm_v128_load32_zero(b), false);
  return (vi)wasm_u16x8_extend_low_u8x16((v128_t)both);
}

INLINE vf vf_load_float16(const void *from) { return widen_float16(vi_load_i16(from, LANES)); }

INLINE vi vi_max_int8(vi a, vi b) { return (vi)APPLY(i8x16_max, a, b); }
INLINE vi vi_max_uint8(vi a, vi b) { return (vi)APPLY(u8x16_max, a, b); }
INLINE vi vi_max_int16(vi a, vi b) { return (vi)APPLY(i16x8_max, a, b); }

INLINE vi vi_clamp(vi x, vi low, vi high) {
  return (vi)APPLY(i32x4_min, APPLY(i32x4_max, x, low), high);
}

INLINE vi vi_multiply_high(vi a, vi b) {
  group_u64 low = ((group_u64)APPLY(i64x2_extmul_low_i32x4, a, b) + (1 << 30)) << 1;
  group_u64 high = ((group_u64)APPLY(i64x2_extmul_high_i32x4, a, b) + (1 << 30)) << 1;
  return __builtin_shufflevector((vi)low, (vi)high, 1, 3, 5, 7);
}

INLINE vh vh_multiply(vh a, vh b) { return (vh)APPLY(i16x8_q15mulr_sat, a, b); }
INLINE vh vh_add_saturating(vh a, vh b) { return (vh)APPLY(i16x8_add_sat, a, b); }

typedef struct vector_range {
  v128_t zero_point, low, high, flip;
} vector_range;

INLINE vector_range vector_range_of(tw_byte_range range) {
  return (vector_range){wasm_i16x8_splat(range.zero_point), wasm_i8x16_splat(range.low),
                        wasm_i8x16_splat(range.high), wasm_u8x16_splat(range.flip)};
}

INLINE vf vf_requantizable(vf x) { return vf_max(x, vf_splat(-256)); }

INLINE vb vb_narrow(const vi values[4], const vector_range *range) {
  v128_t halves[2];
  UNROLLED for (size_t i = 0; i < 2; i++) {
    v128_t packed = APPLY(i16x8_narrow_i32x4, values[2 * i], values[2 * i + 1]);
    halves[i] = wasm_i16x8_add_sat(packed, range->zero_point);
  }
  v128_t bytes = wasm_i8x16_max(wasm_i8x16_narrow_i16x8(halves[0], halves[1]), range->low);
  return (vb)(wasm_i8x16_min(bytes, range->high) ^ range->flip);
}

INLINE group group_look_up(group table, group indices) {
  return (group)APPLY(i8x16_swizzle, table, indices);
}

typedef struct vector_table {
  const uint8_t *bytes;
} vector_table;

INLINE vector_table vector_table_of(const uint8_t *bytes) { return (vector_table){bytes}; }

/* An index beyond a group of 16 gives 0, so each byte is found in exactly one group. */
INLINE vb vb_look_up(vb x, const vector_table *table) {
  vb result = {0};
  UNROLLED for (size_t at = 0; at < 256; at += 16, x -= 16) {
    result |= group_look_up((group)wasm_v128_load(table->bytes + at), x);
  }
  return result;
}

#endif
