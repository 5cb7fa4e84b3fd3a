#include "audio.h"

#include <math.h>
#include <stdlib.h>

#include "formats/sound.h"

#define USUAL_RATE 16000
#define MAX_SOUND_CHANNELS 64
#define COARSEST_STEP (1.0 / 16)

/* Bytes whose steps are too coarse for -1 to 1 were calibrated on features. */
static bool takes_samples(array input) {
  if (is_quantized(input) && type_bits(input.type) <= 8)
    return input.quantization.scales[0] <= COARSEST_STEP;
  if (is_integer_type(input.type)) return input.quantization.count || input.type == TWITE_INT16;
  return is_number_type(input.type) && input.type != TWITE_BOOL && !is_complex_type(input.type);
}

/* Time runs along the longest or the last open dimension, and at most one other is not 1. With no
 * such other, channels that the metadata gives are interleaved. Returns the time's, or -1. */
static int find_layout(shape declared, size_t stated_channels, session_clip *found) {
  int time = -1;
  for (int d = 0; d < declared.rank; d++) {
    bool is_batch = d == 0 && declared.rank > 1 && declared.dims[0] < 0;
    bool is_longer = time < 0 || (uint32_t)declared.dims[d] >= (uint32_t)declared.dims[time];
    if (!is_batch && declared.dims[d] != 1 && is_longer) time = d;
  }
  *found = (session_clip){.channels = 1};
  for (int d = 0; d < declared.rank; d++) {
    if (d == time || declared.dims[d] == 1 || declared.dims[d] < 0) continue;
    size_t extent = (size_t)declared.dims[d];
    if (found->channels > 1 || (extent != 2 && extent != stated_channels) || !extent) return -1;
    *found = (session_clip){.channels = extent, .planar = d < time};
  }
  if (found->channels == 1 && stated_channels > 1) found->channels = stated_channels;
  return found->channels <= MAX_SOUND_CHANNELS ? time : -1;
}

/* A length that the model leaves open takes the whole sound, unless the model stores a real one. */
static shape fitted_shape(shape declared, shape stored, int time, size_t samples) {
  shape dims = stored.rank == declared.rank ? stored : declared;
  bool is_open = declared.dims[time] < 0 && dims.dims[time] <= 1;
  for (int d = 0; d < dims.rank; d++) {
    if (declared.dims[d] < 0 && (d != time || is_open)) dims.dims[d] = 1;
  }
  if (is_open) dims.dims[time] = (int32_t)(samples / shape_count(dims));
  return dims;
}

static int choose_rate(session *open, const array_request *request, uint32_t stated) {
  if (stated > 0 && stated <= INT32_MAX) return (int)stated;
  session_input *input = &open->inputs[request->position];
  if (!input->is_explained) {
    notice(
        "%s does not say what it expects, so it gets samples at %d Hz; --sample-rate changes that",
        request->subject.text, USUAL_RATE);
  }
  input->is_explained = true;
  return USUAL_RATE;
}

/* Returns how many frames were sound. */
static size_t fill(array input, const session_clip *clip, size_t window) {
  double full_scale = input.type == TWITE_INT16 && !input.quantization.count ? 32768 : 1;
  size_t start = window * clip->window, left = start < clip->frames ? clip->frames - start : 0;
  for (size_t i = 0; i < clip->window; i++) {
    for (size_t c = 0; c < clip->channels; c++) {
      double sample = i < left ? clip->samples[(start + i) * clip->channels + c] : 0;
      store_real(input, clip->planar ? c * clip->window + i : i * clip->channels + c,
                 sample * full_scale);
    }
  }
  return left < clip->window ? left : clip->window;
}

static bool fail_shape(const char *path, const array_request *request, shape declared) {
  return fail(
      "%s: %s is %s %s, which does not take a sound; if it takes features of one, give it"
      " a .npy file",
      path, request->subject.text, twite_type_name(request->wanted.type),
      shape_text(declared).text);
}

bool feed_sound(session *open, const array_request *request, const char *path, bytes file,
                int rate) {
  array values = request->wanted;
  shape declared = request->resizable
                       ? declared_shape_of(twite_runner_input(open->runner, request->position))
                       : values.shape;
  twite_port_metadata metadata = session_metadata(open, true, request->position);
  session_clip clip;
  int time = find_layout(declared, metadata.channels, &clip);
  if (time < 0 || !takes_samples(values)) return fail_shape(path, request, declared);
  sound decoded;
  bool fed = sound_decode(path, file, (int)clip.channels, &decoded) &&
             sound_resample(path, &decoded,
                            rate ? rate : choose_rate(open, request, metadata.sample_rate));
  values.shape = fitted_shape(declared, values.shape, time, decoded.frames * clip.channels);
  size_t count = shape_count(values.shape);
  fed = fed && ((count && count % clip.channels == 0) || fail_shape(path, request, declared)) &&
        array_allocate(path, &values);
  clip.samples = decoded.samples;
  clip.frames = decoded.frames;
  clip.window = count / clip.channels;
  if (fed) fill(values, &clip, 0);
  if (fed && session_feed(open, request->position, path, values)) {
    open->inputs[request->position].clip = clip;
    return true;
  }
  free(clip.samples);
  return false;
}

size_t window_count(const session *open) {
  size_t most = 1;
  for (int i = 0; i < open->input_count; i++) {
    const session_clip *clip = &open->inputs[i].clip;
    size_t count = clip->samples ? (clip->frames - 1) / clip->window + 1 : 1;
    if (count > most) most = count;
  }
  return most;
}

double feed_window(session *open, size_t window) {
  double share = 0;
  for (int i = 0; i < open->input_count; i++) {
    const session_clip *clip = &open->inputs[i].clip;
    if (!clip->samples) continue;
    twite_tensor *tensor = twite_runner_input(open->runner, i);
    array input = description_of(tensor);
    input.data = twite_tensor_mutable_data(tensor, NULL);
    share = fmax(share, (double)fill(input, clip, window) / (double)clip->window);
  }
  return share;
}
