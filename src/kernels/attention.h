/* The kernels of attention, in floats. They read keys and values where they lie, so nothing is
 * packed. Strides here count elements. */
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
} tw_strided_gemm;

/* One more block of a softmax that runs down each column, over all blocks so far. */
typedef struct tw_online_softmax {
  size_t rows, columns; /* The columns fill whole vectors, and the rows have no gaps. */
  float *scores;        /* become exp(beta * (score - peak)), and exactly 0 below 2^-125 */
  float beta;           /* positive, and finite even if doubled */
  float *peaks;         /* by column: the largest score, which starts as -infinity */
  float *totals;        /* by column: the sum of the weights, which starts as 0 */
  float *carry;         /* gets the factor that brings earlier weights to the new peak */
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
  /* For one row of a mask that is added. A key is seen unless its element is at most `hidden`. */
  void (*survey_floats)(const float *mask, size_t count, float hidden, uint8_t *flags);
  /* For one row of conditions. A key is seen, with its score unchanged, where it equals `seen`. */
  void (*survey_conditions)(const uint8_t *mask, size_t count, bool seen, uint8_t *flags);
} tw_attention_loops;

#endif
