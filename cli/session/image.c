#include "image.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/tensors.h"
#include "formats/picture.h"
#include "twite_inspect.h"

/* The dimensions of an input that hold each coordinate; -1 if there is none for channels. */
typedef struct layout {
  int y, x, channel;
} layout;

/* stored = real / scale + zero_point, within the limits. */
typedef struct encoding {
  double scale, zero_point, low, high;
  bool quantized;
} encoding;

static bool is_channel_count(int32_t extent) { return extent == 1 || extent == 3 || extent == 4; }
static bool is_side(int32_t extent) { return extent < 0 || extent > 1; }
static bool has_channels_first(layout axes) { return axes.channel >= 0 && axes.channel < axes.y; }

static bool find_layout(shape declared, layout *found) {
  static const struct {
    int rank;
    layout axes;
  } layouts[] = {{4, {1, 2, 3}}, {4, {2, 3, 1}},  {3, {0, 1, 2}},
                 {3, {1, 2, 0}}, {3, {1, 2, -1}}, {2, {0, 1, -1}}};
  for (size_t i = 0; i < COUNT(layouts); i++) {
    *found = layouts[i].axes;
    if (layouts[i].rank == declared.rank && is_side(declared.dims[found->y]) &&
        is_side(declared.dims[found->x]) &&
        (found->channel < 0 || is_channel_count(declared.dims[found->channel]))) {
      /* [?,784] is a batch of vectors, not an image of open height. */
      return declared.rank > 2 || (declared.dims[0] < 0) == (declared.dims[1] < 0);
    }
  }
  return false;
}

static bool find_encoding(const twite_tensor *input, encoding *found) {
  *found = (encoding){.scale = 1};
  switch (twite_tensor_type(input)) {
    case TWITE_FLOAT32: return true;
    case TWITE_UINT8: found->low = 0, found->high = UINT8_MAX; break;
    case TWITE_INT8: found->low = INT8_MIN, found->high = INT8_MAX; break;
    case TWITE_INT16: found->low = INT16_MIN, found->high = INT16_MAX; break;
    case TWITE_INT32: found->low = INT32_MIN, found->high = INT32_MAX; break;
    default: return false;
  }
  const twite_quantization *quantization = twite_tensor_quantization(input);
  found->quantized = quantization->count == 1 && quantization->scales[0] > 0;
  if (found->quantized) {
    found->scale = quantization->scales[0];
    found->zero_point = quantization->zero_points[0];
  }
  return quantization->count <= 1;
}

static normalization uniform(double mean, double deviation) {
  float m = (float)mean, d = (float)deviation;
  return (normalization){true, {m, m, m, m}, {d, d, d, d}};
}

/* As torchvision's models expect, which spans -2.12 to 2.64. */
static const normalization imagenet = {
    true, {123.675f, 116.28f, 103.53f, 0}, {58.395f, 57.12f, 57.375f, 255}};

/* An 8-bit input was calibrated on normalised pixels, so its range is theirs. */
static normalization from_range(encoding code, int channels) {
  double lowest = (code.low - code.zero_point) * code.scale;
  double highest = (code.high - code.zero_point) * code.scale;
  if (channels == 3 && fabs(lowest + 2.12) < 0.03 && fabs(highest - 2.64) < 0.03) return imagenet;
  return uniform(code.zero_point - code.low, 1 / code.scale);
}

static normalization guess(const char *port, layout axes, int channels, encoding code) {
  normalization guessed = uniform(127.5, 127.5);
  const char *text = "to the range -1 to 1";
  if (code.quantized && code.high * code.scale > 200) return uniform(0, 1);
  if (channels == 1) {
    guessed = uniform(0, 255);
    text = "to the range 0 to 1";
  } else if (channels == 3 && has_channels_first(axes)) {
    guessed = imagenet;
    text = "by ImageNet's mean and deviation";
  }
  notice("%s does not say what it expects, so pixels are scaled %s; --mean and --std change that",
         port, text);
  return guessed;
}

static normalization implied_normalization(twite_runner *runner, int position, layout axes,
                                           int channels, encoding code) {
  const twite_tensor *input = twite_runner_input(runner, position);
  twite_type type = twite_tensor_type(input);
  if (type != TWITE_FLOAT32 && !code.quantized) return uniform(type == TWITE_INT8 ? 128 : 0, 1);
  twite_port_metadata metadata;
  if (!twite_inspect_metadata(twite_runner_model(runner), true, position, &metadata)) {
    notice("the model's metadata on input %d is damaged, and is not used", position);
  }
  if (metadata.normalized) {
    normalization stated = {.given = true};
    memcpy(stated.mean, metadata.mean, sizeof stated.mean);
    memcpy(stated.deviation, metadata.deviation, sizeof stated.deviation);
    return stated;
  }
  if (type == TWITE_UINT8 || type == TWITE_INT8) return from_range(code, channels);
  return guess(port_text("input", position, input).text, axes, channels, code);
}

static void store(twite_type type, encoding code, void *data, size_t i, double real) {
  if (type == TWITE_FLOAT32) {
    ((float *)data)[i] = (float)real;
    return;
  }
  double value = fmin(fmax(round(real / code.scale + code.zero_point), code.low), code.high);
  switch (type) {
    case TWITE_UINT8: ((uint8_t *)data)[i] = (uint8_t)value; break;
    case TWITE_INT8: ((int8_t *)data)[i] = (int8_t)value; break;
    case TWITE_INT16: ((int16_t *)data)[i] = (int16_t)value; break;
    default: ((int32_t *)data)[i] = (int32_t)value;
  }
}

/* A batch of fixed size gets the image in every place. */
static void fill(twite_type type, encoding code, void *data, size_t count, const picture *image,
                 int channels, bool planar, const normalization *scaling) {
  size_t area = (size_t)image->width * (size_t)image->height;
  for (size_t start = 0; start < count; start += area * (size_t)channels) {
    for (size_t p = 0; p < area; p++) {
      float pixel[MAX_CHANNELS];
      picture_pixel(image, (int)(p % image->width), (int)(p / image->width), channels, pixel);
      for (int c = 0; c < channels; c++) {
        double real = ((double)pixel[c] - scaling->mean[c]) / scaling->deviation[c];
        store(type, code, data, start + (planar ? c * area + p : p * channels + c), real);
      }
    }
  }
}

/* A side that the model leaves open takes the image's, unless the model stores a real size. */
static bool match_sizes(twite_runner *runner, twite_tensor *input, layout axes, const char *path,
                        picture *image) {
  shape declared = declared_shape_of(input), dims = shape_of(input);
  if (dims.rank != declared.rank) dims = declared;
  for (int d = 0; d < dims.rank; d++) {
    if (declared.dims[d] >= 0) {
      dims.dims[d] = declared.dims[d];
    } else if (dims.dims[d] <= 1) {
      dims.dims[d] = d == axes.y ? image->height : d == axes.x ? image->width : 1;
    }
  }
  twite_error error;
  if (!picture_resize(path, image, dims.dims[axes.x], dims.dims[axes.y])) return false;
  return twite_runner_resize(runner, input, dims.rank, dims.dims, &error) == TWITE_OK ||
         fail("%s: %s", path, error.message);
}

bool feed_image(session *open, int position, const char *path, bytes file,
                const normalization *asked) {
  twite_runner *runner = open->runner;
  twite_tensor *input = twite_runner_input(runner, position);
  twite_type type = twite_tensor_type(input);
  shape declared = declared_shape_of(input);
  layout axes;
  encoding code;
  if (!find_layout(declared, &axes) || !find_encoding(input, &code)) {
    return fail("%s: %s is %s %s, which does not take an image; give it a .npy file", path,
                port_text("input", position, input).text, twite_type_name(type),
                shape_text(declared).text);
  }
  picture image;
  twite_error error;
  bool fed = picture_decode(path, file, &image) && match_sizes(runner, input, axes, path, &image);
  void *data = fed ? twite_tensor_mutable_data(input, &error) : NULL;
  if (fed && !data) fed = fail("%s: %s", path, error.message);
  if (fed) {
    int channels = axes.channel < 0 ? 1 : declared.dims[axes.channel];
    normalization scaling =
        asked->given ? *asked : implied_normalization(runner, position, axes, channels, code);
    fill(type, code, data, shape_count(shape_of(input)), &image, channels, has_channels_first(axes),
         &scaling);
  }
  free(image.samples);
  return fed;
}
