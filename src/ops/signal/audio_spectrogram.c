/* AudioSpectrogram: [samples, channels] to [channels, frames, bins], through a Hann window. */
#include <math.h>

#include "ops/signal/fft.h"

typedef struct spectrogram_options {
  int32_t window_size, stride;
  bool magnitude_squared;
} spectrogram_options;

static const tw_options_layout layout =
    TW_LAYOUT(spectrogram_options, TW_FROM_FLEXBUFFER, 0,
              TW_FIELD(spectrogram_options, window_size, INT32, 0, 0),
              TW_FIELD(spectrogram_options, stride, INT32, 0, 0),
              TW_FIELD(spectrogram_options, magnitude_squared, BOOL, 0, 0));

typedef struct spectrogram_state {
  tw_fft fft;
  double *window;
} spectrogram_state;

static bool check(tw_call *call) {
  const spectrogram_options *o = call->options;
  TW_REQUIRE(call, o->window_size >= 2 && o->stride >= 1,
             "window_size and stride must be at least 2 and 1, but are %d and %d",
             (int)o->window_size, (int)o->stride);
  return true;
}

static bool prepare(tw_call *call) {
  const spectrogram_options *o = call->options;
  const tw_tensor *input = call->inputs[0];
  if (!tw_require_rank(call, input, 2, 2)) return false;
  int32_t spare = input->shape.dims[0] - o->window_size, pairs = 1;
  while (2 * (int64_t)pairs < o->window_size) pairs *= 2;
  tw_shape shape = {3, {input->shape.dims[1], spare < 0 ? 0 : spare / o->stride + 1, pairs + 1}};
  spectrogram_state *s = TW_NEW_STATE(call, spectrogram_state);
  if (!s || !tw_set_output(call, 0, &shape)) return false;
  if (call->outputs[0]->bytes == 0) return true;
  s->window = tw_call_allocate(call, (size_t)o->window_size, sizeof(double));
  if (!s->window) return false;
  for (int32_t i = 0; i < o->window_size; i++) {
    s->window[i] = 0.5 - 0.5 * cos(2 * M_PI * i / o->window_size);
  }
  call->scratch_bytes = tw_size_multiply((size_t)pairs + 1, 4 * sizeof(double));
  return tw_fft_init(call, &s->fft, (size_t)pairs);
}

static bool run(tw_call *call) {
  const spectrogram_options *o = call->options;
  const spectrogram_state *s = call->state;
  const int32_t *dims = call->outputs[0]->shape.dims;
  size_t channels = (size_t)dims[0], frames = (size_t)dims[1], bins = (size_t)dims[2];
  double *real = call->scratch, *imaginary = real + bins, *samples = imaginary + bins;
  float *output = call->outputs[0]->data;
  memset(samples, 0, 2 * s->fft.length * sizeof *samples);
  for (size_t c = 0; c < channels; c++) {
    for (size_t frame = 0; frame < frames; frame++, output += bins) {
      const float *input = call->inputs[0]->data;
      input += frame * (size_t)o->stride * channels + c;
      for (size_t i = 0; i < (size_t)o->window_size; i++) {
        samples[i] = input[i * channels] * s->window[i];
      }
      tw_fft_real(&s->fft, samples, real, imaginary);
      for (size_t i = 0; i < bins; i++) {
        float power = (float)(real[i] * real[i] + imaginary[i] * imaginary[i]);
        output[i] = o->magnitude_squared ? power : sqrtf(power);
      }
    }
  }
  return true;
}

const tw_op tw_op_AUDIO_SPECTROGRAM = {
    .types = "float32 > float32",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};
