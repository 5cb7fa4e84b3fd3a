#include "audio.h"

#include <stdlib.h>

#include "formats/sound.h"

#define MAX_SOUND_CHANNELS 64
#define MAX_WHOLE_SAMPLES (1 << 28)
#define PCM_SCALE 32768
#define MOST_HEADROOM 16 /* above full scale, that a range for samples may have */

/* Returns the real value of full scale, or 0 for an input that cannot hold samples. One that is
 * quantized for neither -1 to 1 nor 16-bit PCM was calibrated on features. */
static double full_scale_of(array input) {
  if (!is_quantized(input))
    return input.type == TWITE_INT16 ? PCM_SCALE : is_float_type(input.type);
  number_range stored = range_of(input.type);
  double span = (stored.high - stored.low) * input.quantization.scales[0];
  return span <= MOST_HEADROOM ? 1 : span >= PCM_SCALE / 2.0 ? PCM_SCALE : 0;
}

typedef struct windows {
  input_sequence steps;
  sound_reader *reader;
  shape dims;
  size_t frames, channels; /* of a window */
  bool is_planar;          /* the input has each channel in one piece */
  float *samples;
} windows;

/* Time runs along the longest or the last open dimension, and at most one other is not 1. With no
 * such other, channels that the metadata gives are interleaved. Returns the time's, or -1. */
static int find_layout(shape declared, size_t stated_channels, windows *found) {
  int time = -1;
  for (int d = 0; d < declared.rank; d++) {
    bool is_batch = d == 0 && declared.rank > 1 && declared.dims[0] < 0;
    bool is_longer = time < 0 || (uint32_t)declared.dims[d] >= (uint32_t)declared.dims[time];
    if (!is_batch && declared.dims[d] != 1 && is_longer) time = d;
  }
  found->channels = 1;
  for (int d = 0; d < declared.rank; d++) {
    if (d == time || declared.dims[d] == 1 || declared.dims[d] < 0) continue;
    size_t extent = (size_t)declared.dims[d];
    if (found->channels > 1 || (extent != 2 && extent != stated_channels) || !extent) return -1;
    found->channels = extent;
    found->is_planar = d < time;
  }
  if (found->channels == 1 && stated_channels > 1) found->channels = stated_channels;
  return found->channels <= MAX_SOUND_CHANNELS ? time : -1;
}

static bool fail_shape(const char *path, const array_request *request, shape declared) {
  return fail(
      "%s: %s is %s %s, which does not take a sound; if it takes features of one, give it"
      " a .npy file",
      path, request->subject.text, twite_type_name(request->wanted.type),
      shape_text(declared).text);
}

/* A length that the model leaves open takes the whole sound, unless the model stores a real one. */
static bool fit_shape(windows *made, shape declared, shape stored, int time, uint64_t frames) {
  shape dims = stored.rank == declared.rank ? stored : declared;
  bool is_open = declared.dims[time] < 0 && dims.dims[time] <= 1;
  for (int d = 0; d < dims.rank; d++) {
    if (declared.dims[d] < 0 && (d != time || is_open)) dims.dims[d] = 1;
  }
  if (is_open && (!frames || frames * made->channels > MAX_WHOLE_SAMPLES)) {
    return fail("%s is too long to take whole; set the length of a window with --shape",
                made->steps.path);
  }
  if (is_open) dims.dims[time] = (int32_t)(frames * made->channels / shape_count(dims));
  made->dims = dims;
  made->frames = shape_count(dims) / made->channels;
  return true;
}

int stated_rate(session *open, int position, const read_options *how) {
  if (how->sample_rate) return how->sample_rate;
  const session_input *input = &open->inputs[position];
  uint32_t rate = session_metadata(open, true, position).sample_rate;
  if (!rate && input->twin)
    rate = session_metadata(input->twin, true, input->twin_position).sample_rate;
  return rate <= INT32_MAX ? (int)rate : 0;
}

static bool next_window(input_sequence *steps, session *open, int position) {
  windows *own = (windows *)steps;
  array input;
  size_t count;
  if (!session_reserve(open, position, steps->path, own->dims, &input)) return false;
  if (!own->samples)
    own->samples = try_allocate(steps->path, own->frames * own->channels, sizeof(float));
  if (!own->samples || !sound_read(own->reader, own->samples, own->frames, &count)) return false;
  steps->has_ended = count == 0;
  steps->share = (double)count / (double)own->frames;
  if (steps->has_ended && open->input_count == 1) return true; /* An output may be this input. */
  double full_scale = full_scale_of(input);
  for (size_t i = 0; i < own->frames; i++) {
    for (size_t c = 0; c < own->channels; c++) {
      store_real(input, own->is_planar ? c * own->frames + i : i * own->channels + c,
                 i < count ? own->samples[i * own->channels + c] * full_scale : 0);
    }
  }
  return true;
}

static void close_windows(input_sequence *steps) {
  windows *own = (windows *)steps;
  sound_close(own->reader);
  free(own->samples);
  free(own);
}

bool feed_sound(session *open, const array_request *request, const char *path, bytes file,
                const read_options *how) {
  int position = request->position;
  shape declared = request->resizable
                       ? declared_shape_of(twite_runner_input(open->runner, position))
                       : request->wanted.shape;
  windows *made = allocate(1, sizeof *made);
  made->steps = (input_sequence){.next = next_window, .close = close_windows, .path = path};
  open->inputs[position].sequence = &made->steps;
  int time = find_layout(declared, session_metadata(open, true, position).channels, made);
  if (time < 0 || !full_scale_of(request->wanted)) return fail_shape(path, request, declared);
  sound_form form = {.rate = stated_rate(open, position, how), .channels = (int)made->channels};
  if (!form.rate && !how->takes_any_values) {
    open->lacks_flag = true;
    return fail(
        "%s: the model does not say what %s takes. If it is samples, add their rate, as in "
        "--sample-rate 16000; if it is features, such as a spectrogram, give a .npy file",
        path, request->subject.text);
  }
  made->reader = sound_open(path, file, &form);
  if (!made->reader || !fit_shape(made, declared, request->wanted.shape, time, form.frames))
    return false;
  if (!made->frames || shape_count(made->dims) % made->channels)
    return fail_shape(path, request, declared);
  made->steps.count = (size_t)((form.frames + made->frames - 1) / made->frames);
  made->steps.seconds = (double)made->frames / form.rate;
  return next_window(&made->steps, open, position) &&
         (!made->steps.has_ended || fail("%s: the sound has no samples", path));
}
