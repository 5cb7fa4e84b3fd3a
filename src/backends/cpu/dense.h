/* The general algorithm for convolutions: the windows are the rows of a matrix product.
 * dense_plan.c works out this description, and dense.c runs it. */
#ifndef TW_BACKENDS_CPU_DENSE_H
#define TW_BACKENDS_CPU_DENSE_H

#include "backends/cpu/columns.h"
#include "backends/cpu/staging.h"

/* One product over the staged input: a group of channels, or a phase of a transposed convolution.
 */
typedef struct tw_dense_part {
  tw_product product; /* less the rows, the input and the output */
  size_t first_channel;
  size_t phases[TW_WINDOW_AXES]; /* the first output that it writes along each axis */
} tw_dense_part;

typedef struct tw_dense {
  tw_layer layer;
  const tw_kernels *kernels;
  tw_operands kind;
  const tw_tensor *residual;

  tw_sweep sweeps[TW_WINDOW_AXES];
  bool is_staged; /* or else the strides of the sweeps are the input's own */
  tw_conversion conversion;
  bool quantizes_rows; /* rather than whole images, for dynamic range */
  size_t staged_bytes;

  tw_dense_part *parts;
  size_t part_count;

  /* A task is one block of windows by one chunk of the panels. */
  size_t blocks[TW_WINDOW_AXES], block_count;
  size_t chunk_count;
  bool parallel;
  bool streams_weights; /* they do not stay in cache from one block to the next */
} tw_dense;

bool tw_dense_run(void *state, const tw_workspace *workspace);

/* One block of windows of one image. */
typedef struct tw_dense_block {
  size_t batch;
  tw_windows windows;
  const char *image;
  char *output; /* where the result of the first window goes */
  const tw_row_quantization *image_quantization;
  size_t first_column, end_column;
  bool prefetch;
} tw_dense_block;

void tw_dense_compute(const tw_dense *dense, const tw_dense_block *block, char *scratch);

#endif
