/* SOFTMAX and LOG_SOFTMAX, along the last dimension.
 *
 * LiteRT's integer kernels assume one output quantization for each type, and a positive beta that
 * is not tiny. Where that holds they are followed bit for bit, and elsewhere reals are used. */
#include "ops/nn/softmax.h"

#include <math.h>

#include "base/rounded_math.h"
#include "ops/support/accumulate.h"
#include "ops/support/curve.h"
#include "ops/support/fixed_functions.h"

enum { PLAIN, LOGARITHMIC };

typedef struct softmax_options {
  float beta;
} softmax_options;

static const tw_options_layout softmax_layout =
    TW_LAYOUT(softmax_options, TW_FROM_TABLE, 9, TW_FIELD(softmax_options, beta, FLOAT, 0, 0));

typedef struct softmax softmax;

struct softmax {
  /* Replaces input elements by output elements. */
  void (*transform)(const softmax *self, tw_number *row, size_t depth);
  const tw_tensor *input, *output;
  float beta;
  bool logarithmic;
  int64_t low, high;        /* of an integer output */
  tw_multiplier multiplier; /* from differences of integer inputs to exponents */
  /* For 8 bits: the exponential in Q0, by distance from the maximum. It is 0 beyond `reach`. */
  int32_t *exponentials;
  int64_t reach;
  /* For logarithms, those have 19 fractional bits, and here are their exponents in Q5. */
  int32_t *exponents;
  /* For 16 bits: e^x on [-10, 0] and 1 / (1 + x) on [0, 1], in units of 2^-15. */
  int16_t *exp_curve, *reciprocal_curve;
};

static void transform_reals(const softmax *self, tw_number *row, size_t depth) {
  double peak = -INFINITY, sum = 0;
  for (size_t i = 0; i < depth; i++) {
    row[i].real *= self->beta;
    peak = TW_MAX(row[i].real, peak);
  }
  for (size_t i = 0; i < depth; i++) {
    double exponent = row[i].real - peak;
    double power = self->input->type == TWITE_FLOAT64 ? exp(exponent) : tw_expf((float)exponent);
    row[i].real = self->logarithmic ? exponent : power;
    sum += power;
  }
  double offset = self->logarithmic ? log(sum) : 0, factor = self->logarithmic ? 1 : 1 / sum;
  for (size_t i = 0; i < depth; i++) row[i].real = row[i].real * factor - offset;
}

static void transform_through_reals(const softmax *self, tw_number *row, size_t depth) {
  for (size_t i = 0; i < depth; i++) row[i].real = (double)row[i].integer * self->input->scale;
  transform_reals(self, row, depth);
  for (size_t i = 0; i < depth; i++) {
    double value = round(row[i].real / self->output->scale) + self->output->zero_point;
    row[i].integer = (int64_t)fmin(fmax(value, (double)self->low), (double)self->high);
  }
}

static void to_distances_from_maximum(tw_number *row, size_t depth) {
  int64_t peak = INT64_MIN;
  for (size_t i = 0; i < depth; i++) peak = TW_MAX(row[i].integer, peak);
  for (size_t i = 0; i < depth; i++) row[i].integer = peak - row[i].integer;
}

/* With 19 fractional bits. The maximum itself contributes 1. */
static int64_t sum_exponentials(const softmax *self, const tw_number *distances, size_t depth) {
  int64_t sum = 0;
  for (size_t i = 0; i < depth; i++) {
    sum += tw_shift_rounding(self->exponentials[distances[i].integer], 12);
  }
  return sum;
}

static void transform_8_bits(const softmax *self, tw_number *row, size_t depth) {
  to_distances_from_maximum(row, depth);
  uint64_t sum = (uint64_t)sum_exponentials(self, row, depth);
  int zeros = __builtin_clzll(sum);
  int32_t reciprocal = tw_fixed_reciprocal((int32_t)(sum << zeros >> 32 & INT32_MAX));
  int shift = (63 - zeros - 19) + 31 - (int)tw_type_bits(self->output->type);
  for (size_t i = 0; i < depth; i++) {
    int32_t share = tw_multiply_high(self->exponentials[row[i].integer], reciprocal);
    row[i].integer = TW_MIN(self->low + tw_shift_rounding(share, shift), self->high);
  }
}

/* Works on the bytes as they are stored, since widening them would take most of the time. */
static void bytes_to_logs(const softmax *self, const uint8_t *from, size_t depth, uint8_t *to) {
  const int32_t *exponentials = self->exponentials, *exponents = self->exponents;
  uint8_t flip = self->input->type == TWITE_INT8 ? 0x80 : 0, peak = 0;
  for (size_t i = 0; i < depth; i++) peak = TW_MAX((uint8_t)(from[i] ^ flip), peak);
  peak ^= flip;
  int64_t sum = 0;
  for (size_t i = 0; i < depth; i++) sum += exponentials[(uint8_t)(peak - from[i])];
  /* The rounding goes from Q5 to sixteenths, with ties away from zero. */
  int64_t offset = tw_fixed_log(sum) + (1 << 21);
  /* A long row goes through a table of all results. */
  uint8_t table[UINT8_MAX + 1];
  bool is_long = depth > sizeof table;
  for (size_t i = 0; i < TW_MIN(depth, sizeof table); i++) {
    int64_t below = (offset - exponents[(uint8_t)(peak - (is_long ? i : from[i]))]) >> 22;
    (is_long ? table : to)[i] = (uint8_t)(UINT8_MAX - TW_CLAMP(below, 0, UINT8_MAX)) ^ flip;
  }
  for (size_t i = 0; is_long && i < depth; i++) to[i] = table[from[i]];
}

/* The exponentials wait in the output, which may be the input. */
static void share_16_bits(const softmax *self, const int16_t *from, size_t depth, int16_t *to) {
  const int16_t *curve = self->exp_curve;
  const tw_multiplier multiplier = self->multiplier;
  int16_t peak = INT16_MIN;
  for (size_t i = 0; i < depth; i++) peak = TW_MAX(from[i], peak);
  /* This is `tw_rescale` of a value that is not positive. With a factor of 2^47, the curve ends at
   * the first step from the peak. */
  int left = TW_CLAMP(multiplier.shift, 0, 17), right = TW_CLAMP(-multiplier.shift, 0, 62);
  int64_t factor = TW_MIN((int64_t)multiplier.mantissa << left, (int64_t)1 << 47), sum = 0;
  int64_t nudge = right ? ((int64_t)1 << (right - 1)) - 1 : 0;
  for (size_t i = 0; i < depth; i++) {
    int64_t exponent = ((((from[i] - peak) * factor + (1 << 30)) >> 31) + nudge) >> right;
    sum += to[i] = (int16_t)tw_follow_curve(curve, (uint32_t)TW_MAX(UINT16_MAX + exponent, 0));
  }
  int shift = 63 - __builtin_clzll((uint64_t)sum);
  int64_t half = (int64_t)1 << (shift - 1), mantissa = (sum * 65536 + half) >> shift;
  int64_t reciprocal =
      tw_follow_curve(self->reciprocal_curve, (uint32_t)TW_MIN(mantissa - 65536, UINT16_MAX));
  for (size_t i = 0; i < depth; i++) {
    to[i] = (int16_t)TW_MIN((to[i] * reciprocal + half) >> shift, INT16_MAX);
  }
}

static double reciprocal_of_successor(double x) { return 1 / (1 + x); }

/* Each point is moved by half of the error that interpolation makes in the middle of its segment.
 */
static int16_t *sample_curve(tw_call *call, double (*function)(double), double from, double to) {
  int16_t *curve = tw_call_allocate(call, TW_CURVE_SEGMENTS + 1, sizeof *curve);
  double step = (to - from) / TW_CURVE_SEGMENTS;
  for (int i = 0; curve && i <= TW_CURVE_SEGMENTS; i++) {
    double x = from + i * step, point = round(function(x) * 32768);
    double middle = round((point + function(x + step) * 32768) / 2);
    double error = i < TW_CURVE_SEGMENTS ? middle - round(function(x + step / 2) * 32768) : 0;
    curve[i] = (int16_t)fmin(point - round(error / 2), INT16_MAX);
  }
  return curve;
}

static bool prepare_16_bits(tw_call *call, softmax *self) {
  self->multiplier = tw_multiplier_from(self->input->scale * self->beta / (10.0 / UINT16_MAX));
  self->exp_curve = sample_curve(call, exp, -10, 0);
  self->reciprocal_curve = sample_curve(call, reciprocal_of_successor, 0, 1);
  return self->exp_curve && self->reciprocal_curve;
}

static bool prepare_8_bits(tw_call *call, softmax *self) {
  self->transform = transform_8_bits;
  self->multiplier = tw_multiplier_from((double)self->input->scale * self->beta * 0x1p26);
  self->reach = (31 << 26) >> self->multiplier.shift;
  self->exponentials = tw_call_allocate(call, UINT8_MAX + 1, sizeof *self->exponentials);
  if (!self->exponentials) return false;
  for (int32_t distance = 0; distance <= TW_MIN(self->reach, UINT8_MAX); distance++) {
    self->exponentials[distance] = tw_fixed_exp(tw_rescale(-distance, self->multiplier));
  }
  if (!self->logarithmic) return true;
  self->exponents = tw_call_allocate(call, UINT8_MAX + 1, sizeof *self->exponents);
  if (!self->exponents) return false;
  for (int32_t distance = 0; distance <= UINT8_MAX; distance++) {
    self->exponentials[distance] = tw_shift_rounding(self->exponentials[distance], 12);
    self->exponents[distance] =
        distance > self->reach ? INT32_MIN : tw_rescale(-distance, self->multiplier);
  }
  return true;
}

static bool suits_integers(const softmax *self) {
  double lsbs = (double)(self->high - self->low + 1); /* in one unit of the output */
  int64_t zero_point = self->low;
  if (self->logarithmic) {
    lsbs = 16;
    zero_point = self->high;
  } else if (self->input->type == TWITE_INT16) {
    lsbs = 32768;
    zero_point = 0;
  }
  return self->output->zero_point == zero_point && fabs(self->output->scale * lsbs - 1) <= 0.001 &&
         (double)self->input->scale * self->beta > 0x1p-26;
}

static bool prepare_softmax(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  softmax *self = TW_NEW_STATE(call, softmax);
  if (!self || !tw_require_rank(call, input, 1, TWITE_MAX_RANK) || !tw_prepare_same_shape(call)) {
    return false;
  }
  size_t depth = (size_t)input->shape.dims[input->shape.rank - 1];
  call->scratch_bytes = input->bytes ? depth * sizeof(tw_number) : 0;
  self->input = input;
  self->output = call->outputs[0];
  self->logarithmic = call->variant == LOGARITHMIC;
  self->beta = self->logarithmic ? 1 : ((const softmax_options *)call->options)->beta;
  bool quantized = tw_type_range(self->output->type, &self->low, &self->high);
  self->transform = quantized ? transform_through_reals : transform_reals;
  if (!quantized || !suits_integers(self)) return true;
  return input->type == TWITE_INT16 ? prepare_16_bits(call, self) : prepare_8_bits(call, self);
}

int32_t tw_log_softmax_reach(const tw_call *call) {
  const softmax *self = call->state;
  return self->exponents ? (int32_t)TW_MIN(self->reach, UINT8_MAX) : -1;
}

static bool run_softmax(tw_call *call) {
  const softmax *self = call->state;
  const tw_shape *shape = &self->input->shape;
  size_t depth = (size_t)shape->dims[shape->rank - 1], count = tw_shape_count(shape);
  for (size_t first = 0; first < count; first += depth) {
    if (self->exponents) {
      bytes_to_logs(self, (const uint8_t *)self->input->data + first, depth,
                    (uint8_t *)call->outputs[0]->data + first);
      continue;
    }
    if (self->exp_curve) {
      share_16_bits(self, (const int16_t *)self->input->data + first, depth,
                    (int16_t *)call->outputs[0]->data + first);
      continue;
    }
    tw_numbers_read(self->input, first, depth, call->scratch);
    self->transform(self, call->scratch, depth);
    tw_numbers_write(call->outputs[0], first, depth, call->scratch);
  }
  return true;
}

const tw_op tw_op_SOFTMAX = {
    .types =
        "T > T: float32 float16; qint8 > qint8|qint16; quint8 > quint8|qint16; qint16 > qint16",
    .wider_types = "float64 > float64",
    .options = &softmax_layout,
    .variant = PLAIN,
    .prepare = prepare_softmax,
    .run = run_softmax,
};

const tw_op tw_op_LOG_SOFTMAX = {
    .types = "T > T: float32 qint8 quint8",
    .wider_types = "float64 > float64",
    .variant = LOGARITHMIC,
    .prepare = prepare_softmax,
    .run = run_softmax,
};
