/* Reductions of a matrix along its rows or down its columns, and the normalizations built on them.
 */
#ifndef TW_KERNELS_REDUCE_H
#define TW_KERNELS_REDUCE_H

#include <math.h>

#include "kernels/operands.h"

typedef enum tw_reduce_kind {
  TW_SUM_FLOATS,
  TW_EXTREME_FLOATS, /* NaN sticks */
  TW_SUM_BYTES,
  TW_EXTREME_BYTES,
  TW_REDUCE_KINDS
} tw_reduce_kind;

/* The most bytes that a row may have, and the most whose sum a float always holds exactly. */
#define TW_LONGEST_BYTE_SUM ((size_t)1 << 23)
#define TW_LONGEST_EXACT_SUM ((size_t)1 << 16)

/* Results are floats, times `scale`. Bytes count less their zero point. Sums down the columns are
 * taken in the same order at every level. */
typedef struct tw_reduce {
  size_t rows, count; /* of the input, which has no gaps */
  const void *input;
  float *output;
  float scale;
  int32_t zero_point;
  bool is_unsigned, is_minimum;
  const float *centres; /* by column, only for `squares_down` */
  /* Down the columns, this many further matrices follow the first, and their results its own. */
  size_t more_matrices;
  bool on_halves; /* The floats are float16, where the table `takes_halves`. */
} tw_reduce;

typedef void tw_reduce_kernel(const tw_reduce *reduce);

#define TW_LONGEST_SEARCH ((size_t)1 << 21)

/* Finds the first extreme, for each of `outer` by `inner` places, among `extent` candidates that
 * lie between those two dimensions. NaN loses to everything. */
typedef struct tw_search {
  size_t outer, extent, inner;
  const void *input;
  void *output;
  bool is_unsigned, is_minimum;
  bool is_wide; /* the indices have 64 bits rather than 32 */
} tw_search;

typedef void tw_search_kernel(const tw_search *search);

/* clamp((x - centre) * gain + bias), with those three by column. The output may be the input. */
typedef struct tw_normalize {
  size_t rows, count;
  const float *input;
  float *output;
  const float *centres, *gains, *biases;
  float low, high;
  float variance_scale, epsilon, least_variance;
  bool is_centred;
} tw_normalize;

/* What the distances from the centre are multiplied by, given their mean square. NaN stays NaN. */
static inline float tw_normalizing_factor(const tw_normalize *n, float variance) {
  variance = variance * n->variance_scale + n->epsilon;
  return 1 / sqrtf(n->least_variance > 0 && variance < n->least_variance ? n->least_variance
                                                                         : variance);
}

typedef void tw_normalize_kernel(const tw_normalize *normalize);

typedef struct tw_reduce_loops {
  tw_reduce_kernel *along[TW_REDUCE_KINDS]; /* a result for each row */
  tw_reduce_kernel *down[TW_REDUCE_KINDS];  /* a result for each column */
  tw_reduce_kernel *squares_down;           /* sums of floats' squared distances from `centres` */
  /* Gives each float the sum of its row up to it. Rounding errors do not grow with that sum. */
  void (*running_sums)(size_t rows, size_t count, const float *input, float *output);
  tw_search_kernel *search_floats, *search_bytes;
  /* Needs only the centres, the gains, the biases and the limits. */
  tw_normalize_kernel *normalize_columns;
  /* A row's centre is its mean, or 0 unless `is_centred`. The distances from that meet the
   * normalizing factor, and then the gains. */
  tw_normalize_kernel *normalize_rows;
} tw_reduce_loops;

#endif
