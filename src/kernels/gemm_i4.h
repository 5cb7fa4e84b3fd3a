/* The GEMM of rows of floats, quantized as they arrive, and weights that stay at four bits. */
#ifndef TW_KERNELS_GEMM_I4_H
#define TW_KERNELS_GEMM_I4_H

#include "kernels/gemm.h"

/* Blocks are multiples of this many weights, up to a size whose sums fit 32 bits. */
#define TW_I4_GROUP 32
#define TW_LARGEST_I4_BLOCK ((size_t)1 << 20)

/* A weight stands for (stored - zero point) * scale, with those of its block. Columns come in
 * whole panels, and each array here runs by panel, then down the columns, then across the panel. */
typedef struct tw_i4_matrix {
  size_t blocks, block_size; /* down a column */
  bool has_half_scales;
  uint32_t *words; /* eight weights each */
  void *scales;    /* floats, or float16 */
  float *shifts;   /* zero point * scale, or NULL for zeros */
  float *totals;   /* the sum of each column's real weights */
} tw_i4_matrix;

/* A row of activations is a signed byte for each weight of a column, an int32 for each block, and
 * a tw_row_quantization of those signed bytes. */
static inline size_t tw_i4_row_bytes(const tw_i4_matrix *m) {
  return m->blocks * (m->block_size + sizeof(int32_t)) + sizeof(tw_row_quantization);
}

static inline size_t tw_i4_unpacked_bytes(const tw_i4_matrix *m, size_t panel_width) {
  return m->blocks * (m->block_size + sizeof(float)) * panel_width;
}

/* Gives clamp(sum * column's scale + bias). Sums are exact within a block. */
typedef struct tw_gemm_i4 {
  tw_i4_matrix matrix;
  size_t rows;
  size_t first_column, end_column; /* the first starts a panel */
  const void *input;
  size_t input_stride;
  /* These three start at column 0, and the first two are padded to whole vectors. */
  const float *column_scales, *bias;
  float *output;
  size_t output_stride;
  float low, high;
  /* This is NULL, or `tw_i4_unpacked_bytes` in which many rows share the work of unpacking. */
  void *unpacked;
} tw_gemm_i4;

typedef struct tw_i4_loops {
  /* Turns a panel's words from int4 as files store it into what `multiply` wants, and fills in its
   * totals. */
  void (*arrange)(const tw_i4_matrix *matrix, size_t panel);
  /* Fills in a row's int32s from its bytes. */
  void (*sum_blocks)(const tw_i4_matrix *matrix, void *row);
  void (*multiply)(const tw_gemm_i4 *gemm);
} tw_i4_loops;

#endif
