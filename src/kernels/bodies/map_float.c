#include "kernels/vector_halves.h"
#include "kernels/vector_math.h"

/* A row with this many bytes does not stay in L1. The processor fetches ahead what a loop reads,
 * but not what it writes. */
#define LONG_ROW ((size_t)32 << 10)
#define AHEAD ((size_t)1024)

typedef struct constants {
  vf low, high, slope;
  int exponent;
  bool clamps, on_halves;
} constants;

__attribute__((noinline)) static vf lane_by_lane(vf x, float (*function)(float)) {
  ROLLED for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
  return x;
}

/* The bits of the floats between which a root needs no care for what it leaves over. */
#define LOWEST_ROOTED (60 << 23)
#define HIGHEST_ROOTED ((250 << 23) - 1)
#if LANES == 16 && !defined(TW_SIMDE)
#define ESTIMATES_ROOTS 1
#else
#define ESTIMATES_ROOTS 0
#endif

/* Some functions have a formula for most arguments, and a slower way for the rest. */
INLINE bool has_exceptions(tw_map_kind kind, bool for_halves) {
  return kind == TW_MAP_LOG || (kind == TW_MAP_SINE && !for_halves) ||
         (kind == TW_MAP_SQRT && ESTIMATES_ROOTS);
}

/* Negative in the lanes that are among those. */
INLINE vi exceptions(tw_map_kind kind, vf x) {
  if (kind == TW_MAP_SINE) return (int32_t)tw_float_bits(LARGEST_ANGLE) - (vi)vf_abs(x);
  uint32_t low = kind == TW_MAP_SQRT ? LOWEST_ROOTED : 1 << 23,
           high = kind == TW_MAP_SQRT ? HIGHEST_ROOTED : (255 << 23) - 1;
  return (vi)(((vu)x - low) | (high - (vu)x));
}

INLINE bool is_any_negative(vi x) {
#if LANES == 16
  return _mm512_movepi32_mask((__m512i)x) != 0;
#elif LANES == 8
  return _mm256_movemask_ps((vf)x) != 0;
#else
  return vi_sum(x >> 31) != 0;
#endif
}

INLINE vf power(vf x, int exponent) {
  vf product = x;
  ROLLED for (int i = 1; i < exponent; i++) product *= x;
  return product;
}

/* `vf_round` takes any value where it is an instruction. */
INLINE vf nearest_to(vf x) { return LANES > 4 ? vf_round(x) : vf_nearest(x); }

/* Down, or with a `sign` of -1, up. */
INLINE vf whole_of(vf x, vf sign) {
#if LANES == 16 && !defined(TW_SIMDE)
  return sign[0] < 0 ? _mm512_ceil_ps(x) : _mm512_floor_ps(x);
#elif LANES == 8
  return sign[0] < 0 ? _mm256_ceil_ps(x) : _mm256_floor_ps(x);
#else
  vf nearest = nearest_to(x * sign);
  return (nearest - (vf)((nearest > x * sign) & (vi)vf_splat(1))) * sign;
#endif
}

#if ESTIMATES_ROOTS
/* Newton's steps from a 14-bit estimate are up to three times as fast as the instructions. A root
 * is still correctly rounded (Markstein, 1990), if what it leaves of `x` is a normal number. */
INLINE vf root_of(vf x, bool is_inverse, bool for_halves) {
  vf estimate = _mm512_rsqrt14_ps(x), root = x * estimate, half = estimate * 0.5f;
  if (is_inverse && for_halves) return estimate;
  vf error = vf_fma(-root, half, vf_splat(0.5f));
  /* The minimum drops the NaN that 0 and infinity make. */
  if (is_inverse) return vf_fma(estimate, vf_min(error, vf_splat(0.5f)), estimate);
  root = vf_fma(root, error, root), half = vf_fma(half, error, half);
  return vf_fma(vf_fma(-root, root, x), half, root);
}
#else
INLINE vf root_of(vf x, bool is_inverse, bool for_halves) {
#if LANES == 8 && !defined(TW_SIMDE)
  /* A series mends an 11-bit estimate. The minimum drops the NaN that 0 and infinity make. */
  if (is_inverse) {
    vf estimate = _mm256_rsqrt_ps(x);
    vf error = vf_min(vf_fma(-x * estimate, estimate, vf_splat(1)), vf_splat(1));
    vf share = for_halves ? vf_splat(0.5f) : vf_fma(error, vf_splat(0.375f), vf_splat(0.5f));
    return vf_fma(estimate * error, share, estimate);
  }
#endif
  return (void)for_halves, is_inverse ? 1 / vf_sqrt(x) : vf_sqrt(x);
}
#endif

/* For arguments that are no exceptions. */
INLINE vf formula(tw_map_kind kind, vf x, const constants *c) {
  const vf zero = vf_splat(0);
  switch (kind) {
    case TW_MAP_LEAKY_RELU: return vf_fma(vf_min(x, zero), c->slope, vf_max(zero, x));
    case TW_MAP_HARD_SWISH:
      return x * vf_clamp(vf_fma(x, vf_splat(1.0f / 6), vf_splat(0.5f)), zero, vf_splat(1));
    case TW_MAP_LOGISTIC: return vf_over_one_plus_exp(vf_splat(1), x);
    case TW_MAP_SILU: return vf_over_one_plus_exp(x, x);
    case TW_MAP_TANH: return c->on_halves ? vf_tanh_for_halves(x) : vf_tanh(x);
    case TW_MAP_GELU: return vf_gelu(x);
    case TW_MAP_GELU_TANH: /* (1 + tanh(u)) / 2 is the logistic function of 2u */
      return vf_over_one_plus_exp(
          x, x * vf_fma(x * x, vf_splat(0.0713548163f), vf_splat(1.59576912f)));
    case TW_MAP_ELU:
      return vf_exp2_minus_one(vf_clamp(x * LOG2_E, vf_splat(-30), zero)) + vf_max(zero, x);
    case TW_MAP_EXP: return vf_exp(x, c->on_halves);
    case TW_MAP_LOG: return vf_log(x, c->on_halves);
    case TW_MAP_SQRT: return root_of(x, false, c->on_halves);
    case TW_MAP_RSQRT: return root_of(x, true, c->on_halves);
    case TW_MAP_ABS: return vf_abs(x);
    case TW_MAP_NEGATE: return -x;
    case TW_MAP_SQUARE: return x * x;
    case TW_MAP_POWER: return power(x, c->exponent);
    case TW_MAP_SINE: return vf_sine(x, c->slope[0], c->on_halves);
    case TW_MAP_FLOOR: return whole_of(x, c->slope);
    case TW_MAP_ROUND: return nearest_to(x);
    default: return vf_clamp(x, c->low, c->high);
  }
}

INLINE vf unary(tw_map_kind kind, vf x, const constants *c) {
  vf result = formula(kind, x, c), exception;
  if (!has_exceptions(kind, c->on_halves) ||
      __builtin_expect(!is_any_negative(exceptions(kind, x)), true))
    return result;
  if (kind == TW_MAP_SINE) {
    exception = lane_by_lane(x, c->slope[0] ? cosf : sinf);
  } else if (kind == TW_MAP_LOG) {
    exception = vf_select(x == 0, vf_splat(-INFINITY), vf_select(x < 0, vf_splat(NAN), x));
  } else {
    exception = vf_sqrt(x);
  }
  return vf_select(exceptions(kind, x) >> 31, exception, result);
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

INLINE bool is_transcendental(tw_map_kind kind) {
  return (kind >= TW_MAP_LOGISTIC && kind <= TW_MAP_LOG) || kind == TW_MAP_SINE;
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
      if (has_exceptions(kind, false)) {
        vi found = {0};
        UNROLLED for (size_t i = 0; i < 4; i++) found |=
            exceptions(kind, vf_load(a + at + i * VECTOR_BYTES));
        if (is_any_negative(found)) break;
      }
      UNROLLED for (size_t i = 0; i < 4; i++) {
        size_t own = at + i * VECTOR_BYTES;
        results[i] = kind < TW_MAP_ADD ? formula(kind, vf_load(a + own), c)
                                       : result_at(kind, c, a, b, scalar, own, LANES);
      }
      if (!is_transcendental(kind) &&
          at < (whole < LONG_ROW ? 0 : whole - AHEAD - 4 * VECTOR_BYTES)) {
        UNROLLED for (size_t i = 0; i < 4 * VECTOR_BYTES; i += 64) prefetch(to, at + AHEAD + i);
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

INLINE vf half_result_at(tw_map_kind kind, const constants *c, const char *a, const char *b,
                         bool b_is_float, vf scalar, size_t at, size_t count) {
  vf x = load_halves(a + 2 * at, count);
  if (kind < TW_MAP_ADD) return unary(kind, x, c);
  if (!b) return binary(kind, x, scalar);
  return binary(kind, x,
                b_is_float ? vf_load_part(b + 4 * at, count) : load_halves(b + 2 * at, count));
}

INLINE void map_halves(tw_map_kind kind, tw_map map, const constants *c, bool b_is_float) {
  /* The longer a formula takes, the more vectors must go through it at once. */
  const size_t width =
      kind == TW_MAP_TANH || kind == TW_MAP_EXP || kind == TW_MAP_SINE || kind == TW_MAP_RSQRT ? 4
                                                                                               : 2;
  size_t end = map.count - map.count % (width * LANES);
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
    /* A change of sign needs no conversion. */
    for (; (kind == TW_MAP_ABS || kind == TW_MAP_NEGATE) && at < end; at += 2 * (size_t)LANES) {
      vu x = (vu)vi_load(a + 2 * at);
      vi_store(to + 2 * at, (vi)(kind == TW_MAP_ABS ? x & 0x7fff7fff : x ^ 0x80008000));
    }
    ROLLED for (; at < end; at += width * LANES) {
      vf results[4];
      UNROLLED for (size_t i = 0; i < width; i++) results[i] =
          half_result_at(kind, c, a, b, b_is_float, scalar, at + i * LANES, LANES);
      if (c->clamps) {
        UNROLLED for (size_t i = 0; i < width; i++) results[i] = clamped(kind, c, results[i]);
      }
      UNROLLED for (size_t i = 0; i < width; i++)
          store_halves(to + 2 * (at + i * LANES), results[i], LANES);
    }
    ROLLED for (; at < map.count; at += LANES) {
      size_t count = TW_MIN(map.count - at, LANES);
      store_halves(to + 2 * at,
                   clamped(kind, c, half_result_at(kind, c, a, b, b_is_float, scalar, at, count)),
                   count);
    }
  }
}

INLINE void map_floats(tw_map_kind kind, const tw_map *map, const tw_map_constants *given) {
  constants c = {vf_splat(given->low),
                 vf_splat(given->high),
                 vf_splat(given->a_scale),
                 given->exponent,
                 given->low > -INFINITY || given->high < INFINITY,
                 .on_halves = false};
  if (TAKES_HALVES && given->on_halves) {
    c.on_halves = true;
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
  table->takes_halves = TAKES_HALVES;
#define ENTER(kind) table->maps[TW_MAP_##kind] = map_##kind;
  FLOAT_MAPS(ENTER)
}
