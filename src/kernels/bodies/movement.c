#include "kernels/vector_lanes.h"

/* From here on, the C library's copy is worth its call. */
#define LONG_ROW 2048
/* The processor fetches neither what a loop will write nor the next row of a list. Where a vector
 * is a whole cache line, it pays to ask for those, and for the former this far ahead. */
#define AHEAD 1024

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
    _Pragma("GCC unroll 4") EACH_ROW(r, row) {
      move_piece(r->to + (r->source == LISTED ? (ptrdiff_t)(row.i * piece) : row.to),
                 source_row(r, row), piece);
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
    __attribute__((unused)) const char *next =
        r->source == LISTED ? r->from + r->offsets[TW_MIN(row.i + 1, r->count - 1)] : from;
    char *to = r->to + row.to;
    if (advance && r->size >= LONG_ROW) {
      memcpy(to, from, r->size);
      continue;
    }
    /* After the first, stores are aligned, since one that straddles two cache lines counts twice.
     */
    if (LANES == 16) prefetch(to, AHEAD), prefetch(to, last + AHEAD);
    move_piece(to, from, VECTOR_BYTES);
    size_t second = VECTOR_BYTES - (advance ? (uintptr_t)to % VECTOR_BYTES : 0);
    ROLLED for (size_t at = second; at < last; at += VECTOR_BYTES) {
      if (LANES == 16) prefetch(to, at + AHEAD);
      if (LANES == 16 && r->source == LISTED) prefetch(next, at);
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

__attribute__((noinline)) static void fill(size_t count, size_t size, const void *from,
                                           ptrdiff_t from_stride, void *to, ptrdiff_t to_stride) {
  vf pattern = vf_load(from); /* a copy that no store can change stays in a register */
  move_rows((rows){FILL, count, size, (const char *)&pattern, from_stride, NULL, to, to_stride});
}

/* Rows of an odd size go in one wider piece, whose excess the next row overwrites. */
INLINE void move_overlapping(rows r, size_t piece) {
  r.count--;
  _Pragma("GCC unroll 4") EACH_ROW(&r, row) move_piece(r.to + row.to, r.from + row.from, piece);
  char *to = r.to + r.count * r.size;
  const char *from = r.from + (ptrdiff_t)r.count * r.from_stride;
  move_piece(to, from, piece / 2);
  move_piece(to + r.size - piece / 2, from + r.size - piece / 2, piece / 2);
}

__attribute__((noinline)) static void copy(size_t count, size_t size, const void *from,
                                           ptrdiff_t from_stride, void *to, ptrdiff_t to_stride) {
  rows r = {STRIDED, count, size, from, from_stride, NULL, to, to_stride};
  bool is_many_and_dense = count >= 16 && to_stride == (ptrdiff_t)size && size < 16;
  bool is_whole = (size & (size - 1)) == 0;
  if (is_many_and_dense && is_whole && from_stride == 0) {
    uint64_t unit = load_few(from, size), pattern[TW_FILL_BYTES / sizeof unit];
    for (size_t bits = 8 * size; bits < 64; bits *= 2) unit |= unit << bits;
    for (size_t i = 0; i < TW_COUNT(pattern); i++) pattern[i] = unit;
    fill(1, count * size, pattern, 0, to, 0);
  } else if (!is_many_and_dense || is_whole || from_stride < to_stride) {
    move_rows(r);
  } else if (size > 8) {
    move_overlapping(r, 16);
  } else if (size > 4) {
    move_overlapping(r, 8);
  } else {
    move_overlapping(r, 4);
  }
}

#define MIRRORED_LANE(i) (LANES - 1 - (i))
#define MIRRORED_PAIR(i) (MIRRORED_LANE(i) ^ 1)

INLINE vu mirrored(size_t size, vu x) {
  if (size == 8) return PICK_LANES(x, x, MIRRORED_PAIR);
  x = PICK_LANES(x, x, MIRRORED_LANE);
  if (size <= 2) x = x << 16 | x >> 16;
  return size == 1 ? (x << 8 & 0xff00ff00) | (x >> 8 & 0x00ff00ff) : x;
}

/* The last vector of a row starts early. */
INLINE void reverse_long_rows(size_t size, rows r) {
  size_t last = r.size - VECTOR_BYTES;
  EACH_ROW(&r, row) {
    const char *from = r.from + row.from;
    char *to = r.to + row.to;
    ROLLED for (size_t at = 0; at < last; at += VECTOR_BYTES) {
      vi_store(to + at, (vi)mirrored(size, (vu)vi_load(from + last - at)));
    }
    vi_store(to + last, (vi)mirrored(size, (vu)vi_load(from)));
  }
}

#if HAS_SHUFFLE
/* Takes as many dense rows at once as fit in a group, and returns how many it has done. */
static size_t reverse_in_groups(size_t size, rows r) {
  size_t together = sizeof(group) / r.size, done = 0;
  group order = {0};
  for (size_t i = 0; i < together * r.size; i++) {
    size_t within = i % r.size;
    order[i] = (uint8_t)(i - within + r.size - size - within / size * size + within % size);
  }
  for (size_t at = 0; at + sizeof(group) <= r.count * r.size; at += together * r.size) {
    store_group_part(r.to + at, group_look_up(load_group_part(r.from + at, 16), order), 16);
    done += together;
  }
  return done;
}
#endif

static void reverse(size_t size, size_t row_count, size_t count, const void *from,
                    ptrdiff_t from_stride, void *to, ptrdiff_t to_stride) {
  rows r = {STRIDED, row_count, count * size, from, from_stride, NULL, to, to_stride};
  if (r.size >= VECTOR_BYTES) {
    switch (size) {
      case 1: reverse_long_rows(1, r); return;
      case 2: reverse_long_rows(2, r); return;
      case 4: reverse_long_rows(4, r); return;
      default: reverse_long_rows(8, r); return;
    }
  }
#if HAS_SHUFFLE
  if (r.size <= 16 && r.count >= 64 && from_stride == (ptrdiff_t)r.size &&
      to_stride == from_stride) {
    size_t done = reverse_in_groups(size, r);
    r.count -= done, r.from += done * r.size, r.to += done * r.size;
  }
#endif
  /* Column by column, in bands that stay in L1. */
  for (ptrdiff_t y = 0, band = 128; y < (ptrdiff_t)r.count; y += band) {
    for (size_t at = 0; at < r.size; at += size) {
      copy((size_t)TW_MIN((ptrdiff_t)r.count - y, band), size,
           r.from + y * from_stride + (r.size - size - at), from_stride, r.to + y * to_stride + at,
           to_stride);
    }
  }
}

static void gather(size_t count, size_t size, const void *from, const size_t *offsets, void *to) {
  /* Single words would wait for their stores. */
  size_t done = size == 4 ? count / 8 * 8 : 0;
  ROLLED for (size_t first = 0; first < done; first += 8) {
    UNROLLED for (size_t half = 0; half < 2; half++) {
      size_t at = first + 4 * half;
      uint32_t words __attribute__((vector_size(16))) = {0};
      UNROLLED for (size_t i = 0; i < 4; i++) {
        uint32_t word;
        memcpy(&word, (const char *)from + offsets[at + i], 4);
        words[i] = word;
      }
      memcpy((char *)to + 4 * at, &words, 16);
    }
  }
  move_rows((rows){LISTED, count - done, size, from, 0, offsets + done, (char *)to + done * size,
                   (ptrdiff_t)size});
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

#if HAS_SHUFFLE
#define SPREAD_BYTE(i, unused) ((i) / 4 * 3 + (i) % 4)
#define PACKED_BYTE(i, unused) (((i) / 3 * 4 + (i) % 3) % 16)

/* Four by four pixels of three bytes, which are words on the way. It reads and writes four bytes
 * more of each line. */
INLINE void transpose_pixel_square(const char *from, size_t from_stride, char *to,
                                   size_t to_stride) {
  group lines[4], pairs[4];
  UNROLLED for (size_t i = 0; i < 4; i++) {
    group bytes = load_group_part(from + i * from_stride, 16);
    lines[i] = PICK_BYTES(bytes, bytes, SPREAD_BYTE, 0);
  }
  UNROLLED for (size_t i = 0; i < 4; i++) pairs[i] =
      group_zip(4, lines[i & 2], lines[i | 1], i % 2);
  UNROLLED for (size_t c = 0; c < 4; c++) {
    group words = group_zip(8, pairs[c / 2], pairs[c / 2 + 2], c % 2);
    store_group_part(to + c * to_stride, PICK_BYTES(words, words, PACKED_BYTE, 0), 16);
  }
}
#endif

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

#if HAS_SHUFFLE
/* The squares stop at least two pixels short of the edges, and the rest is copied afterwards. */
static void transpose_pixels(matrix m) {
  size_t rows = (m.rows - 2) / 4 * 4, columns = (m.columns - 2) / 4 * 4;
  for (size_t column = 0; column < columns; column += 4) {
    ROLLED for (size_t row = 0; row < rows; row += 4) {
      transpose_pixel_square(m.from + row * m.from_stride + 3 * column, m.from_stride,
                             m.to + column * m.to_stride + 3 * row, m.to_stride);
    }
  }
  transpose_narrow(3, (matrix){m.rows - rows, columns, m.from + rows * m.from_stride, m.from_stride,
                               m.to + 3 * rows, m.to_stride});
  transpose_narrow(3, (matrix){m.rows, m.columns - columns, m.from + 3 * columns, m.from_stride,
                               m.to + columns * m.to_stride, m.to_stride});
}
#endif

static void transpose(size_t size, size_t row_count, size_t columns, const void *from,
                      size_t from_stride, void *to, size_t to_stride) {
  matrix m = {row_count, columns, from, from_stride, to, to_stride};
#if HAS_SHUFFLE
  if (TW_KEEPS(SHUFFLES) && size == 3 && TW_MIN(m.rows, m.columns) >= 6) {
    transpose_pixels(m);
    return;
  }
#endif
  if (size == 3 || TW_MIN(m.rows, m.columns) * size < 16) {
#if HAS_SHUFFLE
    if (TW_KEEPS(SHUFFLES) && size != 3 && weave_if_dense(size, m)) return;
#endif
    transpose_narrow(size, m);
  } else if (size == 1) {
    transpose_squares(1, m);
  } else if (size == 2) {
    transpose_squares(2, m);
  } else if (TW_KEEPS(SHUFFLES) && size == 8) {
    transpose_squares(8, m);
  } else {
    transpose_squares(4, m);
  }
}

INSTALL(movement) {
  tw_movement_loops *loops = &table->movement;
  loops->copy = copy, loops->fill = fill;
  if (TW_KEEPS(SHUFFLES)) loops->gather = gather;
  if (TW_KEEPS(REVERSALS)) loops->reverse = reverse;
  loops->transpose = transpose;
}
