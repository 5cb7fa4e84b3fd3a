/* Winograd's algorithm for 3x3 convolutions of stride 1: blocks of tiles are transformed,
 * multiplied point by point, and transformed back. A filter's depth only lengthens the products.
 * Layers in bytes give the very bytes of the dense algorithm; all others work in floats. */
#ifndef TW_BACKENDS_CPU_WINOGRAD_H
#define TW_BACKENDS_CPU_WINOGRAD_H

#include "backends/cpu/pack/columns.h"

typedef struct tw_winograd {
  tw_layer layer;
  const tw_kernels *kernels;
  tw_operands kind;
  const tw_winograd_transforms *transforms;
  const tw_winograd_transforms *narrow_transforms; /* whose vectors suit a pixel of the input */
  size_t outputs, points;                          /* along one side of a tile, and in all of it */
  size_t tiles[2], tile_count;

  const char *weights;
  tw_column_terms columns;
  tw_product product; /* what all have in common */
  tw_winograd_bytes bytes;
  const void *padding; /* a line of a strip outside the input, and a vector more */

  /* A task is one block of tiles times one chunk of the panels. */
  size_t block, block_count, chunk_count;
  bool parallel, streams_weights;
  /* Each transform works on as many tiles at a time as stay in the first cache. A thread's scratch
   * holds the input's points, and then those of one panel or, before that, one strip's lines. */
  tw_winograd_strip input, output;
} tw_winograd;

static inline tw_operands tw_winograd_operands(const tw_layer *layer) {
  return layer->arithmetic == TW_IN_BYTES ? TW_PAIRS : TW_FLOATS;
}

bool tw_winograd_run(void *state, const tw_workspace *workspace);

/* Whether no input whatever can take a layer in bytes beyond the limits of that size of tile. */
bool tw_winograd_is_exact(const tw_convolution *shape, int size);

size_t tw_winograd_weight_bytes(const tw_winograd *w);
/* For each panel and point, the weights of a whole product. Sets the error on failure. */
const void *tw_winograd_weights(tw_partition *partition, const tw_winograd *w, int size);

#endif
