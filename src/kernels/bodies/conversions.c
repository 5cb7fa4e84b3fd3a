/* The common casts, selections, and the dequantizing of a table's rows. */
#include "kernels/vector_halves.h"
#include "kernels/vector_lanes.h"

/* Elements [at, at + count) of a row, which fill at most a vector. */
INLINE void cast_vector(tw_cast_kind kind, const tw_map_constants *c, const char *from, char *to,
                        size_t at, size_t count) {
  if (kind == TW_CAST_BOOL_TO_FLOAT) {
    vi is_true = vi_load_bytes(from + at, count, false) != 0;
    vf_store_part(to + 4 * at, (vf)(is_true & (vi)vf_splat(1)), count);
    return;
  }
  if (kind == TW_CAST_HALF_TO_FLOAT) {
    vf_store_part(to + 4 * at, load_halves(from + 2 * at, count), count);
    return;
  }
  if (kind == TW_CAST_BFLOAT_TO_FLOAT) {
    vf_store_part(to + 4 * at, (vf)((vu)vi_load_i16(from + 2 * at, count) << 16), count);
    return;
  }
  vf x = vf_load_part(from + 4 * at, count);
  if (kind == TW_CAST_FLOAT_TO_BFLOAT) {
    vf rounded = (vf)((vu)x + 0x7fff + ((vu)x >> 16 & 1)), quiet = (vf)((vi)x | 0x400000);
    vi is_nan = ((vi)x & INT32_MAX) > 0x7f800000;
    vi_store_i16(to + 2 * at, (vi)vf_select(is_nan, quiet, rounded) >> 16, count);
  } else if (kind == TW_CAST_FLOAT_TO_HALF) {
    store_halves(to + 2 * at, without_payloads(x), count);
  } else if (kind == TW_CAST_INT32_TO_FLOAT) {
    vf_store_part(to + 4 * at, vf_from_int((vi)x), count);
  } else if (kind == TW_CAST_FLOAT_TO_INT32) {
    vi fits = x < 0x1p31f;
    vi whole = __builtin_convertvector(vf_max((vf)((vi)x & fits), vf_splat(-0x1p31f)), vi);
    vf_store_part(to + 4 * at, (vf)(whole | (~fits & INT32_MAX)), count);
  } else {
    x = vf_max(vf_min(x, vf_splat(c->high)), vf_splat(c->low));
    x = vf_from_int(__builtin_convertvector(x, vi));
    int shift = c->low < 0 ? 0 : 128;
    vector_range range =
        vector_range_of((tw_byte_range){(int8_t)-shift, INT8_MIN, INT8_MAX, (uint8_t)shift});
    vb_store(to + at, vb_quantize((vf[]){x, x, x, x}, &range), 0, 1, count);
  }
}

INLINE void cast(tw_cast_kind kind, tw_map map, tw_map_constants c) {
  for (size_t y = 0; y < map.rows; y++) {
    const char *from = (const char *)map.a + y * map.a_stride;
    char *to = (char *)map.output + y * map.output_stride;
    size_t at = 0;
    _Pragma("GCC unroll 2") for (; at + LANES <= map.count; at += LANES)
        cast_vector(kind, &c, from, to, at, LANES);
    if (at < map.count) cast_vector(kind, &c, from, to, at, map.count - at);
  }
}

#define DEFINE(kind) \
  static void cast_##kind(const tw_map *map, const tw_map_constants *constants) { \
    cast(TW_CAST_##kind, *map, *constants); \
  }
DEFINE(BOOL_TO_FLOAT)
DEFINE(INT32_TO_FLOAT)
DEFINE(FLOAT_TO_INT32)
DEFINE(FLOAT_TO_BYTE)
DEFINE(HALF_TO_FLOAT)
DEFINE(FLOAT_TO_HALF)
DEFINE(BFLOAT_TO_FLOAT)
DEFINE(FLOAT_TO_BFLOAT)

#define DOUBLED_LANE(i) ((i) / 2)

/* Elements [at, at + count) of a row of one side, as they lie in a vector. */
INLINE vi load_choice(size_t size, const char *row, bool is_scalar, size_t at, size_t count) {
  typedef uint64_t pairs __attribute__((vector_size(4 * LANES)));
  if (!is_scalar) return (vi)vb_load_part(row + at * size, count * size);
  if (size == 8) return (vi)((pairs){0} + load_few(row, 8));
  if (size == 4) return vi_broadcast(row);
  return vi_splat((int32_t)((uint32_t)load_few(row, size) * (size == 2 ? 0x10001 : 0x01010101)));
}

/* A mask of elements of that size. */
INLINE vi load_conditions(size_t size, const uint8_t *conditions, size_t count) {
  if (size == 1) return (vi)(vb_load_part(conditions, count) != 0);
  if (size == 2) {
    vb some = vb_load_part(conditions, count);
    return (vi)((vh)vi_load_i16x2_w8(count < (size_t)2 * LANES ? (void *)&some : conditions) != 0);
  }
  vi holds = vi_load_bytes(conditions, count, false) != 0;
  return size == 4 ? holds : PICK_LANES(holds, holds, DOUBLED_LANE);
}

INLINE void select_vector(size_t size, const tw_selection *s, size_t y, size_t at, size_t count) {
  vi holds = load_conditions(size, s->conditions + y * s->condition_stride + at, count);
  vi first = load_choice(size, (const char *)s->if_true.data + y * s->if_true.stride,
                         s->if_true.is_scalar, at, count);
  vi second = load_choice(size, (const char *)s->if_false.data + y * s->if_false.stride,
                          s->if_false.is_scalar, at, count);
  /* `vf_select` may look only at the top bit of each lane. */
  vi chosen =
      size >= 4 ? (vi)vf_select(holds, (vf)first, (vf)second) : (holds & first) | (~holds & second);
  vb_store((char *)s->output + y * s->output_stride + at * size, (vb)chosen, 0, 4, count * size);
}

INLINE void select_rows(size_t size, tw_selection s) {
  size_t per_vector = VECTOR_BYTES / size;
  for (size_t y = 0; y < s.rows; y++) {
    size_t at = 0;
    for (; at + per_vector <= s.count; at += per_vector) select_vector(size, &s, y, at, per_vector);
    if (at < s.count) select_vector(size, &s, y, at, s.count - at);
  }
}

static void select_block(const tw_selection *s) {
  switch (s->size) {
    case 1: select_rows(1, *s); break;
    case 2: select_rows(2, *s); break;
    case 4: select_rows(4, *s); break;
    default: select_rows(8, *s);
  }
}

#define LOW_PAIRS(i) ((i) / 2 + (i) % 2 * LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + LANES / 2)

/* From that many bytes. Flipping its sign bit makes a signed value unsigned. */
INLINE void dequantize_vector(bool has_nibbles, const tw_quantized_span *s, size_t at, size_t count,
                              float *output) {
  int32_t sign = s->is_unsigned ? 0 : has_nibbles ? 8 : 128;
  float zero_point = s->zero_point + (float)sign;
  vi x = vi_load_bytes((const char *)s->values + at, count, false);
  if (!has_nibbles) {
    vf_store_part(output + at, (vf_from_int(x ^ sign) - zero_point) * s->scale, count);
    return;
  }
  vf low = (vf_from_int((x & 15) ^ sign) - zero_point) * s->scale;
  vf high = (vf_from_int((x >> 4) ^ sign) - zero_point) * s->scale;
  float *to = output + 2 * at;
  vf_store_part(to, PICK_LANES(low, high, LOW_PAIRS), TW_MIN(2 * count, LANES));
  if (2 * count > LANES) {
    vf_store_part(to + LANES, PICK_LANES(low, high, HIGH_PAIRS), 2 * count - LANES);
  }
}

INLINE void dequantize_spans(const tw_quantized_span *spans, size_t count, size_t length,
                             bool has_nibbles, float *output) {
  size_t bytes = has_nibbles ? length / 2 : length, rest = bytes % LANES, whole = bytes - rest;
  for (const tw_quantized_span *span = spans; span < spans + count; span++, output += length) {
    const tw_quantized_span s = *span;
    for (size_t at = 0; at < whole; at += LANES)
      dequantize_vector(has_nibbles, &s, at, LANES, output);
    if (rest) dequantize_vector(has_nibbles, &s, whole, rest, output);
  }
}

static void dequantize(const tw_quantized_span *spans, size_t count, size_t length,
                       bool has_nibbles, float *output) {
  if (has_nibbles) {
    dequantize_spans(spans, count, length, true, output);
  } else {
    dequantize_spans(spans, count, length, false, output);
  }
}

INSTALL(conversions) {
  if (!TW_KEEPS(MAPS)) return;
#define ENTER(kind) table->movement.casts[TW_CAST_##kind] = cast_##kind
  ENTER(BOOL_TO_FLOAT), ENTER(INT32_TO_FLOAT), ENTER(FLOAT_TO_INT32), ENTER(FLOAT_TO_BYTE);
  ENTER(HALF_TO_FLOAT), ENTER(FLOAT_TO_HALF), ENTER(BFLOAT_TO_FLOAT), ENTER(FLOAT_TO_BFLOAT);
  table->movement.select = select_block;
  table->movement.dequantize = dequantize;
}
