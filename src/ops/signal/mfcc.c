/* Mfcc: each frame of a power spectrogram goes through triangular filters that are evenly spaced in
 * mels, a logarithm, and a cosine transform. */
#include <math.h>

#include "ops/op.h"

#define SMALLEST_ENERGY 1e-12

/* Files hold the limits as floats, but LiteRT drops their fractions. */
typedef struct mfcc_options {
  int32_t upper_frequency_limit, lower_frequency_limit;
  int32_t filterbank_channel_count, dct_coefficient_count;
} mfcc_options;

#define OPTION(name) TW_FIELD(mfcc_options, name, INT32, 0, 0)
static const tw_options_layout layout = TW_LAYOUT(
    mfcc_options, TW_FROM_FLEXBUFFER, 0, OPTION(upper_frequency_limit),
    OPTION(lower_frequency_limit), OPTION(filterbank_channel_count), OPTION(dct_coefficient_count));

/* A bin lies between two points of the mel grid, and is shared between them. The inner points are
 * the peaks of the filters, and the two outer ones are the frequency limits. */
typedef struct share {
  size_t below;
  double weight; /* that goes to the point below */
} share;

static bool check(tw_call *call) {
  const mfcc_options *o = call->options;
  TW_REQUIRE(call,
             o->lower_frequency_limit >= 0 && o->lower_frequency_limit < o->upper_frequency_limit,
             "%d to %d Hz is not a range of frequencies", (int)o->lower_frequency_limit,
             (int)o->upper_frequency_limit);
  TW_REQUIRE(
      call, o->dct_coefficient_count > 0 && o->dct_coefficient_count <= o->filterbank_channel_count,
      "dct_coefficient_count is %d, but must be from 1 to filterbank_channel_count, %d",
      (int)o->dct_coefficient_count, (int)o->filterbank_channel_count);
  return true;
}

/* The state is the matrix of the cosine transform. */
static bool prepare(tw_call *call) {
  const mfcc_options *o = call->options;
  const tw_tensor *input = call->inputs[0];
  if (!tw_require_rank(call, input, 3, 3) || !tw_require_count(call, call->inputs[1], 1)) {
    return false;
  }
  const int32_t *dims = input->shape.dims;
  TW_REQUIRE(call, dims[2] >= 2, TW_TENSOR " must have at least 2 bins", TW_OF(input));
  size_t filters = (size_t)o->filterbank_channel_count, count = (size_t)o->dct_coefficient_count;
  double *basis = tw_call_allocate(call, tw_size_multiply(count, filters), sizeof(double));
  if (!basis) return false;
  call->state = basis;
  double norm = sqrt(2 / (double)filters), step = M_PI / (double)filters;
  for (size_t k = 0; k < count; k++) {
    for (size_t f = 0; f < filters; f++)
      *basis++ = norm * cos((double)k * step * ((double)f + 0.5));
  }
  call->scratch_bytes = tw_size_add(tw_size_multiply(filters + 2, sizeof(double)),
                                    tw_size_multiply((size_t)dims[2], sizeof(share)));
  return tw_set_output(call, 0, &(tw_shape){3, {dims[0], dims[1], o->dct_coefficient_count}});
}

static double mel(double hertz) { return 1127 * log1p(hertz / 700); }

static share share_at(const mfcc_options *o, double hertz) {
  double low = mel(o->lower_frequency_limit), filters = o->filterbank_channel_count;
  double position = (mel(hertz) - low) / (mel(o->upper_frequency_limit) - low) * (filters + 1);
  size_t below = (size_t)TW_CLAMP(position, 0, filters);
  return (share){below, (double)below + 1 - position};
}

static bool run(tw_call *call) {
  const mfcc_options *o = call->options;
  const tw_tensor *spectrogram = call->inputs[0];
  int32_t rate = *(const int32_t *)call->inputs[1]->data;
  TW_REQUIRE(call, rate > 0, "its sample rate, " TW_TENSOR ", is %d and must be positive",
             TW_OF(call->inputs[1]), (int)rate);
  size_t bins = (size_t)spectrogram->shape.dims[2], filters = (size_t)o->filterbank_channel_count;
  double *energies = call->scratch, bin_width = 0.5 * rate / (double)(bins - 1);
  share *shares = (share *)(energies + filters + 2);
  size_t first = (size_t)fmin(o->lower_frequency_limit / bin_width + 1.5, (double)bins);
  size_t last = (size_t)fmin(o->upper_frequency_limit / bin_width, (double)(bins - 1));
  for (size_t i = first; i <= last; i++) shares[i] = share_at(o, (double)i * bin_width);

  const float *power = spectrogram->data;
  float *output = call->outputs[0]->data;
  for (size_t left = tw_shape_span(&spectrogram->shape, 0, 2); left; left--, power += bins) {
    if (!tw_may_spend(call->interrupt, filters * (size_t)o->dct_coefficient_count)) break;
    memset(energies, 0, (filters + 2) * sizeof *energies);
    for (size_t i = first; i <= last; i++) {
      double magnitude = sqrt((double)power[i]), part = magnitude * shares[i].weight;
      energies[shares[i].below] += part;
      energies[shares[i].below + 1] += magnitude - part;
    }
    for (size_t f = 1; f <= filters; f++) energies[f] = log(TW_MAX(SMALLEST_ENERGY, energies[f]));
    const double *basis = call->state;
    for (int32_t k = 0; k < o->dct_coefficient_count; k++) {
      double sum = 0;
      for (size_t f = 1; f <= filters; f++) sum += *basis++ * energies[f];
      *output++ = (float)sum;
    }
  }
  return true;
}

const tw_op tw_op_MFCC = {
    .types = "float32 int32 > float32",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};
