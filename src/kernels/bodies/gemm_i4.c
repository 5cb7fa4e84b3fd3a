/* Weights are kept plus 8, so that masks alone unpack them, as the unsigned side of a product of
 * bytes. A row's int32 for a block, -8 times the sum of its bytes, takes that excess out again. */
#include "kernels/tile.h"

enum { width = TILE_VECTORS }; /* of every tile */

#define PANEL_WIDTH ((size_t)TILE_VECTORS * LANES)
#define PANEL_BYTES (4 * PANEL_WIDTH)
#define HIGHEST_TILE (HAS_I8X4 && TILE_VECTORS == 4 ? 6 : 4)
/* This is how far ahead a loop fetches its weights, if it is not bound by memory. */
#define PREFETCH_BYTES 4096

typedef vf tile_totals[TW_TILE_ROWS][TILE_VECTORS];

/* `add_products` gives each lane the products of four unsigned nibbles and four signed bytes.
 * Without i8x4 it keeps two 16-bit sums in the lane, which hold a group's worth (16 * 15 * 128)
 * until `widen` joins them. */
#if HAS_I8X4
INLINE vi add_products(vi sum, vi nibbles, vi bytes) { return vi_dot_i8x4(sum, nibbles, bytes); }
INLINE vi widen(vi sum) { return sum; }
#else
INLINE vi add_products(vi sum, vi nibbles, vi bytes) { return vi_dot_i4(sum, nibbles, bytes); }
INLINE vi widen(vi sum) { return vi_add_i16(sum); }
#endif

INLINE vf load_scales(const tw_i4_matrix *m, size_t at) {
  return m->has_half_scales ? vf_load_float16((const uint16_t *)m->scales + at)
                            : vf_load((const float *)m->scales + at);
}

/* The first four weights of each word, or the last four. */
INLINE vi unpack(vi words, int half) { return (vi)((vu)words >> 4 * half) & 0x0f0f0f0f; }

/* Exchanges the bits under `mask` with those `distance` above them. */
INLINE vu exchange(vu x, uint32_t mask, int distance) {
  vu difference = (x ^ x >> distance) & mask;
  return x ^ difference ^ difference << distance;
}

static void arrange(const tw_i4_matrix *matrix, size_t panel) {
  const tw_i4_matrix m = *matrix;
  size_t block_words = m.block_size / 8;
  vf totals[TILE_VECTORS] = {0};
  for (size_t block = panel * m.blocks; block < (panel + 1) * m.blocks; block++) {
    ROLLED for (size_t v = 0; v < TILE_VECTORS; v++) {
      uint32_t *words = m.words + block * block_words * PANEL_WIDTH + v * LANES;
      vi sum = vi_splat(-8 * (int32_t)m.block_size), ones = vi_splat(0x01010101);
      for (size_t i = 0; i < block_words; i++, words += PANEL_WIDTH) {
        vu stored = (vu)vi_load(words) ^ 0x88888888;
        vi arranged = (vi)exchange(exchange(stored, 0x0000ff00, 8), 0x00f000f0, 4);
        vi_store(words, arranged);
        vi pairs = add_products(vi_splat(0), unpack(arranged, 0), ones);
        sum += widen(add_products(pairs, unpack(arranged, 1), ones));
      }
      size_t at = block * PANEL_WIDTH + v * LANES;
      totals[v] += vf_from_int(sum) * load_scales(&m, at);
      if (m.shifts) totals[v] -= vf_load(m.shifts + at) * (float)m.block_size;
    }
  }
  memcpy(m.totals + panel * PANEL_WIDTH, totals, sizeof totals);
}

INLINE int32_t sum_bytes(const int8_t *bytes, size_t count) {
  vi acc = vi_splat(0);
  for (size_t i = 0; i < count; i += TW_I4_GROUP) acc += vi_sum_32_bytes(bytes + i);
  return vi_sum(acc);
}

static void sum_blocks(const tw_i4_matrix *m, void *row) {
  size_t blocks = m->blocks, size = m->block_size;
  int8_t *bytes = row;
  for (size_t block = 0; block < blocks; block++) {
    int32_t excess = -8 * sum_bytes(bytes + block * size, size);
    memcpy(bytes + blocks * size + 4 * block, &excess, sizeof excess);
  }
}

/* Where a tile has got to. */
typedef struct cursor {
  const char *rows[TW_TILE_ROWS];
  size_t at; /* along the rows */
  const char *words;
} cursor;

/* Eight weights of each column. With `split`, their second half goes to sums of its own. */
INLINE void add_words(cursor *c, int height, bool split, tile_accumulators acc) {
  UNROLLED for (size_t line = 0; line < PANEL_BYTES; line += 64) {
    if (height > 1 || !HAS_I8X4) prefetch(c->words, PREFETCH_BYTES + line);
  }
  if (height == 1 && HAS_I8X4) prefetch_in_streams(c->words, PANEL_BYTES);
  UNROLLED for (int half = 0; half < 2; half++, c->at += 4) {
    vi nibbles[TILE_VECTORS];
    if (height > 4) OPAQUE(c->words); /* no register is free to keep the words in */
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
      nibbles[v] = unpack(vi_load(c->words + v * VECTOR_BYTES), half);
    }
    UNROLLED for (int r = 0; r < height; r++) {
      vi bytes = vi_broadcast(c->rows[r] + c->at), *row = acc[split ? half : r];
      UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        row[v] = add_products(row[v], nibbles[v], bytes);
      }
    }
  }
  c->words += PANEL_BYTES;
}

INLINE void sum_block(cursor *c, size_t size, size_t excess_at, int height, tile_accumulators acc) {
  size_t end = c->at + size;
  if (HAS_I8X4) {
    bool split = height == 1; /* one row has too few sums to hide their latency */
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) acc[1][v] = vi_splat(0);
    FOR_TILE acc[r][v] = vi_broadcast(c->rows[r] + excess_at);
    ROLLED do add_words(c, height, split, acc);
    while (c->at != end)
      ;
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
      if (split) acc[0][v] += acc[1][v];
    }
    return;
  }
  tile_accumulators memory;
  vi(*earlier)[TILE_VECTORS] = memory;
  bool is_first = true;
  ROLLED do {
    FOR_TILE acc[r][v] = vi_splat(0);
    UNROLLED for (int i = 0; i < TW_I4_GROUP / 8; i++) add_words(c, height, false, acc);
    FOR_TILE acc[r][v] = widen(acc[r][v]);
    if (height > 2) OPAQUE(earlier);
    if (is_first) {
      FOR_TILE acc[r][v] += vi_broadcast(c->rows[r] + excess_at);
    } else {
      FOR_TILE acc[r][v] += earlier[r][v];
    }
    if (c->at == end) return;
    FOR_TILE earlier[r][v] = acc[r][v];
    is_first = false;
  }
  while (c->at != end)
    ;
}

INLINE void tile(const tw_gemm_i4 *p, size_t row, size_t panel, int height, tile_totals totals) {
  const tw_i4_matrix *m = &p->matrix;
  size_t size = m->block_size, depth = m->blocks * size, at = panel * m->blocks * PANEL_WIDTH;
  cursor c = {.words = (const char *)m->words + panel * depth / 8 * PANEL_BYTES};
  UNROLLED for (int r = 0; r < height; r++) {
    c.rows[r] = (const char *)p->input + (row + r) * p->input_stride;
  }
  FOR_TILE totals[r][v] = vf_splat(0);
  for (size_t excess_at = depth; c.at < depth; excess_at += 4, at += PANEL_WIDTH) {
    tile_accumulators acc;
    sum_block(&c, size, excess_at, height, acc);
    vf scales[TILE_VECTORS];
    UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++) scales[v] = load_scales(m, at + v * LANES);
    if (height > 2) OPAQUE(totals); /* leaves the registers to the sums */
    FOR_TILE totals[r][v] = vf_fma(vf_from_int(acc[r][v]), scales[v], totals[r][v]);
  }
}

/* With dot products of bytes, unpacking would be a fifth of a tile's work, so many rows share it.
 * Each block's bytes are followed by its scales, as floats. */
static void unpack_panel(const tw_gemm_i4 *p, size_t panel) {
  const tw_i4_matrix m = p->matrix;
  size_t block_bytes = m.block_size / 8 * PANEL_BYTES;
  char *to = p->unpacked;
  for (size_t block = panel * m.blocks; block < (panel + 1) * m.blocks; block++) {
    const char *words = (const char *)m.words + block * block_bytes, *end = words + block_bytes;
    ROLLED for (; words != end; words += PANEL_BYTES, to += 2 * PANEL_BYTES) {
      UNROLLED for (size_t at = 0; at < PANEL_BYTES; at += VECTOR_BYTES) {
        vi both = vi_load(words + at);
        vi_store(to + at, unpack(both, 0));
        vi_store(to + PANEL_BYTES + at, unpack(both, 1));
      }
    }
    UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++, to += VECTOR_BYTES) {
      vf_store(to, load_scales(&m, block * PANEL_WIDTH + v * LANES));
    }
  }
}

/* Computes a whole tile from the unpacked panel. For every two units of a column, it prefetches
 * `pace` more bytes from `upcoming`. */
__attribute__((noinline)) static void unpacked_tile(const tw_gemm_i4 *p, size_t row,
                                                    uintptr_t upcoming, size_t pace,
                                                    tile_totals totals) {
  const int height = HIGHEST_TILE;
  size_t size = p->matrix.block_size, depth = p->matrix.blocks * size;
  const char *rows[TW_TILE_ROWS], *weights = p->unpacked;
  UNROLLED for (int r = 0; r < height; r++) {
    rows[r] = (const char *)p->input + (row + r) * p->input_stride;
  }
  FOR_TILE totals[r][v] = vf_splat(0);
  for (size_t k = 0, excess_at = depth; k < depth; excess_at += 4, weights += PANEL_BYTES) {
    tile_accumulators acc;
    FOR_TILE acc[r][v] = vi_broadcast(rows[r] + excess_at);
    size_t end = k + size;
    ROLLED do {
      __builtin_prefetch((const void *)upcoming, 0, 2); /* NOLINT(*-no-int-to-ptr) */
      upcoming += pace;
      UNROLLED for (int unit = 0; unit < 2; unit++, k += 4, weights += PANEL_BYTES) {
        vi columns[TILE_VECTORS];
        UNROLLED for (int v = 0; v < width; v++) columns[v] = vi_load(weights + v * VECTOR_BYTES);
        UNROLLED for (int r = 0; r < height; r++) {
          vi bytes = vi_broadcast(rows[r] + k);
          UNROLLED for (int v = 0; v < width; v++) acc[r][v] =
              add_products(acc[r][v], columns[v], bytes);
        }
      }
    }
    while (k != end)
      ;
    OPAQUE(totals); /* This leaves the registers to the sums. */
    UNROLLED for (int v = 0; v < width; v++) {
      vf scale = vf_load(weights + v * VECTOR_BYTES);
      UNROLLED for (int r = 0; r < height; r++) totals[r][v] =
          vf_fma(vf_from_int(acc[r][v]), scale, totals[r][v]);
    }
  }
}

/* Not inlined, which would leave too few registers for the rows' addresses. */
__attribute__((noinline)) static void any_tile(const tw_gemm_i4 *p, size_t row, size_t panel,
                                               size_t rows, tile_totals totals) {
  UNROLLED for (int height = 1; height <= HIGHEST_TILE; height++) {
    if (rows == (size_t)height) tile(p, row, panel, height, totals);
  }
}

static void apply_shifts(const tw_gemm_i4 *p, size_t row, size_t column, vf *restrict totals) {
  const tw_i4_matrix *m = &p->matrix;
  const char *excesses = (const char *)p->input + row * p->input_stride + m->blocks * m->block_size;
  const float *shifts = m->shifts + column * m->blocks;
  for (size_t block = 0; block < m->blocks; block++, shifts += PANEL_WIDTH) {
    vf negated_sum = vf_from_int(vi_broadcast(excesses + 4 * block) >> 3);
    UNROLLED for (size_t v = 0; v < TILE_VECTORS; v++) {
      totals[v] = vf_fma(negated_sum, vf_load(shifts + v * LANES), totals[v]);
    }
  }
}

static void finish_row(const tw_gemm_i4 *p, size_t row, size_t column, const vf *totals) {
  tw_row_quantization own;
  size_t own_at = row * p->input_stride + tw_i4_row_bytes(&p->matrix) - sizeof own;
  memcpy(&own, (const char *)p->input + own_at, sizeof own);
  char *output = (char *)p->output + row * p->output_stride;
  vf low = vf_splat(p->low), high = vf_splat(p->high);
  for (size_t end = TW_MIN(column + PANEL_WIDTH, p->end_column); column < end; column += LANES) {
    vf sum = *totals++ - vf_load(p->matrix.totals + column) * (float)own.zero_point;
    vf result = sum * (vf_load(p->column_scales + column) * own.scale) + vf_load(p->bias + column);
    vf_store_part(output + 4 * column, vf_clamp(result, low, high), TW_MIN(end - column, LANES));
  }
}

static void multiply(const tw_gemm_i4 *p) {
  const bool unpacks = HAS_I8X4 && p->unpacked && p->rows >= (size_t)3 * HIGHEST_TILE;
  size_t pace = unpacks ? TW_MIN(PANEL_BYTES / (p->rows / HIGHEST_TILE), 64) : 0;
  for (size_t column = p->first_column; column < p->end_column; column += PANEL_WIDTH) {
    size_t panel = column / PANEL_WIDTH;
    if (unpacks) unpack_panel(p, panel);
    for (size_t row = 0; row < p->rows; row += HIGHEST_TILE) {
      size_t rows = TW_MIN(p->rows - row, HIGHEST_TILE);
      tile_totals totals;
      if (unpacks && rows == HIGHEST_TILE) {
        size_t ahead = p->matrix.blocks * p->matrix.block_size / 8 *
                       ((panel + 1) * PANEL_BYTES + row / HIGHEST_TILE * pace);
        unpacked_tile(p, row, (uintptr_t)p->matrix.words + ahead, pace, totals);
      } else {
        any_tile(p, row, panel, rows, totals);
      }
      ROLLED for (size_t r = 0; r < rows; r++) {
        if (p->matrix.shifts) apply_shifts(p, row + r, column, totals[r]);
        finish_row(p, row + r, column, totals[r]);
      }
    }
  }
}

INSTALL(gemm_i4) {
  if (!TW_KEEPS_GEMM_I4) return;
  table->gemm_i4 = (tw_i4_loops){arrange, sum_blocks, multiply};
}
