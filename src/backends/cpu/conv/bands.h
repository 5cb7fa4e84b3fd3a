/* A chain of 2D layers, or a pair of fully connected ones, runs depth first, a band of lines at a
 * time. What passes between them stays in cache, and takes no room in the arena.
 *
 *   to compute some lines of a layer, for each band of them
 *     have the layer before compute those of the band's input lines that it has not yet
 *     compute the band, into the next layer's buffer or into the chain's output
 *
 * A depthwise layer's buffer is a ring of lines. A dense layer needs its lines in order, so the few
 * that two bands share are moved to the start of its buffer. The buffer at the start of a residual
 * block also keeps its lines until the block's last layer has added them.
 *
 * bands_plan.c works out the description below, and bands.c runs it. */
#ifndef TW_BACKENDS_CPU_BANDS_H
#define TW_BACKENDS_CPU_BANDS_H

#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/depthwise.h"

#define TW_MOST_BAND_LAYERS 16

typedef struct tw_band_stage {
  tw_dense *dense; /* Exactly one of these two is not NULL. */
  tw_depthwise_layer *depthwise;
  tw_axis height;
  size_t width, band_lines;
  size_t input_line_bytes, output_line_bytes;
  size_t buffer_lines;          /* of its input; the first stage reads the whole image instead */
  size_t buffer_at, scratch_at; /* in a thread's scratch */
  size_t shortcut;              /* the stage whose input its epilogue reads, or 0 */
} tw_band_stage;

typedef struct tw_chain {
  const tw_tensor *input, *output;
  size_t batches, count, tasks;
  tw_band_stage *stages;
} tw_chain;

/* Whether a group of convolutions can run in bands, and gains by that. */
bool tw_bands_pay(const tw_partition *partition, const tw_plan_node *leader);
/* For such a group, and a layer for each of its members. */
bool tw_lower_bands(tw_partition *partition, const tw_plan_node *leader, const tw_layer *layers);

bool tw_bands_run(void *state, const tw_workspace *workspace);

#endif
