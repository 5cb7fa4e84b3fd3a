#include "scaling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exporter.h"
#include "image.h"

/* Calibration pictures need not reach black and white, so a quantized range may fall short of the
 * usual one that it stands for by this share of the span. */
#define RANGE_TOLERANCE 0.04
#define EXACT_STEPS 2.1

static normalization spanning(double black, double white) {
  float d = (float)(255 / (white - black)), m = (float)(-black * 255 / (white - black));
  return (normalization){.given = true, .mean = {m, m, m, m}, .deviation = {d, d, d, d}};
}

/* torchvision's models take this, which spans -2.12 to 2.64. */
static const normalization imagenet = {.given = true,
                                       .mean = {123.675f, 116.28f, 103.53f, 0},
                                       .deviation = {58.395f, 57.12f, 57.375f, 255}};
static const number_range imagenet_range = {-2.118, 2.64};

bool named_scaling(const char *name, normalization *scaling) {
  *scaling = imagenet;
  if (strcmp(name, "imagenet") == 0) return true;
  const char *dots = strstr(name, "..");
  if (!dots) return false;
  phrase first = {0};
  phrase_add(&first, "%.*s", (int)(dots - name), name); /* strtod would take one of the dots. */
  char *first_end, *end;
  double black = strtod(first.text, &first_end), white = strtod(dots + 2, &end);
  if (!*first.text || *first_end || end == dots + 2 || *end || black == white) return false;
  *scaling = spanning(black, white);
  return isfinite(scaling->mean[0]) && isnormal(scaling->deviation[0]);
}

static bool has_scale(array input) {
  return is_quantized(input) && input.quantization.scales[0] > 0;
}

static number_range real_range(array input) {
  number_range stored = range_of(input.type);
  return (number_range){dequantize(&input, 0, stored.low), dequantize(&input, 0, stored.high)};
}

static bool is_near(number_range own, number_range usual, double tolerance) {
  double slack = tolerance * (usual.high - usual.low);
  return fabs(own.low - usual.low) <= slack && fabs(own.high - usual.high) <= slack;
}

/* An input was calibrated on normalised pixels, so its range is theirs. A wider type is quantized
 * symmetrically, which leaves 0..1 and -1..1 alike. */
static bool scaling_from_range(array input, int channels, normalization *scaling) {
  static const number_range usual[] = {{0, 1}, {-1, 1}, {0, 255}, {-128, 127}, {-0.5, 0.5}};
  number_range own = real_range(input);
  bool is_wide = type_bits(input.type) > 8;
  if (is_wide) own.low = own.high > imagenet_range.high * 2 ? 0 : imagenet_range.low;
  *scaling = imagenet;
  if (channels == 3 && is_near(own, imagenet_range, RANGE_TOLERANCE)) return true;
  for (size_t i = 0; i < COUNT(usual); i++) {
    /* Where the ranges all but agree, a pixel is stored as it is. */
    number_range taken = !is_wide && is_near(own, usual[i], EXACT_STEPS / 255) ? own : usual[i];
    *scaling = spanning(taken.low, taken.high);
    if (is_near(own, usual[i], RANGE_TOLERANCE)) return true;
  }
  return false;
}

/* Where bytes are quantized for the very range that the metadata states, a pixel is stored as it
 * is, as TensorFlow Lite's Task library does. */
static void prefer_own_range(array input, int channels, normalization *stated) {
  if (!has_scale(input) || type_bits(input.type) != 8) return;
  number_range own = real_range(input);
  for (int c = 0; c < channels; c++) {
    double mean = stated->mean[c], deviation = stated->deviation[c];
    number_range range = {-mean / deviation, (255 - mean) / deviation};
    if (!is_near(own, range, EXACT_STEPS / 255)) return;
  }
  *stated = spanning(own.low, own.high);
}

static bool stated_scaling(session *open, int position, int channels, normalization *scaling) {
  array input = description_of(twite_runner_input(open->runner, position));
  if (is_integer_type(input.type) && !has_scale(input)) {
    *scaling = input.type == TWITE_INT8 ? spanning(-128, 127) : spanning(0, 255);
    return true;
  }
  twite_port_metadata metadata = session_metadata(open, true, position);
  if (metadata.normalized) {
    memcpy(scaling->mean, metadata.mean, sizeof scaling->mean);
    memcpy(scaling->deviation, metadata.deviation, sizeof scaling->deviation);
    prefer_own_range(input, channels, scaling);
    return true;
  }
  const char *name =
      open->style && open->style->pixels ? open->style->pixels : exporter_style(open).pixels;
  if (name) return named_scaling(name, scaling);
  return has_scale(input) && scaling_from_range(input, channels, scaling);
}

bool choose_scaling(session *open, const array_request *request, int channels,
                    const read_options *how, normalization *scaling) {
  const session_input *input = &open->inputs[request->position];
  *scaling = how->pixels;
  if (how->pixels.given || stated_scaling(open, request->position, channels, scaling) ||
      (input->twin && stated_scaling(input->twin, input->twin_position, channels, scaling))) {
    return true;
  }
  number_range own =
      has_scale(request->wanted) ? real_range(request->wanted) : (number_range){0, 1};
  *scaling = spanning(own.low, own.high);
  phrase calibrated = {0};
  if (has_scale(request->wanted) && type_bits(request->wanted.type) == 8) {
    phrase_add(&calibrated,
               "\n  --pixels %.5g..%.5g, its quantized range, which stores each pixel as it is",
               own.low, own.high);
  }
  return how->takes_any_values ||
         fail(
             "the model does not say what range of pixels %s takes. Add the one that it was "
             "trained on:"
             "\n  --pixels 0..1, --pixels -1..1, --pixels 0..255 or --pixels imagenet%s%s",
             request->subject.text, calibrated.text, open->style_hint.text);
}

bool scale_pixels(const char *path, array pixels, shape step, const normalization *scaling,
                  array *result) {
  image_layout axes;
  size_t channels = 1, run = 1;
  if (find_image_layout(step, &axes) && axes.channel >= 0) {
    channels = (size_t)step.dims[axes.channel];
    for (int d = axes.channel + 1; d < step.rank; d++) run *= (size_t)step.dims[d];
  }
  if (channels == 1 &&
      (scaling->mean[0] != scaling->mean[1] || scaling->deviation[0] != scaling->deviation[1])) {
    return fail("%s: the scaling differs by channel, but the input has no colour channels", path);
  }
  if (!array_allocate(path, result)) return false;
  for (size_t i = 0, count = shape_count(pixels.shape); i < count; i++) {
    size_t c = i / run % channels;
    store_real(*result, i,
               (((const double *)pixels.data)[i] - scaling->mean[c]) / scaling->deviation[c]);
  }
  return true;
}
