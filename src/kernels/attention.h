/* The kernels of attention. In floats they read keys and values where they lie, so nothing is
 * packed. Strides here count 32-bit units, which are floats or pairs of 16-bit integers. */
#ifndef TW_KERNELS_ATTENTION_H
#define TW_KERNELS_ATTENTION_H

#include "kernels/operands.h"

/* output[rows, columns] = left[rows, depth] x right[depth, columns]. */
typedef struct tw_strided_gemm {
  size_t rows, columns, depth;
  const float *left;
  ptrdiff_t left_row_stride, left_depth_stride;
  const float *right;
  ptrdiff_t right_stride; /* along the dimension that is not consecutive */
  float *output;
  size_t output_stride;
  /* With `accumulates` the product is added to the output, which is first multiplied by `carry`,
   * one factor for each column, unless that is NULL. */
  bool accumulates;
  const float *carry;
  /* Only for pairs, whose sums must fit 32 bits. Both multiply the product. */
  const float *row_scales, *column_scales;
} tw_strided_gemm;

/* Scales each column to a Euclidean norm, and rounds it to 16-bit integers. Each two rows become
 * one row of pairs, and an odd last row is paired with zeros. The output may be the input. */
typedef struct tw_narrowing {
  size_t rows, columns;
  const float *input;
  ptrdiff_t input_stride;
  float norm; /* at most 32767 */
  float *output;
  size_t output_stride;
  float *scales; /* gets what each column's integers stand for; NaN unless the column is finite */
} tw_narrowing;

#define TW_I16_WEIGHT_LIMIT 16383

/* One more block of a softmax that runs down each column, over all blocks so far. */
typedef struct tw_online_softmax {
  size_t rows, columns; /* The columns fill whole vectors, and the rows have no gaps. */
  float *scores;        /* become exp(beta * (score - peak)), and exactly 0 below 2^-125 */
  float beta;           /* positive, and finite even if doubled */
  float *peaks;         /* by column: the largest score, which starts as -infinity */
  float *totals;        /* by column: the sum of the weights, which starts as 0 */
  float *carry;         /* gets the factor that brings earlier weights to the new peak */
  /* Only for pairs. The weights are rounded so that the block's largest in each column is
   * TW_I16_WEIGHT_LIMIT, and paired as by `narrow_columns`. This gets what the integers stand for.
   */
  float *scales;
} tw_online_softmax;

/* A mask is summed up for each run of this many keys, by these two bits. */
#define TW_MASK_GRANULE ((size_t)32)
enum { TW_SOME_KEY_IS_SEEN = 1, TW_SOME_SCORE_CHANGES = 2 };

typedef struct tw_attention_loops {
  size_t tile_columns; /* Both GEMMs are fastest on multiples of this many columns. */
  /* The rows of `right` are consecutive. */
  void (*outer_products)(const tw_strided_gemm *gemm);
  /* The columns of `right` and the rows of `left` are consecutive, and there is no `carry`. */
  void (*inner_products)(const tw_strided_gemm *gemm);
  void (*weigh)(const tw_online_softmax *softmax);
  /* As `outer_products` and `weigh`, for pairs. The columns fill whole vectors. */
  void (*outer_products_i16)(const tw_strided_gemm *gemm);
  void (*weigh_i16)(const tw_online_softmax *softmax);
  void (*narrow_columns)(const tw_narrowing *narrowing);
  /* For one row of a mask that is added. A key is seen unless its element is at most `hidden`. */
  void (*survey_floats)(const float *mask, size_t count, float hidden, uint8_t *flags);
  /* For one row of conditions. A key is seen, with its score unchanged, where it equals `seen`. */
  void (*survey_conditions)(const uint8_t *mask, size_t count, bool seen, uint8_t *flags);
} tw_attention_loops;

#endif
