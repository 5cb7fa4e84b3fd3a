/* The element-wise kernels that round bytes in fixed point. */
#include "kernels/fixed_vector.h"

/* Elements that a map combines before it rescales them. */
#define BATCH 256

/* As tw_rescale, for the values and the shifts of the maps, which leave room for the half. */
INLINE vi rescaled_small(vi x, tw_multiplier multiplier) {
  if (multiplier.shift >= 0)
    return vi_multiply_high(x * (1 << multiplier.shift), vi_splat(multiplier.mantissa));
  x = vi_multiply_high(x, vi_splat(multiplier.mantissa));
  return (x + (x >> 31) + (1 << (-multiplier.shift - 1))) >> vi_splat(-multiplier.shift);
}

INLINE vi weighed(vi x, tw_addend addend) {
  return x * addend.whole + ((x * addend.fraction + addend.nudge) >> vi_splat(addend.bits));
}

/* An operand as `combined` takes it. Of two that are squared, the coarser is only halved. */
INLINE vi operand(tw_map_kind kind, vi x, tw_addend addend, tw_multiplier multiplier) {
  if (kind == TW_MAP_ADD_FIXED) return weighed(x, addend);
  if (kind != TW_MAP_SQUARED_DIFFERENCE_FIXED) return x;
  return multiplier.shift == 0 && multiplier.mantissa ? x * 64
                                                      : rescaled_small(x * 128, multiplier);
}

INLINE vi combined(tw_map_kind kind, const tw_map_constants *c, vi a, vi b) {
  vi x = kind == TW_MAP_ADD_FIXED                  ? a + b
         : kind == TW_MAP_SQUARED_DIFFERENCE_FIXED ? (a - b) * (a - b)
                                                   : a * b;
  x = rescaled_small(x, c->multiplier);
  return kind == TW_MAP_PRELU_FIXED ? vi_select(a < 0, x, rescaled_small(a, c->a_multiplier)) : x;
}

/* The first pass of a map. `values` has room for whole vectors. */
INLINE void combine(tw_map_kind kind, const tw_map_constants *given, const int8_t *a,
                    const int8_t *b, bool b_is_scalar, size_t count, vi *values) {
  const tw_map_constants c = *given;
  int32_t bits = c.is_unsigned ? UINT8_MAX : -1;
  vi second = vi_splat(*b);
  ROLLED for (size_t at = 0; at < count; at += LANES) {
    if (!b_is_scalar) second = vi_load_bytes(b + at, LANES, true);
    if (!b_is_scalar || at == 0)
      second = operand(kind, (second & bits) - c.b_zero_point, c.b_addend, c.b_multiplier);
    vi first = (vi_load_bytes(a + at, LANES, true) & bits) - c.a_zero_point;
    *values++ = combined(kind, &c, operand(kind, first, c.a_addend, c.a_multiplier), second);
  }
}

typedef void combiner(const tw_map_constants *given, const int8_t *a, const int8_t *b,
                      bool b_is_scalar, size_t count, vi *values);

/* Less than a vector is copied first, which saves each combiner a second loop. */
__attribute__((noinline)) static void map_in_batches(const tw_map *block,
                                                     const tw_map_constants *given,
                                                     combiner *combine_batch) {
  const tw_map map = *block;
  vector_range range = vector_range_of(given->range);
  vi values[BATCH / LANES], rest[2];
  values[1] = values[2] = values[3] = vi_splat(0);
  for (size_t y = 0; y < map.rows; y++) {
    for (size_t at = 0, count; at < map.count; at += count) {
      const int8_t *a = (const int8_t *)map.a + y * map.a_stride + at;
      const int8_t *b = (const int8_t *)map.b + y * map.b_stride + (map.b_is_scalar ? 0 : at);
      count = TW_MIN(map.count - at, BATCH);
      if (count >= VECTOR_BYTES) {
        count -= count % VECTOR_BYTES;
      } else if (count % LANES) {
        rest[0] = (vi)vb_load_part(a, count), a = (const int8_t *)&rest[0];
        if (!map.b_is_scalar) rest[1] = (vi)vb_load_part(b, count), b = (const int8_t *)&rest[1];
      }
      combine_batch(given, a, b, map.b_is_scalar, count, values);
      char *to = (char *)map.output + y * map.output_stride + at;
      if (count < VECTOR_BYTES) vb_store(to, vb_narrow(values, &range), 0, 4, count);
      ROLLED for (size_t i = 0; i + VECTOR_BYTES <= count; i += VECTOR_BYTES) {
        vi_store(to + i, (vi)vb_narrow(values + i / LANES, &range));
      }
    }
  }
}

#define DEFINE(kind) \
  static void combine_##kind(const tw_map_constants *given, const int8_t *a, const int8_t *b, \
                             bool b_is_scalar, size_t count, vi *values) { \
    combine(TW_MAP_##kind, given, a, b, b_is_scalar, count, values); \
  } \
  static void map_##kind(const tw_map *map, const tw_map_constants *given) { \
    map_in_batches(map, given, combine_##kind); \
  }
DEFINE(ADD_FIXED)
DEFINE(MULTIPLY_FIXED)
DEFINE(PRELU_FIXED)
DEFINE(SQUARED_DIFFERENCE_FIXED)

INSTALL(map_fixed) {
  if (!TW_KEEPS(MAPS)) return;
  table->maps[TW_MAP_ADD_FIXED] = map_ADD_FIXED;
  table->maps[TW_MAP_MULTIPLY_FIXED] = map_MULTIPLY_FIXED;
  table->maps[TW_MAP_PRELU_FIXED] = map_PRELU_FIXED;
  table->maps[TW_MAP_SQUARED_DIFFERENCE_FIXED] = map_SQUARED_DIFFERENCE_FIXED;
}
