#include "kernels/vector_math.h"

typedef struct constants {
  vf low, high, slope;
  int exponent;
} constants;

__attribute__((noinline)) static vf lane_by_lane(vf x, float (*function)(float)) {
  ROLLED for (int i = 0; i < LANES; i++) x[i] = function(x[i]);
  return x;
}

INLINE vf wave(vf x, float turns) {
  if (vi_sum(vf_abs(x) < LARGEST_ANGLE) != -LANES) return lane_by_lane(x, turns ? cosf : sinf);
  return vf_sine(x, turns);
}

INLINE vf power(vf x, int exponent) {
  vf product = x;
  ROLLED for (int i = 1; i < exponent; i++) product *= x;
  return product;
}

INLINE vf floor_of(vf x) {
  vf nearest = vf_nearest(x);
  return vf_select(nearest > x, nearest - 1, nearest);
}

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
    case TW_MAP_SQRT: return vf_sqrt(x);
    case TW_MAP_RSQRT: return 1 / vf_sqrt(x);
    case TW_MAP_ABS: return vf_abs(x);
    case TW_MAP_NEGATE: return -x;
    case TW_MAP_SQUARE: return x * x;
    case TW_MAP_POWER: return power(x, c->exponent);
    case TW_MAP_SINE: return wave(x, c->slope[0]);
    case TW_MAP_FLOOR: return floor_of(x * c->slope) * c->slope;
    case TW_MAP_ROUND: return vf_nearest(x);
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
    case TW_MAP_MAXIMUM: return vf_select(a <= INFINITY, vf_max(a, b), a);
    case TW_MAP_MINIMUM: return vf_select(a <= INFINITY, vf_min(a, b), a);
    case TW_MAP_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    default: return vf_fma(vf_min(a, vf_splat(0)), b, vf_max(vf_splat(0), a));
  }
}

INLINE void map_vector(tw_map_kind kind, const constants *c, char *to, const char *a, const char *b,
                       const vf *scalar, size_t at, size_t count) {
  vf x = vf_load_part(a + at, count);
  if (kind < TW_MAP_ADD) {
    x = unary(kind, x, c);
  } else {
    x = vf_clamp(binary(kind, x, scalar ? *scalar : vf_load_part(b + at, count)), c->low, c->high);
  }
  vf_store_part(to + at, x, count);
}

INLINE void map_rows(tw_map_kind kind, tw_map map, const constants *c, bool b_is_scalar) {
  size_t whole = map.count / LANES * VECTOR_BYTES, rest = map.count % LANES;
  for (size_t r = 0; r < map.rows; r++) {
    char *to = (char *)map.output + r * map.output_stride;
    const char *a = (const char *)map.a + r * map.a_stride;
    const char *b = kind < TW_MAP_ADD ? NULL : (const char *)map.b + r * map.b_stride;
    vf value = b_is_scalar ? (vf)vi_broadcast(b) : vf_splat(0);
    const vf *scalar = b_is_scalar ? &value : NULL;
    for (size_t at = 0; at < whole; at += VECTOR_BYTES)
      map_vector(kind, c, to, a, b, scalar, at, LANES);
    if (rest) map_vector(kind, c, to, a, b, scalar, whole, rest);
  }
}

INLINE void map_floats(tw_map_kind kind, const tw_map *map, const tw_map_constants *given) {
  constants c = {vf_splat(given->low), vf_splat(given->high), vf_splat(given->a_scale),
                 given->exponent};
  if (kind >= TW_MAP_ADD && map->b_is_scalar) {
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
  if (!TW_KEEPS(MAPS) || !TW_KEEPS(FLOATS)) return;
#define ENTER(kind) table->maps[TW_MAP_##kind] = map_##kind;
  FLOAT_MAPS(ENTER)
}
