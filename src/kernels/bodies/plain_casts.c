/* Casts between any two types of element. */
#include "kernels/plain_loops.h"

#define EACH(from, to, expression) \
  INDEPENDENT for (size_t i = 0; i < count; i++) { \
    stored_##from x = ((const stored_##from *)input)[i]; \
    ((stored_##to *)output)[i] = (stored_##to)(expression); \
  } \
  break

/* Integers wrap, so only the size of the result matters. */
#define FROM_INTEGERS(from, value) \
  static void from_##from(tw_element to, size_t count, const void *input, void *output) { \
    switch (to) { \
      case TW_ELEMENT_BOOL: EACH(from, BOOL, x != 0); \
      case TW_ELEMENT_INT8: \
      case TW_ELEMENT_UINT8: EACH(from, UINT8, value); \
      case TW_ELEMENT_INT16: \
      case TW_ELEMENT_UINT16: EACH(from, UINT16, value); \
      case TW_ELEMENT_INT32: \
      case TW_ELEMENT_UINT32: EACH(from, UINT32, value); \
      case TW_ELEMENT_INT64: EACH(from, INT64, value); \
      case TW_ELEMENT_FLOAT32: EACH(from, FLOAT32, value); \
      default: EACH(from, FLOAT64, value); \
    } \
  }

FROM_INTEGERS(BOOL, x != 0)
FROM_INTEGERS(INT8, x)
FROM_INTEGERS(UINT8, x)
FROM_INTEGERS(INT16, x)
FROM_INTEGERS(UINT16, x)
FROM_INTEGERS(INT32, x)
FROM_INTEGERS(UINT32, x)
FROM_INTEGERS(INT64, x)

/* A highest value that the real type lacks rounds up to the first one that does not fit. */
#define SATURATED(from, to, low) \
  case TW_ELEMENT_##to: \
    EACH(from, to, \
         x < (stored_##from)to##_MAX \
             ? (stored_##to)(x > (stored_##from)(low) ? x : (stored_##from)(low)) \
             : to##_MAX)

/* Both limits of a narrow type are exact, so it is enough to clamp. */
#define CLAMPED(from, to, low) \
  case TW_ELEMENT_##to: \
    EACH(from, to, (x = x < to##_MAX ? x : to##_MAX, (int32_t)(x > (low) ? x : (low))))

#define FROM_REALS(from) \
  static void from_##from(tw_element to, size_t count, const void *input, void *output) { \
    switch (to) { \
      case TW_ELEMENT_BOOL: \
        EACH(from, BOOL, x != 0); \
        CLAMPED(from, INT8, INT8_MIN); \
        CLAMPED(from, UINT8, 0); \
        CLAMPED(from, INT16, INT16_MIN); \
        CLAMPED(from, UINT16, 0); \
        SATURATED(from, INT32, INT32_MIN); \
        SATURATED(from, UINT32, 0); \
        SATURATED(from, INT64, INT64_MIN); \
      case TW_ELEMENT_FLOAT32: EACH(from, FLOAT32, x); \
      default: EACH(from, FLOAT64, x); \
    } \
  }

FROM_REALS(FLOAT32)
FROM_REALS(FLOAT64)

#if LANES == 8
INLINE void widen_four(tw_element from, const char *input, char *output) {
  __m128i x = _mm_cvtsi32_si128((int32_t)load_few(input, 4));
  if (from == TW_ELEMENT_BOOL) x = _mm_min_epu8(x, _mm_set1_epi8(1));
  vi_store(output,
           (vi)(from == TW_ELEMENT_INT8 ? _mm256_cvtepi8_epi64(x) : _mm256_cvtepu8_epi64(x)));
}

INLINE size_t widen_bytes(tw_element from, size_t count, const char *input, char *output) {
  size_t at = 0;
  for (; at + 16 <= count; at += 16) {
    UNROLLED for (size_t i = 0; i < 16; i += 4)
        widen_four(from, input + at + i, output + 8 * (at + i));
  }
  return at;
}
#endif

/* Compilers widen bytes to 64 bits in three steps, whose shuffles take longer than the stores.
 * Returns how many elements it has done. */
static size_t widen_in_one_step(tw_element from, size_t count, const char *input, char *output) {
#if LANES == 8
  if (from == TW_ELEMENT_BOOL) return widen_bytes(TW_ELEMENT_BOOL, count, input, output);
  if (from == TW_ELEMENT_INT8) return widen_bytes(TW_ELEMENT_INT8, count, input, output);
  return widen_bytes(TW_ELEMENT_UINT8, count, input, output);
#else
  return (void)from, (void)count, (void)input, (void)output, 0;
#endif
}

static void map_CAST(const tw_map *map, const tw_map_constants *c) {
  static void (*const loops[TW_ELEMENTS])(tw_element, size_t, const void *, void *) = {
      from_BOOL,  from_INT8,   from_UINT8, from_INT16,   from_UINT16,
      from_INT32, from_UINT32, from_INT64, from_FLOAT32, from_FLOAT64};
  for (size_t y = 0; y < map->rows; y++) {
    const char *input = (const char *)map->a + y * map->a_stride;
    char *output = (char *)map->output + y * map->output_stride;
    bool is_steep = c->cast_to == TW_ELEMENT_INT64 && tw_element_size(c->element) == 1;
    size_t done = is_steep ? widen_in_one_step(c->element, map->count, input, output) : 0;
    loops[c->element](c->cast_to, map->count - done, input + done, output + 8 * done);
  }
}

INSTALL(plain_casts) {
  if (TW_KEEPS(MAPS)) table->maps[TW_MAP_CAST] = map_CAST;
}
