#include "kernels/vector_lanes.h"

/* From here on, the C library's copy is worth its call. */
#define LONG_ROW 2048

typedef enum source { STRIDED, FILL, LISTED } source;

typedef struct rows {
  source source;
  size_t count, size;
  const char *from;
  ptrdiff_t from_stride;
  const size_t *offsets;
  char *to;
  ptrdiff_t to_stride;
} rows;

/* Where row `i` is. */
typedef struct cursor {
  size_t i;
  ptrdiff_t from, to;
} cursor;

#define EACH_ROW(r, at) \
  for (cursor at = {0}; (at).i != (r)->count; \
       (at).i++, (at).from += (r)->from_stride, (at).to += (r)->to_stride)

INLINE const char *source_row(const rows *r, cursor at) {
  if (r->source == FILL) return r->from;
  return r->source == LISTED ? r->from + r->offsets[at.i] : r->from + at.from;
}

/* Compilers split a plain copy of this size into narrower moves. */
INLINE void move_piece(char *to, const char *from, size_t size) {
  typedef char half_vector __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
  if (size == VECTOR_BYTES) {
    vf_store(to, vf_load(from));
  } else if (size == sizeof(half_vector)) {
    *(half_vector *)to = *(const half_vector *)from;
  } else {
    memcpy(to, from, size);
  }
}

/* For rows of one piece, or of less than two, which then overlap. */
INLINE void move_short_rows(const rows *r, size_t piece) {
  size_t last = r->size - piece;
  if (piece == 1 || piece >= VECTOR_BYTES || last == 0) {
    _Pragma("GCC unroll 2") EACH_ROW(r, row) {
      move_piece(r->to + row.to, source_row(r, row), piece);
    }
    return;
  }
  ROLLED EACH_ROW(r, row) {
    const char *from = source_row(r, row);
    char *to = r->to + row.to;
    move_piece(to, from, piece);
    move_piece(to + last, from + (r->source == FILL ? 0 : last), piece);
  }
}

INLINE void move_long_rows(const rows *r) {
  size_t last = r->size - VECTOR_BYTES, advance = r->source != FILL;
  EACH_ROW(r, row) {
    const char *from = source_row(r, row);
    char *to = r->to + row.to;
    if (advance && r->size >= LONG_ROW) {
      memcpy(to, from, r->size);
      continue;
    }
    ROLLED for (size_t at = 0; at < last; at += VECTOR_BYTES) {
      move_piece(to + at, from + advance * at, VECTOR_BYTES);
    }
    move_piece(to + last, from + advance * last, VECTOR_BYTES);
  }
}

/* Spelled out, since gcc merges the turns of an unrolled loop, and the sizes stop being constants.
 */
INLINE void move_rows(rows r) {
  if (r.size > VECTOR_BYTES) {
    move_long_rows(&r);
  } else if (r.size >= 64) {
    move_short_rows(&r, 64);
  } else if (r.size >= 32) {
    move_short_rows(&r, 32);
  } else if (r.size >= 16) {
    move_short_rows(&r, 16);
  } else if (r.size >= 8) {
    move_short_rows(&r, 8);
  } else if (r.size >= 4) {
    move_short_rows(&r, 4);
  } else if (r.size >= 2) {
    move_short_rows(&r, 2);
  } else {
    move_short_rows(&r, 1);
  }
}

__attribute__((noinline)) static void copy(size_t count, size_t size, const void *from,
                                           ptrdiff_t from_stride, void *to, ptrdiff_t to_stride) {
  move_rows((rows){STRIDED, count, size, from, from_stride, NULL, to, to_stride});
}

static void fill(size_t count, size_t size, const void *from, ptrdiff_t from_stride, void *to,
                 ptrdiff_t to_stride) {
  vf pattern = vf_load(from); /* a copy that no store can change stays in a register */
  move_rows((rows){FILL, count, size, (const char *)&pattern, from_stride, NULL, to, to_stride});
}

static void gather(size_t count, size_t size, const void *from, const size_t *offsets, void *to) {
  move_rows((rows){LISTED, count, size, from, 0, offsets, to, (ptrdiff_t)size});
}

/* Transposes work on 16 bytes at a time at every level, as the shuffles of bytes do. */

typedef struct matrix {
  size_t rows, columns;
  const char *from;
  size_t from_stride;
  char *to;
  size_t to_stride;
} matrix;

/* Each round moves one bit of an element's row number into its column number. */
INLINE void transpose_square(size_t size, const matrix *m, size_t row, size_t column) {
  const size_t side = 16 / size;
  const char *from = m->from + row * m->from_stride + column * size;
  char *to = m->to + column * m->to_stride + row * size;
  group lines[16], next[16];
  UNROLLED for (size_t i = 0; i < side; i++) memcpy(&lines[i], from + i * m->from_stride, 16);
  UNROLLED for (int round = 0; round < __builtin_ctzl(side); round++) {
    UNROLLED for (size_t i = 0; i < side; i++) {
      next[i] = group_zip(size, lines[i / 2], lines[(i + side) / 2], i % 2);
    }
    UNROLLED for (size_t i = 0; i < side; i++) lines[i] = next[i];
  }
  UNROLLED for (size_t i = 0; i < side; i++) memcpy(to + i * m->to_stride, &lines[i], 16);
}

/* A band of rows fills whole cache lines of the output. Squares at the edges start early. */
INLINE void transpose_squares(size_t size, matrix m) {
  const size_t side = 16 / size, band_rows = 4 * side;
  for (size_t band = 0; band < m.rows; band += band_rows) {
    for (size_t column = 0; column < m.columns; column += side) {
      ROLLED for (size_t row = band; row < TW_MIN(band + band_rows, m.rows); row += side) {
        transpose_square(size, &m, TW_MIN(row, m.rows - side), TW_MIN(column, m.columns - side));
      }
    }
  }
}

#if HAS_SHUFFLE
/* For each byte of output group `g`, its place in `channels` groups of input. */
INLINE group weave_order(uint16_t channels, int shift, bool to_pixels, uint16_t g) {
  typedef uint16_t numbers __attribute__((vector_size(32)));
  numbers byte = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  numbers within = byte & (uint16_t)((1 << shift) - 1);
  numbers element = (byte + (uint16_t)(16 * g)) >> shift;
  numbers start = to_pixels ? element % channels * 16 + (element / channels << shift)
                            : ((byte >> shift) * channels + g) << shift;
  return __builtin_convertvector(start + within, group);
}

/* Between a few planes and dense pixels. Each group of output picks from every group of input. */
INLINE void weave(uint16_t channels, size_t size, bool to_pixels, matrix m) {
  group orders[4][4];
  ROLLED for (uint16_t g = 0; g < channels; g++) {
    group order = weave_order(channels, __builtin_ctzl(size), to_pixels, g);
    UNROLLED for (int i = 0; i < channels; i++) {
      group place = order ^ (uint8_t)(16 * i);
      orders[g][i] = place | (group)(place > 15);
    }
  }
  size_t plane_bytes = (to_pixels ? m.columns : m.rows) * size;
  size_t from_gap = to_pixels ? m.from_stride : 16, from_pace = to_pixels ? 1 : channels;
  size_t to_gap = to_pixels ? 16 : m.to_stride, to_pace = to_pixels ? channels : 1;
  ROLLED for (size_t next = 0; next < plane_bytes; next += 16) {
    size_t at = TW_MIN(next, plane_bytes - 16);
    group inputs[4];
    UNROLLED for (size_t i = 0; i < channels; i++) {
      memcpy(&inputs[i], m.from + at * from_pace + i * from_gap, 16);
    }
    UNROLLED for (size_t g = 0; g < channels; g++) {
      group output = {0};
      UNROLLED for (int i = 0; i < channels; i++) output |= group_look_up(inputs[i], orders[g][i]);
      memcpy(m.to + at * to_pace + g * to_gap, &output, 16);
    }
  }
}

static bool weave_if_dense(size_t size, matrix m) {
  bool to_pixels = m.rows < m.columns;
  size_t channels = TW_MIN(m.rows, m.columns), pixels = TW_MAX(m.rows, m.columns);
  if (pixels < 32 || (to_pixels ? m.to_stride : m.from_stride) != channels * size) return false;
  switch (channels) {
    case 2: weave(2, size, to_pixels, m); return true;
    case 3: weave(3, size, to_pixels, m); return true;
    case 4: weave(4, size, to_pixels, m); return true;
    default: return false;
  }
}
#endif

/* Element by element along the longer side, in stretches that stay in cache. */
static void transpose_narrow(size_t size, matrix m) {
  const size_t stretch = 512;
  bool is_tall = m.rows > m.columns;
  size_t length = TW_MAX(m.rows, m.columns), lines = TW_MIN(m.rows, m.columns);
  size_t from_step = is_tall ? m.from_stride : size, from_gap = is_tall ? size : m.from_stride;
  size_t to_step = is_tall ? size : m.to_stride, to_gap = is_tall ? m.to_stride : size;
  for (size_t at = 0; at < length; at += stretch) {
    for (size_t line = 0; line < lines; line++) {
      copy(TW_MIN(stretch, length - at), size, m.from + at * from_step + line * from_gap,
           (ptrdiff_t)from_step, m.to + at * to_step + line * to_gap, (ptrdiff_t)to_step);
    }
  }
}

static void transpose(size_t size, size_t row_count, size_t columns, const void *from,
                      size_t from_stride, void *to, size_t to_stride) {
  matrix m = {row_count, columns, from, from_stride, to, to_stride};
  if (TW_MIN(m.rows, m.columns) * size < 16) {
#if HAS_SHUFFLE
    if (weave_if_dense(size, m)) return;
#endif
    transpose_narrow(size, m);
  } else if (size == 1) {
    transpose_squares(1, m);
  } else if (size == 2) {
    transpose_squares(2, m);
  } else {
    transpose_squares(4, m);
  }
}

/* As `tw_half_from_float`, with the sign extended. */
INLINE vi narrow_to_half(vf x) {
  vi magnitude = (vi)x & INT32_MAX;
  vi normal = (vi)((vu)magnitude + (0xfff - (112u << 23)) + (vu)(magnitude >> 13 & 1)) >> 13;
  vi subnormal = (vi)((vf)magnitude + 0.5f) - 0x3f000000;
  vi special = 0x7c00 | ((magnitude > 0x7f800000) & 0x200);
  vf finite = vf_select(magnitude < 0x38800000, (vf)subnormal, (vf)normal);
  return (vi)vf_select(magnitude < 0x477ff000, finite, (vf)special) | ((vi)x >> 16 & INT16_MIN);
}

/* Elements [at, at + count) of a row, which fill at most a vector. */
INLINE void cast_vector(tw_cast_kind kind, const tw_map_constants *c, const char *from, char *to,
                        size_t at, size_t count) {
  if (kind == TW_CAST_BOOL_TO_FLOAT) {
    vi is_true = vi_load_bytes(from + at, count, false) != 0;
    vf_store_part(to + 4 * at, (vf)(is_true & (vi)vf_splat(1)), count);
    return;
  }
  if (kind == TW_CAST_HALF_TO_FLOAT) {
    vb halves = count < LANES ? vb_load_part(from + 2 * at, 2 * count) : (vb){0};
    const void *source = count < LANES ? (const void *)&halves : from + 2 * at;
    vf_store_part(to + 4 * at, vf_load_float16(source), count);
    return;
  }
  vf x = vf_load_part(from + 4 * at, count);
  if (kind == TW_CAST_FLOAT_TO_HALF) {
    vi_store_i16(to + 2 * at, narrow_to_half(x), count);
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
    for (; at + LANES <= map.count; at += LANES) cast_vector(kind, &c, from, to, at, LANES);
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

/* Elements [at, at + count) of a row of one side, as they lie in a vector. */
INLINE vi load_choice(size_t size, const char *row, bool is_scalar, size_t at, size_t count) {
  if (!is_scalar) return (vi)vb_load_part(row + at * size, count * size);
  return size == 4 ? vi_broadcast(row) : vi_splat((int32_t)(*(const uint8_t *)row * 0x01010101u));
}

/* For elements of 1 or 4 bytes. */
INLINE void select_vector(size_t size, const tw_selection *s, size_t y, size_t at, size_t count) {
  const uint8_t *conditions = s->conditions + y * s->condition_stride + at;
  vi holds = size == 4 ? vi_load_bytes(conditions, count, false) != 0
                       : (vi)(vb_load_part(conditions, count) != 0);
  vi first = load_choice(size, (const char *)s->if_true.data + y * s->if_true.stride,
                         s->if_true.is_scalar, at, count);
  vi second = load_choice(size, (const char *)s->if_false.data + y * s->if_false.stride,
                          s->if_false.is_scalar, at, count);
  /* `vf_select` may look only at the top bit of each lane. */
  vi chosen =
      size == 4 ? (vi)vf_select(holds, (vf)first, (vf)second) : (holds & first) | (~holds & second);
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

/* The mask takes the place of a branch, which random conditions would mispredict. */
INLINE void select_elements(size_t size, tw_selection s) {
  size_t first_step = s.if_true.is_scalar ? 0 : size, second_step = s.if_false.is_scalar ? 0 : size;
  for (size_t y = 0; y < s.rows; y++) {
    const uint8_t *conditions = s.conditions + y * s.condition_stride;
    const char *first = (const char *)s.if_true.data + y * s.if_true.stride;
    const char *second = (const char *)s.if_false.data + y * s.if_false.stride;
    char *to = (char *)s.output + y * s.output_stride;
    for (size_t i = 0; i < s.count; i++, first += first_step, second += second_step) {
      uint64_t holds = -(uint64_t)(conditions[i] != 0);
      uint64_t chosen = (load_few(first, size) & holds) | (load_few(second, size) & ~holds);
      memcpy(to + i * size, &chosen, size);
    }
  }
}

static void select_block(const tw_selection *s) {
  switch (s->size) {
    case 1: select_rows(1, *s); break;
    case 2: select_elements(2, *s); break;
    case 4: select_rows(4, *s); break;
    default: select_elements(8, *s);
  }
}

#define LOW_PAIRS(i) ((i) / 2 + (i) % 2 * LANES)
#define HIGH_PAIRS(i) (LOW_PAIRS(i) + LANES / 2)

/* From that many bytes. Flipping its sign bit makes a signed value unsigned. */
INLINE void dequantize_vector(bool has_nibbles, const tw_quantized_span *s, size_t at,
                              size_t count) {
  int32_t sign = s->is_unsigned ? 0 : has_nibbles ? 8 : 128;
  float zero_point = s->zero_point + (float)sign;
  vi x = vi_load_bytes((const char *)s->values + at, count, false);
  if (!has_nibbles) {
    vf_store_part(s->output + at, (vf_from_int(x ^ sign) - zero_point) * s->scale, count);
    return;
  }
  vf low = (vf_from_int((x & 15) ^ sign) - zero_point) * s->scale;
  vf high = (vf_from_int((x >> 4) ^ sign) - zero_point) * s->scale;
  float *to = s->output + 2 * at;
  vf_store_part(to, PICK_LANES(low, high, LOW_PAIRS), TW_MIN(2 * count, LANES));
  if (2 * count > LANES) {
    vf_store_part(to + LANES, PICK_LANES(low, high, HIGH_PAIRS), 2 * count - LANES);
  }
}

INLINE void dequantize_span(bool has_nibbles, tw_quantized_span s) {
  size_t bytes = has_nibbles ? s.count / 2 : s.count, at = 0;
  for (; at + LANES <= bytes; at += LANES) dequantize_vector(has_nibbles, &s, at, LANES);
  if (at < bytes) dequantize_vector(has_nibbles, &s, at, bytes - at);
}

static void dequantize(const tw_quantized_span *span) {
  if (span->has_nibbles) {
    dequantize_span(true, *span);
  } else {
    dequantize_span(false, *span);
  }
}

INSTALL(movement) {
  table->movement =
      (tw_movement_loops){.copy = copy, .fill = fill, .gather = gather, .transpose = transpose};
  if (!TW_KEEPS(MAPS)) return;
  table->movement = (tw_movement_loops){
      copy,
      fill,
      gather,
      transpose,
      {cast_BOOL_TO_FLOAT, cast_INT32_TO_FLOAT, cast_FLOAT_TO_INT32, cast_FLOAT_TO_BYTE,
       cast_HALF_TO_FLOAT, cast_FLOAT_TO_HALF},
      select_block,
      dequantize,
  };
}
