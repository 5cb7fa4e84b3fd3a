/* Winograd's algorithm for 3x3 convolutions of stride 1: blocks of tiles are transformed,
 * multiplied point by point, and transformed back. A filter's depth only lengthens the GEMMs.
 * Layers in bytes give the very bytes of the dense algorithm; all others work in floats. */
#ifndef TW_BACKENDS_CPU_WINOGRAD_H
#define TW_BACKENDS_CPU_WINOGRAD_H

#include "backends/cpu/pack/columns.h"

typedef struct tw_winograd {
  tw_layer layer;
  const tw_kernels *kernels;
  tw_operands kind;
  const tw_winograd_transforms *transforms;
  const tw_winograd_transforms *input_transforms; /* whose vectors suit a pixel of the input */
  size_t outputs, points;                         /* along one side of a tile, and in all of it */
  size_t tiles[2], tile_count;

  const char *weights;
  tw_column_terms columns;
  tw_gemm gemm; /* what all have in common */
  tw_winograd_bytes bytes;
  const void *padding; /* a line of a strip outside the input, and a vector more */

  /* A task is one block of tiles times one chunk of the panels. */
  size_t block, block_count, chunk_count;
  bool parallel, streams_weights;
  /* Each transform works on as many tiles at a time as stay in L1. A thread's scratch
   * holds the input's points, and then those of one panel or, before that, one strip's lines. */
  tw_winograd_strip input, output;
} tw_winograd;

static inline tw_operands tw_winograd_operands(const tw_layer *layer) {
  return layer->arithmetic == TW_IN_I8 ? TW_I16X2 : TW_F32;
}

bool tw_winograd_run(void *state, const tw_workspace *workspace);

/* Whether no input whatever can take a layer in bytes beyond the limits of that size of tile. */
bool tw_winograd_is_exact(const tw_convolution *shape, int size);

size_t tw_winograd_weight_bytes(const tw_winograd *w);
/* For each panel and point, the weights of a whole GEMM. Sets the error on failure. */
const void *tw_winograd_weights(tw_partition *partition, const tw_winograd *w, int size);

bool tw_lower_winograd(tw_partition *partition, const tw_layer *layer, int size);
/* The tile size that is expected to beat the dense algorithm by most, or -1. */
int tw_winograd_choice(const tw_partition *partition, const tw_layer *layer);

#endif
