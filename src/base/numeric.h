/* Small arithmetic that every layer needs. The macros evaluate their arguments more than once. */
#ifndef TW_BASE_NUMERIC_H
#define TW_BASE_NUMERIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "twite reads weights in place, which needs a little-endian machine"
#endif

/* How one number compares with another, as bits of a set. */
enum { TW_BELOW = 1, TW_SAME = 2, TW_ABOVE = 4, TW_UNORDERED = 8 };

#define TW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TW_CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

static inline size_t tw_divide_up(size_t n, size_t step) { return (n + step - 1) / step; }
static inline size_t tw_round_up(size_t n, size_t step) { return tw_divide_up(n, step) * step; }

/* These saturate at SIZE_MAX, which no allocation can satisfy. */
static inline size_t tw_size_add(size_t a, size_t b) {
  size_t sum;
  return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t tw_size_multiply(size_t a, size_t b) {
  size_t product;
  return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline uint32_t tw_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float tw_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float tw_float_from_half(uint16_t half) {
  uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fffu;
  if (magnitude >= 0x7c00) return tw_float_from_bits(sign | 0x7f800000 | magnitude << 13);
  if (magnitude >= 0x0400) return tw_float_from_bits(sign | ((magnitude << 13) + (112u << 23)));
  return tw_float_from_bits(sign | tw_float_bits((float)magnitude * 0x1p-24f));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t tw_half_from_float(float value) {
  uint32_t bits = tw_float_bits(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return (uint16_t)(sign | 0x7e00);
  if (magnitude >= 0x477ff000) return (uint16_t)(sign | 0x7c00);
  if (magnitude < 0x38800000) { /* Adding 0.5 leaves the subnormal's bits in the mantissa. */
    return (uint16_t)(sign | (tw_float_bits(tw_float_from_bits(magnitude) + 0.5f) - 0x3f000000));
  }
  return (uint16_t)(sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

static inline float tw_float_from_bfloat(uint16_t bfloat) {
  return tw_float_from_bits((uint32_t)bfloat << 16);
}

/* Rounds to nearest, ties to even. */
static inline uint16_t tw_bfloat_from_float(float value) {
  uint32_t bits = tw_float_bits(value);
  if ((bits & 0x7fffffff) > 0x7f800000) return (uint16_t)(bits >> 16 | 0x40);
  return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#endif
