#include "ops/nn/gemm.h"

#include <math.h>

#include "base/selection.h"
#include "ops/support/accumulate.h"
#include "ops/support/activation.h"
#include "ops/support/dynamic_range.h"
#include "ops/support/fixed_point.h"

/* Output channels that are summed side by side, so that no addition waits for the one before. */
#define LANES 8

static bool is_float(const tw_tensor *tensor) {
  return tensor->type == TWITE_FLOAT32 || tensor->type == TWITE_FLOAT16;
}

static size_t tap_count(const tw_convolution *c) {
  return (size_t)c->axes[TW_DEPTH].filter * c->axes[TW_HEIGHT].filter * c->axes[TW_WIDTH].filter;
}

static size_t input_positions(const tw_convolution *c) {
  return (size_t)c->axes[TW_DEPTH].input * c->axes[TW_HEIGHT].input * c->axes[TW_WIDTH].input;
}

static size_t output_positions(const tw_convolution *c) {
  return (size_t)c->axes[TW_DEPTH].output * c->axes[TW_HEIGHT].output * c->axes[TW_WIDTH].output;
}

static size_t group_inputs(const tw_convolution *c) { return c->input_channels / c->groups; }

/* Early dynamic-range models and shuffled filters call their signed bytes uint8. */
static bool has_mislabelled_filter(const tw_ref_gemm *p) {
  const tw_convolution *c = &p->convolution;
  bool is_early = is_float(c->input) && !c->filter->blocks;
  return c->filter->type == TWITE_UINT8 && (is_early || p->filter_is_shuffled);
}

static bool reads_input_in_place(const tw_ref_gemm *p) {
  return is_float(p->convolution.input) && p->dynamic_range == TW_STAYS_FLOAT &&
         !p->input_is_transposed;
}

tw_ref_gemm *tw_ref_gemm_start(tw_call *call, const tw_tensor *input, const tw_tensor *filter,
                               const tw_tensor *bias) {
  tw_ref_gemm *p = TW_NEW_STATE(call, tw_ref_gemm);
  if (!p) return NULL;
  p->interrupt = call->interrupt;
  p->convolution = (tw_convolution){
      .input = input,
      .filter = filter,
      .bias = bias,
      .batches = 1,
      .axes = {TW_UNIT_AXIS, TW_UNIT_AXIS, TW_UNIT_AXIS},
      .groups = 1,
      .activation = (int32_t)tw_node_integer(call->node, "fused_activation_function"),
  };
  p->output = call->outputs[0];
  return p;
}

void tw_ref_gemm_set_matrix(tw_ref_gemm *p, int32_t rows, int32_t depth, int32_t units) {
  tw_convolution *c = &p->convolution;
  c->axes[TW_WIDTH].input = c->axes[TW_WIDTH].output = rows;
  c->input_channels = c->output_stride = c->tap_stride = (size_t)depth;
  c->output_channels = (size_t)units;
  c->input_stride = 1;
  p->is_matrix = true;
}

static bool check_blocks(tw_call *call, const tw_ref_gemm *p) {
  const tw_tensor *filter = p->convolution.filter;
  const tw_tensor *scales = filter->blocks->scales, *zero_points = filter->blocks->zero_points;
  int32_t size = filter->blocks->size;
  TW_REQUIRE(call, filter->shape.rank == 2 && p->channel_axis == 0 && is_float(p->output),
             TW_TENSOR " is quantized in blocks, which only a float fully connected layer allows",
             TW_OF(filter));
  TW_REQUIRE(call, size > 0 && filter->shape.dims[1] % size == 0,
             "the rows of " TW_TENSOR " cannot be split into blocks of %d", TW_OF(filter),
             (int)size);
  size_t count = tw_tensor_count(filter) / (size_t)size;
  TW_REQUIRE(call, scales->origin == TW_CONSTANT && is_float(scales),
             "the block scales in " TW_TENSOR " must be constant floats", TW_OF(scales));
  int64_t low, high;
  TW_REQUIRE(
      call,
      !zero_points || (zero_points->origin == TW_CONSTANT &&
                       (is_float(zero_points) || tw_type_range(zero_points->type, &low, &high))),
      "the block zero points in " TW_TENSOR " must be constant numbers", TW_OF(zero_points));
  return tw_require_count(call, scales, count) &&
         (!zero_points || tw_require_count(call, zero_points, count));
}

static bool check_filter(tw_call *call, const tw_ref_gemm *p) {
  const tw_tensor *filter = p->convolution.filter;
  const twite_quantization *quantization = &filter->quantization;
  int64_t low, high;
  if (!tw_type_range(filter->type, &low, &high) || p->rounding == TW_UNSCALED) return true;
  if (filter->blocks) return check_blocks(call, p);
  TW_REQUIRE(call, quantization->count > 0, TW_TENSOR " must have a scale", TW_OF(filter));
  TW_REQUIRE(
      call,
      quantization->count == 1 || (quantization->axis == p->channel_axis &&
                                   (size_t)quantization->count == p->convolution.output_channels),
      TW_TENSOR " must have one scale, or one for each index of dimension %d", TW_OF(filter),
      p->channel_axis);
  for (int32_t i = 0; i < quantization->count; i++) {
    int32_t zero_point = quantization->zero_points[i];
    TW_REQUIRE(call, zero_point >= low && zero_point <= high,
               TW_TENSOR " has zero point %d, which its type cannot hold", TW_OF(filter),
               (int)zero_point);
  }
  return true;
}

/* Scratch holds the weights of a strip, then one batch of input, then that batch's scales. */
static size_t weight_bytes(const tw_convolution *c) {
  return tw_size_multiply(tap_count(c) * group_inputs(c), LANES * sizeof(double));
}

bool tw_ref_gemm_finish(tw_call *call, const tw_ref_gemm *p) {
  const tw_convolution *c = &p->convolution;
  if (!check_filter(call, p)) return false;
  if (c->bias) {
    if (!tw_require_count(call, c->bias, c->output_channels)) return false;
    TW_REQUIRE(call, is_float(c->bias) || c->bias->zero_point == 0,
               TW_TENSOR " is a bias, so its zero point must be 0", TW_OF(c->bias));
  }
  size_t staged = reads_input_in_place(p) ? 0 : input_positions(c) * (c->input_channels + 1) + 1;
  if (p->output->bytes == 0) return true;
  /* The extra byte keeps scratch from being null where the sums have no terms. */
  call->scratch_bytes = tw_size_add(weight_bytes(c), staged * sizeof(float) + 1);
  return true;
}

/* Exact for every type that an input or a filter may have. */
static inline float element(const tw_tensor *tensor, twite_type type, size_t i) {
  switch (type) {
    case TWITE_FLOAT32: return ((const float *)tensor->data)[i];
    case TWITE_FLOAT16: return tw_float_from_half(((const uint16_t *)tensor->data)[i]);
    case TWITE_INT8: return ((const int8_t *)tensor->data)[i];
    default: return (float)tw_tensor_integer(tensor, i);
  }
}

/* Rounds values to 8 bits of their own range, less the zero point, and returns the scale. */
static float quantize_dynamically(float *values, size_t count, tw_dynamic_range kind) {
  float low = 0, high = 0;
  tw_widen_range(values, count, &low, &high);
  tw_dynamic_scaling scaling =
      tw_dynamic_scaling_for(low, high, kind == TW_QUANTIZED_ASYMMETRICALLY);
  for (size_t i = 0; i < count; i++) values[i] = tw_dynamic_code(values[i], scaling);
  return scaling.scale;
}

/* One batch of input, as floats less their zero point. */
typedef struct staged_input {
  const float *values;
  const float *scales; /* of a dynamic range: for each row of a matrix, or else one */
} staged_input;

static staged_input stage_input(const tw_ref_gemm *p, size_t first, float *values) {
  const tw_tensor *input = p->convolution.input;
  if (reads_input_in_place(p)) return (staged_input){(const float *)input->data + first, NULL};
  size_t positions = input_positions(&p->convolution), channels = p->convolution.input_channels;
  size_t rows = p->is_matrix ? positions : 1;
  size_t length = p->is_matrix ? channels : positions * channels;
  size_t row_step = p->input_is_transposed ? 1 : length, step = p->input_is_transposed ? rows : 1;
  float zero_point = is_float(input) || p->rounding == TW_UNSCALED ? 0 : (float)input->zero_point;
  float *scales = values + rows * length;
  for (size_t r = 0; r < rows; r++) {
    float *row = values + r * length;
    for (size_t i = 0; i < length; i++) {
      row[i] = element(input, input->type, first + r * row_step + i * step) - zero_point;
    }
    if (TW_KEEPS(FLOATS) && p->dynamic_range)
      scales[r] = quantize_dynamically(row, length, p->dynamic_range);
  }
  return (staged_input){values, p->dynamic_range ? scales : NULL};
}

/* Up to LANES consecutive output channels. Spare lanes repeat the last one. */
typedef struct strip {
  size_t first, count;
  double (*weights)[LANES]; /* less their zero point, by tap and input channel */
  size_t inputs[LANES];     /* the first input channel of each lane's group */
  double biases[LANES];
  double scales[LANES]; /* from a sum to an output */
  tw_multiplier multipliers[LANES];
} strip;

static void apply_blocks(const tw_convolution *c, size_t channel, size_t lane, strip *s) {
  const tw_blocks *blocks = c->filter->blocks;
  size_t size = (size_t)blocks->size, block = channel * (c->input_channels / size);
  for (size_t start = 0; start < c->input_channels; start += size, block++) {
    double scale = element(blocks->scales, blocks->scales->type, block);
    double zero_point =
        blocks->zero_points ? element(blocks->zero_points, blocks->zero_points->type, block) : 0;
    for (size_t i = start; i < start + size; i++) {
      s->weights[i][lane] = (s->weights[i][lane] - zero_point) * scale;
    }
  }
}

static size_t shuffled_index(size_t channel, size_t i, size_t depth) {
  return channel / 4 * 4 * depth + i / 16 * 64 + channel % 4 * 16 + i % 16;
}

static void load_lane(const tw_ref_gemm *p, size_t origin, size_t channel, size_t lane, strip *s) {
  const tw_convolution *c = &p->convolution;
  const tw_tensor *filter = c->filter;
  size_t taps = tap_count(c), depth = group_inputs(c);
  bool has_scales = !is_float(filter) && p->rounding != TW_UNSCALED;
  twite_type type = has_mislabelled_filter(p) ? TWITE_INT8 : filter->type;
  double scale = 1, zero_point = 0;
  if (has_scales && !filter->blocks) {
    size_t own = filter->quantization.count > 1 ? channel : 0;
    scale = filter->quantization.scales[own];
    zero_point = type == filter->type ? filter->quantization.zero_points[own] : 0;
  }
  for (size_t t = 0; t < taps; t++) {
    size_t first = origin + channel * c->output_stride + t * c->tap_stride;
    for (size_t i = 0; i < depth; i++) {
      size_t at =
          p->filter_is_shuffled ? shuffled_index(channel, i, depth) : first + i * c->input_stride;
      s->weights[t * depth + i][lane] = element(filter, type, at) - zero_point;
    }
  }
  if (has_scales && filter->blocks) apply_blocks(c, channel, lane, s);

  if (has_scales && !is_float(p->output)) {
    scale = c->input->scale * scale / p->output->scale;
    s->multipliers[lane] = tw_multiplier_from(scale);
  }
  s->scales[lane] = scale;
  s->inputs[lane] = channel / (c->output_channels / c->groups) * depth;
  s->biases[lane] = !c->bias            ? 0
                    : is_float(c->bias) ? ((const float *)c->bias->data)[channel]
                                        : (double)tw_tensor_integer(c->bias, channel);
}

/* Adds the GEMMs of one input position and one tap. */
static void add_tap(const strip *s, const float *input, size_t tap, size_t depth,
                    double sums[restrict LANES]) {
  const double *weights = s->weights[tap * depth];
  if (s->inputs[0] == s->inputs[LANES - 1]) {
    input += s->inputs[0];
    for (size_t i = 0; i < depth; i++, weights += LANES) {
#pragma GCC unroll 8
      for (size_t l = 0; l < LANES; l++) sums[l] += input[i] * weights[l];
    }
    return;
  }
  for (size_t i = 0; i < depth; i++, weights += LANES) {
    for (size_t l = 0; l < LANES; l++) sums[l] += input[s->inputs[l] + i] * weights[l];
  }
}

/* The input position that a tap of an output position reads, or a negative number for none. */
static inline int64_t source(const tw_convolution *c, int axis, const int32_t *at, int32_t tap) {
  const tw_axis *a = &c->axes[axis];
  int64_t position = tw_axis_position(a, at[axis], tap);
  if (c->transposed) {
    position = at[axis] - tw_axis_position(a, 0, tap);
    position = position % a->stride ? -1 : position / a->stride;
  }
  return position < a->input ? position : -1;
}

static void sum_window(const tw_convolution *c, const strip *s, const float *input,
                       const int32_t at[TW_WINDOW_AXES], double sums[LANES]) {
  const tw_axis *height = &c->axes[TW_HEIGHT], *width = &c->axes[TW_WIDTH];
  size_t depth = group_inputs(c);
  for (int32_t k = 0; k < c->axes[TW_DEPTH].filter; k++) {
    int64_t z = source(c, TW_DEPTH, at, k);
    for (int32_t j = 0; z >= 0 && j < height->filter; j++) {
      int64_t y = source(c, TW_HEIGHT, at, j);
      for (int32_t i = 0; y >= 0 && i < width->filter; i++) {
        int64_t x = source(c, TW_WIDTH, at, i);
        if (x < 0) continue;
        size_t position = (size_t)((z * height->input + y) * width->input + x);
        size_t tap = ((size_t)k * height->filter + j) * width->filter + i;
        add_tap(s, input + position * c->input_channels, tap, depth, sums);
      }
    }
  }
}

static double rescale(const tw_ref_gemm *p, const strip *s, size_t lane, double sum) {
  switch (p->rounding) {
    case TW_ROUND_TWICE:
      return tw_rescale((int32_t)TW_CLAMP(sum, INT32_MIN, INT32_MAX), s->multipliers[lane]);
    case TW_ROUND_WIDE:
      return tw_rescale_wide((int64_t)TW_CLAMP(sum, -0x1p62, 0x1p62), s->multipliers[lane]);
    case TW_ROUND_IN_DOUBLE: return round(sum * s->scales[lane]);
    default: return sum;
  }
}

static void store_integers(const tw_ref_gemm *p, const strip *s, const double sums[LANES],
                           tw_integer_range range, size_t at) {
  const tw_tensor *output = p->output;
  double zero_point = p->rounding == TW_UNSCALED ? 0 : output->zero_point;
  size_t size = tw_type_size(output->type);
  for (size_t l = 0; l < s->count; l++) {
    double value = rescale(p, s, l, sums[l] + s->biases[l]) + zero_point;
    int32_t clamped = (int32_t)TW_CLAMP(value, range.low, range.high);
    memcpy((char *)output->data + (at + l) * size, &clamped, size);
  }
}

static void compute_strip(const tw_ref_gemm *p, const strip *s, staged_input input, size_t first) {
  const tw_convolution *c = &p->convolution;
  tw_float_range limits = tw_activation_range(c->activation);
  tw_integer_range range = tw_quantized_range(limits, p->output);
  int32_t at[TW_WINDOW_AXES] = {0};
  size_t work = tap_count(c) * group_inputs(c) * LANES;
  for (size_t position = 0, count = output_positions(c); position < count; position++) {
    if (!tw_may_spend(p->interrupt, work)) return;
    double sums[LANES] = {0};
    sum_window(c, s, input.values, at, sums);
    size_t to = first + position * c->output_channels + s->first;
    if (is_float(p->output)) {
      double scale = input.scales ? input.scales[p->is_matrix ? position : 0] : 1;
      for (size_t l = 0; l < s->count; l++) {
        float value = (float)(sums[l] * scale * s->scales[l] + s->biases[l]);
        ((float *)p->output->data)[to + l] = tw_clamp_float(value, limits);
      }
    } else {
      store_integers(p, s, sums, range, to);
    }
    for (int d = TW_WIDTH; d >= 0 && ++at[d] == c->axes[d].output; d--) at[d] = 0;
  }
}

/* Sums the products of one output position and channel, in float64 or in integers that wrap. */
static tw_number sum_wide(const tw_ref_gemm *p, tw_ref_gemm_origin origin,
                          const int32_t at[TW_WINDOW_AXES], size_t channel) {
  const tw_convolution *c = &p->convolution;
  size_t depth = group_inputs(c), group = channel / (c->output_channels / c->groups);
  size_t step = p->input_is_transposed ? input_positions(c) : 1;
  size_t position_step = p->input_is_transposed ? 1 : c->input_channels;
  double real = 0;
  uint64_t integer = 0;
  for (size_t tap = 0; tap < tap_count(c); tap++) {
    int64_t position = 0;
    for (size_t a = 0, rest = tap_count(c); a < TW_WINDOW_AXES && position >= 0; a++) {
      size_t filter = (size_t)c->axes[a].filter;
      rest /= filter;
      int64_t own = source(c, (int)a, at, (int32_t)(tap / rest % filter));
      position = own < 0 ? -1 : position * c->axes[a].input + own;
    }
    if (position < 0) continue;
    size_t x = origin.input + (size_t)position * position_step + group * depth;
    size_t w = origin.filter + channel * c->output_stride + tap * c->tap_stride;
    for (size_t i = 0; i < depth; i++, x += step, w += c->input_stride) {
      if (c->input->type == TWITE_FLOAT64) {
        real += ((const double *)c->input->data)[x] * ((const double *)c->filter->data)[w];
      } else {
        integer += (uint64_t)tw_tensor_integer(c->input, x) * tw_tensor_integer(c->filter, w);
      }
    }
  }
  return tw_holds_reals(c->input) ? (tw_number){real} : (tw_number){.integer = (int64_t)integer};
}

/* These are the `wider_types`, which come without a bias or an activation. */
static void compute_wide(const tw_ref_gemm *p, tw_ref_gemm_origin origin) {
  const tw_convolution *c = &p->convolution;
  int32_t at[TW_WINDOW_AXES] = {0};
  for (size_t done = 0; done < c->batches * output_positions(c); done++) {
    for (size_t channel = 0; channel < c->output_channels; channel++) {
      if (!tw_may_spend(p->interrupt, tap_count(c) * group_inputs(c))) return;
      tw_number sum = sum_wide(p, origin, at, channel);
      tw_numbers_write((tw_tensor *)p->output, origin.output++, 1, &sum);
    }
    int d = TW_WIDTH;
    for (; d >= 0 && ++at[d] == c->axes[d].output; d--) at[d] = 0;
    if (d < 0) origin.input += input_positions(c) * c->input_channels;
  }
}

void tw_ref_gemm_compute(const tw_ref_gemm *p, tw_ref_gemm_origin origin, void *scratch) {
  const tw_convolution *c = &p->convolution;
  if (TW_KEEPS(EXPANSIONS) &&
      (c->input->type == TWITE_INT32 || tw_type_size(c->input->type) == 8)) {
    compute_wide(p, origin);
    return;
  }
  float *staging = (float *)((char *)scratch + weight_bytes(c));
  for (size_t batch = 0; batch < c->batches; batch++) {
    if (!tw_may_spend(p->interrupt, input_positions(c) * c->input_channels)) return;
    staged_input input = stage_input(p, origin.input, staging);
    for (strip s = {.weights = scratch}; s.first < c->output_channels; s.first += LANES) {
      if (!tw_may_spend(p->interrupt, 1)) return;
      s.count = TW_MIN(LANES, c->output_channels - s.first);
      for (size_t l = 0; l < LANES; l++) {
        load_lane(p, origin.filter, s.first + TW_MIN(l, s.count - 1), l, &s);
      }
      compute_strip(p, &s, input, origin.output);
    }
    origin.input += input_positions(c) * c->input_channels;
    origin.output += output_positions(c) * c->output_channels;
  }
}

bool tw_ref_gemm_run(tw_call *call) {
  tw_ref_gemm_compute(call->state, (tw_ref_gemm_origin){0}, call->scratch);
  return true;
}
