/* Winograd's algorithm for 3x3 convolutions of stride 1, with tiles of 2x2 or 4x4 outputs.
 *
 *   for each block of tiles, and each chunk of the panels        one task
 *     transform the input to [point][depth tap][tile][channel]
 *     for each panel of weights, which is [point][depth tap][channel][column]
 *       for each point: microkernel, with the tiles as its rows
 *       transform [point][tile][column] back to pixels, and apply the epilogue
 *     repair the outputs that larger inputs in their tile have spoilt
 *
 * Layers in bytes give exactly the bytes of the dense algorithm, and need no repair. All others
 * work in floats. Under `allow_fp16`, the points of each tile may be scaled to int16 in place. */
#ifndef TW_BACKENDS_CPU_WINOGRAD_H
#define TW_BACKENDS_CPU_WINOGRAD_H

#include "backends/cpu/pack/columns.h"
#include "backends/cpu/tuning.h"

/* Evening out the blocks can make them larger than the usual limit, but never as large as this. */
#define TW_WINOGRAD_BLOCK_LIMIT (2 * TW_MOST_BLOCK_TILES)

typedef struct tw_winograd {
  tw_layer layer;
  const tw_kernels *kernels;
  tw_operands kind; /* of the transforms */
  const tw_gemm_kernel *kernel;
  bool scales_rows;
  const tw_winograd_transforms *transforms;
  const tw_winograd_transforms *input_transforms; /* whose vectors suit a pixel of the input */
  size_t outputs, points;                         /* along one side of a tile, and in all of it */
  size_t tiles[2], tile_count;

  const char *weights;
  const float *weight_scales;   /* for scaled int16, as [panel][point][column] */
  const float *channel_weights; /* in floats, how much each input channel's energy matters */
  tw_column_terms columns;
  tw_gemm gemm; /* what all the GEMMs have in common */
  tw_winograd_bytes bytes;
  const void *padding; /* a line of a strip outside the input, and a vector more */

  /* A task is one block of tiles times one chunk of the panels. */
  size_t block, block_count, chunk_count;
  bool parallel, streams_weights;
  /* Each transform works on as many tiles at a time as stay in L1. A thread's scratch
   * holds the input's points, and then those of one panel or, before that, one strip's lines. */
  tw_winograd_strip input, output;
  size_t row_scales_at; /* Scaled points have their scales here, as [point][tile]. */
} tw_winograd;

static inline tw_operands tw_winograd_operands(const tw_layer *layer) {
  return layer->arithmetic == TW_IN_I8 ? TW_I16X2 : TW_F32;
}

/* Multiplies `tiles` tiles' points by the panel that starts at `column`, and returns the layout of
 * the results. `is_fresh` says that no panel has used these points yet. */
tw_winograd_strip tw_winograd_multiply(const tw_winograd *w, size_t tiles, size_t column,
                                       char *inputs, bool is_fresh, char *outputs, bool prefetch);

/* Finds the input lines under the tiles that start at output line `y` of a plane, for tap `t` along
 * the filter's depth. Lines of padding are NULL. */
void tw_winograd_lines(const tw_winograd *w, size_t plane, size_t y, size_t t,
                       const char *lines[TW_WINOGRAD_LONGEST_SIDE]);

/* Checks those of a block's tiles that are suspects, and computes their spoilt outputs again, in
 * columns [first_column, end_column). */
void tw_winograd_repair(const tw_winograd *w, size_t first_tile, size_t count, const bool *suspects,
                        size_t first_column, size_t end_column, char *scratch);

bool tw_winograd_run(void *state, const tw_workspace *workspace);

/* Whether no input whatever can take a layer in bytes beyond the limits of that size of tile. */
bool tw_winograd_is_exact(const tw_convolution *shape, int size);

size_t tw_winograd_weight_bytes(const tw_winograd *w);
size_t tw_winograd_channel_bytes(const tw_winograd *w);
/* Gives the transformed weights, which in floats the channel weights follow, and then any scales.
 * Sets the error on failure. */
const void *tw_winograd_weights(tw_partition *partition, const tw_winograd *w, int size);

bool tw_lower_winograd(tw_partition *partition, const tw_layer *layer, int size);
/* The tile size that is expected to beat the dense algorithm by most, or -1. */
int tw_winograd_choice(const tw_partition *partition, const tw_layer *layer);

/* Whether at other shapes it might be chosen instead of the dense algorithm with that kernel. */
bool tw_winograd_may_replace(const tw_layer *layer, const tw_gemm_kernel *dense);

#endif
