/* Kernels that move elements, and the casts. What they read and what they write never overlap. */
#ifndef TW_KERNELS_MOVEMENT_H
#define TW_KERNELS_MOVEMENT_H

#include "kernels/map.h"

/* A fill takes this many bytes, which repeat one element. */
#define TW_FILL_BYTES 64

/* Rows of `size` bytes. Strides may be zero or negative. */
typedef void tw_rows_kernel(size_t rows, size_t size, const void *from, ptrdiff_t from_stride,
                            void *to, ptrdiff_t to_stride);

/* Those that are not among the maps. On the way to integers, floats are cut toward zero and
 * saturate, with NaN giving the highest value. For bytes, the limits are the constants' `low` and
 * `high`. */
typedef enum tw_cast_kind {
  TW_CAST_BOOL_TO_FLOAT,
  TW_CAST_INT32_TO_FLOAT,
  TW_CAST_FLOAT_TO_INT32,
  TW_CAST_FLOAT_TO_BYTE,
  TW_CAST_HALF_TO_FLOAT,
  TW_CAST_FLOAT_TO_HALF,
  TW_CAST_BFLOAT_TO_FLOAT,
  TW_CAST_FLOAT_TO_BFLOAT,
  TW_CAST_KINDS
} tw_cast_kind;

/* One of the two blocks that a selection chooses from. */
typedef struct tw_choice {
  const void *data;
  size_t stride;
  bool is_scalar; /* one element for each row */
} tw_choice;

/* A block of elements of 1, 2, 4 or 8 bytes. The output may be exactly an input of its size. */
typedef struct tw_selection {
  size_t rows, count, size;
  void *output;
  size_t output_stride;
  const uint8_t *conditions;
  size_t condition_stride;
  tw_choice if_true, if_false;
} tw_selection;

/* Values that become (value - zero_point) * scale. */
typedef struct tw_quantized_span {
  const void *values;
  float scale, zero_point;
  bool is_unsigned;
} tw_quantized_span;

typedef struct tw_movement_loops {
  tw_rows_kernel *copy;
  /* `from` is the fill, whose element divides `size`. Its stride is ignored. */
  tw_rows_kernel *fill;
  /* Reverses the order of the `count` elements of each row, which have 1, 2, 4 or 8 bytes. */
  void (*reverse)(size_t size, size_t rows, size_t count, const void *from, ptrdiff_t from_stride,
                  void *to, ptrdiff_t to_stride);
  /* Writes consecutive rows, of which row r is the one at `from + offsets[r]`. */
  void (*gather)(size_t rows, size_t size, const void *from, const size_t *offsets, void *to);
  /* A `tw_transpose_kernel` for elements of 1 to 4 or of 8 bytes. For 4, `transpose_words` is
   * faster where both sides are 8 or more. */
  void (*transpose)(size_t size, size_t rows, size_t columns, const void *from, size_t from_stride,
                    void *to, size_t to_stride);
  tw_map_kernel *casts[TW_CAST_KINDS];
  void (*select)(const tw_selection *selection);
  /* Writes `count` spans of `length` values each, end to end. The length is even for
   * nibbles, of which the low one comes first. */
  void (*dequantize)(const tw_quantized_span *spans, size_t count, size_t length, bool has_nibbles,
                     float *output);
} tw_movement_loops;

#endif
