/* Reads weights of any stored type and layout, and packs them for a microkernel.
 *
 * The columns (output channels) are cut into panels of the kernel's width, which follow one
 * another. A panel is laid out as [run][unit][column], so the microkernel reads it strictly in
 * order. */
#ifndef TW_BACKENDS_CPU_WEIGHTS_H
#define TW_BACKENDS_CPU_WEIGHTS_H

#include "backends/cpu/partition.h"
#include "ops/support/window.h"

/* Whether they are integers that fit a signed byte as they are, with a scale for each output
 * channel at most. */
bool tw_weights_are_symmetric(const tw_tensor *weights);

/* The scale of an output channel. */
static inline float tw_weight_scale(const tw_tensor *weights, size_t channel) {
  return weights->quantization.count > 1 ? weights->quantization.scales[channel] : weights->scale;
}

static inline int32_t tw_weight_zero_point(const tw_tensor *weights, size_t channel) {
  return weights->quantization.count > 1 ? weights->quantization.zero_points[channel]
                                         : weights->zero_point;
}

/* How far a filter's one zero point lies below the middle of its type's range. */
static inline int32_t tw_weight_offset(const tw_tensor *filter) {
  return (filter->type == TWITE_UINT8 ? 128 : 0) - filter->zero_point;
}

/* An integer weight stands for (stored - zero point) * scale. */
typedef struct tw_weight_terms {
  float scale, zero_point;
} tw_weight_terms;

/* Gives those of element `at`, which belongs to output channel `channel`. */
tw_weight_terms tw_weight_terms_at(const tw_tensor *weights, size_t channel, size_t at);

/* These read `count` weights of output channel `channel`, from element `first` at intervals of
 * `stride`: as real numbers, or as integers less their zero point. */
void tw_weights_real(const tw_tensor *weights, size_t channel, ptrdiff_t first, ptrdiff_t stride,
                     size_t count, float *to);
void tw_weights_centred(const tw_tensor *weights, size_t channel, ptrdiff_t first, ptrdiff_t stride,
                        size_t count, int16_t *to);

/* Part of a tensor, seen as the right operand of a GEMM. A column is an output channel. Down it
 * run the taps, in row-major order, and within each the input channels. Strides count elements.
 * There is no padding in this struct, so it can be compared as bytes. */
typedef struct tw_weight_matrix {
  ptrdiff_t origin;
  size_t first_column; /* in the whole tensor, for scales and zero points */
  size_t columns;
  ptrdiff_t column_stride;
  size_t taps[TW_WINDOW_AXES];
  ptrdiff_t tap_strides[TW_WINDOW_AXES];
  size_t channels;
  ptrdiff_t channel_stride;
  /* Taps along the width that share one run of the GEMM: 1, or all. Runs are padded to units. */
  size_t joined_taps;
} tw_weight_matrix;

/* The size of one activation, as the microkernel reads it. */
static inline size_t tw_activation_size(tw_operands kind) {
  return kind == TW_F32 ? 4 : kind == TW_I8X4 ? 1 : 2;
}

static inline size_t tw_matrix_runs(const tw_weight_matrix *m) {
  return m->taps[TW_DEPTH] * m->taps[TW_HEIGHT] * m->taps[TW_WIDTH] / m->joined_taps;
}

/* Units in a run. */
static inline size_t tw_matrix_depth(const tw_weight_matrix *m, tw_operands kind) {
  return tw_divide_up(m->joined_taps * m->channels * tw_activation_size(kind), 4);
}

/* Panels follow one another, so column c's panel starts at c times this, if it is the first in it.
 */
static inline size_t tw_packed_column_bytes(const tw_weight_matrix *m, tw_operands kind) {
  return tw_matrix_runs(m) * tw_matrix_depth(m, kind) * (kind == TW_I16X2_W8 ? 2 : 4);
}

static inline size_t tw_packed_bytes(const tw_gemm_kernel *kernel, const tw_weight_matrix *m) {
  return tw_size_multiply(tw_packed_column_bytes(m, kernel->kind),
                          tw_round_up(m->columns, kernel->column_multiple));
}

/* Packs in the plain order, without the kernel's `arrange`. It leaves the padding columns alone. */
void tw_pack(const tw_kernels *kernels, const tw_gemm_kernel *kernel, const tw_tensor *weights,
             const tw_weight_matrix *matrix, void *packed);

typedef struct tw_panels {
  const char *weights;
  const int32_t *sums; /* of each column, for i8x4 */
  const float *scales; /* of each column, for scaled int16 */
} tw_panels;

/* Packs and arranges a layer's weights: through the network's cache if they are constant, and else
 * on every run. They are transient if other shapes may want another layout. Sets the error on
 * failure. */
bool tw_pack_layer(tw_partition *partition, const tw_kernels *kernels, const tw_gemm_kernel *kernel,
                   const tw_tensor *weights, const tw_weight_matrix *matrix, bool is_transient,
                   tw_panels *panels);

/* Has the GEMM that was planned before this one end by fetching these weights. `gemm` must
 * last as long as the plan. */
static inline void tw_announce_weights(tw_partition *partition, tw_gemm *gemm, const void *weights,
                                       size_t bytes) {
  tw_gemm *previous = partition->latest_gemm;
  if (previous) previous->upcoming = weights, previous->upcoming_bytes = bytes;
  partition->latest_gemm = gemm;
}

/* For weights and biases that are not constant: `size` bytes of the plan's, which a new step has
 * `pack` fill on every run. `context` must last as long as the plan. Sets the error on failure. */
void *tw_packed_on_every_run(tw_partition *partition, size_t size,
                             void (*pack)(const void *context, void *packed), const void *context);

typedef enum tw_layout_family {
  TW_LAYOUT_PANELS,
  TW_LAYOUT_DEPTHWISE,
  TW_LAYOUT_WINOGRAD,
  TW_LAYOUT_FOLDED,
  TW_LAYOUT_SCALED,
  TW_LAYOUT_SCALED_WINOGRAD,
  TW_LAYOUT_NARROW,
  TW_LAYOUT_SPARSE,
} tw_layout_family;

/* With the weights and their matrix, this identifies a packed form. */
typedef struct tw_layout {
  tw_layout_family family;
  tw_operands kind;
  size_t width;   /* of a panel, or of a depthwise kernel's vector */
  size_t variant; /* a panel's column multiple, or Winograd's tile size */
  bool is_transient;
  tw_packing_scratch scratch;
} tw_layout;

/* Gets `size` bytes from the network's cache, or has `pack` make them. */
const void *tw_cached(tw_partition *partition, const tw_tensor *weights,
                      const tw_weight_matrix *matrix, tw_layout layout, size_t size,
                      void (*pack)(const void *context, void *packed), const void *context);

#endif
