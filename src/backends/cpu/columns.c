#include "backends/cpu/columns.h"

#include "backends/cpu/weights.h"

/* Enough of the next weights to start on, without flushing the current ones from the cache. */
#define MOST_PREFETCHED ((size_t)320 << 10)

bool tw_columns_of(tw_partition *partition, const tw_layer *layer, size_t first, size_t count,
                   const int32_t *weight_sums, int32_t offset, tw_columns *columns) {
  const tw_convolution *shape = &layer->shape;
  size_t padded = count + partition->kernels->lanes;
  uint32_t *bias = TW_PLAN_NEW(partition, uint32_t, padded);
  float *scales = layer->arithmetic == TW_IN_FLOATS ? NULL : TW_PLAN_NEW(partition, float, padded);
  if (!bias || (!scales && layer->arithmetic != TW_IN_FLOATS)) return false;
  bool in_halves = layer->arithmetic == TW_IN_HALVES;
  if (shape->bias && !in_halves)
    memcpy(bias, (const uint32_t *)shape->bias->data + first, count * sizeof *bias);
  for (size_t c = 0; scales && c < count; c++) {
    scales[c] = tw_weight_scale(shape->filter, first + c);
    if (layer->arithmetic == TW_DYNAMIC_RANGE) continue;
    scales[c] = shape->input->scale * scales[c] / layer->result->scale;
    if (in_halves && shape->bias) {
      ((float *)(void *)bias)[c] = (float)tw_tensor_integer(shape->bias, first + c) * scales[c];
    }
    if (weight_sums && !in_halves) bias[c] -= (uint32_t)offset * (uint32_t)weight_sums[c];
  }
  *columns = (tw_columns){bias, scales};
  return true;
}

void tw_multiply_columns(const tw_kernels *kernels, tw_operands kind, const tw_product *whole,
                         size_t first, size_t end, bool prefetch) {
  size_t column_bytes = whole->taps * whole->depth * (kind == TW_NARROW_PAIRS ? 2 : 4);
  size_t output_size = tw_operands_are_real(kind) || whole->row_quantization ? sizeof(float) : 1;
  if (whole->gives_halves) output_size = sizeof(int16_t);
  tw_product panel = *whole;
  for (size_t column = first; column < end; column += panel.columns) {
    panel.columns = TW_MIN(end - column, kernels->panel_width);
    panel.weights = (const char *)whole->weights + column * column_bytes;
    panel.output = (char *)whole->output + column * output_size;
    panel.bias = (const int32_t *)whole->bias + column;
    if (whole->scales) panel.scales = whole->scales + column;
    if (whole->weight_sums) panel.weight_sums = whole->weight_sums + column;
    if (whole->residual) panel.residual = (const float *)whole->residual + column;
    if (prefetch) { /* The cache packs layers in order, so after the last panel comes the next
                       layer. */
      panel.upcoming = (const char *)panel.weights + panel.columns * column_bytes;
      panel.upcoming_bytes = TW_MIN(kernels->panel_width * column_bytes, MOST_PREFETCHED);
    }
    kernels->products[kind](&panel);
  }
}
