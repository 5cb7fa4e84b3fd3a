#include "backends/cpu/conv/layer.h"

#include <math.h>

#include "backends/cpu/conv/split_k.h"
#include "backends/cpu/pack/weights.h"

bool tw_is_pointwise(const tw_convolution *shape) {
  for (const tw_axis *axis = shape->axes; axis < shape->axes + TW_WINDOW_AXES; axis++) {
    if (axis->filter != 1 || axis->stride != 1 || axis->padding || axis->input != axis->output)
      return false;
  }
  return true;
}

uint64_t tw_layer_multiply_adds(const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  const tw_tensor *swept = shape->transposed ? shape->input : layer->result;
  size_t others =
      (shape->transposed ? shape->output_channels : shape->input_channels) / shape->groups;
  return (uint64_t)tw_tensor_count(swept) * tw_layer_taps(layer) * others;
}

tw_step *tw_emit_layer(tw_partition *partition, const tw_layer *layer, const char *kernel,
                       tw_step_run *run, void *state) {
  tw_step *step = tw_emit(partition->lowering, layer->node, kernel, run, state);
  if (!step) return NULL;
  step->multiply_adds = tw_layer_multiply_adds(layer);
  return step;
}

/* Whether each channel's scale, from accumulator to output, is clearly below 1, as is usual. */
static bool scales_down(const tw_convolution *shape, const tw_tensor *result) {
  const twite_quantization *quantization = &shape->filter->quantization;
  float limit = 0.98f * result->scale / shape->input->scale;
  int32_t count = quantization->count, c = 0,
          above = !(limit < INFINITY && shape->filter->scale < limit);
  /* Compilers vectorise the inner loop. */
  for (; c + 16 <= count; c += 16) {
    for (int32_t i = 0; i < 16; i++) above |= !(quantization->scales[c + i] < limit);
  }
  for (; c < count; c++) above |= !(quantization->scales[c] < limit);
  return !above;
}

bool tw_accumulators_fit(const tw_convolution *shape, const tw_tensor *result) {
  if (shape->input->type == TWITE_FLOAT32) return true;
  size_t terms = tw_tensor_count(shape->filter) / shape->output_channels;
  bool in_i16 = shape->input->type == TWITE_INT16;
  if (!in_i16 && scales_down(shape, result)) return true;
  for (size_t c = 0; c < shape->output_channels; c++) {
    float scale = shape->input->scale * tw_weight_scale(shape->filter, c) / result->scale;
    if (!in_i16 && scale < 0.99f) continue;
    double bias = shape->bias ? fabs((double)tw_tensor_integer(shape->bias, c)) : 0;
    /* In fixed point, a sum may first grow by twice its scale. */
    if (!in_i16 && !(scale * (bias + 255.0 * 255 * (double)terms) < 1e9)) return false;
    /* A float bias stays exact to a fraction of an LSB. */
    if (in_i16 && !(scale * (bias + 1) < 0x1p20)) return false;
  }
  bool is_depthwise = shape->groups > 1 && shape->groups == shape->input_channels;
  return !(in_i16 && is_depthwise && terms > 2 * TW_SAFE_UNITS);
}
