/* L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION, along the last dimension. */
#include <math.h>

#include "ops/support/activation.h"
#include "ops/support/fixed_functions.h"

static bool prepare_rows(tw_call *call) {
  return tw_require_rank(call, call->inputs[0], 1, TWITE_MAX_RANK) && tw_prepare_same_shape(call);
}

static size_t row_length(const tw_tensor *tensor) {
  return (size_t)tensor->shape.dims[tensor->shape.rank - 1];
}

static float sum_of_squares(const float *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += x[i] * x[i];
  return (float)sum;
}

typedef struct l2_options {
  int32_t fused_activation_function;
} l2_options;

static const tw_options_layout l2_layout = TW_LAYOUT(
    l2_options, TW_FROM_TABLE, 12, TW_FIELD(l2_options, fused_activation_function, ENUM, 0, 0));

static bool check_l2(tw_call *call) {
  const tw_tensor *output = call->outputs[0];
  const l2_options *options = call->options;
  int middle = output->type == TWITE_UINT8 ? 128 : 0;
  TW_REQUIRE(call, options->fused_activation_function == TW_ACTIVATION_NONE,
             "it cannot have a fused activation");
  TW_REQUIRE(call,
             output->type == TWITE_FLOAT32 ||
                 (output->scale == 1.0f / 128 && output->zero_point == middle),
             TW_TENSOR " must have scale 1/128 and zero point %d", TW_OF(output), middle);
  return true;
}

static void normalize_floats(const float *x, size_t count, float *y) {
  float norm = sqrtf(sum_of_squares(x, count));
  norm = norm < 1e-6f ? 1e-6f : norm;
  for (size_t i = 0; i < count; i++) y[i] = x[i] / norm;
}

static void normalize_bytes(const tw_tensor *input, size_t first, size_t count, uint8_t *y) {
  const uint8_t *x = (const uint8_t *)input->data + first;
  /* Flipping the top bit turns int8 into uint8 with a zero point 128 higher, and back. */
  int32_t flip = input->type == TWITE_INT8 ? 128 : 0, zero_point = input->zero_point + flip;
  int64_t sum = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t value = (x[i] ^ flip) - zero_point;
    sum += value * value;
  }
  int halvings = 0;
  for (; sum > INT32_MAX; sum /= 4) halvings++;
  tw_multiplier inverse = tw_fixed_inverse_sqrt((int32_t)sum);
  inverse.shift -= halvings;
  /* The factor of 128 comes after the product for int8 and before it for uint8. */
  int32_t gain = flip ? 1 : 128;
  if (flip) inverse.shift += 7;
  for (size_t i = 0; i < count; i++) {
    int32_t value = tw_rescale(((x[i] ^ flip) - zero_point) * gain, inverse) + 128;
    y[i] = (uint8_t)(TW_CLAMP(value, 0, UINT8_MAX) ^ flip);
  }
}

static bool run_l2(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  void *output = call->outputs[0]->data;
  size_t depth = row_length(input);
  for (size_t first = 0, count = tw_tensor_count(input); first < count; first += depth) {
    if (input->type == TWITE_FLOAT32) {
      normalize_floats((const float *)input->data + first, depth, (float *)output + first);
    } else {
      normalize_bytes(input, first, depth, (uint8_t *)output + first);
    }
  }
  return true;
}

const tw_op tw_op_L2_NORMALIZATION = {
    .types = "T > T: float32 qint8 quint8",
    .options = &l2_layout,
    .check = check_l2,
    .prepare = prepare_rows,
    .run = run_l2,
};

typedef struct response_options {
  int32_t radius;
  float bias, alpha, beta;
} response_options;

static const tw_options_layout response_layout = TW_LAYOUT(
    response_options, TW_FROM_TABLE, 13, TW_FIELD(response_options, radius, INT32, 0, 0),
    TW_FIELD(response_options, bias, FLOAT, 1, 0), TW_FIELD(response_options, alpha, FLOAT, 2, 0),
    TW_FIELD(response_options, beta, FLOAT, 3, 0));

static bool check_response(tw_call *call) {
  const response_options *options = call->options;
  TW_REQUIRE(call, options->radius >= 0, "its radius of %d is negative", (int)options->radius);
  return true;
}

/* A float sum over a window of this radius does not drift. */
#define WIDEST_FLOAT_RADIUS 16

/* A narrow window is summed one offset at a time, for all channels. */
static bool sum_windows(tw_call *call, const float *restrict x, size_t depth, size_t radius,
                        float *restrict sums) {
  if (radius <= WIDEST_FLOAT_RADIUS) {
    for (size_t c = 0; c < depth; c++) sums[c] = x[c] * x[c];
    for (size_t k = 1; k <= radius && k < depth; k++) {
      for (size_t c = 0; c < depth - k; c++) sums[c] += x[c + k] * x[c + k];
      for (size_t c = k; c < depth; c++) sums[c] += x[c - k] * x[c - k];
    }
    return tw_may_spend(call->interrupt, depth * (2 * radius + 1));
  }
  for (size_t c = 0; c < depth; c++) {
    size_t from = c - TW_MIN(c, radius), to = TW_MIN(c + radius + 1, depth);
    if (!tw_may_spend(call->interrupt, to - from)) return false;
    sums[c] = sum_of_squares(x + from, to - from);
  }
  return true;
}

/* The window includes both ends, as in TensorFlow. LiteRT's reference kernel drops the upper. */
static bool run_response(tw_call *call) {
  const response_options options = *(const response_options *)call->options;
  const tw_tensor *input = call->inputs[0];
  size_t depth = row_length(input);
  for (size_t first = 0, count = tw_tensor_count(input); first < count; first += depth) {
    const float *x = (const float *)input->data + first;
    float *y = (float *)call->outputs[0]->data + first;
    if (!sum_windows(call, x, depth, (size_t)options.radius, y)) return true;
    for (size_t c = 0; c < depth; c++) {
      float energy = options.bias + options.alpha * y[c];
      y[c] = options.beta == 0.5f ? x[c] / sqrtf(energy) : x[c] * powf(energy, -options.beta);
    }
  }
  return true;
}

const tw_op tw_op_LOCAL_RESPONSE_NORMALIZATION = {
    .types = "float32 > float32",
    .options = &response_layout,
    .check = check_response,
    .prepare = prepare_rows,
    .run = run_response,
};
