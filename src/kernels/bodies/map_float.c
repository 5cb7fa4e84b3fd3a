#include "kernels/vector_halves.h"
#include "kernels/vector_math.h"

/* Where conversions are single instructions, it pays to make them in the same loop. */
#if defined(TW_IS_PARTIAL) || defined(TW_SIMDE)
#define MAPS_HALVES 0
#elif defined(__aarch64__)
#define MAPS_HALVES HAS_SHUFFLE
#else
#define MAPS_HALVES (LANES > 4)
#endif

typedef struct constants {
  vf low, high, slope;
  int exponent;
  bool clamps;
} constants;

__attribute__((noinline)) static vf lane_by_lane(vf x, float (*function)(float)) {
  ROLLED for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
  return x;
}

INLINE bool are_all_below(vf x, float limit) {
#if LANES == 16
  return _mm512_cmp_ps_mask(x, vf_splat(limit), _CMP_LT_OQ) == 0xffff;
#elif LANES == 8
  return _mm256_movemask_ps((vf)(x < limit)) == 0xff;
#else
  return vi_sum(x < limit) == -LANES;
#endif
}

INLINE vf wave(vf x, float turns) {
  if (!are_all_below(vf_abs(x), LARGEST_ANGLE)) return lane_by_lane(x, turns ? cosf : sinf);
  return vf_sine(x, turns);
}

INLINE vf power(vf x, int exponent) {
  vf product = x;
  ROLLED for (int i = 1; i < exponent; i++) product *= x;
  return product;
}

/* `vf_round` takes any value where it is an instruction. */
INLINE vf nearest_to(vf x) { return LANES > 4 ? vf_round(x) : vf_nearest(x); }

INLINE vf floor_of(vf x) {
  vf nearest = nearest_to(x);
  return nearest - (vf)((nearest > x) & (vi)vf_splat(1));
}

#if LANES == 16 && !defined(TW_SIMDE)
/* Newton's steps from a 14-bit estimate are up to three times as fast as the instructions. A root
 * is still correctly rounded (Markstein, 1990), if what it leaves of `x` is a normal number. */
INLINE vf root_of(vf x, bool is_inverse) {
  vf estimate = _mm512_rsqrt14_ps(x), root = x * estimate, half = estimate * 0.5f;
  vf error = vf_fma(-root, half, vf_splat(0.5f));
  root = vf_fma(root, error, root), half = vf_fma(half, error, half);
  vf result =
      is_inverse ? vf_fma(estimate, error, estimate) : vf_fma(vf_fma(-root, root, x), half, root);
  __mmask16 is_extreme =
      _mm512_cmpge_epu32_mask((__m512i)((vu)x - (60u << 23)), (__m512i)vi_splat(190 << 23));
  if (__builtin_expect(!is_extreme, true)) return result;
  return _mm512_mask_mov_ps(result, is_extreme, is_inverse ? 1 / vf_sqrt(x) : vf_sqrt(x));
}
#else
INLINE vf root_of(vf x, bool is_inverse) { return is_inverse ? 1 / vf_sqrt(x) : vf_sqrt(x); }
#endif

INLINE vf unary(tw_map_kind kind, vf x, const constants *c) {
  const vf zero = vf_splat(0);
  switch (kind) {
    case TW_MAP_LEAKY_RELU: return vf_fma(vf_min(x, zero), c->slope, vf_max(zero, x));
    case TW_MAP_HARD_SWISH:
      return x * vf_clamp(vf_fma(x, vf_splat(1.0f / 6), vf_splat(0.5f)), zero, vf_splat(1));
    case TW_MAP_LOGISTIC: return vf_over_one_plus_exp(vf_splat(1), x);
    case TW_MAP_SILU: return vf_over_one_plus_exp(x, x);
    case TW_MAP_TANH: return vf_tanh(x);
    case TW_MAP_GELU: return vf_gelu(x);
    case TW_MAP_GELU_TANH: /* (1 + tanh(u)) / 2 is the logistic function of 2u */
      return vf_over_one_plus_exp(
          x, x * vf_fma(x * x, vf_splat(0.0713548163f), vf_splat(1.59576912f)));
    case TW_MAP_ELU:
      return vf_exp2_minus_one(vf_clamp(x * LOG2_E, vf_splat(-30), zero)) + vf_max(zero, x);
    case TW_MAP_EXP: return vf_exp(x);
    case TW_MAP_LOG: return vf_log(x);
    case TW_MAP_SQRT: return root_of(x, false);
    case TW_MAP_RSQRT: return root_of(x, true);
    case TW_MAP_ABS: return vf_abs(x);
    case TW_MAP_NEGATE: return -x;
    case TW_MAP_SQUARE: return x * x;
    case TW_MAP_POWER: return power(x, c->exponent);
    case TW_MAP_SINE: return wave(x, c->slope[0]);
    case TW_MAP_FLOOR: return floor_of(x * c->slope) * c->slope;
    case TW_MAP_ROUND: return nearest_to(x);
    default: return vf_clamp(x, c->low, c->high);
  }
}

INLINE vf binary(tw_map_kind kind, vf a, vf b) {
  switch (kind) {
    case TW_MAP_ADD: return a + b;
    case TW_MAP_SUBTRACT: return a - b;
    case TW_MAP_SUBTRACT_FROM: return b - a;
    case TW_MAP_MULTIPLY: return a * b;
    case TW_MAP_DIVIDE: return a / b;
    case TW_MAP_DIVIDE_INTO: return b / a;
#if LANES == 16
    case TW_MAP_MAXIMUM: return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
    case TW_MAP_MINIMUM: return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
#else
    case TW_MAP_MAXIMUM: return vf_select(a <= INFINITY, vf_max(a, b), a);
    case TW_MAP_MINIMUM: return vf_select(a <= INFINITY, vf_min(a, b), a);
#endif
    case TW_MAP_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    default: return vf_fma(vf_min(a, vf_splat(0)), b, vf_max(vf_splat(0), a));
  }
}

INLINE vf result_at(tw_map_kind kind, const constants *c, const char *a, const char *b,
                    const vf *scalar, size_t at, size_t count) {
  vf x = vf_load_part(a + at, count);
  if (kind < TW_MAP_ADD) return unary(kind, x, c);
  return binary(kind, x, scalar ? *scalar : vf_load_part(b + at, count));
}

INLINE vf clamped(tw_map_kind kind, const constants *c, vf x) {
  return kind < TW_MAP_ADD ? x : vf_clamp(x, c->low, c->high);
}

INLINE void map_rows(tw_map_kind kind, tw_map map, const constants *c, bool b_is_scalar) {
  size_t whole = map.count / LANES * VECTOR_BYTES, rest = map.count % LANES;
  for (size_t r = 0; r < map.rows; r++) {
    char *to = (char *)map.output + r * map.output_stride;
    const char *a = (const char *)map.a + r * map.a_stride;
    const char *b = kind < TW_MAP_ADD ? NULL : (const char *)map.b + r * map.b_stride;
    vf value = b_is_scalar ? (vf)vi_broadcast(b) : vf_splat(0);
    const vf *scalar = b_is_scalar ? &value : NULL;
    size_t at = 0;
    /* Four chains of instructions at once hide each other's latency. */
    for (; LANES > 4 && at + 4 * VECTOR_BYTES <= whole; at += 4 * VECTOR_BYTES) {
      vf results[4];
      UNROLLED for (size_t i = 0; i < 4; i++) {
        results[i] = result_at(kind, c, a, b, scalar, at + i * VECTOR_BYTES, LANES);
      }
      if (c->clamps) {
        UNROLLED for (size_t i = 0; i < 4; i++) results[i] = clamped(kind, c, results[i]);
      }
      UNROLLED for (size_t i = 0; i < 4; i++) vf_store(to + at + i * VECTOR_BYTES, results[i]);
    }
    ROLLED for (; at < whole; at += VECTOR_BYTES) {
      vf_store(to + at, clamped(kind, c, result_at(kind, c, a, b, scalar, at, LANES)));
    }
    if (rest)
      vf_store_part(to + whole, clamped(kind, c, result_at(kind, c, a, b, scalar, whole, rest)),
                    rest);
  }
}

INLINE void map_half_vector(tw_map_kind kind, const constants *c, char *to, const char *a,
                            const char *b, vf scalar, size_t at, size_t count) {
  vf x = load_halves(a + 2 * at, count);
  x = kind < TW_MAP_ADD ? unary(kind, x, c)
                        : binary(kind, x, b ? load_halves(b + 2 * at, count) : scalar);
  store_halves(to + 2 * at, c->clamps ? clamped(kind, c, x) : x, count);
}

INLINE void map_halves(tw_map_kind kind, tw_map map, const constants *c, bool b_is_float) {
  for (size_t r = 0; r < map.rows; r++) {
    char *to = (char *)map.output + r * map.output_stride;
    const char *a = (const char *)map.a + r * map.a_stride;
    const char *b = kind < TW_MAP_ADD ? NULL : (const char *)map.b + r * map.b_stride;
    vf scalar = vf_splat(0);
    if (kind >= TW_MAP_ADD && map.b_is_scalar) {
      scalar =
          b_is_float ? (vf)vi_broadcast(b) : vf_splat(tw_float_from_half((uint16_t)load_few(b, 2)));
      b = NULL;
    }
    size_t at = 0;
    ROLLED for (; at + LANES <= map.count; at += LANES) {
      map_half_vector(kind, c, to, a, b, scalar, at, LANES);
    }
    if (at < map.count) map_half_vector(kind, c, to, a, b, scalar, at, map.count - at);
  }
}

INLINE void map_floats(tw_map_kind kind, const tw_map *map, const tw_map_constants *given) {
  constants c = {vf_splat(given->low), vf_splat(given->high), vf_splat(given->a_scale),
                 given->exponent, given->low > -INFINITY || given->high < INFINITY};
  if (MAPS_HALVES && given->on_halves) {
    map_halves(kind, *map, &c, given->b_is_float);
  } else if (kind >= TW_MAP_ADD && map->b_is_scalar) {
    map_rows(kind, *map, &c, true);
  } else {
    map_rows(kind, *map, &c, false);
  }
}

/* clang-format off */
#define FLOAT_MAPS(X) \
  X(CLAMP) X(LEAKY_RELU) X(HARD_SWISH) X(LOGISTIC) X(SILU) X(TANH) X(GELU) X(GELU_TANH) X(ELU) \
  X(EXP) X(LOG) X(SQRT) X(RSQRT) X(ABS) X(NEGATE) X(SQUARE) \
  X(POWER) X(SINE) X(FLOOR) X(ROUND) \
  X(ADD) X(SUBTRACT) X(SUBTRACT_FROM) X(MULTIPLY) X(DIVIDE) X(DIVIDE_INTO) X(MAXIMUM) X(MINIMUM) \
  X(SQUARED_DIFFERENCE) X(PRELU)
/* clang-format on */

#define DEFINE(kind) \
  static void map_##kind(const tw_map *map, const tw_map_constants *given) { \
    map_floats(TW_MAP_##kind, map, given); \
  }
FLOAT_MAPS(DEFINE)

INSTALL(map_float) {
  if (!TW_KEEPS_FLOAT_MAPS) return;
  table->maps_halves = MAPS_HALVES;
#define ENTER(kind) table->maps[TW_MAP_##kind] = map_##kind;
  FLOAT_MAPS(ENTER)
}
