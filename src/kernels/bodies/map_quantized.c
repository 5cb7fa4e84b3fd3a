/* Element-wise kernels with bytes or 16-bit integers on either side. */
#include "kernels/vector.h"

typedef struct constants {
  vf a_scale, b_scale, a_zero_point, b_zero_point, offset;
  vector_range range;
} constants;

/* One row of a block. */
typedef struct row {
  vf scalar;
  char *to;
  const char *a, *b;
  bool is_signed, b_is_scalar;
} row;

INLINE row row_of(const tw_map *map, size_t r) {
  return (row){.to = (char *)map->output + r * map->output_stride,
               .a = (const char *)map->a + r * map->a_stride};
}

/* The real result, in the output's LSBs, for `count` elements from element `at`. */
INLINE vf evaluate(tw_map_kind kind, const constants *c, const row *r, size_t at, size_t count) {
  if (kind == TW_MAP_QUANTIZE) return vf_load_part(r->a + 4 * at, count) * c->a_scale;
  vf a = vf_from_int(vi_load_bytes(r->a + at, count, r->is_signed));
  vf b = r->b_is_scalar ? r->scalar : vf_from_int(vi_load_bytes(r->b + at, count, r->is_signed));
  if (kind == TW_MAP_ADD_BYTES) return a * c->a_scale + b * c->b_scale + c->offset;
  a -= c->a_zero_point, b -= c->b_zero_point;
  if (kind == TW_MAP_MULTIPLY_BYTES) return a * b * c->a_scale;
  return vf_select(a < 0, a * b * c->b_scale, a * c->a_scale);
}

INLINE void rows_to_bytes(tw_map_kind kind, tw_map map, const constants *c, bool is_signed,
                          bool b_is_scalar) {
  for (size_t y = 0; y < map.rows; y++) {
    row r = row_of(&map, y);
    r.is_signed = is_signed, r.b_is_scalar = b_is_scalar;
    if (kind != TW_MAP_QUANTIZE) r.b = (const char *)map.b + y * map.b_stride;
    if (b_is_scalar) r.scalar = vf_splat(is_signed ? (int8_t)*r.b : (uint8_t)*r.b);
    vf values[4];
    size_t at = 0;
    for (; at + VECTOR_BYTES <= map.count; at += VECTOR_BYTES) {
      UNROLLED for (size_t i = 0; i < 4; i++) values[i] =
          evaluate(kind, c, &r, at + i * LANES, LANES);
      vb_store(r.to + at, vb_quantize(values, &c->range), 0, 4, VECTOR_BYTES);
    }
    ROLLED for (; at < map.count; at += LANES) {
      size_t count = TW_MIN(map.count - at, LANES);
      values[0] = values[1] = values[2] = values[3] = evaluate(kind, c, &r, at, count);
      vb_store(r.to + at, vb_quantize(values, &c->range), 0, 1, count);
    }
  }
}

INLINE void map_to_bytes(tw_map_kind kind, const tw_map *map, const tw_map_constants *given) {
  float a_zero = (float)given->a_zero_point, b_zero = (float)given->b_zero_point;
  constants c = {vf_splat(given->a_scale),
                 vf_splat(given->b_scale),
                 vf_splat(a_zero),
                 vf_splat(b_zero),
                 vf_splat(-(a_zero * given->a_scale + b_zero * given->b_scale)),
                 vector_range_of(given->range)};
  if (kind != TW_MAP_QUANTIZE && map->b_is_scalar) {
    rows_to_bytes(kind, *map, &c, !given->is_unsigned, true);
  } else if (kind != TW_MAP_QUANTIZE && given->is_unsigned) {
    rows_to_bytes(kind, *map, &c, false, false);
  } else {
    rows_to_bytes(kind, *map, &c, true, false);
  }
}

INLINE void convert_vector(tw_map_kind kind, const tw_map_constants *c, const row *r, size_t at,
                           size_t count) {
  if (kind == TW_MAP_QUANTIZE_I16) {
    vf x = vf_load_part(r->a + 4 * at, count) * c->a_scale;
    x = vf_min(vf_max(x, vf_splat(c->low)), vf_splat(c->high));
    vi_store_i16(r->to + 2 * at, vi_round(x), count);
    return;
  }
  vi a = kind == TW_MAP_DEQUANTIZE_I16 ? vi_load_i16(r->a + 2 * at, count)
                                       : vi_load_bytes(r->a + at, count, !c->is_unsigned);
  if (kind == TW_MAP_WIDEN) {
    vi_store_i16(r->to + 2 * at, a - c->a_zero_point, count);
  } else {
    vf_store_part(r->to + 4 * at, vf_from_int(a - c->a_zero_point) * c->a_scale, count);
  }
}

/* Twice as many elements at a time as the general form takes. */
INLINE size_t widen_most(const tw_map_constants *c, const row *r, size_t count) {
  int16_t mask = c->is_unsigned ? 0xff : -1, zero_point = (int16_t)c->a_zero_point;
  size_t at = 0;
  for (; at + (size_t)2 * LANES <= count; at += (size_t)2 * LANES) {
    vi_store(r->to + 2 * at, (vi)(((vh)vi_load_i16x2_w8(r->a + at) & mask) - zero_point));
  }
  return at;
}

INLINE void convert(tw_map_kind kind, const tw_map *block, const tw_map_constants *given) {
  const tw_map map = *block;
  const tw_map_constants c = *given;
  for (size_t y = 0; y < map.rows; y++) {
    row r = row_of(&map, y);
    size_t at = kind == TW_MAP_WIDEN ? widen_most(&c, &r, map.count) : 0;
    for (; at + LANES <= map.count; at += LANES) convert_vector(kind, &c, &r, at, LANES);
    if (at < map.count) convert_vector(kind, &c, &r, at, map.count - at);
  }
}

#define DEFINE(kind, body) \
  static void map_##kind(const tw_map *map, const tw_map_constants *given) { \
    body(TW_MAP_##kind, map, given); \
  }
DEFINE(ADD_BYTES, map_to_bytes)
DEFINE(MULTIPLY_BYTES, map_to_bytes)
DEFINE(PRELU_BYTES, map_to_bytes)
DEFINE(QUANTIZE, map_to_bytes)
DEFINE(WIDEN, convert)
DEFINE(DEQUANTIZE, convert)
DEFINE(DEQUANTIZE_I16, convert)
DEFINE(QUANTIZE_I16, convert)

INLINE void range(const float *values, size_t count, float *low, float *high) {
  vf lows[2] = {vf_splat(*low), vf_splat(*low)}, highs[2] = {vf_splat(*high), vf_splat(*high)};
  size_t i = 0;
  for (; i + (size_t)2 * LANES <= count; i += (size_t)2 * LANES) {
    UNROLLED for (size_t k = 0; k < 2; k++) {
      vf x = vf_load(values + i + k * LANES);
      lows[k] = vf_min(x, lows[k]), highs[k] = vf_max(x, highs[k]);
    }
  }
  ROLLED for (; i < count; i += LANES) {
    vf x = vf_load_part(values + i, TW_MIN(count - i, LANES));
    lows[0] = vf_min(x, lows[0]), highs[0] = vf_max(x, highs[0]);
  }
  *low = -vf_largest(-vf_min(lows[0], lows[1]));
  *high = vf_largest(vf_max(highs[0], highs[1]));
}

static void find_range(const float *values, size_t count, float *low, float *high) {
  range(values, count, low, high);
}

/* In two passes, so that no row waits for its own range. */
INLINE void quantize_few_rows(tw_map map, tw_operands kind, tw_row_quantization *rows) {
  for (size_t y = 0; y < map.rows; y++) {
    float low = 0, high = 0;
    range((const void *)row_of(&map, y).a, map.count, &low, &high);
    rows[y] = tw_quantization_covering(low, high);
  }
  for (size_t y = 0; y < map.rows; y++) {
    row r = row_of(&map, y);
    tw_map one = {1, map.count, r.to, .a = r.a};
    tw_map_constants constants = tw_quantizing_constants(rows[y]);
    if (HAS_I8X4 && kind == TW_I8X4) {
      map_to_bytes(TW_MAP_QUANTIZE, &one, &constants);
    } else if (kind == TW_I8X4) { /* for a level that refines this one */
      map_QUANTIZE(&one, &constants);
    } else {
      convert(TW_MAP_QUANTIZE_I16, &one, &constants);
    }
  }
}

/* Rows go in groups that stay in L1 between their two passes, but hide each other's latency. */
static void quantize_rows(const tw_map *block, tw_operands kind, tw_row_quantization *rows) {
  size_t group = TW_MAX(4096 / block->count, 1);
  for (size_t y = 0; y < block->rows; y += group) {
    tw_map map = *block;
    map.rows = TW_MIN(block->rows - y, group);
    map.a = (const char *)map.a + y * map.a_stride;
    map.output = (char *)map.output + y * map.output_stride;
    quantize_few_rows(map, kind, rows + y);
  }
}

/* Applies `function` to whole vectors of bytes. */
INLINE void map_bytes(tw_map map, vb (*function)(vb, const void *), const void *context) {
  for (size_t y = 0; y < map.rows; y++) {
    row r = row_of(&map, y);
    size_t at = 0;
    for (; at + VECTOR_BYTES <= map.count; at += VECTOR_BYTES) {
      vb_store(r.to + at, function(vb_load_part(r.a + at, VECTOR_BYTES), context), 0, 4,
               VECTOR_BYTES);
    }
    size_t rest = map.count - at;
    if (rest) vb_store(r.to + at, function(vb_load_part(r.a + at, rest), context), 0, 4, rest);
  }
}

INLINE vb flip(vb x, const void *bits) { return x ^ *(const vb *)bits; }

static void map_FLIP(const tw_map *map, const tw_map_constants *given) {
  vb bits = (vb){0} + given->range.flip;
  map_bytes(*map, flip, &bits);
}

#if HAS_SHUFFLE
INLINE vb look_up(vb x, const void *table) { return vb_look_up(x, table); }

static void map_LOOKUP(const tw_map *map, const tw_map_constants *given) {
  vector_table table = vector_table_of(given->table);
  map_bytes(*map, look_up, &table);
}
#else
static void map_LOOKUP(const tw_map *block, const tw_map_constants *given) {
  const tw_map map = *block;
  const uint8_t *table = given->table;
  for (size_t y = 0; y < map.rows; y++) {
    row r = row_of(&map, y);
    for (size_t i = 0; i < map.count; i++) r.to[i] = (char)table[(uint8_t)r.a[i]];
  }
}
#endif

#if defined(NATIVE)
typedef struct vector_ramps {
  vb lows[2], input_flip, output_flip;
  vh slopes[2], offsets[2], fraction;
} vector_ramps;

INLINE vh line_at(const vector_ramps *r, int i, vb x, bool high) {
  vb wide = vb_zip_groups(1, r->lows[i], x, high);
  return vh_add_saturating((vh)APPLY(mulhi_epu16, wide, r->slopes[i]), r->offsets[i]);
}

INLINE vb follow_ramps(vb x, const vector_ramps *r, bool is_bent) {
  vh halves[2];
  UNROLLED for (int h = 0; h < 2; h++) {
    vh y = line_at(r, 0, x ^ r->input_flip, h);
    if (is_bent) y = (vh)vi_max_int16((vi)y, (vi)line_at(r, 1, x ^ r->input_flip, h));
    halves[h] = (vh)APPLY(mulhi_epi16, y, r->fraction);
  }
  return (vb)APPLY(packus_epi16, halves[0], halves[1]) ^ r->output_flip;
}

INLINE vb follow_straight(vb x, const void *r) { return follow_ramps(x, r, false); }
INLINE vb follow_bent(vb x, const void *r) { return follow_ramps(x, r, true); }

static void map_RAMPS(const tw_map *map, const tw_map_constants *given) {
  const tw_ramps *ramps = given->ramps;
  vector_ramps r = {.input_flip = (vb){0} + ramps->input_flip,
                    .output_flip = (vb){0} + ramps->output_flip,
                    .fraction = (vh){0} + (int16_t)(0x10000 >> ramps->shift)};
  UNROLLED for (int i = 0; i < 2; i++) {
    r.lows[i] = (vb){0} + ramps->lines[i].low;
    r.slopes[i] = (vh){0} + (int16_t)ramps->lines[i].slope;
    r.offsets[i] = (vh){0} + ramps->lines[i].offset;
  }
  if (ramps->is_bent) {
    map_bytes(*map, follow_bent, &r);
  } else {
    map_bytes(*map, follow_straight, &r);
  }
}
#else
#define map_RAMPS NULL
#endif

INSTALL(map_quantized) {
#define ENTER(kind) table->maps[TW_MAP_##kind] = map_##kind
  if (TW_KEEPS(MAPS)) ENTER(ADD_BYTES), ENTER(MULTIPLY_BYTES), ENTER(PRELU_BYTES);
  if (TW_KEEPS(SPECIAL_KERNELS)) ENTER(RAMPS);
  ENTER(LOOKUP), ENTER(FLIP), ENTER(WIDEN);
  if (!TW_KEEPS_CONVERSIONS) return;
  ENTER(DEQUANTIZE), ENTER(QUANTIZE), ENTER(DEQUANTIZE_I16), ENTER(QUANTIZE_I16);
  table->range = find_range;
  table->quantize_rows = quantize_rows;
}
