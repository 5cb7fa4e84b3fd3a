/* The general algorithm for convolutions and fully connected layers is an implicit GEMM. Its rows
 * are the windows, its columns the output channels, and K runs over the taps and input channels.
 *
 *   for each block of windows, and each chunk of the panels       one task
 *     pack the input under the block, unless it can be read in place
 *     for each part: a group, or a phase of a transposed convolution
 *       for each panel of weights
 *         microkernel, over all rows of the block
 *       apply the fused element-wise nodes
 *
 * The input is packed once as [line][pixel][channel] with its padding, and not once for each window
 * as im2col would. pack/weights.h has the weights' layout. dense_plan.c works out the description
 * below, and dense.c runs it. */
#ifndef TW_BACKENDS_CPU_DENSE_H
#define TW_BACKENDS_CPU_DENSE_H

#include "backends/cpu/conv/sparse.h"
#include "backends/cpu/pack/columns.h"
#include "backends/cpu/pack/input.h"
#include "backends/cpu/pack/scaled.h"

/* One GEMM over the packed input: a group of channels, or a phase of a transposed convolution.
 */
typedef struct tw_dense_part {
  tw_gemm gemm; /* less the rows, the input and the output */
  size_t first_channel;
  size_t run_length;             /* in values */
  size_t phases[TW_WINDOW_AXES]; /* the first output that it writes along each axis */
} tw_dense_part;

typedef struct tw_dense {
  tw_layer layer;
  const tw_kernels *kernels;
  const tw_gemm_kernel *kernel;
  const tw_epilogue_input *residual;

  tw_sweep sweeps[TW_WINDOW_AXES];
  bool is_pointwise; /* and flattened to one line */
  bool packs_input;  /* or else the strides of the sweeps are the input's own */
  tw_conversion conversion;
  bool quantizes_rows; /* rather than whole images, for dynamic range */
  size_t packed_input_bytes;
  size_t widened_at; /* where scratch memory has room to widen a panel, or 0 */
  /* For scaled int16 operands, the input stays in floats. Each window is then copied out with a
   * scale of its own, to this place in scratch memory. */
  bool scales_rows;
  size_t scaled_at, scaled_stride;
  const tw_sparse *sparse; /* If it is not NULL, it replaces the microkernel. */

  /* The i8x4 kernel takes weights with a zero point by moving it to the middle of their range. This
   * GEMM then works out, for each row, what that adds to every column. NULL if there is no need. */
  const tw_gemm *offset_gemm;

  tw_dense_part *parts;
  size_t part_count;

  /* A task is one block of windows by one chunk of the panels. */
  size_t blocks[TW_WINDOW_AXES], block_count;
  size_t chunk_count;
  bool parallel;
  bool streams_weights; /* they do not stay in cache from one block to the next */
} tw_dense;

/* It needs only `layer` and `is_pointwise` to be filled in. Sets the error on failure. */
bool tw_choose_dense_kernel(tw_partition *partition, tw_dense *dense);
/* `in_bands` keeps it to one thread. Sets the error on failure. */
bool tw_plan_dense(tw_partition *partition, const tw_layer *layer, bool in_bands, tw_dense *dense);
size_t tw_dense_scratch_bytes(const tw_dense *dense);

bool tw_dense_run(void *state, const tw_workspace *workspace);
bool tw_dense_run_small(void *state, const tw_workspace *workspace);

/* A band of a forward layer in a chain: `count` whole lines from line `first`, which is counted
 * over all images. They are all in one image. */
typedef struct tw_dense_band {
  size_t first, count;
  const char *input;
  size_t first_input; /* the line of the image that `input` starts with */
  char *output;
  const char *shortcut; /* NULL, or the same lines of the epilogue's shortcut */
} tw_dense_band;

void tw_dense_lines(const tw_dense *dense, const tw_dense_band *band, char *scratch);
/* For a pointwise layer, whose band is counted in pixels and starts at `input`. */
void tw_dense_pixels(const tw_dense *dense, const tw_dense_band *band, char *scratch);

bool tw_lower_dense(tw_partition *partition, const tw_layer *layer);
/* Whether the windows of one output are small enough for it to gather. */
bool tw_dense_suits(const tw_convolution *shape);
/* Chooses between f32 and scaled i16x2 for a float layer with constant weights, and gives the cost
 * of one window of one part. */
tw_row_cost tw_dense_float_cost(const tw_partition *partition, const tw_convolution *shape);
/* The operands of its tiled microkernel, except that the weights of i16x2 may yet stay bytes, and
 * that f32 may yet be scaled to i16x2. */
tw_operands tw_dense_operands(const tw_partition *partition, const tw_layer *layer);

/* Whether it would read its input of bytes in place if that had the other signedness, and only
 * then. */
bool tw_dense_gains_by_flip(const tw_partition *partition, const tw_layer *layer);

#endif
