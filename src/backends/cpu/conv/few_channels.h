/* Dense layers with fewer output channels than a vector has lanes would leave most lanes idle.
 * There are three remedies, and a cost model chooses between them and the tiled microkernel.
 *
 * The dot microkernel computes the channels one by one, with its vectors along K.
 *
 * The paired microkernel gives each channel two lanes.
 *
 * Folding computes n neighbouring pixels as one pixel with n times the channels. Its filter is wide
 * enough for all n windows, and has a structural zero wherever a pixel has no tap. */
#ifndef TW_BACKENDS_CPU_FEW_CHANNELS_H
#define TW_BACKENDS_CPU_FEW_CHANNELS_H

#include "backends/cpu/conv/layer.h"

static inline const tw_gemm_kernel *tw_dot_kernel(const tw_partition *partition,
                                                  const tw_layer *layer) {
  return partition->kernels->gemm[layer->arithmetic == TW_IN_F32 ? TW_F32 : TW_I16X2][TW_GEMM_DOT];
}

/* The paired microkernel adds floats in another order than LiteRT does. */
static inline const tw_gemm_kernel *tw_allowed_paired_kernel(const tw_partition *partition,
                                                             tw_operands kind) {
  bool is_allowed = kind != TW_F32 || !partition->decides_ties || partition->lowering->allow_fp16;
  return is_allowed ? partition->kernels->gemm[kind][TW_GEMM_PAIRED] : NULL;
}

/* The paired microkernel for a layer that is not folded, if that beats the tiled one, or NULL. */
const tw_gemm_kernel *tw_paired_kernel(const tw_partition *partition, const tw_layer *layer,
                                       tw_operands kind);

bool tw_dots_pay(const tw_partition *partition, const tw_layer *layer);

/* How many neighbouring pixels to compute as one pixel with all their channels; 1 for none. */
size_t tw_best_fold(const tw_partition *partition, const tw_layer *layer);

/* Rewrites a layer to that effect. Sets the error on failure. */
bool tw_fold_pixels(tw_partition *partition, size_t fold, tw_layer *layer);

/* A structural zero times an infinity or a NaN gives a NaN in an output whose own window is finite.
 * After a folded GEMM in floats, this computes each NaN again from its own taps alone. */
void tw_mend_folded(const tw_kernels *kernels, const tw_gemm *gemm);

#endif
