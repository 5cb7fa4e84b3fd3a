/* The element-wise kernels that round bytes in fixed point.
 *
 * Two of them have a shortcut in floats, with the same results and a third of the work. An estimate
 * of a sum that is further from a tie than its error rounds to the right byte, so only the others
 * take the exact arithmetic. A product is exact as a `tw_split_multiplier`. */
#include "kernels/fixed_vector.h"

/* Elements that a map combines before it rescales them. */
#define BATCH 256
/* With larger errors, too few estimates would be accepted. */
#define MOST_ERROR 0x1p-9f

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

/* A sum in LSBs is about a * a_scale + b * b_scale + offset, for the bytes as they are stored. */
typedef struct shortcut {
  bool exists;
  float a_scale, b_scale, offset, error;
  float a_zero_point, b_zero_point;
  tw_split_multiplier split;
} shortcut;

INLINE float power_of_two(int exponent) {
  return tw_float_from_bits((uint32_t)(127 + exponent) << 23);
}

INLINE float real_addend(tw_addend addend) {
  return (float)(addend.whole + (double)addend.fraction * power_of_two(-addend.bits));
}

INLINE shortcut shortcut_of(tw_map_kind kind, const tw_map_constants *c) {
  shortcut s = {.a_zero_point = (float)c->a_zero_point, .b_zero_point = (float)c->b_zero_point};
  int right = -c->multiplier.shift;
#if defined(HAS_DOWNWARD_FMA)
  s.exists = kind == TW_MAP_MULTIPLY_FIXED && right > 0 && right <= TW_MOST_SPLIT_SHIFT;
  if (s.exists) s.split = tw_split_of(c->multiplier.mantissa, right);
#endif
  if (kind != TW_MAP_ADD_FIXED) return s;
  float scale = (float)c->multiplier.mantissa * power_of_two(-right - 31);
  s.a_scale = real_addend(c->a_addend) * scale, s.b_scale = real_addend(c->b_addend) * scale;
  s.offset = -(s.a_zero_point * s.a_scale + s.b_zero_point * s.b_scale);
  /* The floats are rounded a few times by 2^-24 of the terms, each addend by less than 1, and their
   * sum by a half before its last shift. */
  float terms = (255 + fabsf(s.a_zero_point)) * fabsf(s.a_scale) +
                (255 + fabsf(s.b_zero_point)) * fabsf(s.b_scale);
  s.error = terms * 0x1p-21f + 2 * scale + power_of_two(-right - 1);
  s.exists = s.error < MOST_ERROR;
  return s;
}

/* Gives `count` results, and raises `*doubt` to how far each was from a whole number. */
INLINE vi take_shortcut(tw_map_kind kind, const shortcut *s, const char *a, const char *b,
                        size_t count, bool is_signed, vf *doubt) {
  vf x = vf_from_int(vi_load_bytes(a, count, is_signed));
  vf y = vf_from_int(vi_load_bytes(b, count, is_signed));
#if defined(HAS_DOWNWARD_FMA)
  if (kind == TW_MAP_MULTIPLY_FIXED) {
    vf product = (x - s->a_zero_point) * (y - s->b_zero_point);
    /* Below zero, ties go downward. */
    vf nudge = vf_select(product < 0, vf_splat(1 - s->split.nudge), vf_splat(s->split.nudge));
    vf rest = vf_fma_downward(product, vf_splat(s->split.lower), nudge);
    return vi_floor(vf_fma_downward(product, vf_splat(s->split.upper), rest));
  }
#endif
  (void)kind;
  vf sum = vf_fma(x, vf_splat(s->a_scale), vf_fma(y, vf_splat(s->b_scale), vf_splat(s->offset)));
  vi rounded = vi_round(sum);
  *doubt = vf_max(*doubt, vf_abs(sum - vf_from_int(rounded)));
  return rounded;
}

/* Takes a whole vector of bytes, or at most a quarter of one. Returns false, and stores nothing,
 * if a result is in doubt. */
INLINE bool store_certain(tw_map_kind kind, const shortcut *s, const vector_range *range,
                          const tw_map *piece, int quarters, bool is_signed) {
  vi values[4];
  vf doubt = vf_splat(0);
  UNROLLED for (int i = 0; i < 4; i++) {
    values[i] = i >= quarters
                    ? values[0]
                    : take_shortcut(kind, s, (const char *)piece->a + (size_t)i * LANES,
                                    (const char *)piece->b + (size_t)i * LANES,
                                    quarters > 1 ? LANES : piece->count, is_signed, &doubt);
  }
  if (kind == TW_MAP_ADD_FIXED && !(vf_largest(doubt) < 0.5f - s->error)) return false;
  vb_store(piece->output, vb_narrow(values, range), 0, quarters, piece->count);
  return true;
}

INLINE tw_map piece_of(const tw_map *map, size_t y, size_t at, size_t count) {
  return (tw_map){1, count, (char *)map->output + y * map->output_stride + at,
                  .a = (const char *)map->a + y * map->a_stride + at,
                  .b = (const char *)map->b + y * map->b_stride + at};
}

INLINE void map_by_shortcut(tw_map_kind kind, tw_map map, const tw_map_constants *given,
                            const shortcut *s, bool is_signed, combiner *combine_batch) {
  vector_range range = vector_range_of(given->range);
  for (size_t y = 0; y < map.rows; y++) {
    ROLLED for (size_t at = 0, count; at < map.count; at += count) {
      bool is_whole = map.count - at >= VECTOR_BYTES;
      count = is_whole ? VECTOR_BYTES : TW_MIN(map.count - at, LANES);
      tw_map whole = piece_of(&map, y, at, VECTOR_BYTES), part = piece_of(&map, y, at, count);
      bool is_done = is_whole ? store_certain(kind, s, &range, &whole, 4, is_signed)
                              : store_certain(kind, s, &range, &part, 1, is_signed);
      if (__builtin_expect(is_done, 1)) continue;
      tw_map doubtful = piece_of(&map, y, at, count);
      map_in_batches(&doubtful, given, combine_batch);
    }
  }
}

INLINE void map_fixed(tw_map_kind kind, const tw_map *map, const tw_map_constants *given,
                      combiner *combine_batch) {
  const shortcut s = shortcut_of(kind, given);
  if (!TW_KEEPS(SPECIAL_KERNELS) || !s.exists || map->b_is_scalar) {
    map_in_batches(map, given, combine_batch);
  } else if (given->is_unsigned) {
    map_by_shortcut(kind, *map, given, &s, false, combine_batch);
  } else {
    map_by_shortcut(kind, *map, given, &s, true, combine_batch);
  }
}

#define DEFINE(kind) \
  static void combine_##kind(const tw_map_constants *given, const int8_t *a, const int8_t *b, \
                             bool b_is_scalar, size_t count, vi *values) { \
    combine(TW_MAP_##kind, given, a, b, b_is_scalar, count, values); \
  } \
  static void map_##kind(const tw_map *map, const tw_map_constants *given) { \
    map_fixed(TW_MAP_##kind, map, given, combine_##kind); \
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
