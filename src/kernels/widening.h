/* The GEMM of float32 activations and weights that stay narrow in memory: float16, or integers that
 * stand for real numbers. The arithmetic is float32 throughout.
 *
 * A few rows are bound by the bytes that they read, so they widen each weight in a register. For
 * more rows, a panel is widened once into scratch memory, where the f32 microkernel reads it. */
#ifndef TW_KERNELS_WIDENING_H
#define TW_KERNELS_WIDENING_H

#include "kernels/gemm.h"

typedef enum tw_weight_format { TW_W16, TW_W8, TW_W4, TW_WEIGHT_FORMATS } tw_weight_format;

static inline size_t tw_weight_bits(tw_weight_format format) { return (size_t)16 >> format; }

/* Depths and the sizes of blocks are multiples of this. */
#define TW_WIDENING_GROUP 8

/* One panel, which has all `panel_width` columns. Float16 weights are [k][column]. Signed integers
 * are [word][column], where a 32-bit word holds consecutive weights as files store them. */
typedef struct tw_narrow_panel {
  size_t depth;
  const void *weights;
  /* An integer stands for (stored - zero point) * scale. Both arrays are [block][column], and
   * `zero_points` may be NULL. */
  size_t block_size;
  const float *scales, *zero_points;
} tw_narrow_panel;

typedef struct tw_widening_loops {
  /* Writes `count` weights from `first`, both whole groups, of at least `columns` columns as an f32
   * panel. */
  void (*widen)(const tw_narrow_panel *panel, size_t first, size_t count, size_t columns,
                float *to);
  /* Gives clamp(bias + sum) for rows of `depth` floats. Of `gemm` it reads the rows, the columns,
   * the input, the output, their strides, the limits, and a bias that fills the panel. */
  void (*multiply)(const tw_narrow_panel *panel, const tw_gemm *gemm);
} tw_widening_loops;

#endif
