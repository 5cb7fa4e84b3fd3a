/* Claims convolutions and fully connected layers, and chooses their algorithm. */
#ifndef TW_BACKENDS_CPU_CONVOLUTION_H
#define TW_BACKENDS_CPU_CONVOLUTION_H

#include "backends/cpu/conv/layer.h"

/* If `call` is a PAD that its one reader, a convolution, can do instead, arranges that. */
bool tw_fold_padding(tw_partition *partition, const tw_call *call);

/* Whether some algorithm suits the call, which `shape` describes. */
bool tw_layer_is_possible(const tw_partition *partition, const tw_call *call,
                          const tw_convolution *shape);
/* Takes the epilogue of a possible layer. */
void tw_take_layer(tw_partition *partition, const tw_call *call, const tw_convolution *shape,
                   tw_layer *layer);

/* Lowers with the best algorithm. */
bool tw_lower_convolution(tw_partition *partition, tw_call *call, const tw_convolution *shape);

#endif
