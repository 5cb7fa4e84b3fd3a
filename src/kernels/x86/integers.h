/* The primitives that are the same at every x86 width, but for the prefix of their intrinsics. A
 * width's `high_words` alternates the upper halves of two vectors' 64-bit lanes. */
#ifndef TW_KERNELS_X86_INTEGERS_H
#define TW_KERNELS_X86_INTEGERS_H

typedef int16_t vh __attribute__((vector_size(4 * LANES)));

INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }

INLINE vi vi_max_int8(vi a, vi b) { return (vi)APPLY(max_epi8, a, b); }
INLINE vi vi_max_uint8(vi a, vi b) { return (vi)APPLY(max_epu8, a, b); }
INLINE vi vi_max_int16(vi a, vi b) { return (vi)APPLY(max_epi16, a, b); }

INLINE vi vi_clamp(vi x, vi low, vi high) {
  return (vi)APPLY(min_epi32, APPLY(max_epi32, x, low), high);
}

typedef uint64_t doubles __attribute__((vector_size(4 * LANES)));

INLINE doubles multiply_evens(vi a, vi b) { return (doubles)APPLY(mul_epi32, a, b); }
INLINE doubles multiply_odds(vi a, vi b) {
  return (doubles)APPLY(mul_epi32, (doubles)a >> 32, (doubles)b >> 32);
}

INLINE vi vi_multiply_high(vi a, vi b) {
  doubles even = multiply_evens(a, b) + (1 << 30), odd = multiply_odds(a, b) + (1 << 30);
  return high_words((native)(even + even), (native)(odd + odd));
}

/* Both roundings add their halves to the whole product. */
INLINE vi vi_scale_down(vi x, vi mantissa, vi right) {
  doubles half = (doubles){0} + (1 << 30), shifts = (doubles)right;
  doubles even = multiply_evens(x, mantissa) + (half + (half << (shifts & UINT32_MAX)));
  doubles odd = multiply_odds(x, mantissa) + (half + (half << (shifts >> 32)));
  return high_words((native)even, (native)odd) >> (right - 1);
}

INLINE vh vh_multiply(vh a, vh b) { return (vh)APPLY(mulhrs_epi16, a, b); }
INLINE vh vh_add_saturating(vh a, vh b) { return (vh)APPLY(adds_epi16, a, b); }
INLINE vi vi_add_i16(vi sums) { return (vi)APPLY(madd_epi16, sums, vi_splat(0x10001)); }

INLINE vi vi_sum_32_bytes(const int8_t *bytes) {
  vi sums = vi_splat(0);
  UNROLLED for (size_t at = 0; at < 32; at += sizeof(vb)) {
    vb some = vb_load_part(bytes + at, TW_MIN(32, sizeof(vb)));
    sums += vi_add_i16((vi)APPLY(maddubs_epi16, vi_splat(0x01010101), some));
  }
  return sums;
}

/* Values are first counted from the lowest, so that unsigned saturation clamps them from below. A
 * flip of the top bit is an addition too. */
typedef struct vector_range {
  native offset, span, lowest;
} vector_range;

INLINE vector_range vector_range_of(tw_byte_range range) {
  return (vector_range){NATIVE(set1_epi16)((int16_t)(range.zero_point - range.low)),
                        NATIVE(set1_epi8)((char)(range.high - range.low)),
                        NATIVE(set1_epi8)((char)(range.low ^ range.flip))};
}

/* NaN and what is too low become INT32_MIN when they are rounded. */
INLINE vf vf_requantizable(vf x) { return vf_min(vf_splat(256), x); }

/* Each group of 16 bytes gets that group's lanes of the four vectors. */
INLINE vb vb_narrow_groups(const vi values[4], const vector_range *range) {
  native halves[2];
  UNROLLED for (size_t i = 0; i < 2; i++) {
    native packed = APPLY(packs_epi32, values[2 * i], values[2 * i + 1]);
    halves[i] = APPLY(adds_epi16, packed, range->offset);
  }
  native bytes = APPLY(min_epu8, APPLY(packus_epi16, halves[0], halves[1]), range->span);
  return (vb)APPLY(add_epi8, bytes, range->lowest);
}

/* `group_zip`, for elements of 1 or 2 bytes, in each group of 16 bytes. */
INLINE vb vb_zip_groups(size_t size, vb a, vb b, bool high) {
  if (size == 1) return (vb)(high ? APPLY(unpackhi_epi8, a, b) : APPLY(unpacklo_epi8, a, b));
  return (vb)(high ? APPLY(unpackhi_epi16, a, b) : APPLY(unpacklo_epi16, a, b));
}

/* Indices are below 16, or else 255, which gives 0. */
INLINE group group_look_up(group table, group indices) {
  return (group)_mm_shuffle_epi8((__m128i)table, (__m128i)indices);
}

/* In each half of a table of 256 bytes, group g holds its difference from group g - 1, and an index
 * takes part in every group up to its own: after that it has gone negative. */
typedef struct vector_table {
  vb groups[16];
} vector_table;

INLINE vector_table vector_table_of(const uint8_t *bytes) {
  vector_table table;
  for (size_t g = 0; g < 16; g++) {
    table.groups[g] = vb_broadcast_group(bytes + 16 * g);
    if (g % 8) table.groups[g] ^= vb_broadcast_group(bytes + 16 * (g - 1));
  }
  return table;
}

INLINE vb vb_look_up(vb x, const vector_table *table) {
  vb result = {0}, indices[2] = {x, x ^ 0x80};
  UNROLLED for (int g = 0; g < 16; g++) {
    result ^= (vb)APPLY(shuffle_epi8, table->groups[g], indices[g / 8]);
    indices[g / 8] = (vb)APPLY(subs_epi8, indices[g / 8], NATIVE(set1_epi8)(16));
  }
  return result;
}

#endif
