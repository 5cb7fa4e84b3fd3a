/* Chooses the microkernel and the operands of the implicit GEMM that dense.h describes. */
#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/few_channels.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"

static bool suits_i8x4(const tw_kernels *kernels, const tw_convolution *shape) {
  const tw_tensor *filter = shape->filter;
  if (tw_weights_are_symmetric(filter)) return true;
  bool has_one_offset = tw_is_byte(filter) && filter->quantization.count == 1 &&
                        tw_weight_offset(filter) >= INT8_MIN &&
                        tw_weight_offset(filter) <= INT8_MAX;
  /* The offset costs as much as another vector of columns. */
  return has_one_offset && shape->groups == 1 && !shape->transposed &&
         shape->output_channels > 2 * kernels->lanes;
}

tw_operands tw_dense_operands(const tw_partition *partition, const tw_layer *layer) {
  const tw_kernels *kernels = partition->kernels;
  if (layer->arithmetic == TW_IN_F32) {
    /* `tw_mend_folded` reads float32 panels. */
    bool may_round = partition->lowering->allow_fp16 && layer->epilogue.fold == 1;
    return may_round && tw_tiled_kernel(kernels, TW_F16X2) ? TW_F16X2 : TW_F32;
  }
  bool has_i8x4 = layer->arithmetic != TW_IN_I16 && tw_tiled_kernel(kernels, TW_I8X4);
  return has_i8x4 && suits_i8x4(kernels, &layer->shape) ? TW_I8X4 : TW_I16X2;
}

tw_row_cost tw_dense_float_cost(const tw_partition *partition, const tw_convolution *shape) {
  size_t taps[TW_WINDOW_AXES], channels = shape->input_channels / shape->groups;
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    const tw_axis *axis = &shape->axes[a];
    /* Unless it is dilated, a transposed convolution shares its taps evenly among the phases. */
    bool shares = shape->transposed && axis->dilation == 1;
    taps[a] = tw_divide_up((size_t)axis->filter, shares ? (size_t)axis->stride : 1);
  }
  size_t joined = shape->groups == 1 && shape->axes[TW_WIDTH].dilation == 1 ? taps[TW_WIDTH] : 1;
  size_t runs = taps[TW_DEPTH] * taps[TW_HEIGHT] * (taps[TW_WIDTH] / joined);
  size_t columns = shape->output_channels / shape->groups, lanes = partition->kernels->lanes;
  const tw_gemm_kernel *paired = tw_allowed_paired_kernel(partition, TW_F32);
  size_t halves = tw_round_up(tw_divide_up(2 * columns, lanes),
                              paired && columns <= paired->panel_width ? 1 : 2);
  tw_row_cost plain = {TW_F32, (double)(runs * joined * channels) * (double)halves / 2};
  /* Filters of a single channel are often a bank of narrow bands. Each of those cancels nearly all
   * of its input, but not its rounding errors. */
  if (shape->input_channels == 1) return plain;
  tw_row_cost best = tw_float_gemm_cost(partition, (double)runs, joined * channels, columns);
  return best.cost < plain.cost ? best : plain;
}

/* A few rows of a matrix that stays in cache take next to no time. Such layers are mostly a model's
 * heads, whose sums can cancel far more than their rounding errors do. */
static bool is_small_head(const tw_dense *dense) {
  const tw_convolution *shape = &dense->layer.shape;
  return dense->is_pointwise && shape->axes[TW_WIDTH].output < TW_TILE_ROWS &&
         tw_tensor_count(shape->filter) <= TW_GEMM_RESIDENT_BYTES / sizeof(float);
}

/* For a large matrix the choice does not depend on the number of rows, so all its plans share one
 * layout. */
static void choose_kernel(const tw_partition *partition, tw_dense *dense) {
  const tw_layer *layer = &dense->layer;
  const tw_convolution *shape = &layer->shape;
  dense->kernels = partition->kernels;
  if (layer->epilogue.fold == 1 && tw_dots_pay(partition, layer)) {
    dense->kernel = tw_dot_kernel(partition, layer);
    return;
  }
  tw_operands kind = tw_dense_operands(partition, layer);
  /* An instruction set without i16x2_w8 has i8x4 for the weights that would suit it. */
  if (kind == TW_I16X2 && layer->arithmetic != TW_IN_I16 &&
      tw_weights_are_symmetric(shape->filter) && shape->filter->bytes > TW_MOST_WIDE_WEIGHTS) {
    kind = TW_I16X2_W8;
  }
  if (TW_KEEPS(SPECIAL_KERNELS) && kind == TW_F32 && layer->epilogue.fold == 1 &&
      shape->filter->origin == TW_CONSTANT && !is_small_head(dense)) {
    kind = tw_dense_float_cost(partition, shape).kind;
    dense->scales_rows = kind == TW_I16X2;
  }
  if (layer->epilogue.fold == 1) dense->kernel = tw_paired_kernel(partition, layer, kind);
  if (dense->kernel) return;
  dense->kernels = tw_kernels_for_columns(partition, kind, shape->output_channels / shape->groups);
  dense->kernel = tw_tiled_kernel(dense->kernels, kind);
}

/* Leaves the layer with the f32 microkernel's description, if it becomes sparse. */
static bool plan_sparse(tw_partition *partition, tw_dense *dense) {
  const tw_layer *layer = &dense->layer;
  const tw_convolution *shape = &layer->shape;
  if (!dense->is_pointwise || layer->arithmetic != TW_IN_F32 || layer->epilogue.fold > 1 ||
      shape->groups > 1 || shape->filter->origin != TW_CONSTANT) {
    return true;
  }
  double cost = tw_dense_float_cost(partition, shape).cost;
  if (dense->kernel->kind == TW_F16X2) cost /= 2;
  if (!tw_plan_sparse(partition, layer, cost, &dense->sparse)) return false;
  if (!dense->sparse) return true;
  dense->scales_rows = false;
  dense->kernels = partition->kernels;
  dense->kernel = tw_tiled_kernel(dense->kernels, TW_F32);
  return true;
}

bool tw_choose_dense_kernel(tw_partition *partition, tw_dense *dense) {
  choose_kernel(partition, dense);
  return !TW_KEEPS_SPARSE || plan_sparse(partition, dense);
}
