/* Matrix products for the recurrent operators, in float, hybrid and integer arithmetic. */
#include "ops/recurrent.h"

#include <math.h>

bool tw_require_variable(tw_call *call, const tw_tensor *state) {
  TW_REQUIRE(call, state->origin == TW_VARIABLE, "its state, " TW_TENSOR ", must be a variable",
             TW_OF(state));
  return true;
}

bool tw_require_known_activation(tw_call *call, int32_t activation) {
  TW_REQUIRE(call, activation >= TW_ACTIVATION_NONE && activation <= TW_ACTIVATION_SIGN_BIT,
             "its activation %d is unknown", (int)activation);
  return true;
}

void *tw_new_recurrent(tw_call *call, size_t size, size_t batches, int32_t activation,
                       bool asymmetric) {
  tw_recurrent *layer = call->state = tw_call_allocate(call, 1, size);
  if (!layer) return NULL;
  layer->kernels = tw_plain_recurrent_kernels;
  layer->batches = batches;
  layer->steps = 1;
  layer->activation = activation;
  layer->asymmetric = asymmetric;
  return layer;
}

void *tw_allocate_batches(tw_call *call, size_t width, size_t element_size) {
  const tw_recurrent *layer = call->state;
  return tw_call_allocate(call, tw_size_multiply(layer->batches, width), element_size);
}

bool tw_require_batches(tw_call *call, const tw_tensor *state, size_t width) {
  const tw_recurrent *layer = call->state;
  TW_REQUIRE(call, tw_tensor_count(state) == tw_size_multiply(layer->batches, width),
             "its state, " TW_TENSOR ", must have %zu elements for each of %zu batches",
             TW_OF(state), width, layer->batches);
  return true;
}

bool tw_init_vectors(tw_call *call, tw_vectors *vectors, size_t width, int32_t zero_point) {
  const tw_recurrent *layer = call->state;
  vectors->width = width;
  vectors->zero_points = tw_allocate_batches(call, 1, sizeof(int32_t));
  if (!vectors->zero_points) return false;
  for (size_t b = 0; b < layer->batches; b++) vectors->zero_points[b] = zero_point;
  return true;
}

tw_matrix *tw_add_matrix(tw_call *call, const tw_tensor *weights, size_t rows,
                         tw_vectors *vectors) {
  tw_recurrent *layer = call->state;
  tw_shape shape = {0};
  if (!tw_append_dim(call, &shape, (int64_t)rows) ||
      !tw_append_dim(call, &shape, (int64_t)vectors->width) ||
      !tw_require_shape(call, weights, &shape)) {
    return NULL;
  }
  tw_matrix *matrix = &layer->matrices[layer->matrix_count++];
  *matrix = (tw_matrix){.weights = weights, .rows = rows, .columns = vectors->width};
  if (weights->type == TWITE_FLOAT32) return matrix;
  if (call->inputs[0]->type == TWITE_FLOAT32 && !vectors->codes) {
    vectors->codes = tw_allocate_batches(call, vectors->width, sizeof(int8_t));
    vectors->scales = tw_allocate_batches(call, 1, sizeof(float));
    if (!vectors->codes || !vectors->scales) return NULL;
  }
  matrix->sums = tw_allocate_batches(call, rows, sizeof(int32_t));
  return matrix->sums ? matrix : NULL;
}

/* Spreads the range of the values, widened to include zero, over int8. Returns the scale. */
static float quantize(const float *values, size_t count, bool asymmetric, int8_t *codes,
                      int32_t *zero_point) {
  float low = 0, high = 0;
  for (size_t i = 0; i < count; i++) {
    low = TW_MIN(values[i], low);
    high = TW_MAX(values[i], high);
  }
  float reach = TW_MAX(-low, high), scale = reach / 127, inverse = reach > 0 ? 127 / reach : 0;
  float offset = 0;
  if (asymmetric && reach > 0) {
    double step = ((double)high - low) / 255;
    offset = (float)fmax(round(-128 - low / step), -128);
    scale = (float)step;
    inverse = scale > 0 ? 1 / scale : 0;
  }
  for (size_t i = 0; i < count; i++) {
    float code = roundf(offset + values[i] * inverse);
    codes[i] = (int8_t)(code > -128 ? TW_MIN(code, 127) : -128);
  }
  *zero_point = (int32_t)offset;
  return scale;
}

void tw_load_floats(const tw_recurrent *layer, tw_vectors *vectors, const float *values) {
  vectors->values = values;
  size_t width = vectors->width;
  for (size_t b = 0; vectors->codes && b < layer->batches; b++) {
    vectors->scales[b] = quantize(values + b * width, width, layer->asymmetric,
                                  vectors->codes + b * width, &vectors->zero_points[b]);
  }
}

void tw_start_sums(const tw_recurrent *layer, const tw_tensor *bias, size_t width, float *sums) {
  if (!bias) memset(sums, 0, layer->batches * width * sizeof *sums);
  for (size_t b = 0; bias && b < layer->batches; b++) {
    memmove(sums + b * width, bias->data, width * sizeof *sums);
  }
}

int32_t *tw_multiply_integers(const tw_recurrent *layer, const tw_matrix *matrix,
                              const tw_vectors *vectors) {
  const int8_t *codes = vectors->codes ? vectors->codes : vectors->values;
  layer->kernels.multiply_int8(matrix, codes, vectors->zero_points, layer->batches, matrix->sums);
  return matrix->sums;
}

void tw_accumulate(const tw_recurrent *layer, const tw_matrix *matrix, const tw_vectors *vectors,
                   float *sums) {
  if (matrix->weights->type == TWITE_FLOAT32) {
    layer->kernels.multiply_float(matrix, vectors->values, layer->batches, sums);
    return;
  }
  const int32_t *products = tw_multiply_integers(layer, matrix, vectors);
  size_t rows = matrix->rows;
  for (size_t b = 0; b < layer->batches; b++, sums += rows, products += rows) {
    float scale = matrix->weights->scale * vectors->scales[b];
    for (size_t r = 0; r < rows; r++) sums[r] += (float)products[r] * scale;
  }
}

void tw_activate(const tw_recurrent *layer, float *values, size_t count) {
  if (layer->activation == TW_ACTIVATION_TANH) {
    layer->kernels.tanh_float(values, count);
  } else if (layer->activation == TW_ACTIVATION_SIGN_BIT) {
    for (size_t i = 0; i < count; i++) values[i] = (float)(tw_float_bits(values[i]) >> 31);
  } else {
    tw_float_range limits = tw_activation_range(layer->activation);
    for (size_t i = 0; i < count; i++) values[i] = tw_clamp_float(values[i], limits);
  }
}
