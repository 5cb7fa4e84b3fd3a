/* Conversions between real and quantized values: QUANTIZE, DEQUANTIZE and FAKE_QUANT. */
#include <math.h>

#include "ops/support/elementwise.h"

/* Consecutive elements that share a scale and a zero point. */
typedef struct group {
  float scale;
  int64_t zero_point;
} group;

static size_t group_size(const tw_tensor *tensor) {
  if (tensor->blocks) return (size_t)tensor->blocks->size;
  if (tensor->quantization.count == 1) return tw_tensor_count(tensor);
  return tw_shape_span(&tensor->shape, tensor->quantization.axis + 1, tensor->shape.rank);
}

static inline group find_group(const tw_tensor *tensor, size_t index) {
  const tw_blocks *blocks = tensor->blocks;
  if (!blocks) {
    return (group){tensor->quantization.scales[index], tensor->quantization.zero_points[index]};
  }
  tw_number scale;
  tw_numbers_read(blocks->scales, index, 1, &scale);
  return (group){(float)scale.real,
                 blocks->zero_points ? tw_tensor_integer(blocks->zero_points, index) : 0};
}

static inline void for_each_group(const tw_tensor *tensor, tw_batch *batch,
                                  void (*convert)(group, tw_number *, size_t count)) {
  size_t size = group_size(tensor), index = batch->first / size, skipped = batch->first % size;
  size_t period = tensor->blocks ? SIZE_MAX : (size_t)tensor->quantization.count;
  index %= period;
  for (size_t done = 0; done < batch->count; skipped = 0) {
    size_t count = TW_MIN(size - skipped, batch->count - done);
    convert(find_group(tensor, index), batch->x + done, count);
    if (++index == period) index = 0;
    done += count;
  }
}

static bool require_scales(tw_call *call, const tw_tensor *tensor) {
  const tw_blocks *blocks = tensor->blocks;
  TW_REQUIRE(call, blocks || tensor->quantization.count > 0, TW_TENSOR " has no scale",
             TW_OF(tensor));
  if (!blocks) return true;
  const tw_tensor *scales = blocks->scales, *zero_points = blocks->zero_points;
  int64_t low, high;
  TW_REQUIRE(call,
             scales->origin == TW_CONSTANT && scales->data &&
                 (scales->type == TWITE_FLOAT32 || scales->type == TWITE_FLOAT16 ||
                  scales->type == TWITE_BFLOAT16),
             "its block scales, " TW_TENSOR ", must be constant floats", TW_OF(scales));
  TW_REQUIRE(call,
             !zero_points || (zero_points->origin == TW_CONSTANT && zero_points->data &&
                              tw_type_range(zero_points->type, &low, &high)),
             "its block zero points, " TW_TENSOR ", must be constant integers of up to 32 bits",
             TW_OF(zero_points));
  return true;
}

static bool require_scale_for_each_group(tw_call *call, const tw_tensor *tensor) {
  const tw_shape *shape = &tensor->shape;
  const tw_blocks *blocks = tensor->blocks;
  if (!blocks) {
    int32_t count = tensor->quantization.count, axis = tensor->quantization.axis;
    TW_REQUIRE(call, count == 1 || (axis < shape->rank && shape->dims[axis] == count),
               TW_TENSOR " has %d scales for dimension %d", TW_OF(tensor), (int)count, (int)axis);
    return true;
  }
  TW_REQUIRE(
      call, blocks->size > 0 && shape->rank > 0 && shape->dims[shape->rank - 1] % blocks->size == 0,
      "the last dimension of " TW_TENSOR " must be a multiple of its block size, %d", TW_OF(tensor),
      (int)blocks->size);
  size_t count = tw_tensor_count(tensor) / (size_t)blocks->size;
  return tw_require_count(call, blocks->scales, count) &&
         (!blocks->zero_points || tw_require_count(call, blocks->zero_points, count));
}

/* ---- QUANTIZE ---- */

static bool check_quantize(tw_call *call) { return require_scales(call, call->outputs[0]); }

static bool prepare_quantize(tw_call *call) {
  return tw_prepare_same_shape(call) && require_scale_for_each_group(call, call->outputs[0]);
}

/* The results saturate as they are written. NaN becomes the lowest value. */
static inline void quantize_group(group shared, tw_number *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    double lsbs = tw_round_away((float)numbers[i].real / shared.scale);
    numbers[i].real = isnan(lsbs) ? -INFINITY : lsbs + (double)shared.zero_point;
  }
}

static bool quantize(tw_call *call, tw_batch *batch) {
  if (batch->is_real) {
    for_each_group(call->outputs[0], batch, quantize_group);
    return true;
  }
  tw_multiplier multiplier =
      tw_multiplier_from((double)call->inputs[0]->scale / call->outputs[0]->scale);
  tw_batch_center(call, batch);
  TW_MAP(batch, int64_t, integer, tw_rescale_saturated(x, multiplier))
  tw_batch_finish(call, batch, tw_activation_range(TW_ACTIVATION_NONE));
  return true;
}

/* Floats to bytes, with a scale for each index of the last dimension. */
static void quantize_channels(const tw_tensor *input, const tw_tensor *output) {
  const twite_quantization *q = &output->quantization;
  const float *from = input->data;
  uint8_t *to = output->data;
  double low = output->type == TWITE_INT8 ? INT8_MIN : 0, high = low + UINT8_MAX;
  for (size_t first = 0, channels = (size_t)q->count; first < output->bytes; first += channels) {
    for (size_t c = 0; c < channels; c++) {
      double value = tw_round_away(from[first + c] / q->scales[c]) + (double)q->zero_points[c];
      value = value > low ? value : low;
      to[first + c] = (uint8_t)(int32_t)TW_MIN(value, high);
    }
  }
}

static bool run_quantize(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  if (input->type == TWITE_FLOAT32 && tw_type_size(output->type) == 1 && !output->blocks &&
      group_size(output) == 1) {
    return quantize_channels(input, output), true;
  }
  return tw_run_elementwise(call, quantize);
}

const tw_op tw_op_QUANTIZE = {
    .types =
        "float32|float16 > int8|uint8|int16|int4|uint4; "
        "qint8|quint8|qint16|qint32 > qint8|quint8|qint16|qint32",
    .check = check_quantize,
    .prepare = prepare_quantize,
    .run = run_quantize,
};

/* ---- DEQUANTIZE ---- */

static bool reads_f16(const tw_call *call) { return call->inputs[0]->type == TWITE_FLOAT16; }

static bool check_dequantize(tw_call *call) {
  return reads_f16(call) || require_scales(call, call->inputs[0]);
}

static bool prepare_dequantize(tw_call *call) {
  return (reads_f16(call) || require_scale_for_each_group(call, call->inputs[0])) &&
         tw_prepare_same_shape(call);
}

static void dequantize_group(group shared, tw_number *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    numbers[i].real = (double)(numbers[i].integer - shared.zero_point) * shared.scale;
  }
}

static bool dequantize(tw_call *call, tw_batch *batch) {
  for_each_group(call->inputs[0], batch, dequantize_group);
  batch->is_real = true;
  return true;
}

/* The weights of whole models pass through here at load. A fixed count, and masks in place of the
 * branches of `tw_float_from_half`, let compilers vectorize it. */
enum { F16_AT_ONCE = 32 };

static void widen_f16(const uint16_t *restrict halves, float *restrict floats) {
  for (int i = 0; i < F16_AT_ONCE; i++) {
    int32_t magnitude = halves[i] & 0x7fff;
    uint32_t is_special = -(uint32_t)(magnitude >= 0x7c00);
    uint32_t is_subnormal = -(uint32_t)(magnitude < 0x0400);
    uint32_t normal = (((uint32_t)magnitude << 13) + (112u << 23)) | (is_special & 0x7f800000);
    uint32_t subnormal = tw_float_bits((float)magnitude * 0x1p-24f);
    uint32_t sign = (uint32_t)(halves[i] & 0x8000) << 16;
    floats[i] = tw_float_from_bits(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
  }
}

static bool run_dequantize(tw_call *call) {
  if (!reads_f16(call)) return tw_run_elementwise(call, dequantize);
  const uint16_t *halves = call->inputs[0]->data;
  float *floats = call->outputs[0]->data;
  size_t count = tw_tensor_count(call->inputs[0]), i = 0;
  for (; i + F16_AT_ONCE <= count; i += F16_AT_ONCE) widen_f16(halves + i, floats + i);
  for (; i < count; i++) floats[i] = tw_float_from_half(halves[i]);
  return true;
}

const tw_op tw_op_DEQUANTIZE = {
    .types = "float16|int8|uint8|int16|int4|uint4|int2 > float32",
    .check = check_dequantize,
    .prepare = prepare_dequantize,
    .run = run_dequantize,
};

/* ---- FAKE_QUANT ---- */

typedef struct fake_quant_options {
  float min, max;
  int32_t num_bits;
  bool narrow_range;
} fake_quant_options;

static const tw_options_layout fake_quant_layout =
    TW_LAYOUT(fake_quant_options, TW_FROM_TABLE, 58, TW_FIELD(fake_quant_options, min, FLOAT, 0, 0),
              TW_FIELD(fake_quant_options, max, FLOAT, 1, 0),
              TW_FIELD(fake_quant_options, num_bits, INT32, 2, 0),
              TW_FIELD(fake_quant_options, narrow_range, BOOL, 3, 0));

static bool check_fake_quant(tw_call *call) {
  const fake_quant_options *options = call->options;
  TW_REQUIRE(call, options->min < options->max, "its min, %g, must be below its max, %g",
             options->min, options->max);
  TW_REQUIRE(call, options->num_bits > options->narrow_range && options->num_bits <= 30,
             "its num_bits, %d, must be %d to 30", (int)options->num_bits,
             1 + options->narrow_range);
  return true;
}

/* Rounds to a grid over the range, which is first moved so that 0 is one of its points. */
static bool run_fake_quant(tw_call *call) {
  const fake_quant_options *options = call->options;
  float lowest = options->narrow_range, highest = (float)((1 << options->num_bits) - 1);
  float scale = (options->max - options->min) / (highest - lowest), inverse = 1 / scale;
  float zero_point = roundf(fminf(fmaxf(lowest - options->min / scale, lowest), highest));
  tw_float_range grid = {(lowest - zero_point) * scale, (highest - zero_point) * scale};
  const float *from = call->inputs[0]->data;
  float *to = call->outputs[0]->data;
  for (size_t i = 0, count = tw_tensor_count(call->outputs[0]); i < count; i++) {
    float x = grid.low > from[i] ? grid.low : from[i];
    x = grid.high < x ? grid.high : x;
    to[i] = tw_round_away((x - grid.low) * inverse) * scale + grid.low;
  }
  return true;
}

const tw_op tw_op_FAKE_QUANT = {
    .types = "float32 > float32",
    .options = &fake_quant_layout,
    .check = check_fake_quant,
    .prepare = tw_prepare_same_shape,
    .run = run_fake_quant,
};

/* ---- NumericVerify, with which the quantization debugger measures errors ---- */

typedef struct verify_options {
  float tolerance; /* in units of the scale */
  bool log_if_failed;
} verify_options;

static const tw_options_layout verify_layout = TW_LAYOUT(
    verify_options, TW_FROM_FLEXBUFFER, 0, TW_FIELD(verify_options, tolerance, FLOAT, 0, 0),
    TW_FIELD(verify_options, log_if_failed, BOOL, 0, 0));

static bool prepare_verify(tw_call *call) {
  return tw_require_shape(call, call->inputs[1], &call->inputs[0]->shape) &&
         tw_prepare_same_shape(call);
}

/* As in LiteRT, a tolerance below 0.1 turns the check off. */
static bool subtract_reference(tw_call *call, tw_batch *batch) {
  const verify_options *options = call->options;
  const tw_tensor *input = call->inputs[0];
  bool checks = options->log_if_failed && options->tolerance >= 0.1f;
  for (size_t i = 0; i < batch->count; i++) {
    tw_number stored = batch->x[i];
    float value = batch->is_real ? (float)stored.real
                                 : input->scale * (float)(stored.integer - input->zero_point);
    batch->x[i].real = value - batch->y[i].real;
    TW_REQUIRE(call, !checks || !(fabs(batch->x[i].real) > options->tolerance * input->scale),
               TW_TENSOR " holds %g for %g, which is more than %g steps off", TW_OF(input), value,
               batch->y[i].real, options->tolerance);
  }
  batch->is_real = true;
  return true;
}

static bool run_verify(tw_call *call) { return tw_run_elementwise(call, subtract_reference); }

const tw_op tw_op_NUMERIC_VERIFY = {
    .types = "qint8|quint8|qint16|float16 float32 > float32",
    .options = &verify_layout,
    .prepare = prepare_verify,
    .run = run_verify,
};
